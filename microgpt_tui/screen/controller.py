"""The state of the screen, and what keys and clicks do to it. Textual is kept behind `Host`."""

from collections.abc import Callable, Sequence
from concurrent.futures import Future
from typing import TYPE_CHECKING, Any, Protocol

from ..canvas.canvas import CellGrid, Rect
from ..canvas.theme import Theme
from ..engine.debugger.command import Result
from ..engine.debugger.debugger import Debugger
from ..engine.errors import MicrogptError, NeedsConsent
from ..engine.progress import Progress
from ..views import make_view
from ..widgets.panel import Key, Panel, View
from ..widgets.scene import Scene
from .background import Background
from .command_queue import Session
from .commands import SCREEN_COMMANDS, words_after
from .frame import draw_frame
from .keys import KEYS
from .player import Player
from .popups.popup import Popup, Question, TextPopup
from .prompt import Prompt
from .selection import Selection

if TYPE_CHECKING:
    from ..tour.guide import Guide

PATIENCE = 0.03
"""Seconds that a key holds the screen for its command, so that a quick one takes one frame."""


class Host(Protocol):
    def post(self, callback: Callable[[], None]) -> None:
        """Call it on the screen's thread, then redraw. Safe from any thread."""

    def after(self, seconds: float, callback: Callable[[], None]) -> None:
        """Call it later, then redraw."""

    def palette(self) -> None: ...

    def leave(self, error: Exception | None = None) -> None: ...


