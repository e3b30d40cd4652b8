"""How the selected attention weight was worked out and used, in three steps."""

import math

import numpy as np

from ...canvas.canvas import Canvas, Span
from ...engine.analysis.attention import Cell, Working, working
from ...engine.arrays import Floats, Ints
from ...engine.text import number
from ...widgets.node_table import Table, TablePanel
from ...widgets.panel import Panel
from ...widgets.scene import Scene
from ...widgets.wording import not_found
from .heads import AttentionPanel


class Selection:
    """The working of the attention panel's cell, found once for all the panels that show it."""

    def __init__(self, attention: AttentionPanel) -> None:
        self.attention = attention
        self._scene: Scene | None = None
        self._row: tuple[int, ...] = ()

    def of(self, scene: Scene) -> tuple[Cell, Working] | None:
        if (cell := self.attention.cell(scene)) is None:
            return None
        if not (self._scene and self._scene.episode is scene.episode and self._row == cell[:3]):
            self._working = working(scene.episode, *cell[:3])
        self._scene, self._row = scene, cell[:3]
        return cell, self._working

    def numbers(self, scene: Scene, nodes: Ints) -> Floats:
        moment = scene.moment
        return moment.grad_values(nodes) if self.attention.gradients else moment.data(nodes)

    @property
    def ramp(self) -> str:
        return "grad" if self.attention.gradients else "data"


def _scaling(work: Working) -> str:
    size = len(work.q)
    if work.factor is None:
        return "score"
    return f"÷ √{size}" if math.isclose(work.factor, size**-0.5) else f"× {number(work.factor)}"


def _pair(scene: Scene, cell: Cell) -> str:
    query, key = (scene.position_label(position) for position in cell[2:])
    return f"{query} ({cell.query}) looks at {key} ({cell.key})"


def _keys(scene: Scene, cell: Cell) -> list[str]:
    return [scene.position_label(key) for key in range(cell.query + 1)]


class StepPanel(TablePanel):
    name: str
    needs: tuple[str, ...]

    def __init__(self, selection: Selection) -> None:
        super().__init__()
        self._selection = selection

    def table(self, scene: Scene, cell: Cell, work: Working) -> tuple[str, Table] | None:
        """A subtitle and the table, unless a script lacks what it needs."""
        raise NotImplementedError

    def draw(self, canvas: Canvas, scene: Scene) -> None:
        selection, self.title = self._selection, self.name
        selected = selection.of(scene)
        if not (found := selected and self.table(scene, *selected)):
            canvas.notice(not_found(*self.needs))
            return
        subtitle, table = found
        if selection.attention.gradients:
            table = table._replace(about="Each figure is that number's gradient, not its value.")
        self.title += " · gradients" * selection.attention.gradients + f" · {subtitle}"
        self.draw_table(canvas, table, selection.numbers(scene, table.nodes), selection.ramp)


class ScorePanel(StepPanel):
    name, needs = "Score", ("q", "keys")

    def table(self, scene: Scene, cell: Cell, work: Working) -> tuple[str, Table] | None:
        if work.q.min() < 0 or work.keys.min() < 0:
            return None
        size, key = len(work.q), cell.key
        nodes = np.full((size + 2, 3), -1)
        nodes[:size] = np.stack([work.q, work.keys[key], work.products[key]], 1)
        nodes[size:, 2] = work.dots[key], work.scores[key]
        about = (
            "The query q says what a token seeks, and the key k what one offers. Their dot "
            "product, divided by √head_dim to keep it small, is the score."
        )
        rows = [*(str(cell.head * size + j) for j in range(size)), "Σ", _scaling(work)]
        return _pair(scene, cell), Table(about, "dim", rows, ["q", "k", "q × k"], nodes, 2)


class SoftmaxPanel(StepPanel):
    name, needs = "Softmax", ("attn_weights",)

    def table(self, scene: Scene, cell: Cell, work: Working) -> tuple[str, Table]:
        nodes = np.stack([work.scores, work.exps, work.weights], 1)
        nodes = np.vstack([nodes, [-1, work.total, -1]])
        about = "exp is exp(score − top score), and weight is exp ÷ Σ."
        rows, columns = [*_keys(scene, cell), "Σ"], ["score", "exp", "weight"]
        return "scores become weights", Table(about, "key", rows, columns, nodes, 1, cell.key)


class MixPanel(StepPanel):
    name, needs = "Weighted sum", ("values", "head_out")

    def table(self, scene: Scene, cell: Cell, work: Working) -> tuple[str, Table] | None:
        if work.values.min() < 0 or work.out.min() < 0:
            return None
        size = len(work.out)
        nodes = np.full((cell.query + 2, 1 + 2 * size), -1)
        nodes[:-1, 0], nodes[:-1, 1::2], nodes[:-1, 2::2] = work.weights, work.values, work.terms
        nodes[-1, 2::2] = work.out
        columns = ["w"]
        for j in range(cell.head * size, (cell.head + 1) * size):
            columns += f"v[{j}]", "× w"
        about = "Each value v counts as much as its weight w. Σ is head_out."
        rows = [*_keys(scene, cell), "Σ"]
        return "what the head passes on", Table(
            about, "key", rows, columns, nodes, 1, cell.key, bars=False
        )


class SummaryPanel(Panel):
    """All three steps in four lines, for a small screen."""

    def __init__(self, selection: Selection) -> None:
        super().__init__()
        self._selection = selection

    def draw(self, canvas: Canvas, scene: Scene) -> None:
        self.title = "One weight"
        if (selected := self._selection.of(scene)) is None:
            return
        cell, work = selected
        key, ramp = cell.key, self._selection.ramp
        self.title += f" · layer {cell.layer}" * (scene.episode.anatomy.layers > 1)
        self.title += f" · head {cell.head} · {_pair(scene, cell)}"
        self.note = "tab opens each step"

        def shown(nodes: Ints | int, between: str = " ", digits: int = 3) -> Span:
            values = self._selection.numbers(scene, np.atleast_1d(nodes)).tolist()
            return between.join(number(x if x == x else None, digits) for x in values), ramp

        dot, score, weight = (shown(part[key]) for part in (work.dots, work.scores, work.weights))
        exp, total = shown(work.exps[key]), shown(work.total)
        lines: list[list[Span | str]] = [
            ["q · k    ", dot, " = ", shown(work.products[key], " + ")],
            ["score    ", score, " = ", dot, f" {_scaling(work)}" if work.factor else " scaled"],
            ["weight   ", weight, " = exp(score − top score) ÷ Σ = ", exp, " ÷ ", total],
            ["head_out ", "+= ", weight, " × v = [", shown(work.terms[key], ", "), "]"],
        ]
        if ramp == "grad":
            lines = [
                ["grad of head_out ", shown(work.out, ", ")],
                ["grad of weight   ", weight],
                ["grad of score    ", score],
                ["grad of q · k    ", dot],
            ]
        for y, line in enumerate(lines):
            canvas.spans(0, y, *((part, "dim") if isinstance(part, str) else part for part in line))
