"""The widget that shows a controller's cells. It repaints only the lines that changed."""

from collections.abc import Callable

from textual import events
from textual.geometry import Offset, Region
from textual.strip import Strip
from textual.widget import Widget

from ...canvas.canvas import CellGrid, Rect
from ..controller import Controller


class GridWidget(Widget):
    ALLOW_SELECT = False  # Textual selects whole lines, which would cut across the panels
    DEFAULT_CSS = "GridWidget { width: 100%; height: 100%; }"

    def __init__(self, controller: Controller, redraw: Callable[[], None]) -> None:
        super().__init__()
        self._controller, self._redraw = controller, redraw
        self._grid = CellGrid(0, 0, controller.theme)
        self._strips: list[Strip] = []
        self._pressed_at: Offset | None = None
        self._dragged = False

    def show(self, grid: CellGrid) -> None:
        old, self._grid = self._grid, grid
        rows = range(grid.height)
        if (old.width, old.height, old.theme) != (grid.width, grid.height, grid.theme):
            self._strips = [Strip(grid.segments(y), grid.width) for y in rows]
            self.refresh()
            return
        changed = [
            y for y in rows if grid.chars[y] != old.chars[y] or grid.styles[y] != old.styles[y]
        ]
        for y in changed:
            self._strips[y] = Strip(grid.segments(y), grid.width)
        if changed:
            self.refresh(*(Region(0, y, grid.width, 1) for y in changed))

    def render_line(self, y: int) -> Strip:
        return self._strips[y] if y < len(self._strips) else Strip.blank(self.size.width)

    def render_lines(self, crop: Region) -> list[Strip]:
        """The strips are finished as they stand, so Textual's pass for CSS is skipped."""
        strips = map(self.render_line, crop.line_range)
        return [strip.crop_extend(crop.x, crop.right, None) for strip in strips]

    def on_resize(self) -> None:
        self._redraw()

    def on_mouse_down(self, event: events.MouseDown) -> None:
        self._pressed_at = event.screen_offset
        self.capture_mouse()

    def on_mouse_move(self, event: events.MouseMove) -> None:
        """Dragging marks a rectangle. A slip of one cell is still a click."""
        if (start := self._pressed_at) is not None:
            across, down = map(abs, event.screen_offset - start)
            left, top = map(min, start, event.screen_offset)
            dragged = max(across, down) > 1
            self._controller.marked = Rect(left, top, across + 1, down + 1) if dragged else None
            self._redraw()

    def on_mouse_up(self) -> None:
        self.release_mouse()
        self._pressed_at, self._dragged = None, bool(self._controller.marked)
        self._controller.copy_marked()
        self._redraw()

    def on_click(self, event: events.Click) -> None:
        if not self._dragged:
            self._controller.click(event.screen_x, event.screen_y, twice=event.chain == 2)
            self._redraw()

    def on_mouse_scroll_down(self, event: events.MouseEvent, way: int = 1) -> None:
        if panel := self._controller.panel_at(event.screen_x, event.screen_y):
            panel.move(0, way)
            self._redraw()

    def on_mouse_scroll_up(self, event: events.MouseEvent) -> None:
        self.on_mouse_scroll_down(event, -1)
