"""A small table of nodes, each of which can be selected, with totals that stay in view."""

from typing import NamedTuple

import numpy as np

from ..canvas.canvas import Canvas, fit, width_of, wrap
from ..canvas.shades import bar, largest, short
from ..engine.arrays import Floats, Ints
from ..engine.text import number
from .panel import Axis, Panel, dotted, scrolled

NARROWEST, WIDEST = 6, 10
BAR = 8
"""The least room that is worth drawing bars in."""


class NodeTable(NamedTuple):
    about: str
    """A sentence that goes above it, if there is room."""
    axis: str
    rows: list[str]
    columns: list[str]
    nodes: Ints
    """−1 leaves a cell empty."""
    totals: int
    """How many of the last rows are totals."""
    marked: int | None = None
    """The row to light up."""
    bars: bool = True
    """Draw the size of the last column."""


class TablePanel(Panel):
    def __init__(self) -> None:
        super().__init__()
        self._body = Axis()

    def draw_table(self, canvas: Canvas, table: NodeTable, values: Floats, ramp: str) -> None:
        """NaN in `values` is a number that isn't computed yet."""
        count, body = len(table.rows), len(table.rows) - table.totals
        lines = len(wrap(table.about, canvas.width))
        top = canvas.paragraph(0, table.about) if lines + min(count, 6) < canvas.height else 0
        top += bool(top) and top + count + 2 <= canvas.height
        row = self.row.clamp(count, table.marked or 0)
        self._body.move_to(row)
        shown = self._body.window(body, canvas.height - top - 1 - table.totals)
        self.row.room = self._body.room

        left = max(map(width_of, [table.axis, *table.rows])) + 2
        room, width = canvas.width - left, len(table.columns)
        needed = max(NARROWEST, max(map(width_of, table.columns)) + 1)
        cell = max(needed, min(WIDEST, room // width))
        filled = np.flatnonzero(table.nodes[row] >= 0)
        column = self.column.clamp(width, width - 1 if table.bars else 0)
        if len(filled):
            column = int(filled[np.abs(filled - column).argmin()])
        across = self.column.window(width, room // cell)
        heading = "".join(fit(table.columns[i], cell, right=True) for i in across)
        canvas.put(0, top, fit(table.axis, left, right=True) + heading, "dim")

        end, scale = left + len(across) * cell + 1, largest(values[:body, -1])
        for y, i in enumerate([*shown, *range(body, count)], top + 1):
            weight = " bold" * (i == table.marked or i >= body)
            name = ("▸" if i == table.marked else " ") + fit(table.rows[i], left - 1, right=True)
            canvas.put(0, y, name, "accent bold" if i == table.marked else weight or "dim")
            numbers, nodes = values[i].tolist(), table.nodes[i].tolist()
            for x, j in zip(range(left, end, cell), across):
                if nodes[j] >= 0:
                    known = numbers[j] == numbers[j]
                    text = _figure(numbers[j], cell - 1) if known else "·"
                    style = ramp + weight if known else "faint"
                    picked = self.focused and (i, j) == (row, column)
                    canvas.put(x, y, text.rjust(cell), style + " reverse" * picked)
            if table.bars and i < body and scale and canvas.width - end >= BAR:
                sign = "+-"[numbers[-1] < 0]
                canvas.put(end, y, bar(abs(numbers[-1]) / scale, canvas.width - end), ramp + sign)
            self.pickable(canvas, left, y, [i], across, cell)
        self.note = dotted(scrolled(shown, body), scrolled(across, width, "columns"))
        self.point_at(table.nodes[row, column])


def _figure(value: float, width: int) -> str:
    """With room, ordinary numbers have their points in line."""
    if width < WIDEST - 1:
        return short(value, width)
    return f"{value:.5f}".replace("-", "−") if 1e-4 <= abs(value) < 100 else number(value, 3)
