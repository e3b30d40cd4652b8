"""Watching the script's own backward pass, one write at a time."""

import math
import sys
from array import array
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain, repeat
from operator import itemgetter
from typing import Any

from ..messages import BackwardTape, Tape
from .nodes import Node, NodeClass, real, reals
from .scope import line_of

Write = tuple[Node, Any, int, tuple[str, int]]
"""The node, its new gradient, how many reads came before, and the file and line."""
NOWHERE = "", 0


@contextmanager
def watching_backward(
    kind: NodeClass,
    tape: Tape,
    nodes: list[Node],
    index: dict[int, int],
    loss: Node,
    evidence: bool,
) -> Iterator[None]:
    """Give the tape what the pass inside writes, even if the pass fails half-way."""
    read, write = kind.accessors(kind.grad_name)
    initial = reals([read(node) or 0 for node in nodes])
    reads: list[Node] = []
    writes: list[Write] = []

    def reading(node: Node) -> Any:
        reads.append(node)
        return read(node)

    def writing(node: Node, value: Any) -> None:
        line = line_of(sys._getframe(1)) if evidence else NOWHERE
        writes.append((node, value, len(reads), line))
        write(node, value)

    try:
        with kind.standing_in(kind.grad_name, reading, writing):
            yield
    finally:
        seen = [*map(index.get, map(id, reads), repeat(-1))]
        targets = [*map(index.get, map(id, map(itemgetter(0), writes)), repeat(-1))]
        blank = array("d", [math.nan]) * len(tape.operands)
        tape.backward = found = BackwardTape(
            index[id(loss)], array("i"), initial, initial[:], blank, blank[:], blank[:], []
        )
        if (
            evidence
            or math.isnan(sum(tape.local))
            or not _as_usual(seen, targets, writes, tape, found)
        ):
            _attribute(seen, targets, writes, tape, found)
            _infer_slopes(tape, found)
        found.seed = initial[found.loss]


def _as_usual(
    reads: list[int], targets: list[int], writes: list[Write], tape: Tape, found: BackwardTape
) -> bool:
    """Take in the whole pass at once, if it seeds the loss and does `+=` on each edge in turn."""
    if targets[:1] != [found.loss] or reads[::2] != targets[1:] or -1 in reads:
        return False
    users, start = reads[1::2], tape.start
    order = [*dict.fromkeys(users)]
    spans = [range(start[user], start[user + 1]) for user in order]
    edges = [*chain.from_iterable(spans)]
    if [*chain.from_iterable(map(repeat, order, map(len, spans)))] != users:
        return False
    if [*map(tape.operands.__getitem__, edges)] != targets[1:]:
        return False
    values, after, final = reals([*map(itemgetter(1), writes)]), found.after, found.final
    found.order.fromlist(order)
    found.initial[found.loss] = final[found.loss] = values[0]
    for edge, target, value in zip(edges, targets[1:], values[1:]):
        after[edge] = final[target] = value
    return True


def _attribute(
    reads: list[int], targets: list[int], writes: list[Write], tape: Tape, found: BackwardTape
) -> None:
    """A write belongs to the user of its target whose gradient was read most recently."""
    grad, initial, heard = found.final, found.initial, 0
    start, operands, before, after = tape.start, tape.operands, found.before, found.after
    written, stepped, reached = bytearray(len(operands)), bytearray(len(grad)), bytearray(len(grad))
    recent: list[int] = []
    for target, (_, value, count, line) in zip(targets, writes):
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
            repeats = (e for e in tape.edges(user) if operands[e] == target and not written[e])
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
        found.upstream[edge] = grad[user]
        after[edge] = grad[target] = value
        found.writes.append((user, edge, line))


def _infer_slopes(tape: Tape, backward: BackwardTape) -> None:
    """Where a node doesn't keep its slopes, what it handed on shows them."""
    local = tape.local
    for _, edge, _ in backward.writes:
        if local[edge] != local[edge] and backward.upstream[edge]:
            share = backward.after[edge] - backward.before[edge]
            if abs(share) >= 1e-6 * abs(backward.before[edge]):
                local[edge] = share / backward.upstream[edge]
