"""Plain text over the view, and a question to confirm."""

from collections.abc import Callable, Collection

from ...canvas.canvas import Span


class Popup:
    hint = "any key closes"
    cursor: int | None = None
    """The highlighted line. Without one, the arrows scroll."""
    stays_for: Collection[str] = ()
    """Keys that do their usual work and leave it open."""
    closed_by: Collection[str] = ("escape", "enter", "q", "ctrl+c")
    """Keys that only close it. Any other closes it, and then does its usual work."""

    def __init__(self, title: str, text: str = "", style: str = "") -> None:
        self.title, self._text, self._style = title, text, style

    def lines(self, width: int) -> list[list[Span]]:
        """Longer lines are wrapped for it."""
        return [[(line, self._style)] for line in self._text.split("\n")]

    def press(self, key: str) -> bool:
        """Act on a key and stay open, or return False."""
        return False

    def close(self, key: str) -> bool:
        """Called once it has gone, with "" for a click. Returns whether the key is used up."""
        return key in self.closed_by


class Question(Popup):
    hint = "y yes · any other key no"

    def __init__(
        self, question: str, yes: Callable[[], None], no: Callable[[], None] = lambda: None
    ) -> None:
        super().__init__("Confirm", question, "bold")
        self._yes, self._no = yes, no

    def close(self, key: str) -> bool:
        (self._yes if key in ("y", "Y") else self._no)()
        return True
