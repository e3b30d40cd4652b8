"""The backward order, as far as it can be known before the document is.

The order comes from a depth-first walk, and the walk depends on each position's target: that
logit is visited first. But every logit leads into the rest of the position, its *trunk*, by the
same operands. So each trunk is walked once, here, and stands as a single instruction in the
short walk that each iteration makes.
"""

from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Ints, Mask
from .tape import SELECT, Tape


class Plan(NamedTuple):
    start: Ints
    operands: Ints
    """The tape's edges, with each trunk folded into its position's first instruction."""
    picks: Ints
    """The instructions whose one operand depends on the document."""
    order: Ints
    begin: Ints
    stop: Ints
    """Instruction i stands for order[begin[i] : stop[i]]: itself, or a whole trunk."""


class Workspace(NamedTuple):
    """What a training kernel writes to. One thread at a time."""

    data: Floats
    local: Floats
    grad: Floats
    choices: Ints
    operands: Ints
    seen: Mask
    path: Ints
    listed: Ints
    redo: Ints


def make_plan(tape: Tape) -> Plan:
    from ..recording.kernels.walk import operands_first

    program = tape.program
    size = len(program.code)
    order, begin = [np.arange(size, dtype=np.int32)], np.arange(size, dtype=np.int32)
    stop, degree = begin + 1, np.diff(program.start)
    seen, path, listed = np.zeros(size, bool), np.empty(2 * size, np.int32), begin.copy()
    first_operand = program.start[:-1].copy()
    sources = np.append(program.operands, program.cuts)
    for position, logits in enumerate(tape.vectors("logits")):
        count = operands_first(int(logits[0]), program.start, program.operands, seen, path, listed)
        trunk, stand_in = listed[: count - 1].copy(), program.cuts[position]
        begin[stand_in] = sum(map(len, order))
        stop[stand_in] = begin[stand_in] + len(trunk)
        order.append(trunk)
        degree[stand_in : logits[0]] = 0
        degree[logits], first_operand[logits] = 1, len(program.operands) + position

    start = np.append(0, np.cumsum(degree)).astype(np.int32)
    operands = sources[np.repeat(first_operand - start[:-1], degree) + np.arange(start[-1])]
    picks = np.flatnonzero((program.code[:, 0] == SELECT) & (degree > 0)).astype(np.int32)
    return Plan(start, operands, picks, np.concatenate(order), begin, stop)


def make_workspace(tape: Tape, plan: Plan) -> Workspace:
    size = len(tape.slots)
    return Workspace(
        data=tape.slots.copy(),
        local=np.zeros((size, 2)),
        grad=np.zeros(size),
        choices=tape.choices([]),
        operands=plan.operands.copy(),
        seen=np.zeros(size, bool),
        path=np.empty(2 * size, np.int32),
        listed=np.empty(size, np.int32),
        redo=np.empty(tape.program.cuts[0], np.uint32),
    )
