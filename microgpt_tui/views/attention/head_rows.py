"""Where triangles don't fit: one token's attention, with a line for each head."""

from collections.abc import Callable

from ...canvas.canvas import Canvas
from ...engine.analysis.attention import Cell
from ...widgets.heatmap import Side, heatmap
from ...widgets.panel import Panel
from ...widgets.triangles import Tiles


class HeadRowsPanel(Panel):
    """Drawn inside the attention panel, to which it passes clicks."""

    def __init__(self, pick_in: Callable[[int, int, int], None]) -> None:
        super().__init__()
        self._pick_in, self._first, self._query = pick_in, 0, 0

    def pick(self, row: int, column: int = 0) -> None:
        self._pick_in(self._first + row, self._query, column)

    def draw_row(self, canvas: Canvas, tiles: Tiles, cell: Cell, heads: int) -> None:
        """The heads of this cell's layer, at its query."""
        self._first, self._query = first, query = cell.layer * heads, cell.query
        values = tiles.values[first : first + heads, query, : None if tiles.square else query + 1]
        labels = ["•" if text == "BOS" else text for text in tiles.labels]
        busy = [cell.head] * (tiles.busy[0] is not None)
        rows = Side("head", lambda head: tiles.names(first + head)[-1], cell.head, busy)
        columns = Side("key", labels.__getitem__, cell.key)
        heatmap(
            canvas, self, values, rows, columns, tiles.ramp, signed=tiles.signed, scale=tiles.scale
        )
        if canvas.height > heads + 2:
            canvas.put(0, canvas.height - 1, "tab shows every row", "dim")
