"""One backward pass, kept so that any gradient can be read as of any step."""

from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple, Self

import numpy as np

from ..arrays import Floats, Ints
from ..lazy import lazy
from .graph import CONST, Graph


class Status(IntEnum):
    UNREACHED = 0
    PARTIAL = 1
    FINAL = 2


class Gradients(NamedTuple):
    """Gradients of several nodes at one moment. Each array has the shape of the nodes asked for."""

    value: Floats
    status: Ints
    arrived: Ints
    """How many of the node's uses have added their share."""
    uses: Ints
    """How many will. A use that never reaches the loss doesn't count."""


class Chains(NamedTuple):
    when: Ints
    """By edge: the step that passes gradient along it, or 0."""
    previous: Ints
    """By edge: the edge that arrived at the same operand before it, or −1."""
    last: Ints
    """By node: the last edge to arrive, or −1."""


@dataclass(frozen=True, eq=False)
class Backward:
    graph: Graph
    loss: int
    order: Ints
    """The operation of each step."""
    after: Floats
    """By edge: the operand's gradient once this edge had been handled."""
    grad: Floats
    """By node: the gradient at the end."""
    initial: Floats | None = None
    """By node: the gradient at the start, where a script began with anything but zeros."""

    @classmethod
    def run(
        cls, graph: Graph, loss: int, initial: Floats | None = None, mirrored: bool = False
    ) -> Self:
        """`mirrored` sorts the graph taking each node's operands last to first."""
        from .kernels.walk import operands_first, propagate

        listed, path = np.empty(len(graph), np.int32), np.empty(2 * len(graph), np.int32)
        start, operands, stack = _unsigned(graph.start, graph.operands, path)
        walked = operands
        if mirrored:
            ends = np.repeat(graph.start[:-1] + graph.start[1:] - 1, np.diff(graph.start))
            walked = operands[ends - np.arange(len(operands))]
        count = operands_first(loss, start, walked, graph.op <= CONST, stack, listed)
        order = listed[:count][::-1].copy()
        grad = np.zeros(len(graph)) if initial is None else initial.copy()
        after = np.zeros(len(graph.operands))
        grad[loss] = 1.0
        propagate(*_unsigned(order, start, operands), graph.local, grad, after)
        return cls(graph, loss, order, after, grad, initial)

    @lazy
    def chains(self) -> Chains:
        from .kernels.walk import link

        graph = self.graph
        when, previous = (np.zeros(len(graph.operands), np.int32) for _ in range(2))
        chains = Chains(when, previous, np.full(len(graph), -1, np.int32))
        link(*_unsigned(self.order, graph.start, graph.operands), *chains)
        return chains

    def step_of(self, node: int) -> int | None:
        """The step at which an operation hands on its gradient, if it ever does."""
        edges = self.graph.edges(node)
        return (int(self.chains.when[edges[0]]) or None) if edges else None

    def final_at(self, nodes: Ints) -> Ints:
        """The step that completes each node's gradient; 0 where none adds to it."""
        last = self.chains.last[nodes]
        return np.where(last >= 0, self.chains.when[last], 0)

    def arrivals(self, node: int) -> list[int]:
        """The edges that add to a node's gradient, in the order that they do."""
        edges, edge = [], int(self.chains.last[node])
        while edge >= 0:
            edges.append(edge)
            edge = int(self.chains.previous[edge])
        return edges[::-1]

    def before(self, edge: int) -> float:
        """The operand's gradient just before this edge was handled."""
        if (previous := self.chains.previous[edge]) >= 0:
            return float(self.after[previous])
        return 0.0 if self.initial is None else float(self.initial[self.graph.operands[edge]])

    def upstream(self, node: int) -> float:
        """The gradient that an operation holds when its step comes."""
        return float(self.as_of(self.step_of(node) or 0, np.array([node])).value[0])

    def upstreams(self, nodes: Ints) -> Floats:
        """`upstream` for many. Only a script's wrong order adds to a gradient after its step."""
        found = self.as_of(len(self.order), nodes).value
        late = self.final_at(nodes) >= self.chains.when[self.graph.start[nodes]]
        found[late] = [self.upstream(node) for node in nodes[late].tolist()]
        return found

    def at_first(self, nodes: Ints) -> Floats:
        return np.where(nodes == self.loss, 1.0, 0 if self.initial is None else self.initial[nodes])

    def as_of(self, step: int, nodes: Ints) -> Gradients:
        from .kernels.walk import arrivals

        flat, shape = nodes.astype(np.int32).ravel(), nodes.shape
        latest, arrived, uses = np.zeros((3, len(flat)), np.int32)
        arrivals(flat, int(step), *self.chains, latest, arrived, uses)
        value = np.where(arrived > 0, self.after[latest], self.at_first(flat))
        status = np.where(arrived == uses, int(Status.FINAL), np.minimum(arrived, 1))
        return Gradients(
            value.reshape(shape), status.reshape(shape), arrived.reshape(shape), uses.reshape(shape)
        )


def _unsigned(a: Ints, b: Ints, c: Ints) -> tuple[Ints, Ints, Ints]:
    """A kernel needn't test such indices for counting from the end."""
    a, b, c = (x.view(np.uint32) if x.dtype == np.int32 else x for x in (a, b, c))
    return a, b, c
