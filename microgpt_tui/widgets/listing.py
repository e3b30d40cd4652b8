"""A panel that is a scrolling list of rows."""

from collections.abc import Iterator

from ..canvas.canvas import Canvas
from .panel import Panel, dotted, scrolled


class ListPanel(Panel):
    from_top = False
    """Until the user moves the cursor, keep the first rows in view if possible."""

    def rows(
        self, canvas: Canvas, top: int, count: int, follow: int | None = None
    ) -> Iterator[tuple[int, int]]:
        """The index and y of each row in view. It also sets up clicks, highlight and note."""
        room = canvas.height - top
        if self.from_top and not self.held:
            self.row.first = 0
        margin = 0 if self.held or self.from_top else room // 3
        shown = self.row.window(count, room, follow, margin)
        self.pickable(canvas, 0, top, shown)
        self.note = scrolled(shown, count)
        for y, index in enumerate(shown, top):
            yield index, y
            if index == self.row.index:
                self.highlight(canvas, y)

    def mark(self, canvas: Canvas, x: int, y: int, width: int) -> None:
        """Show which cell of the highlighted row is the selected one."""
        if self.focused:
            canvas.restyle(x, y, width, "reverse" if canvas.theme.shades else "underline")

    def add_note(self, text: str) -> None:
        self.note = dotted(self.note, text)
