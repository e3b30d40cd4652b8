"""The nodes behind one row of attention weights, found by following the graph's edges."""

from typing import NamedTuple

import numpy as np

from ..arrays import Ints
from ..recording.episode import Episode
from ..recording.graph import CONST, EXP, MUL, POW, Graph


class Cell(NamedTuple):
    layer: int
    head: int
    query: int
    key: int


class Working(NamedTuple):
    """One head's work for one query, with −1 for whatever a script does in some other way.

    Axes: K keys, up to the query's own; D dimensions of the head.
    """

    q: Ints
    """[D]"""
    keys: Ints
    """[K, D]"""
    products: Ints
    """[K, D]: q × key."""
    dots: Ints
    """[K]"""
    factor: float | None
    """What turns a dot product into a score: 1 / √D, in the original."""
    scores: Ints
    """[K]"""
    exps: Ints
    """[K]"""
    total: int
    weights: Ints
    """[K]"""
    values: Ints
    """[K, D]"""
    terms: Ints
    """[K, D]: weight × value."""
    out: Ints
    """[D]"""


def working(episode: Episode, layer: int, head: int, query: int) -> Working:
    anatomy, graph, seen = episode.anatomy, episode.graph, slice(query + 1)
    assert anatomy.attention is not None
    weights = anatomy.attention[layer, head, query, seen]
    parts = anatomy.queries, anatomy.keys, anatomy.values, anatomy.head_out
    heads = anatomy.attention.shape[1]
    width = next((part.shape[2] for part in parts if part is not None), heads)
    size = max(1, width // heads)
    q, keys, values, out = (
        part[layer, seen, head * size : (head + 1) * size]
        if part is not None and part.shape[2] == size * heads
        else np.full((query + 1, size), -1)
        for part in parts
    )
    logits, scores = anatomy.attn_logits, np.full(query + 1, -1)
    if logits is not None and logits.shape == anatomy.attention.shape:
        scores = logits[layer, head, query, seen]

    constants = _operand(graph, scores, 1, CONST)
    scaled = (graph.op[scores] == MUL) & (constants >= 0)
    exps = np.maximum(*(_operand(graph, weights, side, EXP) for side in (0, 1)))
    inverses = np.maximum(*(_operand(graph, weights, side, POW) for side in (0, 1)))
    return Working(
        q=q[-1],
        keys=keys,
        products=_products(graph, q[-1], keys, int(values.max()), int(weights.max())),
        dots=np.where(scaled, _operand(graph, scores, 0), -1),
        factor=float(graph.data[constants[-1]]) if scaled[-1] else None,
        scores=scores,
        exps=exps,
        total=int(_operand(graph, inverses, 0)[-1]),
        weights=weights,
        values=values,
        terms=_products(graph, weights[:, None], values, int(weights.max()), int(out.max())),
        out=out[-1],
    )


def _operand(graph: Graph, nodes: Ints, which: int, op: int | None = None) -> Ints:
    """Each node's first or second operand, if it has one and it is of this kind."""
    edges = graph.start[nodes] + which
    has = (nodes >= 0) & (edges < graph.start[nodes + 1])
    found = graph.operands[np.where(has, edges, 0)]
    return np.where(has & (op is None or graph.op[found] == op), found, -1)


def _products(graph: Graph, a: Ints, b: Ints, after: int, last: int) -> Ints:
    """The nodes that multiply each a by its b, among those from `after` to `last`."""

    def pairs(left: Ints, right: Ints) -> Ints:
        return np.minimum(left, right).astype(np.int64) * len(graph) + np.maximum(left, right)

    after = max(after, int(a.max()))
    nodes = np.flatnonzero(graph.op[after + 1 : last + 1] == MUL) + after + 1
    wanted = pairs(a, b)
    if not len(nodes):
        return np.full(wanted.shape, -1)
    made = pairs(_operand(graph, nodes, 0), _operand(graph, nodes, 1))
    order = np.argsort(made)
    nearest = order[np.minimum(np.searchsorted(made[order], wanted), len(order) - 1)]
    return np.where((made[nearest] == wanted) & (wanted >= 0), nodes[nearest], -1)
