"""Which formulas one head's recorded numbers follow."""

from typing import NamedTuple

import numpy as np

from ..arrays import Ints
from ..recording.anatomy import HeadNodes
from ..recording.graph import CONST, MUL, Graph


class Cell(NamedTuple):
    layer: int
    head: int
    query: int
    key: int


def score_factor(graph: Graph, head: HeadNodes) -> float | None:
    """The one number that turns each dot product into its score, if there is one."""
    seen = np.minimum(head.dots, head.scores) >= 0
    factors = set()
    for dot, score in zip(head.dots[seen].tolist(), head.scores[seen].tolist()):
        factor = 1.0
        while score != dot:
            operands = graph.operands_of(score)
            constants = [node for node in operands if graph.op[node] == CONST]
            if graph.op[score] != MUL or (len(operands), len(constants)) != (2, 1):
                return None
            factor, score = factor * graph.data[constants[0]], sum(operands) - constants[0]
        factors.add(float(factor))
    return factors.pop() if len(factors) == 1 else None


def softmax_exponent(graph: Graph, head: HeadNodes) -> str | None:
    """What is exponentiated, if the weights are the softmax of the scores."""
    nodes = np.stack([head.scores, head.exps, head.weights])[:, head.weights >= 0]
    if not nodes.size or min(head.total, nodes.min()) < 0:
        return None
    (scores, exps, weights), total = graph.data[nodes], graph.data[head.total]
    with np.errstate(all="ignore"):
        for text, top in ("score − top score", scores.max()), ("score", 0):
            expected = np.r_[np.exp(scores - top), exps.sum(), exps / total]
            if np.allclose(np.r_[exps, total, weights], expected, rtol=1e-12, atol=0):
                return text
    return None


def applied_weights(graph: Graph, head: HeadNodes) -> Ints:
    """What multiplies each value. It is the weight, unless something such as dropout follows."""
    applied = head.weights.copy()
    for key in np.flatnonzero(head.terms[:, 0] >= 0):
        applied[key] = sum(graph.operands_of(head.terms[key, 0])) - head.values[key, 0]
    return applied
