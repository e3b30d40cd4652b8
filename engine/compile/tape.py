"""Traced code as instructions, which can be run again on other numbers.

Instruction i writes slot i, and i is also its mark in the trace. The first slots are the inputs,
and the slots after the last instruction hold constants.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ..arrays import Floats, Ints
from ..recording.trace import Trace

# An instruction is (op, a, b, n, tag). Longer lists of slots stand in the tape's pool.
WIDTH = 5

SKIP = 0  # an input, a constant or a draw: nothing to do
SELECT = 1  # stands for slot a + b · choices[n], one of `tag` evenly spaced nodes

# These make nodes. A plain number in slot b becomes a constant node.
ADD, MUL, RELU = 2, 3, 4
NODE = 5  # any other: its data is in slot b, pool[a:] has n (operand, slope), `tag` is its Operator
DOT = 6  # Σ from 0 of n slots from a times n slots from b
GATHER = 7  # Σ of the products of n pairs in pool[a:], from 0 or, if `tag`, from the node in b
# Any of them, negated, has its result cut to 0, as an ablated head's is.

# These work on plain numbers: slots a and b, and for WHERE also n.
COPY, PLUS, MINUS, TIMES, LARGER, GREATER, AT_LEAST, EQUAL, WHERE, ABS = range(8, 18)
DRAWN = 18  # a random number, which whoever runs the tape puts in its slot
# Once a tape has run, `relocate` settles its branches and leaves neither of these.
UNLESS = 19  # skips n instructions unless the truth of slot a is `tag`
EITHER = 20  # stands for the node in b if slot a is true, and else for that in n
# Where one of these gives NaN or infinity, Python may raise instead.
DIVIDE, POWER, EXP, LOG, SQRT, TANH, ERF, SIN, COS, LOG1P, EXPM1 = range(21, 32)

UNSETTLED = np.zeros(0)
"""No numbers yet, so `relocate` keeps a tape's branches."""


class Operator(NamedTuple):
    """What made a NODE."""

    name: str
    exponent: float | None = None
    labels: tuple[tuple[str, object], ...] = ()
    """Other attributes that it gives its nodes."""
    has_int_zero: bool = False
    """As `max(0, x)` has."""


@dataclass(frozen=True, eq=False)
class Tape:
    code: Ints
    """A row for every slot."""
    pool: Ints
    values: Floats
    """Every slot's starting value."""
    inputs: int
    end: int
    """The slot after the last instruction."""
    trace: Trace | None

    def wired(self, inputs: Sequence[Any]) -> Ints:
        """Where each slot will be in a copy, so far only for the inputs, which come as runs."""
        return np.frombuffer(bytearray().join((*inputs, self._rest)), np.int32)

    @cached_property
    def _rest(self) -> bytes:
        return bytes(4 * (len(self.code) - self.inputs))

    @cached_property
    def constants(self) -> Floats:
        return self.values[self.end :]

    @cached_property
    def most_pool(self) -> int:
        """What the pool can grow to in a copy whose inputs are scattered."""
        return len(self.pool) + 2 * int(self.code[self.code[:, 0] == DOT, 3].sum())

    @cached_property
    def needs_settling(self) -> bool:
        """Which nodes it makes, or what they are made from, depends on its branches."""
        op, skips = self.code[:, 0], np.flatnonzero(self.code[:, 0] == UNLESS)
        made = np.cumsum((op < COPY) | (op == EITHER))
        return bool((op == EITHER).any() or (made[skips + self.code[skips, 3]] > made[skips]).any())

    @cached_property
    def drawn(self) -> Ints:
        """The DRAWN instructions, counted from the first instruction."""
        return np.flatnonzero(self.code[self.inputs :, 0] == DRAWN)

    @cached_property
    def edges(self) -> int:
        return int(sizes(self.code, self.inputs)[1].sum())


def sizes(code: Ints, inputs: int) -> tuple[Ints, Ints]:
    """How many nodes, and how many edges, each instruction unfolds into."""
    op, (b, n, tag) = np.abs(code[:, 0]), code[:, 2:].T
    plain = (op >= COPY) | ((op == SKIP) & (np.arange(len(op)) >= inputs))
    binary, sums = (op == ADD) | (op == MUL), (op == DOT) | (op == GATHER)
    single = (op >= ADD) & (op <= NODE)
    nodes = np.where(sums, 2 * n + (tag == 0), single * (1 + (binary & plain[b * binary])))
    return nodes, np.where(sums, 4 * n, np.where(op == NODE, n, single * (1 + binary)))
