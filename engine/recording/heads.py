"""Finding attention: a softmax of q · k scores, whose results weigh a sum of vectors."""

from collections.abc import Sequence

import numpy as np

from ..arrays import Ints
from .anatomy import Anatomy, HeadNodes, table
from .vectors import Softmax, Vectors


def find_heads(vectors: Vectors) -> tuple[list[HeadNodes], list[Softmax]]:
    """The heads, and the softmaxes that are something else."""
    dots, softmaxes, size = vectors.dots, vectors.softmaxes, len(vectors.graph)
    owner, place = np.full((2, size + 1), -1, np.int32)
    for index, softmax in enumerate(softmaxes):
        owner[softmax.probs], place[softmax.probs] = index, np.arange(len(softmax.probs))
    owner[-1] = -1
    plain = np.flatnonzero(~dots.weighted)
    owners = owner[vectors.base[dots.factors[:, dots.start[plain]]]]
    sums: dict[int, list[int]] = {}
    weighs = owners.max(axis=0)
    for dot, index in zip(plain[weighs >= 0].tolist(), weighs[weighs >= 0].tolist()):
        sums.setdefault(index, []).append(dot)

    heads, others = [], []
    query_side = 0  # a softmax of one score can't show it, so go from the last to the first
    for index, softmax in reversed(list(enumerate(softmaxes))):
        outputs = np.array(sums.get(index, ()), int)
        if not len(outputs) or (terms := dots.terms(outputs)) is None:
            others.append(softmax)
            continue
        terms = terms.T
        side = int(owner[vectors.base[dots.factors[1, terms[0, 0]]]] == index)
        weights, values = dots.factors[side, terms], dots.factors[1 - side, terms]
        keys = place[vectors.base[weights[:, 0]]]
        scores = softmax.scores[keys]
        scored = vectors.are_dots_of_inputs(scores)  # a mask may put a constant in a score's place
        results = np.where(scored, vectors.base[scores], -1)
        pairs = dots.terms(vectors.dot_of[results[scored]]) if scored.any() else None
        if pairs is None or keys.min() < 0:
            others.append(softmax)
            continue
        factors = dots.factors[:, pairs]
        if factors[1 - query_side, 0, 0] == factors[1 - query_side, -1, 0] and len(pairs) > 1:
            query_side = 1 - query_side
        key_nodes, products = np.full((2, len(keys), pairs.shape[1]), -1, np.int32)
        key_nodes[scored], products[scored] = factors[1 - query_side], dots.product[pairs]
        nodes = HeadNodes(
            q=factors[query_side, -1],
            keys=key_nodes,
            products=products,
            dots=results,
            scores=scores,
            exps=softmax.exps[keys],
            total=softmax.total,
            weights=softmax.probs[keys],
            values=values,
            terms=dots.product[terms],
            out=dots.result[outputs],
        )
        heads.append(nodes)
    return heads[::-1], others[::-1]


def query_factors(vectors: Vectors, heads: Sequence[HeadNodes]) -> Ints:
    """By node: for a product with a key or a value, its other factor, and otherwise −1.
    That includes a score which a mask then throws away."""
    dots, size = vectors.dots, len(vectors.graph)
    found, is_own = np.full(size, -1, np.int32), np.zeros(size + 1, bool)
    for nodes in heads:
        is_own[nodes.q] = is_own[nodes.weights] = True
    is_own[-1] = False
    lengths = np.diff(dots.start)
    terms = np.flatnonzero(np.repeat(~dots.weighted, lengths))
    factors, products = dots.factors[:, terms], dots.product[terms]
    users = np.where(products < 0, np.repeat(dots.result, lengths)[terms], products)
    found[users] = np.where(is_own[factors] | is_own[vectors.base[factors]], factors, -1).max(0)
    return found


def add_attention(
    anatomy: Anatomy, vectors: Vectors, heads: Sequence[Sequence[HeadNodes]], position_of: Ints
) -> None:
    """Fill in the tables, from each position's heads. `position_of` is by node."""
    found: dict[tuple[int, int, int], HeadNodes] = {}
    for query, own in enumerate(heads):
        by_depth: dict[int, list[HeadNodes]] = {}
        for nodes in own:
            by_depth.setdefault(int(vectors.depth[nodes.out[0]]), []).append(nodes)
        for layer, depth in enumerate(sorted(by_depth)):
            found |= {(layer, head, query): nodes for head, nodes in enumerate(by_depth[depth])}
    if not found or any(vectors.depth[nodes.out[0]] == 0 for nodes in found.values()):
        return  # with no matrix before them, one layer's heads can't be told from the next's
    layers, count, _ = np.max(list(found), axis=0) + 1
    size, anatomy.layers = len(heads), int(layers)
    if len(found) < count * len({(layer, query) for layer, _, query in found}):
        return  # with a head missing, the others can't be numbered
    weights, scores = np.full((2, layers, count, size, size), -1, np.int32)
    widths = {(nodes.q.shape, nodes.out.shape) for nodes in found.values()}
    if len(widths) > 1:
        return
    q, keys, values, out = (
        np.full((layers, size, count, *shape), -1, np.int32)
        for shape in np.repeat(widths.pop(), 2, axis=0)
    )
    rotated = False
    for (layer, head, query), nodes in found.items():
        columns = position_of[nodes.values[:, 0]]
        if columns.min() < 0 or len(set(columns.tolist())) < len(columns):
            return  # its cache holds rows of another document, or of another layer
        if columns.max() > query and not vectors.graph.data[nodes.weights[columns > query]].any():
            unmasked = np.flatnonzero(columns <= query)
            nodes, columns = _only(nodes, unmasked), columns[unmasked]
        if len(columns) <= max(query, columns.max()) or (columns[1:] < columns[:-1]).any():
            rows = np.full(max(query, columns.max()) + 1, -1)
            rows[columns] = np.arange(len(columns))
            nodes = _only(nodes, rows)
        found[layer, head, query], seen = nodes, len(nodes.weights)
        weights[layer, head, query, :seen] = nodes.weights
        scores[layer, head, query, :seen] = nodes.scores
        q[layer, query, head], out[layer, query, head] = nodes.q, nodes.out
        held = keys[layer, :seen, head]
        rotated |= bool((np.minimum(held, nodes.keys) >= 0)[held != nodes.keys].any())
        np.maximum(held, nodes.keys, out=held)
        np.maximum(values[layer, :seen, head], nodes.values, out=values[layer, :seen, head])
    anatomy.heads, anatomy.attention, anatomy.attn_logits = found, weights, scores
    anatomy.queries, anatomy.keys, anatomy.values, anatomy.head_out = (
        nodes.reshape(layers, size, -1) for nodes in (q, keys, values, out)
    )
    if rotated:  # each query made keys of its own, from the ones in the cache
        sources = [vectors.source(node) for node in keys[:, :, 0, 0].ravel().tolist()]
        cached = table([linear and linear.output for linear in sources])
        fits = cached is not None and cached.size == keys.size
        anatomy.keys = cached.reshape(layers, size, -1) if cached is not None and fits else None


def _only(nodes: HeadNodes, rows: Ints) -> HeadNodes:
    """With these of its keys, in this order. Row −1 is one with no nodes."""

    def pick(part: Ints) -> Ints:
        return np.where(rows >= 0, part[rows].T, -1).T

    q, keys, products, dots, scores, exps, total, weights, values, terms, out = nodes
    before = map(pick, (keys, products, dots, scores, exps))
    return HeadNodes._make((q, *before, total, *map(pick, (weights, values, terms)), out))
