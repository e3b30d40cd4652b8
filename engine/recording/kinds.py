"""What a script's own operations compute, told from their numbers and never from their names."""

from collections.abc import Callable

import numpy as np

from ..arrays import Floats, Ints
from .graph import ADD, EXP, LOG, MUL, OP_NAMES, RELU, Graph

OTHER, SUB, DIV, DOT, DOT_OF_PAIRS, SOFTMAX, LOG_SUM_EXP = range(len(OP_NAMES), len(OP_NAMES) + 7)
EXAMPLES = 16


def log_sum_exp(x: Floats) -> float:
    return float(np.logaddexp.reduce(x))


def _dot(a: Floats, b: Floats, x: Floats) -> float:
    """An odd operand at the end is a bias."""
    return float(a @ b + x[2 * len(a) :].sum())


# Each takes the operands and the first local derivative, and gives the results that would fit.
Formula = Callable[[Floats, float], Floats | float]
OF_ONE: dict[int, Formula] = {
    ADD: lambda x, slope: x,
    SOFTMAX: lambda x, slope: 1.0 if slope == 0 else np.nan,
    LOG: lambda x, slope: np.log(x),
    EXP: lambda x, slope: np.append(np.exp(x), slope if slope > 0 else np.nan),
    RELU: lambda x, slope: np.maximum(x, 0),
}
OF_TWO: dict[int, Formula] = {
    MUL: lambda x, _: x[0] * x[1],
    SUB: lambda x, _: x[0] - x[1],
    DIV: lambda x, _: x[0] / x[1],
}
OF_SEVERAL: dict[int, Formula] = {
    ADD: lambda x, _: x.sum(),
    DOT: lambda x, _: _dot(x[: len(x) // 2], x[len(x) // 2 : len(x) // 2 * 2], x),
    DOT_OF_PAIRS: lambda x, _: _dot(x[:-1:2], x[1::2], x),
    SOFTMAX: lambda x, _: np.exp(x - log_sum_exp(x)),
    # Also a log-softmax or a cross-entropy, which are a score away from it.
    LOG_SUM_EXP: lambda x, _: np.outer([1, -1], log_sum_exp(x) - np.append(x, 0)),
}


def kinds_of(graph: Graph) -> Ints:
    """By node: its op, with each of a script's own replaced by one of these codes."""
    table = np.arange(len(graph.op_names), dtype=np.uint8)
    for op in range(len(OP_NAMES), len(table)):
        table[op] = _kind(graph, np.flatnonzero((graph.op == op) & np.isfinite(graph.data)))
    return table[graph.op]


def _kind(graph: Graph, nodes: Ints) -> int:
    counts = graph.start[nodes + 1] - graph.start[nodes]
    if not len(nodes) or counts.min() == 0:
        return OTHER
    formulas = OF_ONE if counts.max() == 1 else OF_SEVERAL
    if (counts == 2).all():
        formulas = OF_TWO | formulas
    extremes = nodes[[graph.data[nodes].argmin(), graph.data[nodes].argmax()]]
    examples = [*extremes, *nodes[:: len(nodes) // EXAMPLES + 1]]

    def fits(formula: Formula, node: int) -> bool:
        edges = slice(graph.start[node], graph.start[node + 1])
        results = formula(graph.data[graph.operands[edges]], graph.local[edges.start])
        return bool((abs(results - graph.data[node]) <= 1e-9 * abs(graph.data[node])).any())

    with np.errstate(all="ignore"):
        found = (kind for kind, f in formulas.items() if all(fits(f, node) for node in examples))
        return next(found, OTHER)
