"""The modal screen that shows the controller's popup."""

from collections.abc import Callable

from rich.text import Text
from textual.app import ComposeResult
from textual.color import Color
from textual.containers import VerticalScroll
from textual.content import Content
from textual.geometry import Region
from textual.screen import ModalScreen
from textual.widgets import Static

from ...engine.text import visible
from ..actions import copy
from ..controller import Controller
from ..popups.base import Popup
from .grid import GridWidget

FRAME = 6
"""Columns taken by the border, the padding and the scrollbar."""


class PopupScreen(ModalScreen[None]):
    """It has a grid of its own, since showing the screen below would repaint every line."""

    AUTO_FOCUS = ""
    DEFAULT_CSS = """
    PopupScreen { layers: view popup; background: $background; overflow: hidden; }
    PopupScreen VerticalScroll {
        layer: popup; dock: bottom; height: auto; padding: 0 1; scrollbar-size-vertical: 1;
        border-title-style: bold;
    }
    """

    def __init__(self, controller: Controller, redraw: Callable[[], None]) -> None:
        super().__init__()
        self._controller, self._redraw = controller, redraw
        self.grid = GridWidget(controller, redraw)
        self._text = Static(markup=False)
        self._box = VerticalScroll(self._text, can_focus=False)
        self._popup: Popup | None = None
        self._shown: object = None

    def compose(self) -> ComposeResult:
        yield self.grid
        yield self._box

    def show(self, popup: Popup) -> None:
        controller, box = self._controller, self._box
        theme, area = controller.theme, controller.popup_area
        lines = popup.lines(area.width - FRAME)
        if self._shown == (shown := (popup, lines, area, theme)):
            return
        if popup is not self._popup:
            box.scroll_home(animate=False, immediate=True)
        self._popup, self._shown = popup, shown
        ground, accent, dim = (
            Color.from_rich_color(theme.colour(name)) for name in ("ground", "accent", "dim")
        )
        styles = box.styles
        styles.border, styles.border_subtitle_color = ("round", accent), dim
        styles.background = styles.scrollbar_background = ground
        styles.scrollbar_color, styles.max_height = dim, area.height
        styles.margin = 0, 0, controller.grid.height - area.y - area.height, 0
        box.border_title, box.border_subtitle = Content(popup.title), Content(popup.hint)
        texts = (
            Text.assemble(*((visible(text), theme[style]) for text, style in line))
            for line in lines
        )
        self._text.update(Text("\n").join(texts))
        if popup.cursor is not None:
            box.scroll_to_region(Region(0, popup.cursor, 1, 1), animate=False)

    def scroll_by_key(self, key: str) -> bool:
        """Returns whether the key is one that scrolls."""
        page, whole = self._box.size.height, self._box.virtual_size.height
        steps = {"up": -1, "k": -1, "down": 1, "j": 1, "home": -whole, "end": whole}
        steps |= {"pageup": -page, "pagedown": page}
        if key in steps:
            self._box.scroll_relative(y=steps[key], animate=False, immediate=True)
        return key in steps

    def on_text_selected(self) -> None:
        if text := self.get_selected_text():
            copy(self._controller, text)
            self._redraw()

    def on_screen_suspend(self) -> None:
        self.clear_selection()
