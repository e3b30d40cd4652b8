"""How the selected attention weight was worked out and used, in three steps.

A formula is shown only if the recorded numbers follow it. Otherwise the script's line is quoted.
"""

import math

import numpy as np

from ...canvas.canvas import Canvas, Span
from ...engine.analysis.attention import Cell, HeadRow, score_factor, softmax_exponent
from ...engine.arrays import Ints
from ...engine.text import number
from ...widgets.node_table import NodeTable, TablePanel
from ...widgets.panel import Panel
from ...widgets.scene import Scene
from ...widgets.wording import not_found, source_line
from .heads import AttentionPanel


def _scaling(scene: Scene, row: HeadRow) -> str | None:
    """What turns a dot product into a score, such as "÷ √4"."""
    if row.qk is None or (factor := score_factor(scene.episode.graph, row)) is None:
        return None
    size = row.qk.products.shape[1]
    return f"÷ √{size}" if math.isclose(factor, size**-0.5) else f"× {number(factor)}"


def _pair(scene: Scene, cell: Cell) -> str:
    query, key = (scene.position_label(position) for position in cell[2:])
    return f"{query} ({cell.query}) looks at {key} ({cell.key})"


def _row_names(scene: Scene, cell: Cell) -> list[str]:
    return [*map(scene.position_label, range(cell.query + 1)), "Σ"]


def _dimensions(cache: Ints | None, cell: Cell, nodes: Ints) -> list[int] | None:
    """Where these nodes stand in the selected key's row of the cache, if they are all there."""
    row = [] if cache is None else cache[cell.layer, cell.key].tolist()
    return [row.index(node) for node in nodes] if set(nodes.tolist()) <= set(row) else None


class StepPanel(TablePanel):
    name: str
    needs: str

    def __init__(self, heads: AttentionPanel) -> None:
        super().__init__()
        self._heads = heads

    def table(self, scene: Scene, cell: Cell, row: HeadRow) -> tuple[str, NodeTable] | None:
        """A subtitle and the table, unless a script lacks what it needs."""
        raise NotImplementedError

    def draw(self, canvas: Canvas, scene: Scene) -> None:
        heads, self.title = self._heads, self.name
        selected = heads.selected(scene)
        if not (found := selected and self.table(scene, *selected)):
            canvas.notice(not_found(self.needs))
            return
        subtitle, table = found
        if heads.gradients:
            table = table._replace(about="Each figure is that number's gradient, not its value.")
        self.title += " · gradients" * heads.gradients + f" · {subtitle}"
        self.draw_table(canvas, table, heads.numbers(scene, table.nodes), heads.ramp)


class ScorePanel(StepPanel):
    name, needs = "Score", "a dot product of a query and a key"

    def table(self, scene: Scene, cell: Cell, row: HeadRow) -> tuple[str, NodeTable] | None:
        if row.qk is None:
            return None
        q, k, products, dot = (part[cell.key] for part in row.qk)
        score, scaling = row.scores[cell.key], _scaling(scene, row)
        nodes = np.vstack([np.stack([q, k, products], 1), [-1, -1, dot], [-1, -1, score]])
        about = "The query q says what a token seeks, and the key k what one offers."
        dimensions = _dimensions(scene.episode.anatomy.keys, cell, k)
        if score < 0:
            about = "This query doesn't look at this key."
        elif dimensions is None:
            about = "These are the q and k that were multiplied. This k is not one of the cache's."
        if score == dot >= 0:
            about, scaling = f"{about} Their dot product is the score, unscaled.", None
        elif scaling:
            about += f" The score is their dot product {scaling}."
        elif score >= 0:
            about += f" The score is from {source_line(scene, score)}"
        rows = [*map(str, dimensions or range(len(k))), "Σ", scaling or "score"]
        return _pair(scene, cell), NodeTable(about, "dim", rows, ["q", "k", "q × k"], nodes, 2)


