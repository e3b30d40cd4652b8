"""The nodes behind one row of attention weights, found by following the graph's edges."""

from typing import NamedTuple

import numpy as np

from ..arrays import Ints
from ..recording.episode import Episode
from ..recording.graph import ADD, CONST, EXP, MUL, POW, Graph


class Cell(NamedTuple):
    layer: int
    head: int
    query: int
    key: int


class DotProducts(NamedTuple):
    """totals[i] = Σj products[i, j], and products[i, j] = left[i, j] × right[i, j]."""

    left: Ints
    right: Ints
    products: Ints
    totals: Ints


class HeadRow(NamedTuple):
    """One head's nodes for one query, by key. What the graph doesn't have is −1 or None."""

    qk: DotProducts | None
    """[key, dimension]: the q on the left and the k on the right, as they were multiplied."""
    scores: Ints
    exps: Ints
    total: int
    weights: Ints
    mix: DotProducts | None
    """[dimension, key]: the weights on the left and the values on the right."""


def head_row(episode: Episode, layer: int, head: int, query: int) -> HeadRow:
    anatomy, graph = episode.anatomy, episode.graph
    assert anatomy.attention is not None
    weights = anatomy.attention[layer, head, query, : query + 1]
    exps = _operands_of_kind(graph, weights, EXP)
    inverse = _operands_of_kind(graph, weights[-1:], POW)[0]
    total = graph.operands_of(inverse)[0] if inverse >= 0 else -1
    scores, qk, mix = np.full(query + 1, -1), None, None
    if (logits := anatomy.attn_logits) is not None and logits.shape == anatomy.attention.shape:
        scores = logits[layer, head, query, : query + 1]
        if qk := _dot_products(graph, scores):
            # The query is the factor that stays the same from one key to the next.
            last = _dot_products(graph, logits[layer, head, -1, -2:])
            if last and len(last.totals) > 1:
                swap = bool((last.right[0] == last.right[1]).all())
            else:
                swap = anatomy.keys is not None and qk.left[-1, 0] in anatomy.keys
            qk = qk._replace(left=qk.right, right=qk.left) if swap else qk
    if anatomy.head_out is not None:
        out = np.array_split(anatomy.head_out[layer, query], anatomy.attention.shape[1])[head]
        found, seen = _dot_products(graph, out), weights >= 0
        if found and found.products.shape[1] == seen.sum():
            # Where dropout has replaced the weights, they are still the later factor.
            later = found.left[0, 0] > found.right[0, 0]
            swap = found.right[0, 0] in weights or not (later or found.left[0, 0] in weights)
            parts = np.full((3, len(out), query + 1), -1)
            parts[:, :, seen] = found[:3]
            mix = DotProducts(parts[int(swap)], parts[int(not swap)], parts[2], found.totals)
    return HeadRow(qk, scores, exps, total, weights, mix)


def score_factor(graph: Graph, row: HeadRow) -> float | None:
    """The constant that turns each dot product into its score, if that is all that is done."""
    if row.qk is None:
        return None
    seen = row.scores >= 0
    scores, dots = row.scores[seen], row.qk.totals[seen]
    if (scores == dots).all():
        return 1.0
    constants = _operands_of_kind(graph, scores, CONST)
    direct = (_operands_of_kind(graph, scores, int(graph.op[dots[0]])) == dots).all()
    if direct and (graph.op[scores] == MUL).all() and len(set(graph.data[constants])) == 1:
        return float(graph.data[constants[0]])
    return None


def softmax_exponent(graph: Graph, row: HeadRow) -> str | None:
    """What is exponentiated, if the numbers show that the weights are the scores' softmax."""
    nodes = np.stack([row.scores, row.exps, row.weights])[:, row.weights >= 0]
    if not nodes.size or min(row.total, nodes.min()) < 0:
        return None
    (scores, exps, weights), total = graph.data[nodes], graph.data[row.total]
    with np.errstate(all="ignore"):
        for text, top in ("score − top score", scores.max()), ("score", 0):
            expected = np.r_[np.exp(scores - top), exps.sum(), exps / total]
            if np.allclose(np.r_[exps, total, weights], expected, rtol=1e-12, atol=0):
                return text
    return None


def _operands_of_kind(graph: Graph, nodes: Ints, op: int) -> Ints:
    """Each node's first operand that is this operation, or −1."""
    operands = (graph.operands_of(node) if node >= 0 else [] for node in nodes.tolist())
    return np.array([next((i for i in each if graph.op[i] == op), -1) for each in operands])


def _dot_products(graph: Graph, nodes: Ints) -> DotProducts | None:
    """The sum of products that each node is, or is made from with constants alone."""
    sums = [_sum_of_products(graph, node) for node in nodes[nodes >= 0].tolist()]
    if len({len(terms) for _, terms in sums}) != 1 or not sums[0][1]:
        return None
    totals, products = np.full(len(nodes), -1), np.full((len(nodes), len(sums[0][1])), -1)
    totals[nodes >= 0], products[nodes >= 0] = zip(*sums)
    left, right = (
        np.where(products >= 0, graph.operands[graph.start[np.maximum(products, 0)] + side], -1)
        for side in (0, 1)
    )
    return DotProducts(left, right, products, totals)


def _sum_of_products(graph: Graph, node: int) -> tuple[int, list[int]]:
    """The total and its products, in order. There are none if some term is not a product."""
    op, start, operands, data = graph.op.data, graph.start.data, graph.operands.data, graph.data

    def inputs(node: int) -> list[int]:
        return [i for i in operands[start[node] : start[node + 1]] if op[i] != CONST]

    while len(below := inputs(node)) == 1:
        if op[node] == ADD and op[below[0]] == MUL and len(inputs(below[0])) == 2:
            break  # 0 + a product is a sum of one term
        node = below[0]
    products, waiting = [], [node]
    while waiting:
        if op[term := waiting.pop()] == ADD:
            waiting += operands[start[term] : start[term + 1]][::-1]
        elif op[term] == MUL and len(inputs(term)) == 2:
            products.append(term)
        elif op[term] != CONST or data[term]:
            return node, []
    return node, products
