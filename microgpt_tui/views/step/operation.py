"""The vector operation under the cursor: a matrix times a vector, or a before and after."""

from collections.abc import Callable
from functools import partial

import numpy as np

from ...canvas.canvas import Canvas, Span, fit
from ...canvas.shades import heat, largest, legend, mark_cell, short
from ...engine.analysis.grains import outline_of
from ...engine.analysis.operations import OpKind, Product, VectorOp, product_of
from ...engine.arrays import Floats, Ints
from ...engine.explain.explanation import short_name
from ...engine.explain.parts import Part
from ...engine.explain.vectors import VectorWords, changes, size_of
from ...engine.recording.episode import Phase
from ...engine.recording.labels import Coordinates, place
from ...engine.recording.moment import Moment
from ...engine.text import number
from ...widgets.heatmap import Side, heatmap
from ...widgets.panel import Axis, Panel, scrolled
from ...widgets.scene import Scene
from ...widgets.wording import fit_number
from .strips import Strip, draw_key

LABEL = 13
RESULT = 16
"""Cells beside a matrix, for the result."""


class OperationPanel(Panel):
    title = "Operation"
    enter_does = "down to its scalar"

    def __init__(self) -> None:
        super().__init__()
        self._rows, self._columns = Axis(), Axis()
        self._op: VectorOp | None = None

    def draw(self, canvas: Canvas, scene: Scene) -> None:
        moment, outline = scene.moment, outline_of(scene.moment.episode)
        opened = None if self.focused else scene.selected
        node = moment.node if opened is None else opened
        if node is not None and node < moment.episode.parameters.count:
            if moment.phase is Phase.ADAM:
                self._draw_update(canvas, scene, node)
                return
            node = moment.node
        op = outline.op_at(moment) if node is None else outline.op_of(node)
        if op is not self._op and opened is None:
            self._op = op
            self.release()
        it = VectorWords(moment, op)
        layer = op.head[0] if op.head else place(it.episode, op.last).layer
        where = Coordinates(op.position, layer, op.head[1] if op.head else None)
        grads = "the gradient, back through" * (moment.phase is Phase.BACKWARD)
        self.title = " · ".join(filter(None, [f"{grads} {it.formula}".strip(), str(where)]))
        if product := product_of(it.episode, op):
            self._draw_product(canvas, scene, it, product, node or op.last)
        else:
            self._draw_vectors(canvas, scene, it)

    def _draw_update(self, canvas: Canvas, scene: Scene, param: int) -> None:
        episode = scene.episode
        name, path = episode.parameters.locate(param)
        nodes = np.atleast_2d(episode.parameters[name])
        nodes = nodes.reshape(len(nodes), -1)
        self.title = f"{name} · how far the update moves each weight"
        label = scene.token if name in episode.anatomy.by_token else str
        rows = Side("row", label, path[0] if len(path) > 1 else 0)
        moved = changes(scene.moment, nodes)
        heatmap(canvas, self, moved, rows, Side("column"), nodes=nodes, colour_first=True)

    def _draw_vectors(self, canvas: Canvas, scene: Scene, it: VectorWords) -> None:
        """Its inputs above its result, on one scale unless that would flatten one."""
        moment = scene.moment
        named = [*zip(it.input_names[:3], it.inputs), (it.name, it.op.result)]
        numbers = [_numbers(moment, nodes) for _, nodes in named]
        ramp = "grad" if moment.phase is Phase.BACKWARD else "data"
        picked = self.row.clamp(len(named), len(named) - 1)
        alike = it.op.kind not in (OpKind.WEIGHTS, OpKind.PROBS, OpKind.SURPRISE)
        scale = largest(np.concatenate(numbers)) if alike else None
        each = min(12, (canvas.height - 1) // len(named))
        caption = _captions(scene, it)
        for i, ((name, nodes), values) in enumerate(zip(named, numbers)):
            area = canvas.part(LABEL, i * each, None, each - (each > 4))
            strip = Strip.of(values, area.width, widest=8)
            figures = strip.pitch > 3 and area.height > 1
            lettered = bool(caption) and area.height > 2 and len(nodes) == len(caption)
            chart = area.part(0, 0, None, area.height - figures - lettered)
            strip.bars(chart, values, ramp, scale)
            if figures:
                strip.captions(area, chart.height, partial(_figure, values, strip.pitch - 1))
            if lettered:
                strip.captions(area, area.height - 1, caption.__getitem__)
            strip.on_click(area, partial(self.pick, i))
            y, last = i * each + (chart.height - 1) // 2, i == len(named) - 1
            sign = "=" if last else "+" if i and it.is_sum else " "
            text = f"{sign} {'∂ ' * (ramp == 'grad')}{name}"
            canvas.put(0, y, fit(text, LABEL - 1), f"{moment.phase} bold" if last else "bold")
            if each > 1 and not np.isnan(values).all():
                size = f"size {number(size_of(values), 2)}" if len(values) > 1 else ""
                canvas.put(2, y + 1, fit(size, LABEL - 3), "dim")
            if i == picked:
                self._select(nodes[self.column.clamp(len(nodes))])
                if self.focused and self.held:
                    strip.mark(chart, self.column.index)
        y = min(canvas.height - 1, each * len(named))
        x = draw_key(canvas, 0, y, ramp, "value" if ramp == "data" else "∂ gradient")
        canvas.put(x + 3, y, "all on one scale" if alike else "each on its own scale", "dim")

    def _draw_product(
        self, canvas: Canvas, scene: Scene, it: VectorWords, product: Product, node: int
    ) -> None:
        """The vector over the matrix, the result beside it, and one row's working underneath.

        The cursor's row 0 is the vector, and its last column is the result.
        """
        moment, op = scene.moment, it.op
        matrix, vector, terms = product
        height, width = matrix.shape
        backward = moment.phase is Phase.BACKWARD
        ramp, mark = ("grad", "∂ ") if backward else ("data", "")
        running = min(height - 1, int(np.searchsorted(op.result, node)))
        self.row.clamp(height + 1, running + 1)
        row, column = max(0, self.row.index - 1), self.column.clamp(width + 1, width)
        gap = int(canvas.height >= min(height, 16) + 8)
        top, room = 2 + gap, canvas.width - LABEL - RESULT
        rows = self._rows.window(height, canvas.height - top - 3 - gap, row)
        cell = max(1, min(5, room // width))
        columns = self._columns.window(width, room // cell, column if column < width else None)
        self.row.room, right = len(rows), LABEL + cell * len(columns)
        across, down = slice(columns.start, columns.stop), slice(rows.start, rows.stop)

        def line(y: int, name: str, style: str, values: Floats, ramp: str) -> None:
            canvas.put(0, y, fit(name, LABEL - 1), style)
            scale = largest(values) or 1
            heat(canvas, LABEL, y, values[None, across], scale, ramp, cell, digits=ramp == "data")

        line(0, mark + it.input_names[0], "bold", _numbers(moment, vector), ramp)
        title = {OpKind.SCORES: "keys", OpKind.BLEND: "values"}.get(op.kind, short_name(op.matrix))
        canvas.put(0, top - 1, fit(mark + title, LABEL - 1), "bold")
        if op.kind is OpKind.BLEND:
            for x, i in enumerate(columns):
                text = scene.position_label(i)
                canvas.put(LABEL + x * cell, top - 1, fit(text, cell, right=True), "dim")
        else:
            canvas.put(LABEL, top - 1, f"{height} × {width}", "dim")
        canvas.put(right + 2, top - 1, mark + it.name, f"{moment.phase} bold")
        cells, result = _numbers(moment, matrix[down, across]), _numbers(moment, op.result)
        scale, digits = (
            largest(cells),
            not (backward or (height * width > 64 and canvas.theme.shades)),
        )
        heat(canvas, LABEL, top, cells, scale or 1, ramp, cell, digits=digits)
        heat(canvas, right + 2, top, result[down, None], largest(result) or 1, ramp, 3)
        label = _row_labels(scene, it)
        for y, i in enumerate(rows, top):
            style = f"{moment.phase} bold" if i == row else "dim"
            canvas.right(LABEL - 1, y, f"{label(i)} {'▶' if i == row else ' '}", style)
            if not np.isnan(result[i]):
                canvas.put(right + 6, y, fit_number(result[i], RESULT - 6, 3).rjust(8), style)

        y = top + len(rows) + gap
        if backward:
            line(y, it.input_names[0], "", moment.data(vector), "data")
            working = _backward_working(it, label(row), result[row])
        else:
            done = moment.exists(np.where(terms[row] < 0, op.result[row], terms[row]))
            data = it.episode.graph.data
            products = np.where(done & (matrix[row] >= 0), data[matrix[row]] * data[vector], np.nan)
            line(y, "products", f"{moment.phase} bold", products, "data")
            working = _forward_working(it, label(row), products, result[row])
        canvas.spans(0, y + 1, *working)
        x = canvas.put(0, y + 2, fit(mark + title, LABEL), "dim")
        legend(canvas, x, y + 2, scale, ramp)

        self.note = " · ".join(
            filter(None, [scrolled(rows, height), scrolled(columns, width, "columns")])
        )
        self.pickable(canvas, LABEL, 0, range(1), columns, cell)
        picks = range(rows.start + 1, rows.stop + 1)
        self.pickable(canvas, LABEL, top, picks, columns, cell)
        self.pickable(canvas, right + 2, top, picks, range(width, width + 1), RESULT)
        on_vector = self.row.index == 0
        column = min(column, width - on_vector)
        self._select(np.append(vector if on_vector else matrix[row], op.result[row])[column])
        if self.focused and self.held:
            x = right + 2 if column == width else LABEL + (column - columns.start) * cell
            y = 0 if on_vector else top + row - rows.start
            mark_cell(canvas, x, y, 3 if column == width else min(3, cell))

    def _select(self, node: int) -> None:
        self.node = int(node) if node >= 0 else None


def _numbers(moment: Moment, nodes: Ints) -> Floats:
    return moment.grad_values(nodes) if moment.phase is Phase.BACKWARD else moment.data(nodes)


def _figure(values: Floats, width: int, entry: int) -> Span:
    value = float(values[entry])
    return "" if value != value else short(value, min(6, width)), "dim"


def _captions(scene: Scene, it: VectorWords) -> list[Span]:
    """What the entries stand for, where that is tokens."""
    anatomy, op = it.episode.anatomy, it.op
    tokens: range | list[int] = []
    if op.kind is OpKind.WEIGHTS:
        tokens = list(anatomy.tokens[: len(op.result)])
    elif anatomy.logits is not None and (op.kind is OpKind.PROBS or it.part is Part.TEMPERATURE):
        tokens = range(anatomy.logits.shape[1])
    texts = map(scene.token, tokens)
    return [("•" if text == "BOS" else text, "bold") for text in texts]


def _row_labels(scene: Scene, it: VectorWords) -> Callable[[int], str]:
    if it.op.kind is OpKind.SCORES:
        return scene.position_label
    return scene.token if it.op.matrix in it.episode.anatomy.by_token else str


def _forward_working(it: VectorWords, row: str, products: Floats, result: float) -> list[Span]:
    total = float(np.nansum(products))
    spans = [(f"Row {row} times {it.input_names[0]}, entry by entry, adds up to ", "dim")]
    spans.append((number(total), "data bold"))
    if np.isnan(result):
        return [*spans, (" so far.", "dim")]
    if np.isclose(total, result, rtol=1e-9, atol=1e-12):
        return [*spans, (".", "dim")]
    return [*spans, (", which becomes ", "dim"), (number(result), "data bold")]


def _backward_working(it: VectorWords, row: str, grad: float) -> list[Span]:
    if np.isnan(grad):
        return [(f"No gradient has reached row {row} yet.", "dim")]
    return [
        (
            f"Row {row} gains this {it.input_names[0]} in proportion to its result's gradient, ",
            "dim",
        ),
        (number(grad, 3), "grad bold"),
    ]
