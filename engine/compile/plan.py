"""The built-in model's backward order, as far as it can be known before the document is.

The order comes from a depth-first walk, and the walk depends on each position's target: that
logit is visited first. But every logit leads into the rest of the position, its *trunk*, by the
same operands. So each trunk is walked once, here, and left out of the short walk that each
iteration makes.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Ints, Mask
from .tape import COPY, DOT, SKIP, Tape

# The choices of the built-in model's tapes: what differs between documents.
LAST_POSITION, TOKENS = range(2)


class BackwardPlan(NamedTuple):
    cuts: Ints
    """The first instruction of each position, then the first after them all."""
    end: int
    input: int
    """The slot for the one plain number that varies: 1 / n."""
    hidden: Mask
    """By slot: the short walk leaves it out."""
    position: Ints
    """By slot: for a logit its position, and otherwise −1."""
    logits: int
    trunks: Ints
    starts: Ints
    """Position t's trunk is trunks[starts[t] : starts[t + 1]]."""


class Workspace(NamedTuple):
    """What a training kernel writes to. One thread at a time."""

    data: Floats
    grad: Floats
    choices: Ints
    seen: Mask
    path: Ints
    listed: Ints
    redo: Ints


def make_workspace(tape: Tape, positions: int) -> Workspace:
    made = len(tape.code) - tape.inputs
    return Workspace(
        data=tape.values.copy(),
        grad=np.zeros(len(tape.code)),
        choices=np.zeros(TOKENS + positions + 1, np.int32),
        seen=(tape.code[:, 0] == SKIP) | (tape.code[:, 0] >= COPY),
        path=np.empty((made, 4), np.int32),
        listed=np.empty((3 * made, 3), np.int32),
        redo=np.empty(tape.inputs, np.uint32),
    )


def make_plan(tape: Tape, cuts: Ints, input: int, logits: Sequence[Ints]) -> BackwardPlan:
    from .kernels.order import order

    code, (_, _, choices, hidden, path, listed, _) = tape.code, make_workspace(tape, len(logits))
    position, trunks = np.full(len(code), -1, np.int32), [listed[:0]]
    if all((code[row, :3:2] == (DOT, code[row[0], 2])).all() for row in logits):
        for place, row in enumerate(logits):
            count, _ = order(code, tape.pool, choices, int(row[0]), False, hidden, path, listed)
            trunks.append(listed[:count][listed[:count, 0] != row[0]])
            position[row], hidden[row[0]] = place, False
    starts = np.cumsum([*map(len, trunks)])
    return BackwardPlan(
        cuts, tape.end, input, hidden, position, len(logits[0]), np.concatenate(trunks), starts
    )
