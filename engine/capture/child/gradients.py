"""Watching the script's own backward pass, one write at a time."""

import math
from array import array
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import accumulate, chain, repeat
from operator import itemgetter
from typing import Any

import numpy as np

from ...addresses import address
from ...compile.linked import NodeArrays
from ..messages import Watched
from ..nodes import Node, NodeClass, real, reals
from ..tracing.stand_ins import replacing

Write = tuple[Node, Any, int]
"""The node, its new gradient, and how many reads came before."""


class BackwardWatch:
    """Nodes go by their place in `nodes`, of which the weights come first."""

    def __init__(
        self, kind: NodeClass, nodes: list[Node], slots: Sequence[int], made: NodeArrays
    ) -> None:
        self._kind, self._nodes = kind, nodes
        place_of = dict(zip(slots, range(len(slots))))
        self.start = [0] * (len(nodes) - len(made.counts)) + [0, *accumulate(made.counts)]
        self.operands = [*map(place_of.__getitem__, made.operands)]
        self.local = array("d", made.slopes)
        self.initial = reals([kind.grad(node) or 0 for node in nodes])
        self.order, self.final = array("i"), self.initial[:]
        blank = array("d", [math.nan]) * len(self.operands)
        self.before, self.after = blank, blank[:]

    def edges(self, node: int) -> range:
        return range(self.start[node], self.start[node + 1])

    @contextmanager
    def watching(self, loss: Node) -> Iterator[None]:
        """Take in what the pass inside writes, even if it fails half-way."""
        kind, reads, writes = self._kind, list[Node](), list[Write]()

        def spying(cls: type) -> property:
            read, write = kind.accessors(kind.grad_name, cls)

            def reading(node: Node) -> Any:
                reads.append(node)
                return read(node)

            def writing(node: Node, value: Any) -> None:
                writes.append((node, value, len(reads)))
                write(node, value)

            return property(reading, writing)

        try:
            with replacing([(cls, kind.grad_name, spying(cls)) for cls in kind.classes]):
                yield
        finally:
            index = dict(zip(map(address, self._nodes), range(len(self._nodes))))
            seen = [*map(index.get, map(address, reads), repeat(-1))]
            targets = [*map(index.get, map(address, map(itemgetter(0), writes)), repeat(-1))]
            root = index[address(loss)]
            if math.isnan(sum(self.local)) or not _as_usual(seen, targets, writes, root, self):
                _attribute(seen, targets, writes, self)

    def result(self) -> Watched:
        return Watched(
            *map(np.array, (self.order, self.after, self.initial, self.final, self.local))
        )


def _as_usual(
    reads: list[int], targets: list[int], writes: list[Write], loss: int, found: BackwardWatch
) -> bool:
    """Take in the whole pass at once, if it seeds the loss and does `+=` on each edge in turn."""
    if targets[:1] != [loss] or reads[::2] != targets[1:] or -1 in reads:
        return False
    users, start = reads[1::2], found.start
    order = [*dict.fromkeys(users)]
    spans = [range(start[user], start[user + 1]) for user in order]
    edges = [*chain.from_iterable(spans)]
    if [*chain.from_iterable(map(repeat, order, map(len, spans)))] != users:
        return False
    if [*map(found.operands.__getitem__, edges)] != targets[1:]:
        return False
    values, after, final = reals([*map(itemgetter(1), writes)]), found.after, found.final
    found.order.fromlist(order)
    found.initial[loss] = final[loss] = values[0]
    for edge, target, value in zip(edges, targets[1:], values[1:]):
        after[edge] = final[target] = value
    return True


def _attribute(
    reads: list[int], targets: list[int], writes: list[Write], found: BackwardWatch
) -> None:
    """A write belongs to the user of its target whose gradient was read most recently."""
    grad, initial, heard = found.final, found.initial, 0
    start, operands, before, after = found.start, found.operands, found.before, found.after
    written, stepped, reached = bytearray(len(operands)), bytearray(len(grad)), bytearray(len(grad))
    recent: list[int] = []
    for target, (_, value, count) in zip(targets, writes):
        recent += reads[heard:count]
        heard = count
        value = value if type(value) is float else real(value or 0)
        if target < 0:
            continue
        for user in reversed(recent):
            if user > target and target in (own := operands[start[user] : start[user + 1]]):
                break
        else:  # the loss's 1, or a gradient being cleared
            grad[target] = value
            if not reached[target] and not found.order:
                initial[target] = value
            del recent[:-2]
            continue
        recent = [user]
        edge = start[user] + own.index(target)
        if written[edge]:
            repeats = (e for e in found.edges(user) if operands[e] == target and not written[e])
            edge = next(repeats, edge)
        if not stepped[user]:
            stepped[user] = 1
            found.order.append(user)
            for other in range(start[user], start[user + 1]):
                before[other] = after[other] = grad[operands[other]]
        if not written[edge]:
            before[edge] = grad[target]
            if own.count(target) > 1:  # a set or a dict may serve both places with one write
                for twin in range(edge + 1, start[user + 1]):
                    if operands[twin] == target:
                        before[twin] = after[twin] = value
        written[edge] = reached[target] = 1
        after[edge] = grad[target] = value
        share = value - before[edge]  # where a node doesn't keep its slopes, this shows them
        if math.isnan(found.local[edge]) and grad[user] and abs(share) >= 1e-6 * abs(before[edge]):
            found.local[edge] = share / grad[user]
