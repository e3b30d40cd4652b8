"""The model's code, recorded once as instructions that can be run with any weights and tokens.

Instruction i writes slot i, and i is also its mark in the trace. Slots below P hold the
parameters, and the slots after the last instruction hold plain constants.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Ints, Mask
from ..recording.anatomy import position_marks
from ..recording.graph import ADD, MUL, RELU
from ..recording.trace import Trace

# An instruction is (op, a, b, n). The six operations read slots a and b. Beyond those:
DOT = RELU + 1  # Σ over n slots from a times n slots from b
GATHER = RELU + 2  # Σ of products of its n pairs of operands
MUTED = RELU + 3  # a GATHER whose result is cut to 0: an ablated head
SELECT = RELU + 4  # stands for slot a + b · choices[n], and makes no node
MAX = RELU + 5  # the largest operand, as a plain number
DRAW = RELU + 6  # where a token is drawn; does nothing

# `choices` holds what differs between documents.
ZERO, LAST_POSITION, TOKENS = range(3)


class Program(NamedTuple):
    """What the kernels read."""

    code: Ints
    rows: Ints
    """For a DOT: how many rows of one matrix times one vector begin here."""
    start: Ints
    operands: Ints
    """Each instruction's operands, leaving out parameters and plain numbers."""
    plain: Mask
    """By slot: it holds a plain number, not a node."""
    cuts: Ints
    """The first instruction of each position, then the first after them all."""
    input: int
    """The slot for the one plain number that varies: 1 / n, or the temperature."""


@dataclass(frozen=True, eq=False)
class Tape:
    """A document of n positions runs the first n, and the first n additions of the mean."""

    program: Program
    trace: Trace
    slots: Floats
    """Every slot's starting value."""

    @property
    def positions(self) -> int:
        return len(self.program.cuts) - 1

    def choices(self, tokens: Sequence[int]) -> Ints:
        choices = np.zeros(TOKENS + self.positions + 1, np.int32)
        choices[LAST_POSITION] = len(tokens) - 2
        choices[TOKENS : TOKENS + len(tokens)] = tokens
        return choices

    def marks(self, positions: int) -> Ints:
        """The instructions that a document of this length runs."""
        cuts, end = self.program.cuts, len(self.program.code)
        tail = int(cuts[-1])
        spans = [(cuts[0], cuts[positions])]
        if tail < end:
            spans += (tail, tail + positions), (tail + self.positions, end)
        return np.concatenate([np.arange(*span, dtype=np.int32) for span in spans])

    def skipped(self, positions: int) -> range:
        """The outermost call's visits that a document of this length leaves out."""
        root = self.trace.calls[0]
        loop = [b.visit for b in root.bindings if b.name == "pos_id"]
        if positions == len(loop):
            return range(0)
        return range(loop[positions], root.visit_of(int(self.program.cuts[-1])))

    def vectors(self, name: str) -> list[Ints]:
        """The slots of each list that a variable of the outermost call held."""
        held = (b.value for b in self.trace.calls[0].bindings if b.name == name)
        return [np.array(value, np.int32).ravel() for value in held]

    @cached_property
    def sizes(self) -> tuple[Ints, Ints]:
        """How many nodes, and how many edges, each instruction unfolds into."""
        op, _, b, n = self.program.code.astype(np.int64).T
        plain = self.program.plain
        binary, sums = np.isin(op, (ADD, MUL)), np.isin(op, (DOT, GATHER))
        scalar = (op <= RELU) & ~plain[: len(op)]
        nodes = np.where(sums, 2 * n + 1, scalar * (1 + (binary & plain[b])))
        return nodes, np.where(sums, 4 * n, scalar * (1 + binary))


def cuts_of(trace: Trace, tail: int) -> Ints:
    return np.array([*position_marks(trace), tail], np.int32)
