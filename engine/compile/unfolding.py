"""From a tape's instructions to the graph of single operations that they stand for."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Ints
from ..recording.graph import OP_NAMES, Graph
from .tape import Operator


class Layout(NamedTuple):
    """Which instructions to unfold, and how much they come to."""

    marks: Ints
    origin: Ints
    """By node: its instruction."""
    edges: int

    @classmethod
    def of(cls, marks: Ints, sizes: tuple[Ints, Ints], inputs: int) -> "Layout":
        origin = np.append(np.arange(inputs, dtype=np.int32), np.repeat(marks, sizes[0][marks]))
        return cls(marks, origin, int(sizes[1][marks].sum()))


def unfold(
    code: Ints,
    pool: Ints,
    layout: Layout,
    choices: Ints,
    operators: Sequence[Operator],
    inputs: int,
    slots: Floats,
    edited: Mapping[int, float],
) -> tuple[Graph, Ints]:
    """The graph, and by slot its node. `slots` has the inputs and constants, and gets the rest."""
    from .kernels.unfold import unfold

    names = tuple(dict.fromkeys([*OP_NAMES, *(operator.name for operator in operators)]))
    op_of = np.array([names.index(operator.name) for operator in operators], np.int32)
    size = len(layout.origin)
    op, start, data = np.empty(size, np.uint8), np.empty(size + 1, np.int32), np.empty(size)
    graph = Graph(op, start, np.empty(layout.edges, np.int32), np.empty(layout.edges), data, names)
    node_of = np.full(len(slots), -1, np.int32)
    op[:inputs] = start[: inputs + 1] = 0
    data[:inputs], node_of[:inputs] = slots[:inputs], layout.origin[:inputs]
    changes = np.array(list(edited), np.int32), np.array(list(edited.values()), float)
    out = op, start, graph.operands, graph.local, data, *changes
    unfold(code, pool, layout.marks, choices, op_of, inputs, slots, node_of, out)
    return graph, node_of
