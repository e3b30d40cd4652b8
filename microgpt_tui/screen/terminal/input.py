"""Textual's Input, over the footer, for the controller's prompt."""

from rich.highlighter import Highlighter
from rich.text import Text
from textual import events
from textual.binding import Binding
from textual.color import Color
from textual.geometry import Offset
from textual.widgets import Input

from ...canvas.canvas import width_of
from ...canvas.theme import Theme
from ...engine.debugger.command import LONGEST_LINE
from ...engine.text import visible
from ..prompt import TextRequest

ACTIONS = {binding.key: binding.action for binding in Binding.make_bindings(Input.BINDINGS)}


class ShowControlCharacters(Highlighter):
    """Pasted text keeps them, but they never reach the terminal."""

    def highlight(self, text: Text) -> None:
        text.plain = visible(text.plain)


class PromptInput(Input):
    DEFAULT_CSS = """
    PromptInput, PromptInput:focus {
        layer: prompt; dock: bottom; background-tint: transparent;
        & > .input--cursor, & > .input--selection {
            background: transparent; color: $foreground; text-style: reverse;
        }
    }
    """

    def __init__(self) -> None:
        super().__init__(highlighter=ShowControlCharacters(), select_on_focus=False, compact=True)
        self.cursor_blink = False
        self._request: TextRequest | None = None

    def show(self, request: TextRequest | None, theme: Theme) -> None:
        if request is not self._request:
            self._request = request
            # It keeps the focus and waits below the last row: hiding it would repaint every line.
            self.styles.offset = 0, 0 if request else 1
            self.screen.set_focus(self, scroll_visible=False)
            if request:
                self.styles.margin = 0, 0, 0, width_of(request.label) + 1
                self.styles.color = Color.from_rich_color(theme.colour("text"))
                self.styles.background = Color.from_rich_color(theme.colour("raised"))
        self.styles.width = max(1, self.app.size.width - self.styles.margin.left)
        if request and request.text != self.value:
            self.value, self.cursor_position = request.text, request.caret
        self.app.cursor_position = self.cursor_screen_offset

    async def edit(self, event: events.Key | events.Paste) -> None:
        """Called directly, so that typing ahead keeps its order with the keys around it."""
        if isinstance(event, events.Paste):
            self._type(" ".join(event.text.splitlines()))
        elif event.is_printable and event.character:
            self._type(event.character)
        elif event.key in ACTIONS:
            await self.run_action(ACTIONS[event.key])
        if self._request:
            self._request.edit(self.value, self.cursor_position)

    @property
    def cursor_screen_offset(self) -> Offset:
        """Where input methods compose. Textual's needs a layout, and overshoots at the end."""
        x = self.styles.margin.left + width_of(self.value[: self.cursor_position])
        return Offset(x - self.scroll_offset.x, self.app.size.height - 1)

    def _type(self, text: str) -> None:
        self.replace(text[: LONGEST_LINE + 1 - len(self.value)], *self.selection)
