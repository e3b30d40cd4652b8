"""The one Textual widget. It shows a CellGrid, and repaints only the lines that changed."""

from collections.abc import Callable

from textual.geometry import Region
from textual.strip import Strip
from textual.widget import Widget

from ..canvas.canvas import CellGrid


class GridWidget(Widget):
    ALLOW_SELECT = False
    DEFAULT_CSS = "GridWidget { width: 100%; height: 100%; }"

    def __init__(self, on_new_size: Callable[[], None]) -> None:
        super().__init__()
        self._on_new_size = on_new_size
        self.sheet: CellGrid | None = None
        self._strips: list[Strip] = []

    def on_resize(self) -> None:
        self._on_new_size()

    def show(self, sheet: CellGrid) -> None:
        old, self.sheet = self.sheet, sheet
        rows = range(sheet.height)
        if old is None or (old.width, old.height, old.theme) != (
            sheet.width,
            sheet.height,
            sheet.theme,
        ):
            self._strips = [Strip(sheet.segments(y), sheet.width) for y in rows]
            self.refresh()
            return
        changed = [
            y for y in rows if sheet.chars[y] != old.chars[y] or sheet.styles[y] != old.styles[y]
        ]
        for y in changed:
            self._strips[y] = Strip(sheet.segments(y), sheet.width)
        if changed:
            self.refresh(*(Region(0, y, sheet.width, 1) for y in changed))

    def render_line(self, y: int) -> Strip:
        return self._strips[y] if y < len(self._strips) else Strip.blank(self.size.width)

    def render_lines(self, crop: Region) -> list[Strip]:
        """The strips are finished as they stand, so Textual's pass for CSS is skipped."""
        strips = map(self.render_line, crop.line_range)
        return [strip.crop_extend(crop.x, crop.right, None) for strip in strips]
