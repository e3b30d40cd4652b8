"""The vector operation under the cursor: a matrix times a vector, or a before and after."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from ...canvas.canvas import Canvas, Span, fit
from ...canvas.shades import largest, short
from ...engine.analysis.grains import outline_of
from ...engine.analysis.operations import OpKind, VectorOp, product_of
from ...engine.analysis.sizes import changes, size_of
from ...engine.arrays import Floats
from ...engine.explain.parts import Part
from ...engine.explain.vectors import VectorWords
from ...engine.recording.episode import Phase
from ...engine.recording.labels import Coordinates
from ...engine.text import number
from ...widgets.heatmap import Side, heatmap
from ...widgets.panel import Panel, dotted
from ...widgets.scene import Scene
from .product import LABEL, ProductPainter, numbers_of
from .strips import Strip, letter


class OperationPanel(Panel):
    """While the inspector has a cell open, this shows where that cell came from instead."""

    title = "Operation"
    enter_does = "down to its scalar"

    def __init__(self) -> None:
        super().__init__()
        self._product = ProductPainter(self)
        self._op: VectorOp | None = None

    def draw(self, canvas: Canvas, scene: Scene) -> None:
        moment, outline = scene.moment, outline_of(scene.moment.episode)
        node = moment.node
        if scene.selected is not None and not self.focused:
            node = scene.selected
            self.release()
        if node is not None and node < moment.episode.parameters.count:
            self._draw_matrix(canvas, scene, node)
            return
        op = outline.op_at(moment) if node is None else outline.op_of(node)
        if self.focused and op is not self._op:
            self._op = op
            self.release()
        it = VectorWords(moment, op)
        where = Coordinates(op.position, outline.stage_of[op].layer, op.head and op.head[1])
        back = "Back through " * (moment.phase is Phase.BACKWARD)
        self.title = dotted(back + it.formula, str(where))
        if product := product_of(it.episode, op):
            self._product.draw(canvas, scene, it, product, op.last if node is None else node)
        else:
            self._draw_vectors(canvas, scene, it, node)

    def _draw_matrix(self, canvas: Canvas, scene: Scene, param: int) -> None:
        moment, episode = scene.moment, scene.episode
        name, _ = episode.parameters.locate(param)
        nodes = np.atleast_2d(episode.parameters[name])
        nodes = nodes.reshape(len(nodes), -1)
        row, column = divmod(param - int(nodes[0, 0]), nodes.shape[1])
        shows, ramp, values = "its weights", "data", numbers_of(moment, nodes)
        if moment.phase is Phase.ADAM:
            shows, values = "how far the update moves each weight", changes(moment, nodes)
        elif moment.phase is Phase.BACKWARD:
            shows, ramp = "its gradient so far", "grad"
        self.title = f"{name} · {shows}"
        label = scene.token if name in episode.anatomy.by_token else str
        rows, columns = Side("row", label, row, [row]), Side("column", str, column, [column])
        heatmap(canvas, self, values, rows, columns, ramp, nodes, colour_first=True)

    def _draw_vectors(
        self, canvas: Canvas, scene: Scene, it: VectorWords, node: int | None
    ) -> None:
        """Its inputs above its result, on one scale unless they are different kinds of number."""
        moment, kind = scene.moment, it.op.kind
        named = [*zip(it.input_names[:3], it.inputs), (it.name, it.op.result)]
        numbers = [numbers_of(moment, nodes) for _, nodes in named]
        ramp, mark = ("grad", "∂ ") if moment.phase is Phase.BACKWARD else ("data", "")
        picked = self.row.clamp(len(named), len(named) - 1)
        self.column.clamp(len(named[picked][1]), int(np.searchsorted(it.op.result, node or 0)))
        alike = kind not in (OpKind.WEIGHTS, OpKind.PROBS, OpKind.SURPRISE)
        every = np.concatenate(numbers)
        span = (largest(every[every > 0]), largest(every[every < 0])) if alike else None
        each = max(1, min(19, (canvas.height - 1) // len(named)))
        letters = _letters(it)
        for i, ((name, nodes), values) in enumerate(zip(named, numbers)):
            area = canvas.part(LABEL, i * each, None, each - (each > 4))
            strip = Strip.of(values, area.width, widest=8)
            figures = strip.pitch > 3 and area.height > 1
            lettered = area.height > 2 and len(nodes) == len(letters)
            chart = area.part(0, 0, None, area.height - figures - lettered)
            strip.bars(chart, values, ramp, span)
            if figures:
                strip.captions(area, chart.height, partial(_figure, values, strip.pitch - 1))
            if lettered:
                strip.captions(area, area.height - 1, letters.__getitem__)
            strip.on_click(area, partial(self.pick, i))

            y, last = i * each + (chart.height - 1) // 2, i == len(named) - 1
            sign = mark or ("= " if last else "+ " if i and it.is_sum else "  ")
            if name == it.name and sum(other == name for other, _ in named) > 1:
                name += " after" if last else " before"
            canvas.put(0, y, fit(sign + name, LABEL), f"{moment.phase} bold" if last else "bold")
            if each > 1 and len(values) > 1 and not np.isnan(values).all():
                shares = last and not alike and not mark
                word, amount = ("sum", np.nansum(values)) if shares else ("size", size_of(values))
                canvas.put(2, y + 1, fit(f"{word} {number(amount, 2)}", LABEL - 3), "dim")
            if i == picked and nodes[self.column.index] >= 0:
                self.node = int(nodes[self.column.index])
                if (self.focused and self.held) or self.node == scene.selected:
                    strip.mark(chart, self.column.index)
        scales = "all on one scale" if alike else "each on its own scale"
        key = ("▆", f"{ramp}+"), (" above 0  ", "dim"), ("▆", f"{ramp}-"), (" below 0  ", "dim")
        y = min(canvas.height - 1, each * len(named))
        canvas.spans(LABEL, y, *key * (canvas.theme.depth != "none"), (scales, "dim"))


def _figure(values: Floats, width: int, entry: int) -> Span:
    value = float(values[entry])
    return "" if value != value else short(value, min(5, width)), "dim"


def _letters(it: VectorWords) -> list[Span]:
    """What the entries stand for, where that is tokens."""
    anatomy, op, vocabulary = it.episode.anatomy, it.op, it.episode.vocabulary
    tokens: Sequence[int] = []
    if op.kind is OpKind.WEIGHTS:
        tokens = anatomy.tokens[: len(op.result)]
    elif anatomy.logits is not None and (op.kind is OpKind.PROBS or it.part is Part.TEMPERATURE):
        tokens = range(anatomy.logits.shape[1])
    return [(letter(vocabulary, token), "bold") for token in tokens]
