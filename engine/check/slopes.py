"""Comparing the slopes that nodes claim with how far they move when their operands are nudged.

Two graphs of one shape are enough to measure every node at once, wherever it was built: each
node's change should be the sum of its slopes times its operands' changes.
"""

from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Ints, Mask
from ..recording.graph import Graph
from .verdict import Severity

NUDGE = 1e-6
LARGE = 1e-3
"""A node that moves further has jumped, or drawn another random number."""
TOLERANCE = 1e-4
"""Leaves room for rounded constants, and for a guard such as 1e-8 in a denominator."""


class Complaint(NamedTuple):
    node: int
    operand: int
    severity: Severity
    message: str


class SlopeComparison:
    """Arrays are by node."""

    def __init__(self, graph: Graph, nudged: Graph) -> None:
        self.graph, data = graph, graph.data
        self.moved = moved = nudged.data - data
        users = np.repeat(np.arange(len(graph)), np.diff(graph.start))

        def total(by_edge: Floats) -> Floats:
            return np.bincount(users, by_edge, len(graph)).astype(float)

        pushes = moved[graph.operands]
        claims = total(graph.local * pushes), total(nudged.local * moved[nudged.operands])
        self.claimed = (claims[0] + claims[1]) / 2
        self.miss, self.pushed = moved - self.claimed, total(abs(pushes))
        size = 1 + abs(data) + total(abs(data[graph.operands]))
        is_single = (data == data.astype(np.float32)) & (data != np.round(data, 3))
        rounding = np.where(is_single, 1e-6, 1e-13) * size
        self.doubt = abs(claims[0] - claims[1]) + rounding  # at a kink, the two claims differ
        self._size = np.maximum(total(abs(graph.local * pushes)), abs(moved))
        self.is_small: Mask = abs(moved) + self.pushed < LARGE * size
        self.is_measured = self.is_small & np.isfinite(self.miss) & (self.pushed > 100 * rounding)

    def wrong(self, nodes: Ints) -> Ints:
        """Of some measured nodes that one piece of code made, those whose slopes are off."""
        usual = min(1.0, (abs(self.moved[nodes]) / self.pushed[nodes]).max())
        size = np.maximum(self._size[nodes], usual * self.pushed[nodes])
        is_off = abs(self.miss[nodes]) > TOLERANCE * size + self.doubt[nodes]
        # A softmax may take its largest score off inside exp, as a plain number. That cancels.
        graph = self.graph
        is_exp = (graph.local[graph.start[nodes]] == graph.data[nodes]).all()
        return np.extract(is_off & ~(is_exp & (graph.data[nodes] == 1).any()), nodes)

    def complaint(self, name: str, nodes: Ints) -> Complaint | None:
        graph, nodes = self.graph, nodes[self.is_measured[nodes]]
        if not len(nodes) or not len(wrong := self.wrong(nodes)):
            return None
        error = abs(self.miss[wrong]) / (self.pushed[wrong] + abs(self.moved[wrong]))
        lone = np.array([len(self._pushers(node)) == 1 for node in wrong[:500].tolist()])
        node = int(wrong[(error[:500] + 10 * lone).argmax()])
        operands, pushers = graph.operands_of(node), self._pushers(node)
        shown = [f"{graph.data[operand]:.6g}" for operand in operands]
        inputs = ", ".join(shown if len(shown) <= 4 else [*shown[:3], f"… {len(shown)} operands"])
        what, place = f"the derivative of {name}({inputs})", operands.index(pushers[0])
        claimed, measured = self.claimed[node], self.moved[node]
        if len(pushers) > 1:
            message = (
                f"{what} is wrong: with its operands nudged, its slopes claim a change of "
                f"{claimed:.6g}, but it changes by {measured:.6g}"
            )
        else:
            if operands.count(pushers[0]) > 1:
                what += ", with one node as both operands,"
            elif len(operands) > 1:
                what += f" for operand {place + 1}"
            claimed = graph.local[graph.edges(node)][np.equal(operands, pushers[0])].sum()
            message = (
                f"{what} is claimed to be {claimed:.6g}, but its measured slope is "
                f"{measured / self.moved[pushers[0]] + 0.0:.5g}"
            )
        message += f" ({len(wrong):,} of {len(nodes):,} tried disagree)"
        if purpose := self._purpose(nodes):
            return Complaint(node, place, "warning", f"{message}; fine if it is meant to {purpose}")
        return Complaint(node, place, "error", message)

    def _pushers(self, node: int) -> list[int]:
        return [x for x in dict.fromkeys(self.graph.operands_of(node)) if self.moved[x]]

    def _purpose(self, nodes: Ints) -> str:
        graph, results, first = self.graph, self.graph.data[nodes], self.graph.start[nodes]
        slopes, inputs = graph.local[first], graph.data[graph.operands[first]]
        if not slopes.any() and (inputs == results).all():
            return "stop the gradient"
        has_steps = not self.moved[nodes].any() or 4 * len({*abs(results)}) <= len({*inputs})
        if has_steps and results.any() and np.isin(slopes, (0, 1)).all():
            return "pass the gradient straight through"
        return ""
