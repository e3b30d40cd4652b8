"""A node's gradient as a table: a line for each use, as of a moment."""

from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from ..arrays import Floats, Ints, Mask
from ..recording.moment import Moment
from .zeros import misses_share


class Order(StrEnum):
    ARRIVAL = "arrival"
    SIZE = "size"
    POSITION = "position"


class Subtotal(NamedTuple):
    """The lines of one token position."""

    share: float
    arrived: int
    uses: int
    user: int
    """The one with the largest share so far."""


@dataclass(frozen=True, eq=False)
class Ledger:
    """Lines that have arrived come first, in that order; then those awaited; then the rest.

    Arrays are by line, with NaN for what hasn't arrived.
    """

    moment: Moment
    node: int
    users: Ints
    local: Floats
    steps: Ints
    """The backward step at which each reports; 0 if it never does, and before backward begins."""
    upstream: Floats
    totals: Floats
    """The gradient as the backward pass left it after each line."""
    opening: float
    """The gradient before any line: 1 for the loss, or what a script left from last time."""
    arrived: int
    expected: int
    """How many lines will ever arrive, as far as is known yet."""

    @classmethod
    def of(cls, moment: Moment, node: int) -> Self:
        graph, backward = moment.episode.graph, moment.backward
        edges = graph.uses(node)
        edges = edges[edges < graph.start[moment.frontier]]
        steps: Ints = np.zeros(len(edges), np.int32)
        upstream, totals = np.full((2, len(edges)), np.nan)
        grad = moment.grad(node, cleared=False)
        opening, expected = grad.value, len(edges)
        if backward:
            live = np.array(backward.arrivals(node), edges.dtype)
            edges = np.concatenate([live, edges[backward.chains.when[edges] == 0]])
            steps, expected = backward.chains.when[edges], len(live)
            if len(done := live[: grad.arrived]):
                upstream[: len(done)] = backward.upstreams(graph.users(done))
                totals[: len(done)] = backward.after[done]
                opening = backward.before(done[0])
        lines = graph.users(edges), graph.local[edges], steps, upstream, totals
        return cls(moment, node, *lines, opening, grad.arrived, expected)

    @property
    def count(self) -> int:
        return len(self.users)

    @property
    def total(self) -> float:
        return float(self.totals[self.arrived - 1]) if self.arrived else self.opening

    @cached_property
    def shares(self) -> Floats:
        with np.errstate(all="ignore"):
            return self.local * self.upstream

    @cached_property
    def befores(self) -> Floats:
        return np.concatenate([[self.opening], self.totals])[:-1]

    @cached_property
    def wrong(self) -> Mask:
        """Lines at which a script's backward pass did something other than add the share."""
        with np.errstate(all="ignore"):
            found: Mask = misses_share(self.befores, self.shares, self.totals)
        return found

    @cached_property
    def positions(self) -> Ints:
        """The token position of each user; −1 for one that belongs to none."""
        anatomy = self.moment.document.anatomy
        positions = anatomy.positions_of(self.users)
        if (losses := anatomy.position_losses) is not None and losses[-1] >= 0:
            positions[self.users > losses[-1]] = -1
        return positions

    def sorted(self, order: Order) -> Ints:
        """The lines in some order. Ties stay in the order of arrival."""
        if order is Order.SIZE:
            return np.argsort(-np.abs(self.shares), kind="stable")
        if order is Order.POSITION:
            return np.argsort(self.positions, kind="stable")
        return np.arange(self.count)

    def running(self, order: Order) -> Floats:
        """By line: the total down to it, in some order.

        Another order rounds differently, so its last line takes the gradient's own last bits.
        """
        if order is Order.ARRIVAL:
            return self.totals
        lines = self.sorted(order)
        lines, running = lines[lines < self.arrived], self.totals.copy()
        with np.errstate(all="ignore"):
            running[lines] = self.opening + np.cumsum(self.shares[lines])
        if not self.wrong.any():
            running[lines[-1:]] = self.total
        return running

    def subtotal(self, position: int) -> Subtotal | None:
        lines = np.flatnonzero(self.positions[: self.expected] == position)
        if not len(lines):
            return None
        shares = self.shares[lines[lines < self.arrived]]
        largest = lines[np.abs(shares).argmax() if len(shares) else 0]
        return Subtotal(float(shares.sum()), len(shares), len(lines), int(self.users[largest]))


def busiest_operand(moment: Moment, node: int) -> Ledger | None:
    """Of the ledgers that a node writes a line in, the longest. Constants are left out."""
    graph = moment.episode.graph
    operands = [other for other in graph.operands_of(node) if graph.op_name(other) != "const"]
    ledgers = [Ledger.of(moment, other) for other in list(dict.fromkeys(operands))[:4]]
    return max(ledgers, key=lambda ledger: ledger.expected, default=None)
