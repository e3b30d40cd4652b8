"""A matrix times a vector: the vector above, the result beside, and one row's working below."""

from collections.abc import Callable

import numpy as np

from ...canvas.canvas import Canvas, Span, fit
from ...canvas.shades import heat, largest, legend, mark_cell
from ...engine.analysis.operations import OpKind, Product
from ...engine.arrays import Floats, Ints
from ...engine.explain.explanation import short_name
from ...engine.explain.vectors import VectorWords
from ...engine.recording.episode import Phase
from ...engine.recording.moment import Moment
from ...engine.text import number
from ...widgets.panel import Axis, Panel, dotted, scrolled
from ...widgets.scene import Scene
from ...widgets.wording import fit_number
from .strips import Strip

LABEL, RESULT = 15, 14
"""Cells to the left of the matrix, and to its right."""


def numbers_of(moment: Moment, nodes: Ints) -> Floats:
    """Gradients during the backward pass, and data otherwise."""
    return moment.grad_values(nodes) if moment.phase is Phase.BACKWARD else moment.data(nodes)


class ProductPainter:
    """The panel's row 0 is the vector, and its last column is the result."""

    def __init__(self, panel: Panel) -> None:
        self._panel, self._rows, self._columns = panel, Axis(), Axis()

    def draw(
        self, canvas: Canvas, scene: Scene, it: VectorWords, product: Product, node: int
    ) -> None:
        """Until the user picks a row, it is the one that `node` is working towards."""
        panel, moment, op = self._panel, scene.moment, it.op
        (matrix, vector, _), (height, width) = product, product.matrix.shape
        backward = moment.phase is Phase.BACKWARD
        ramp, mark = ("grad", "∂ ") if backward else ("data", "")
        lit = f"{moment.phase} bold"
        panel.row.clamp(height + 1, 1 + min(height - 1, int(np.searchsorted(op.result, node))))
        row, column = max(0, panel.row.index - 1), panel.column.clamp(width + 1, width)

        gap = int(canvas.height >= min(height, 16) + 8)
        top, room = 2 + gap, canvas.width - LABEL - RESULT
        lines = canvas.height - top - 3 - gap
        cell = max(1, min(8, room // width))
        tall = max(1, min(lines // height, (cell + 1) // 2, 3))
        rows = self._rows.window(height, lines // tall, row)
        columns = self._columns.window(width, room // cell, column if column < width else None)
        across, down = slice(columns.start, columns.stop), slice(rows.start, rows.stop)
        right, bottom = LABEL + cell * len(columns), top + tall * len(rows) + gap

        def strip(y: int, name: Span, values: Floats, ramp: str) -> None:
            canvas.put(0, y, fit(name[0], LABEL - 1), name[1])
            scale, shown = largest(values) or 1, values[across]
            if cell >= 5 and ramp == "data":
                heat(canvas, LABEL, y, shown[None], scale, ramp, cell, margin=cell > 6)
            else:
                slots = Strip.of(shown, cell * len(shown), widest=cell)
                slots.tiles(canvas.part(LABEL, y), shown, ramp, scale)

        strip(0, (mark + it.input_names[0], "bold"), numbers_of(moment, vector), ramp)
        title = {OpKind.SCORES: "keys", OpKind.BLEND: "values"}.get(op.kind, short_name(op.matrix))
        canvas.put(0, top - 1, fit((mark or "× ") + title, LABEL - 1), "bold")
        if op.kind is OpKind.BLEND:
            for x, i in enumerate(columns):
                canvas.put(LABEL + x * cell, top - 1, fit(scene.position_label(i), cell), "dim")
        else:
            canvas.put(LABEL, top - 1, f"{height} rows of {width}"[: right - LABEL], "dim")
        canvas.put(right + 1, top - 1, (mark or "= ") + it.name, lit)
        cells, result = numbers_of(moment, matrix[down, across]), numbers_of(moment, op.result)
        scale, digits = largest(cells), cell >= 5 and not backward
        heat(canvas, LABEL, top, cells, scale or 1, ramp, cell, tall, cell > 6, digits=digits)
        heat(canvas, right + 3, top, result[down, None], largest(result) or 1, ramp, 2, tall)
        label = _row_labels(scene, it)
        for y, i in zip(range(top + (tall - 1) // 2, bottom, tall), rows):
            style = lit if i == row else "dim"
            canvas.right(LABEL - 1, y, f"{label(i)} {'▶' if i == row else ' '}", style)
            if not np.isnan(result[i]):
                canvas.put(right + 6, y, fit_number(result[i], RESULT - 6, 3).rjust(8), style)

        name = it.input_names[0]
        if backward:
            strip(bottom, (name, "bold"), moment.data(vector), "data")
            canvas.spans(0, bottom + 1, *_chain_rule(name, label(row), result[row]))
        else:
            products = _products(it, product, row)
            strip(bottom, ("products", lit), products, "data")
            canvas.spans(0, bottom + 1, *_adding_up(name, label(row), products, result[row]))
        canvas.put(0, bottom + 2, fit(mark + title, LABEL - 1), "dim")
        legend(canvas, LABEL, bottom + 2, scale, ramp)

        panel.note = dotted(scrolled(rows, height), scrolled(columns, width, "columns"))
        panel.row.room = len(rows)
        picks = [i + 1 for i in rows]
        panel.pickable(canvas, LABEL, 0, [0], columns, cell)
        panel.pickable(canvas, LABEL, top, picks, columns, cell, tall)
        panel.pickable(canvas, right + 3, top, picks, [width], RESULT, tall)
        on_vector = panel.row.index == 0
        column = min(column, width - on_vector)
        panel.point_at(np.append(vector if on_vector else matrix[row], op.result[row])[column])
        if panel.focused and panel.held:
            x = right + 3 if column == width else LABEL + (column - columns.start) * cell
            y = 0 if on_vector else top + (row - rows.start) * tall + (tall - 1) // 2
            mark_cell(canvas, x, y, 2 if column == width else cell if digits else min(3, cell))


def _row_labels(scene: Scene, it: VectorWords) -> Callable[[int], str]:
    if it.op.kind is OpKind.SCORES:
        return scene.position_label
    return scene.token if it.op.matrix in it.episode.anatomy.by_token else str


def _products(it: VectorWords, product: Product, row: int) -> Floats:
    """Those of one row that have been worked out."""
    cells, terms, data = product.matrix[row], product.terms[row], it.episode.graph.data
    done = it.moment.exists(np.where(terms < 0, it.op.result[row], terms)) & (cells >= 0)
    with np.errstate(all="ignore"):
        return np.where(done, data[cells] * data[product.vector], np.nan)


def _adding_up(vector: str, row: str, products: Floats, result: float) -> list[Span]:
    total = sum(products[~np.isnan(products)].tolist())
    said = f"Row {row} × {vector}: the products add up to "
    spans = [(said, "dim"), (number(total), "data bold")]
    if np.isnan(result):
        return [*spans, (" so far", "dim")]
    if np.isclose(total, result, rtol=1e-9, atol=1e-12):
        return spans
    return [*spans, (", which becomes ", "dim"), (number(result), "data bold")]


def _chain_rule(vector: str, row: str, grad: float) -> list[Span]:
    if np.isnan(grad):
        return [(f"No gradient has reached row {row} yet", "dim")]
    said = f"Row {row} is due {vector}, in proportion to its result's gradient: "
    return [(said, "dim"), (number(grad, 3), "grad bold")]
