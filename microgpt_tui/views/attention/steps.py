"""How the selected attention weight was worked out and used, in three steps.

A formula is shown only if the recorded numbers follow it. Otherwise the script's line is quoted.
"""

import math

import numpy as np

from ...canvas.canvas import Canvas, Span
from ...engine.analysis.attention import Cell, applied_weights, score_factor, softmax_exponent
from ...engine.arrays import Ints
from ...engine.recording.anatomy import HeadNodes
from ...engine.text import number
from ...widgets.node_table import NodeTable, TablePanel
from ...widgets.panel import Panel
from ...widgets.scene import NothingToShow, Scene
from ...widgets.wording import source_line
from .heads import AttentionPanel


def _scaling(scene: Scene, head: HeadNodes) -> str | None:
    """What turns a dot product into a score, such as "÷ √4"."""
    if (factor := score_factor(scene.episode.graph, head)) is None:
        return None
    size = len(head.q)
    return f"÷ √{size}" if math.isclose(factor, size**-0.5) else f"× {number(factor)}"


def _pair(scene: Scene, cell: Cell) -> str:
    query, key = (scene.position_label(position) for position in cell[2:])
    return f"{query} ({cell.query}) looks at {key} ({cell.key})"


def _row_names(scene: Scene, head: HeadNodes) -> list[str]:
    return [*map(scene.position_label, range(len(head.weights))), "Σ"]


def _dimensions(cache: Ints | None, cell: Cell, nodes: Ints) -> list[int] | None:
    """Where these nodes stand in the selected key's row of the cache, if they are all there."""
    row = [] if cache is None else cache[cell.layer, cell.key].tolist()
    return [row.index(node) for node in nodes] if set(nodes.tolist()) <= set(row) else None


class StepPanel(TablePanel):
    def __init__(self, heads: AttentionPanel) -> None:
        super().__init__()
        self._heads = heads

    def table(self, scene: Scene, cell: Cell, head: HeadNodes) -> tuple[str, NodeTable]:
        """A subtitle and the table."""
        raise NotImplementedError

    def draw(self, canvas: Canvas, scene: Scene) -> None:
        heads = self._heads
        subtitle, table = self.table(scene, *heads.selected(scene))
        if heads.gradients:
            table = table._replace(about="Each figure is that number's gradient, not its value.")
        self.title += " · gradients" * heads.gradients + f" · {subtitle}"
        self.draw_table(canvas, table, heads.numbers(scene, table.nodes), heads.ramp)


class ScorePanel(StepPanel):
    title = "Score"

    def table(self, scene: Scene, cell: Cell, head: HeadNodes) -> tuple[str, NodeTable]:
        k, products, dot, score = (
            part[cell.key] for part in (head.keys, head.products, head.dots, head.scores)
        )
        scaling = _scaling(scene, head)
        nodes = np.vstack([np.stack([head.q, k, products], 1), [-1, -1, dot], [-1, -1, score]])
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
    title = "Softmax"

    def table(self, scene: Scene, cell: Cell, head: HeadNodes) -> tuple[str, NodeTable]:
        nodes = np.vstack(
            [np.stack([head.scores, head.exps, head.weights], 1), [-1, head.total, -1]]
        )
        if exponent := softmax_exponent(scene.episode.graph, head):
            about = f"exp is exp({exponent}), and weight is exp ÷ Σ."
        else:
            self.title, nodes[-1] = "Weights", -1
            about = f"The weights are from {source_line(scene, head.weights.max())}"
        columns = ["score", "exp", "weight"]
        table = NodeTable(about, "key", _row_names(scene, head), columns, nodes, 1, cell.key)
        return "scores become weights", table


class MixPanel(StepPanel):
    title = "Weighted sum"

    def table(self, scene: Scene, cell: Cell, head: HeadNodes) -> tuple[str, NodeTable]:
        weights = applied_weights(scene.episode.graph, head)
        nodes = np.full((len(weights) + 1, 1 + 2 * len(head.out)), -1)
        nodes[:-1, 0], nodes[:-1, 1::2], nodes[:-1, 2::2] = weights, head.values, head.terms
        nodes[-1, 2::2] = head.out
        columns = ["w"]
        dimensions = _dimensions(scene.episode.anatomy.values, cell, head.values[cell.key])
        for j in dimensions or range(len(head.out)):
            columns += f"v[{j}]", "× w"
        about = "Each value v counts as much as its weight w. Σ is the head's output."
        if (weights != head.weights).any():
            about += f" w is from {source_line(scene, weights.max())}"
        table = NodeTable(about, "key", _row_names(scene, head), columns, nodes, 1, cell.key, False)
        return "what the head passes on", table


class SummaryPanel(Panel):
    """All three steps in four lines, for a small screen."""

    title = "One weight"

    def __init__(self, heads: AttentionPanel) -> None:
        super().__init__()
        self._heads = heads

    def draw(self, canvas: Canvas, scene: Scene) -> None:
        heads = self._heads
        cell, head = heads.selected(scene)
        self.title += f" · layer {cell.layer}" * (scene.episode.anatomy.layers > 1)
        self.title += f" · head {cell.head} · {_pair(scene, cell)}"
        self.note = "tab opens each step"
        if head.weights[key := cell.key] < 0:
            raise NothingToShow("This query doesn't look at this key.")

        def shown(nodes: Ints | int, between: str = " ") -> Span:
            if np.min(nodes) < 0:
                return "(no node of its own)", "dim"
            values = heads.numbers(scene, np.atleast_1d(nodes)).tolist()
            return between.join(number(x if x == x else None, 3) for x in values), heads.ramp

        def quoted(node: int) -> list[Span | str]:
            return [f", from {source_line(scene, node)}"] if node >= 0 else []

        dot, applied = shown(head.dots[key]), shown(applied_weights(scene.episode.graph, head)[key])
        score, weight = shown(head.scores[key]), shown(head.weights[key])
        lines: dict[str, list[Span | str]] = {
            "q · k": [dot, " = ", shown(head.products[key], " + ")],
            "score": [score, *quoted(head.scores[key])],
            "weight": [weight, *quoted(head.weights[key])],
            "output": ["+= ", applied, " × v = [", shown(head.terms[key], ", "), "]"],
        }
        if scaling := _scaling(scene, head):
            lines["score"] = [score, " = ", dot, f" {scaling}"]
        if exponent := softmax_exponent(scene.episode.graph, head):
            exp, total = shown(head.exps[key]), shown(head.total)
            lines["weight"] = [weight, f" = exp({exponent}) ÷ Σ = ", exp, " ÷ ", total]
        if heads.gradients:
            out = shown(head.out, ", ")
            grads = {"output": out, "weight": weight, "score": score, "q · k": dot}
            lines = {f"grad of {name}": [span] for name, span in grads.items()}
        left = max(map(len, lines)) + 2
        for y, (name, line) in enumerate(lines.items()):
            parts = name.ljust(left), *line
            canvas.spans(0, y, *((p, "dim") if isinstance(p, str) else p for p in parts))
