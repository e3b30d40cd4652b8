"""What is on show: the scene, the view, and whatever is open over them."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

from ..canvas.canvas import CellGrid, Rect
from ..canvas.theme import Theme
from ..engine.debugger.debugger import Debugger
from ..engine.debugger.figure import Figure
from ..engine.errors import Interrupted
from ..engine.storage.presentation import Look
from ..views import VIEWS, make_view
from ..widgets.panel import Layout, Panel, View
from ..widgets.scene import Scene
from .popups.base import Popup
from .prompt import TextRequest

if TYPE_CHECKING:  # imported on first use, to keep the start quick
    from .tour_card import TourCard

ROOMY = Rect(0, 0, 160, 44)


class ScreenState(ABC):
    def __init__(self, title: str, theme: Theme) -> None:
        self.title, self.theme = title, theme
        self.debugger: Debugger | None = None
        self.opened: Scene | None = None
        """The scene, once there is one."""
        self.view_name, self.zoomed = "step", False
        self.views: dict[str, View] = {}
        """Those that have been opened."""
        self.popup: Popup | None = None
        self.prompt: TextRequest | None = None
        self.card: TourCard | None = None
        """Docked under the view while a page of the tour is on show."""
        self.message = ("", "")
        """Text and style, shown until the next key."""
        self.untouched = True
        """No key has been pressed yet."""
        self.news: set[object] = set()
        """What the screen has said of a script by itself."""
        self.heard: set[object] = set()
        """News that a key has been pressed after, and that isn't said again."""
        self.grid = CellGrid(0, 0, theme)
        self.layout: Layout = []
        self.popup_area = Rect(0, 0, 0, 0)
        self.stale = True
        """Something has changed since the last frame."""
        self._histories: dict[str, list[str]] = defaultdict(list)

    @abstractmethod
    def draw(self, width: int, height: int) -> CellGrid: ...

    @abstractmethod
    def press(self, key: str) -> None: ...

    @abstractmethod
    def open_prompt(self, text: str = "") -> None: ...

    def refresh(self) -> None:
        """Draw now. A panel only knows its selection once it has been drawn."""
        if self.grid.width:
            self.draw(self.grid.width, self.grid.height)

    def catch_up(self) -> None:
        """Before acting on the selection, since keys can come faster than frames."""
        if self.stale:
            self.refresh()

    @property
    def scene(self) -> Scene:
        """A key that needs it while the run is still being opened does nothing."""
        if self.opened is None:
            raise Interrupted
        return self.opened

    @property
    def view(self) -> View:
        if self.view_name not in self.views:
            self.views[self.view_name] = make_view(self.view_name)
        return self.views[self.view_name]

    @property
    def panel(self) -> Panel:
        return self.view.focused

    @property
    def look(self) -> Look:
        named = self.view.named
        return Look(
            view=self.view_name,
            panel=next((name for name, panel in named.items() if panel is self.panel), ""),
            zoomed=self.zoomed,
            choices={
                f"{name}.{what}": choice
                for name, panel in named.items()
                for what, choice in panel.choices().items()
            },
        )

    def take_look(self, look: Look) -> None:
        self.view_name = look.view if look.view in VIEWS else "step"
        self.views.pop(self.view_name, None)
        self.focus_on(look.panel)
        for path, choice in look.choices.items():
            name, _, what = path.partition(".")
            if panel := self.view.named.get(name):
                panel.restore(what, choice)
        self.zoomed, self.stale = look.zoomed, True

    def focus_on(self, name: str) -> bool:
        """Focus a panel of the view, if the view has it to offer at this moment."""
        view, scene = self.view, self.opened
        if not (scene and (panel := view.named.get(name))):
            return False
        view.prepare(scene)
        for wanted in panel, view.focused:
            view.offer(list(dict.fromkeys([*view.panels, wanted])))
            view.focus = view.panels.index(wanted)
            view.prepare(scene)
            view.layout(ROOMY, scene)  # these two take away a panel that has nothing to show
            if view.focused is panel:
                return True
        return False

    @abstractmethod
    def figure(self, figure: Figure) -> str:
        """As SVG."""

    def panel_at(self, x: int, y: int) -> Panel | None:
        return next((panel for panel, rect in self.layout if rect.holds(x, y)), None)

    def say(self, text: str, style: str = "") -> None:
        if "\n" in text or len(text) > self.grid.width - 2:
            self.popup = Popup("Error" if style == "bad" else "Result", text, style)
        else:
            self.message = text, style or "bold"

    def ask(
        self,
        label: str,
        submit: Callable[[str], None],
        *,
        words: Callable[[str], Iterable[str]] = lambda before: (),
        changed: Callable[[str], None] = lambda text: None,
        text: str = "",
        if_empty: Callable[[], None] = lambda: None,
    ) -> None:
        """Take a line of text. Each label has its own history."""
        history = self._histories[label]
        self.prompt = TextRequest(label, submit, history, words, changed, text, if_empty)
