"""A matrix as a heatmap that scrolls, with named axes, a legend and a cursor."""

from collections.abc import Callable, Container
from typing import NamedTuple

from ..canvas.axes import key_line
from ..canvas.canvas import Canvas, fit, width_of
from ..canvas.shades import heat, largest, mark_cell, unit_for
from ..engine.arrays import Floats, Ints
from .panel import Panel, scrolled

WIDEST_CELL = 7


class Side(NamedTuple):
    """One axis of a heatmap."""

    name: str
    label: Callable[[int], str] = str
    follow: int | None = None
    """Where the cursor goes until the user moves it."""
    marked: Container[int] = ()
    """Labels to light up, such as the row being written."""


def heatmap(
    canvas: Canvas,
    panel: Panel,
    values: Floats,
    rows: Side,
    columns: Side,
    ramp: str = "data",
    nodes: Ints | None = None,
    signed: bool = True,
    paint: Callable[[Canvas, range, range, int], None] | None = None,
    scale: float | None = None,
    colour_first: bool = False,
) -> tuple[int, int]:
    """Fill the canvas, using the panel's cursor. Returns the selected (row, column).

    `paint` draws over the cells; it gets their canvas, the rows and columns, and a cell's width.
    With `colour_first`, digits wait until a cell is selected, if the terminal can show shades.
    """
    height, width = values.shape
    shown = panel.row.window(height, canvas.height - 2, rows.follow)
    labels = [rows.label(i) for i in shown]
    left = min(max(map(width_of, [*labels, "000"])), canvas.width // 3) + 1
    room = canvas.width - left
    cell = max(1 if room < 2 * width <= 2 * room else 2, min(WIDEST_CELL, room // max(1, width)))
    across = panel.column.window(width, room // cell, columns.follow)
    row, column = panel.row.index, panel.column.index

    column_labels(canvas.part(left, 0), across, cell, columns, column if panel.focused else None)
    for y, (i, text) in enumerate(zip(shown, labels), 1):
        style = _label_style(i, rows, row if panel.focused else None)
        canvas.put(0, y, fit(text, left - 1, right=True), style)
    scale = largest(values) if scale is None else scale
    part = values[shown.start : shown.stop, across.start : across.stop]
    digits = panel.row.held or not (colour_first and canvas.theme.shades)
    unit = unit_for(scale, cell) if digits else 1
    heat(canvas, left, 1, part, scale, ramp, cell, unit=unit, digits=digits)
    if paint:
        paint(canvas.part(left, 1), shown, across, cell)
    if panel.focused and row in shown and column in across:
        x, y = left + (column - across.start) * cell, 1 + row - shown.start
        size = cell if digits else min(cell, 3)
        mark_cell(canvas, x + (cell - size) // 2, y, size)
    panel.pickable(canvas, left, 1, shown, across, cell)

    axes = key_line(canvas, len(shown) + 1, (rows.name, columns.name), scale, ramp, signed, unit)
    notes = [*filter(None, (scrolled(shown, height), scrolled(across, width, "columns"), axes))]
    if len(notes) > 1 and axes and unit == 1 and width_of(" · ".join(notes)) > canvas.width:
        notes.pop()
    panel.note = " · ".join(notes)
    if nodes is not None and nodes.size:
        panel.point_at(nodes[row, column])
    return row, column


def column_labels(canvas: Canvas, shown: range, cell: int, side: Side, picked: int | None) -> None:
    """Label as many columns as there is room for, at even steps."""
    labels = [side.label(i) for i in shown]
    widest = max(map(width_of, labels), default=0)
    gap = any(len(label) > 1 for label in labels)  # single characters may touch
    step = next(n for n in (1, 2, 4, 8, 16, 10**9) if n * cell >= widest + gap)
    for x, (i, text) in enumerate(zip(shown, labels)):
        if i % step == 0 and x * cell + width_of(text) <= canvas.width:
            at = x * cell + (cell - width_of(text) if cell >= 4 and step == 1 else 0)
            canvas.put(at, 0, text, _label_style(i, side, picked))


def _label_style(index: int, side: Side, picked: int | None) -> str:
    if index in side.marked:
        return "accent bold underline"
    return "bold" if index == picked else "dim"
