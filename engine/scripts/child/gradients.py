"""Watching the script's own backward pass, one write at a time."""

import math
import sys
from array import array
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from ..messages import BackwardTape, Tape
from .nodes import Node, NodeClass, real, reals


@contextmanager
def watching_backward(
    kind: NodeClass, tape: Tape, nodes: list[Node], index: dict[int, int], loss: Node
) -> Iterator[None]:
    """Give the tape what the pass inside writes, even if the pass fails half-way."""
    read, write = kind.accessors(kind.grad_name)
    initial = reals([read(node) or 0 for node in nodes])
    log: list[Any] = []
    note = log.append

    def reading(node: Node) -> Any:
        note(id(node))
        return read(node)

    def writing(node: Node, value: Any) -> None:
        frame = sys._getframe(1)
        note((id(node), value, frame.f_code.co_filename, frame.f_lineno))
        write(node, value)

    try:
        with kind.standing_in(kind.grad_name, reading, writing):
            yield
    finally:
        tape.backward = _attribute(log, tape, index, index[id(loss)], initial)
        _infer_slopes(tape, tape.backward)


def _attribute(
    log: list[Any], tape: Tape, index: dict[int, int], loss: int, initial: "array[float]"
) -> BackwardTape:
    """A write belongs to the user of its target whose gradient was read most recently."""
    grad, blank = initial[:], array("d", [math.nan]) * len(tape.operands)
    found = BackwardTape(loss, array("i"), initial, grad, blank, blank[:], blank[:], [])
    start, operands, before, after = tape.start, tape.operands, found.before, found.after
    written, stepped, reached = bytearray(len(operands)), bytearray(len(grad)), bytearray(len(grad))
    recent: list[int] = []
    for entry in log:
        if type(entry) is int:
            recent.append(index.get(entry, -1))
            continue
        target, value = index.get(entry[0], -1), entry[1]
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
        found.writes.append((user, edge, entry[2:]))
    found.seed = initial[loss]
    return found


def _infer_slopes(tape: Tape, backward: BackwardTape) -> None:
    """Where a node doesn't keep its slopes, what it handed on shows them."""
    local = tape.local
    for _, edge, _ in backward.writes:
        if local[edge] != local[edge] and backward.upstream[edge]:
            share = backward.after[edge] - backward.before[edge]
            if abs(share) >= 1e-6 * abs(backward.before[edge]):
                local[edge] = share / backward.upstream[edge]
