"""The state of the screen, and what keys and clicks do to it. Textual is kept behind `Host`."""

from collections.abc import Callable, Sequence
from concurrent.futures import Future
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from ..drawing.canvas import Rect, Sheet
from ..drawing.theme import Theme
from ..engine.debugger.command import Result
from ..engine.debugger.debugger import Debugger
from ..engine.errors import MicrogptError, NeedsConsent
from ..engine.progress import Progress
from ..views import make_view
from .background import Background
from .commands import SCREEN_COMMANDS, words_after
from .frame import draw_frame
from .keys import KEYS
from .panel import Key, Panel, View
from .player import Player
from .popups import Popup, Question, TextPopup
from .prompt import Prompt
from .scene import Scene
from .session import Session

if TYPE_CHECKING:
    from ..tour.guide import Guide


class Host(Protocol):
    def post(self, callback: Callable[[], None]) -> None:
        """Call it on the screen's thread, then redraw. Safe from any thread."""

    def after(self, seconds: float, callback: Callable[[], None]) -> None:
        """Call it later, then redraw."""

    def palette(self) -> None: ...

    def leave(self, error: Exception | None = None) -> None: ...


class Spot(NamedTuple):
    """Somewhere that Backspace can return to."""

    view: str
    focus: int
    selected: int | None
    row: int
    column: int


class Workbench:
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
        self.guide: Popup | None = None
        """Docked above the footer, with first pick of the keys: the tour."""
        self.tour: Guide | None = None
        """From the tour's start to its end, even while its card is put away."""
        self.prompt: Prompt | None = None
        self.message = ("", "")
        """Text and style, shown until the next key."""
        self.untouched = True
        self.sheet = Sheet(0, 0, theme)
        self.layout: list[tuple[Panel, Rect]] = []
        self._trail: list[Spot] = []
        self._history: list[str] = []
        self._debugger: Debugger | None = None
        self._stale = True
        self._trained = 0

    # Starting and stopping

    def start(self, make: Callable[[Progress], Debugger], commands: Sequence[str] = ()) -> None:
        """Open a debugger, closing any that is open, and run some commands in it."""

        def work(progress: Progress) -> None:
            old, self._debugger = self._debugger, make(progress)
            if old and old is not self._debugger:
                old.close()
            self._debugger.screenshot = lambda: self.sheet.svg(self.title)

        def done(future: Future[None]) -> None:
            if isinstance(error := future.exception(), MicrogptError) and not self.scene:
                self.host.leave(error)
            elif self._outcome(future, "") and self.scene:
                self.host.after(0.05, self.scene.timeline.start)

        self.session.submit("start", work, done)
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
            if not future.exception():
                self.scene, self._trail, self._views = None, [], {}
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
        self.refresh_scene()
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

    def refresh_scene(self) -> None:
        if debugger := self._debugger:
            old, now = self.scene, debugger.moment.episode
            moved_on = old and (old.episode.index, old.timeline.title) != (
                now.index,
                debugger.timeline.title,
            )
            if old and moved_on and debugger.selected == old.selected:
                # Only a parameter is the same node in another iteration.
                self._trail = [s for s in self._trail if (s.selected or 0) < now.parameters.count]
                if (debugger.selected or 0) >= now.parameters.count:
                    debugger.selected = None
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

    def draw(self, width: int, height: int) -> Sheet:
        self.sheet, self._stale = Sheet(width, height, self.theme), False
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
            self.select(self.panel.node)
        self.view_name, self.zoomed, self._stale = view, False, True

    def cycle(self, way: int) -> None:
        self.view.focus = (self.view.focus + way) % len(self.view.panels)

    def toggle_zoom(self) -> None:
        self.zoomed = not self.zoomed

    # The selection

    @property
    def picked(self) -> int | None:
        """The node that keys such as `w` act on: the focused panel's, or else the inspector's."""
        panel = self.panel
        if panel.node is not None and (panel.held or self.view_name != "step"):
            return panel.node
        return self.scene.node if self.scene else None

    def select(self, node: int | None) -> None:
        """Pin a node, remembering where we were for Backspace."""
        if self.scene:
            panel = self.panel
            spot = self.view_name, self.view.focus, self.scene.selected
            self._trail.append(Spot(*spot, panel.row.index, panel.column.index))
            self.pin(node)

    def visit(self, place: str, then: Callable[[], None] | None = None) -> None:
        """`goto` a place in the run, leaving a prompt first if one is open."""
        if self.scene and self.scene.run_moment is not self.scene.moment:
            self.run("prompt")
        self.run(f"goto {place}", then)

    def inspect(self, node: int) -> None:
        self.select(node)
        zoomed = self.zoomed and (self.view_name, self.view.focus) == ("step", 0)
        self.show("step")
        self.view.focus, self.zoomed = 0, zoomed
        self.panel.release()

    def go_back(self) -> None:
        if self._trail:
            spot = self._trail.pop()
            self.view_name = spot.view
            self.view.focus = spot.focus
            self.panel.pick(spot.row, spot.column)
            self.pin(spot.selected)

    def let_go(self) -> None:
        """Undo one thing: a zoom, then a selection, then a prompt's aside, then the view."""
        scene = self.scene
        if self.zoomed:
            self.zoomed = False
        elif any(panel.held for panel in self.view.panels) or (
            scene and scene.selected is not None
        ):
            for panel in self.view.panels:
                panel.release()
            self._trail.clear()
            self.pin(None)
        elif scene and scene.run and scene.timeline is not scene.run:
            self.run("prompt")
        else:
            self.show("step")

    def pin(self, node: int | None) -> None:
        if self.scene:
            self.scene.debugger.selected = node
            self.scene = self.scene.selecting(node)