class Controller:
    def __init__(self, host: Host, title: str, theme: Theme) -> None:
        self.host: Host = host
        self.title, self.theme = title, theme
        self.session = Session(host.post)
        self.background = Background(lambda: host.post(lambda: None))
        self.player: Player = Player(self)
        self.scene: Scene | None = None
        self.view_name, self.zoomed = "step", False
        self._views: dict[str, View] = {}
        self.popup: Popup | None = None
        self.guide: Guide | None = None
        """Docked above the footer, with first pick of the keys: the tour."""
        self.tour: Guide | None = None
        """From the tour's start to its end, even while its card is put away."""
        self.prompt: Prompt | None = None
        self.message = ("", "")
        """Text and style, shown until the next key."""
        self.untouched = True
        self.held: NeedsConsent | None = None
        """A script's question, asked before there is anything else to show."""
        self._start_again: Callable[[], None]
        self.sheet = CellGrid(0, 0, theme)
        self.layout: list[tuple[Panel, Rect]] = []
        self.selection: Selection = Selection(self)
        self._history: list[str] = []
        self._debugger: Debugger | None = None
        self._stale = True
        self._trained = 0

    # Starting and stopping

    def start(self, make: Callable[[Progress], Debugger], commands: Sequence[str] = ()) -> None:
        """Open the first debugger, and run some commands in it."""

        def opened() -> None:
            self.session.patience = PATIENCE  # until now, the first paint was more urgent
            if self.scene:
                self.host.after(0.05, self.scene.timeline.run.start)

        self._start_again = lambda: self.start(make, commands)
        self.switch("start", make, opened)
        for line in commands:
            self.run(line, repeats=len(commands) + 1)

    def switch(
        self, name: str, make: Callable[[Progress], Debugger], then: Callable[[], None]
    ) -> None:
        """Show another debugger, and leave the one that was on show open."""

        def work(progress: Progress) -> None:
            self._debugger = make(progress)
            self._debugger.screenshot = lambda: self.sheet.svg(self.title)

        def done(future: Future[None]) -> None:
            error = future.exception()
            if isinstance(error, NeedsConsent) and not self.scene:
                self.held = error
                return
            if isinstance(error, Exception) and not self.scene:
                self.host.leave(error)
                return
            if self.scene and not error:
                self.scene, self.selection, self._views = None, Selection(self), {}
            if self._outcome(future, ""):
                then()

        self.session.submit(name, work, done)

    def close(self) -> None:
        self.session.close()
        self.background.close()
        if self.tour:
            self.tour.close()
        if self._debugger:
            self._debugger.close()

    def quit(self) -> None:
        if self.scene and (self.tour or self.scene.debugger).unsaved:
            self.popup = Question(
                "Quit and lose your edits? (:save FILE keeps them)", self.host.leave
            )
        else:
            self.host.leave()

    def interrupt(self) -> None:
        if self.player.playing or self.session.meter or self.background.busy:
            self.player.playing = False
            self.session.interrupt()
            self.background.interrupt()
        else:
            self.quit()

    # Commands

    def run(self, line: str, then: Callable[[], None] | None = None, repeats: int = 3) -> None:
        """Queue a command of the debugger's or the screen's. `then` follows if it succeeds."""
        name, _, rest = line.strip().partition(" ")
        if name in SCREEN_COMMANDS:

            def act(future: Future[None]) -> None:
                self._freshen()
                try:
                    SCREEN_COMMANDS[name].action(self, rest.strip())
                except MicrogptError as error:
                    self.say(str(error), "bad")
                else:
                    if then:
                        then()

            self.session.submit(line, lambda progress: None, act, repeats)
            return

        def work(progress: Progress) -> Result:
            return self._debugger.execute(line, progress) if self._debugger else Result()

        def done(future: Future[Result]) -> None:
            if self._outcome(future, line) and then:
                then()

        self.session.submit(line, work, done, repeats if self.scene else 1000)

    def _outcome(self, future: Future[Any], line: str) -> bool:
        """Take the new scene, show what came of a command, and say whether it succeeded."""
        self._take_scene()
        try:
            result = future.result()
        except NeedsConsent as asked:
            self.popup = Question(asked.question, asked.agree, lambda: self.run(line))
        except MicrogptError as error:
            self.say(str(error), "bad")
        except MemoryError:
            self.say("Out of memory: this iteration is too large to show here.", "bad")
        else:
            if result and "stop" in result.data:
                self.player.playing = False
            if result and not result.routine and "fault" not in result.data:
                self.say(result.text.partition("\n")[2] if "stop" in result.data else result.text)
            return True
        self.player.playing = False
        return False

    def visit(self, place: str, then: Callable[[], None] | None = None) -> None:
        """`goto` a place in the run, leaving a prompt first if one is open."""
        self._leave_prompt()
        self.run(f"goto {place}", then)

    def _leave_prompt(self) -> bool:
        aside = bool(self.scene and self.scene.run_moment is not self.scene.moment)
        if aside:
            self.run("prompt")
        return aside

    def _take_scene(self) -> None:
        if debugger := self._debugger:
            self.selection.follow(debugger)
            self.scene = Scene.of(debugger, self.background)
            self.title, self._stale = debugger.timeline.title, True

    def say(self, text: str, style: str = "") -> None:
        if "\n" in text or len(text) > self.sheet.width - 2:
            self.popup = TextPopup("Error" if style == "bad" else "Result", [(text, style)])
        else:
            self.message = text, style or "bold"

    # Input

    @property
    def keys(self) -> list[Key]:
        return [*self.view.keys, *KEYS]

    def press(self, key: str) -> None:
        if held := self.held:
            self.held = None
            if key in ("y", "Y"):
                held.agree()
                self._start_again()
            else:
                self.host.leave(held)
            return
        if self.prompt:
            self._type(self.prompt, key)
            return
        self.message, self.untouched = ("", ""), False
        if self.popup and self.popup.press(key, self):
            return
        self.popup = None
        if not (self.guide and self.guide.press(key, self)):
            for found in self.keys:
                if key in found.keys:
                    self.do(found)
                    break

    def do(self, key: Key) -> None:
        if key.action == "quit":
            self.quit()
        elif isinstance(key.action, str):
            self.run(key.action)
        else:
            self._freshen()
            key.action(self)
            self._stale = True

    def click(self, x: int, y: int, twice: bool = False) -> None:
        self.message, self.untouched = ("", ""), False
        hit = next((pair for pair in reversed(self.sheet.clicks) if pair[0].holds(x, y)), None)
        under = self.panel_at(x, y)
        if under is not self.popup:
            self.popup = None
        if under in self.view.panels:
            self.view.focus = self.view.panels.index(under)
        if hit:
            hit[1](x - hit[0].x, y - hit[0].y)
        self._stale = True
        if hit and under and (twice or under.instant):
            if self.guide and under in self.view.panels:  # Enter itself would turn the page
                self._freshen()
                under.enter(self)
            else:
                self.press("enter")

    def panel_at(self, x: int, y: int) -> Panel | None:
        return next((panel for panel, rect in reversed(self.layout) if rect.holds(x, y)), None)

    def open_prompt(self, text: str = "") -> None:
        def words(before: str) -> list[str]:
            idle = self.scene and not self.session.meter
            return list(words_after(self._debugger if idle else None, before))

        self.prompt = Prompt(":", self.run, self._history, words, text)

    def _type(self, prompt: Prompt, key: str) -> None:
        if key in ("enter", "escape", "ctrl+c") or (key == "backspace" and not prompt.text):
            self.prompt = None
            if key == "enter" and prompt.text.strip():
                if prompt.history[-1:] != [prompt.text]:
                    prompt.history.append(prompt.text)
                prompt.submit(prompt.text)
            elif key == "enter":
                prompt.if_empty()
        else:
            prompt.press(key)

    def _freshen(self) -> None:
        """Panels know their selection once drawn, and keys can come faster than frames."""
        if self._stale and self.sheet.width:
            self.draw(self.sheet.width, self.sheet.height)

    def changing(self) -> bool:
        """Whether work out of sight has changed what should be drawn."""
        before, self._trained = self._trained, len(self.scene.timeline.losses) if self.scene else 0
        return bool(self.session.meter or self.background.busy or before != self._trained)

    def draw(self, width: int, height: int) -> CellGrid:
        self.sheet, self._stale = CellGrid(width, height, self.theme), False
        self.layout = draw_frame(self.sheet, self)
        return self.sheet

    # Views and panels

    @property
    def view(self) -> View:
        if self.view_name not in self._views:
            self._views[self.view_name] = make_view(self.view_name)
        return self._views[self.view_name]

    @property
    def panel(self) -> Panel:
        return self.view.focused

    def show(self, view: str) -> None:
        """A node that the user has picked comes along to the views that are about one node."""
        if view in ("graph", "ledger", "adam") and self.panel.held and self.panel.node is not None:
            self.selection.select(self.panel.node)
        self.view_name, self.zoomed, self._stale = view, False, True

    def cycle(self, way: int) -> None:
        self.view.focus = (self.view.focus + way) % len(self.view.panels)

    def toggle_zoom(self) -> None:
        self.zoomed = not self.zoomed

    def escape(self) -> None:
        """Undo one thing: a zoom, then a selection, then a prompt's aside, then the view."""
        if self.zoomed:
            self.zoomed = False
        elif not self.selection.let_go() and not self._leave_prompt():
            self.show("step")
