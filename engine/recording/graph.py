"""The nodes and edges of one iteration or one sample."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Floats, Ints
from ..lazy import lazy

OP_NAMES = ("param", "const", "add", "mul", "pow", "log", "exp", "relu")
PARAM, CONST, ADD, MUL, POW, LOG, EXP, RELU = range(len(OP_NAMES))


@dataclass(frozen=True, eq=False)
class Graph:
    """Parameters are nodes 0 to P − 1; the rest follow in the order they were made.

    Node i's edges are start[i] to start[i + 1] − 1. An edge names an operand and carries the
    local derivative.
    """

    op: Ints
    start: Ints
    operands: Ints
    local: Floats
    data: Floats
    op_names: tuple[str, ...] = OP_NAMES
    """Begins with OP_NAMES; a user's script may add operations of its own."""

    def __len__(self) -> int:
        return len(self.op)

    @lazy
    def operations(self) -> Ints:
        """Every node that is neither a parameter nor a constant, in order."""
        return np.flatnonzero(self.op > CONST).astype(np.int32)

    def op_name(self, node: int) -> str:
        return self.op_names[int(self.op[node])]

    def edges(self, node: int) -> range:
        """The edges from a node to its operands."""
        return range(self.start[node], self.start[node + 1])

    def operands_of(self, node: int) -> list[int]:
        return [int(self.operands[edge]) for edge in self.edges(node)]

    def uses(self, node: int) -> Ints:
        """The edges that have this node as their operand, oldest first."""
        first = self.start[node]
        return np.flatnonzero(self.operands[first:] == node) + int(first)

    def users(self, edges: Ints) -> Ints:
        """The node that each edge belongs to."""
        return np.searchsorted(self.start, edges.astype(self.start.dtype), side="right") - 1
