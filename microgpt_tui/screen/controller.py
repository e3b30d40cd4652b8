"""What keys and the mouse do. It knows nothing of Textual, which stays behind `ScreenHost`."""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future
from contextlib import suppress
from typing import Any, Self

from ..canvas.canvas import Canvas, CellGrid, Rect
from ..canvas.theme import Theme
from ..engine.debugger.debugger import Debugger
from ..engine.debugger.figure import AS_SHOWN, SIZES, Figure
from ..engine.errors import Interrupted, MicrogptError
from ..engine.progress import Progress
from ..widgets.panel import Key
from ..widgets.scene import Scene
from .actions import copy
from .background import at_once
from .command_queue import MOST_REPEATS
from .commands import SCREEN_COMMANDS, words_after
from .frame import draw_frame, draw_panels
from .host import ScreenHost
from .keys import ASCII_KEYS, KEYS
from .session import ScreenSession, Then

PATIENCE = 0.03
"""Seconds that a key holds the screen for its command, so that a quick one takes one frame."""


class Controller(ScreenSession):
    marked: Rect | None = None
    """The cells that the mouse is being dragged over."""

    @classmethod
    def offscreen(cls, debugger: Debugger) -> Self:
        """One that shows a debugger's look, and draws each frame whole at the first try."""
        screen = cls(ScreenHost(), debugger.timeline.title, Theme())
        screen.debugger, screen.untouched = debugger, False
        screen.opened = Scene.of(debugger, at_once)
        screen.take_look(debugger.look)
        return screen

    def figure(self, figure: Figure) -> str:
        from ..canvas.svg import grid_svg

        if figure == AS_SHOWN and self.grid.width:
            return grid_svg(self.grid, self.title)
        assert self.debugger
        screen = self.offscreen(self.debugger) if self.grid.width else self
        screen.theme = Theme(figure.theme == "light" if figure.theme else self.theme.light)
        size = figure.size or SIZES[figure.part]
        if figure.part == "screen":
            return grid_svg(screen.draw(*size), self.title)
        screen.grid, screen.zoomed = CellGrid(*size, screen.theme), figure.part == "panel"
        canvas = Canvas(screen.grid)
        draw_panels(canvas, canvas.rect, screen, screen.scene, hints=False)
        return grid_svg(screen.grid, self.title)

    def start(self, make: Callable[[Progress], Debugger], commands: Sequence[str] = ()) -> None:
        """Open the first debugger, and run some commands in it."""

        def opened() -> None:
            self.queue.patience = PATIENCE  # until now, the first paint was more urgent
            self.host.after(0.05, self.scene.run.start)

        self.switch("start", make, opened)
        for line in commands:
            self.run(line, repeats=len(commands) + 1)

    def run(self, line: str, then: Then = None, repeats: int = MOST_REPEATS) -> None:
        """The screen's own commands wait their turn among the debugger's."""
        name, _, rest = line.strip().partition(" ")

        def act(future: Future[None]) -> None:
            self.catch_up()
            try:
                SCREEN_COMMANDS[name].action(self, rest.strip())
            except MicrogptError as error:
                self.say(str(error), "bad")
            else:
                if then:
                    then()

        if name in SCREEN_COMMANDS:
            self.queue.submit(line, lambda progress: None, act, repeats)
        else:
            super().run(line, then, repeats)

    def open_prompt(self, text: str = "") -> None:
        def words(before: str) -> Iterable[str]:
            return words_after(None if self.queue.meter else self.debugger, before)

        self.ask(":", self.run, words=words, text=text)

    def draw(self, width: int, height: int) -> CellGrid:
        before, self.grid, self.stale = self.grid, CellGrid(width, height, self.theme), False
        try:
            draw_frame(self, self.keys, self.do)
        except Interrupted:  # a command has closed the run on show, and is about to replace it
            self.grid = before if (before.width, before.height) == (width, height) else self.grid
        self.background.waits = self.opened is not None
        if self.marked:
            x, y, across, down = self.marked
            Canvas(self.grid).restyle(x, y, across, "accent on:ground reverse", down)
        if self.tour and self.card:
            self.tour.check_goal()
        return self.grid

    @property
    def keys(self) -> list[Key[Any]]:
        return [*self.view.keys, *KEYS]

    def press(self, key: str) -> None:
        """A character, or Textual's name for another key."""
        if prompt := self.prompt:
            if prompt.ends(key):
                self.prompt = None
            prompt.press(key)
            return
        key, self.message, self.untouched = ASCII_KEYS.get(key, key), ("", ""), False
        self.heard |= self.news
        popup = self.popup
        if popup and key not in popup.stays_for and (popup.press(key) or self._close_popup(key)):
            return
        if self.tour and self.card and self.tour.press(key):
            return
        if found := next((found for found in self.keys if key in found.keys), None):
            self.do(found)

    def do(self, key: Key[Any]) -> None:
        if isinstance(key.action, str):
            self.run(key.action)
        else:
            self.catch_up()
            with suppress(Interrupted):  # as in `draw`
                key.action(self)
            self.stale = True

    def click(self, x: int, y: int, twice: bool = False) -> None:
        self.message, self.untouched, self.stale = ("", ""), False, True
        if self._close_popup(""):
            return
        under = self.panel_at(x, y)
        if under in self.view.panels:
            self.view.focus = self.view.panels.index(under)
        if self.grid.click(x, y) and under and (twice or under.instant):
            if self.card:  # Enter itself would turn the page
                self.refresh()
                under.enter(self)
            else:
                self.press("enter")

    def copy_marked(self) -> None:
        if marked := self.marked:
            self.marked = None
            copy(self, self.grid.text_in(marked))

    def _close_popup(self, key: str) -> bool:
        """Returns whether that used the key up."""
        popup, self.popup = self.popup, None
        return bool(popup and popup.close(key))
