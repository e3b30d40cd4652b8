"""Finding the residual stream, and the MLP between two of its sums."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..arrays import Ints
from .anatomy import Anatomy, Role, Stage, StageKind, table
from .graph import ADD
from .names import Weight
from .vectors import Linear, Vectors

ByPosition = list[Ints | None]


class Residual(NamedTuple):
    """output = branch + skip, where the branch is worked out from the skip."""

    skip: Ints
    branch: Ints
    output: Ints


def find_residuals(vectors: Vectors, part: Ints, embeddings: range) -> dict[int, list[Residual]]:
    """By part. The skip has been through fewer matrices than the branch, and has other uses."""
    start, depth = vectors.graph.start, vectors.depth
    sums = np.flatnonzero((vectors.kind == ADD) & (np.diff(start) == 2) & (vectors.group < 0))
    a, b = vectors.operand(sums, 0), vectors.operand(sums, -1)
    reused = np.flatnonzero(vectors.uses[a] + vectors.uses[b] > 2)
    sums, a, b = sums[reused], a[reused], b[reused]
    skip, branch = np.where(depth[a] < depth[b], [a, b], [b, a])
    is_embedding = (skip >= embeddings.start) & (skip < embeddings.stop)
    real = (depth[a] != depth[b]) & (vectors.uses[skip] > 1) & (part[sums] > 0)
    real &= (part[skip] == part[sums]) | is_embedding
    rows = np.stack([skip, branch, sums])[:, real]
    keys = part[rows[2]].astype(np.int64) * len(depth) + depth[rows[2]]
    order = np.argsort(keys, kind="stable")
    found: dict[int, list[Residual]] = {}
    for own in np.split(rows[:, order], np.flatnonzero(np.diff(keys[order])) + 1, axis=1):
        if own.size:
            found.setdefault(int(part[own[2, 0]]), []).append(Residual(*own))
    return found


def add_stream(
    anatomy: Anatomy,
    vectors: Vectors,
    residuals: Sequence[Sequence[Residual]],
    attends: Sequence[Sequence[int]],
) -> list[tuple[str, Role]]:
    """Fill in the stages and activations, from each position's residual sums and the first output
    of each of its heads. Gives the roles of the matrices that it meets."""
    depth, size = vectors.depth, len(residuals)
    outputs = defaultdict[tuple[StageKind, int | None, int], ByPosition](lambda: [None] * size)
    hidden = defaultdict[int, ByPosition](lambda: [None] * size)
    roles: list[tuple[Linear | None, Weight, int]] = []

    def is_linear(nodes: Ints) -> bool:
        return bool(vectors.linear_of[nodes].min() >= 0)

    for position, own in enumerate(residuals):
        layer, seen = -1, Counter[tuple[StageKind, int]]()
        if own:
            outputs[StageKind.EMBEDDING, None, 0][position] = own[0].skip
        for residual in own:
            low, high = depth[residual.skip[0]], depth[residual.output[0]]
            inside = [linear for linear in anatomy.linears[position] if low < linear.depth <= high]
            heads = [node for node in attends[position] if low < depth[node] <= high]
            kind = StageKind.ATTENTION if heads else StageKind.MLP
            layer = max(0, layer + bool(heads or not attends[position]))
            repeat = seen[kind, layer]
            seen[kind, layer] += 1
            outputs[kind, layer, repeat][position] = residual.output
            if heads:
                after = (linear for linear in inside if linear.input[0] == heads[0])
                roles.append((next(after, None), Weight.ATTENTION_OUT, layer))
            elif not repeat:
                # The first of a low-rank pair of matrices has no activation after it.
                later = [linear for linear in inside if linear.depth > low + 1]
                last = min(later, key=lambda linear: is_linear(linear.input), default=None)
                units = last.input if last else residual.branch
                if last or not is_linear(units):
                    hidden[layer][position] = units
                    roles.append((vectors.source(int(units[0])), Weight.MLP_IN, layer))
                    roles.append((last, Weight.MLP_OUT, layer))
    anatomy.stages = [
        Stage(kind, layer, nodes, repeat)
        for (kind, layer, repeat), rows in outputs.items()
        if (nodes := table(rows)) is not None
    ]
    anatomy.layers = max([anatomy.layers, *((stage.layer or 0) + 1 for stage in anatomy.stages)])
    anatomy.hidden = table([table(hidden.get(layer, ())) for layer in range(anatomy.layers)])
    return [(linear.matrix, Role(weight, layer)) for linear, weight, layer in roles if linear]