class SoftmaxPanel(StepPanel):
    name, needs = "Softmax", "attention weights"

    def table(self, scene: Scene, cell: Cell, row: HeadRow) -> tuple[str, NodeTable]:
        nodes = np.vstack([np.stack([row.scores, row.exps, row.weights], 1), [-1, row.total, -1]])
        if exponent := softmax_exponent(scene.episode.graph, row):
            about = f"exp is exp({exponent}), and weight is exp ÷ Σ."
        else:
            self.title = "Weights"
            about = f"The weights are from {source_line(scene, row.weights.max())}"
        columns = ["score", "exp", "weight"]
        table = NodeTable(about, "key", _row_names(scene, cell), columns, nodes, 1, cell.key)
        return "scores become weights", table


class MixPanel(StepPanel):
    name, needs = "Weighted sum", "a weighted sum of values"

    def table(self, scene: Scene, cell: Cell, row: HeadRow) -> tuple[str, NodeTable] | None:
        if row.mix is None:
            return None
        weights, values, terms, out = row.mix
        nodes = np.full((cell.query + 2, 1 + 2 * len(out)), -1)
        nodes[:-1, 0], nodes[:-1, 1::2], nodes[:-1, 2::2] = weights[0], values.T, terms.T
        nodes[-1, 2::2] = out
        columns = ["w"]
        dimensions = _dimensions(scene.episode.anatomy.values, cell, values[:, cell.key])
        for j in dimensions or range(len(out)):
            columns += f"v[{j}]", "× w"
        about = "Each value v counts as much as its weight w. Σ is the head's output."
        if (weights[0] != row.weights).any():
            about += f" w is from {source_line(scene, weights.max())}"
        table = NodeTable(about, "key", _row_names(scene, cell), columns, nodes, 1, cell.key, False)
        return "what the head passes on", table


class SummaryPanel(Panel):
    """All three steps in four lines, for a small screen."""

    def __init__(self, heads: AttentionPanel) -> None:
        super().__init__()
        self._heads = heads

    def draw(self, canvas: Canvas, scene: Scene) -> None:
        heads, self.title = self._heads, "One weight"
        if (selected := heads.selected(scene)) is None:
            return
        cell, row = selected
        self.title += f" · layer {cell.layer}" * (scene.episode.anatomy.layers > 1)
        self.title += f" · head {cell.head} · {_pair(scene, cell)}"
        self.note = "tab opens each step"
        if row.weights[key := cell.key] < 0:
            canvas.notice("This query doesn't look at this key.")
            return

        def shown(nodes: Ints | int, between: str = " ") -> Span:
            if np.min(nodes) < 0:
                return "not found", "dim"
            values = heads.numbers(scene, np.atleast_1d(nodes)).tolist()
            return between.join(number(x if x == x else None, 3) for x in values), heads.ramp

        def quoted(node: int) -> list[Span | str]:
            return [f", from {source_line(scene, node)}"] if node >= 0 else []

        qk, mix = row.qk, row.mix
        dot = shown(qk.totals[key] if qk else -1)
        score, weight = shown(row.scores[key]), shown(row.weights[key])
        lines: dict[str, list[Span | str]] = {
            "q · k": [dot, " = ", shown(qk.products[key], " + ")] if qk else [dot],
            "score": [score, *quoted(row.scores[key])],
            "weight": [weight, *quoted(row.weights[key])],
            "output": [shown(-1)],
        }
        if scaling := _scaling(scene, row):
            lines["score"] = [score, " = ", dot, f" {scaling}"]
        if exponent := softmax_exponent(scene.episode.graph, row):
            exp, total = shown(row.exps[key]), shown(row.total)
            lines["weight"] = [weight, f" = exp({exponent}) ÷ Σ = ", exp, " ÷ ", total]
        if mix:
            terms = shown(mix.products[:, key], ", ")
            lines["output"] = ["+= ", shown(mix.left[0, key]), " × v = [", terms, "]"]
        if heads.gradients:
            out = shown(mix.totals if mix else -1, ", ")
            grads = {"output": out, "weight": weight, "score": score, "q · k": dot}
            lines = {f"grad of {name}": [span] for name, span in grads.items()}
        left = max(map(len, lines)) + 2
        for y, (name, line) in enumerate(lines.items()):
            parts = name.ljust(left), *line
            canvas.spans(0, y, *((p, "dim") if isinstance(p, str) else p for p in parts))
