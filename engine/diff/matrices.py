"""Which of a script's weights stand for each of the original's, going by how they are used."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from ..analysis.walks import vectors_of
from ..arrays import Ints
from ..model.settings import Settings
from ..model.weights import shapes
from ..recording.episode import Episode
from ..recording.names import Weight
from ..recording.vectors import Vectors
from .difference import Incomparable

LAYER = [*Weight][2:-1]
"""A layer's matrices, in the order that they are used."""


class WeightRow(NamedTuple):
    """One output of a matrix product."""

    weights: Ints
    inputs: Ints
    """In the order of `weights`, whatever order the sum was taken in."""
    output: int
    depth: int


def rows_of(episode: Episode, position: int) -> list[WeightRow]:
    vectors = vectors_of(episode)
    dots, rows = vectors.dots, []
    for linear in episode.anatomy.linears[position]:
        for output in linear.output.tolist():
            dot = vectors.dot_of[output]
            pairs = dots.factors[:, dots.start[dot] : dots.start[dot + 1]]
            bases = vectors.base[pairs]
            side = int(not 0 <= bases[0, 0] < episode.parameters.count)
            order = bases[side].argsort(kind="stable")
            rows.append(WeightRow(bases[side, order], pairs[1 - side, order], output, linear.depth))
    return rows


def find_matrices(episode: Episode) -> tuple[dict[str, Ints], Settings]:
    """The script's weights under the original's names, a row for each output; and its sizes."""
    anatomy, parameters = episode.anatomy, episode.parameters
    if parameters and all(name.endswith("[0]") and x.ndim == 1 for name, x in parameters.items()):
        raise Incomparable("each of its matrices has only one row, or the same row over and over")
    if not (anatomy.positions and anatomy.linears[0]):
        raise Incomparable("found no embedding table and matrix products, as a GPT has")
    vectors, embedding = vectors_of(episode), anatomy.matrices[0][0]
    tokens = parameters[embedding]
    size, width = tokens.shape
    *used, (_, output) = products = _products(episode, vectors, width)
    read = {embedding} | {parameters.locate(int(row[0]))[0] for _, rows in products for row in rows}
    spare = {name: ids for name, ids in parameters.items() if name not in read and ids.ndim == 2}
    tables = [name for name, role in anatomy.matrices if role.weight is Weight.POSITION_EMBEDDING]
    tables += [name for name, ids in spare.items() if ids.shape[1] == width]
    if not tables:
        raise Incomparable("found no table of position embeddings, which the original needs")
    if output.shape != (size, width):
        raise Incomparable(f"its last matrix product isn't {size} by {width}, as lm_head would be")
    found = {"wte": tokens, "wpe": parameters[tables[0]], "lm_head": output}
    spare.pop(tables[0], None)

    heads, layers = _heads(anatomy.attention, vectors, width), anatomy.layers
    if anatomy.attention is None:
        layers = max(layers, len(used) // len(LAYER))
    for layer in range(layers):
        for weight in LAYER:
            name, hidden = f"layer{layer}.{weight}", found.get(f"layer{layer}.{Weight.MLP_IN}")
            shape = width, len(hidden) if hidden is not None else width
            taken = {int(ids[0, 0]) for ids in found.values()}
            # A matrix that the script never uses is taken to be the one that it left out.
            offers = [rows for role, rows in used if role == (weight, layer)]
            offers += [rows for role, rows in used if role is None]
            offers += [*spare.values(), *(rows for _, rows in used)]
            fitting = [
                rows
                for rows in offers
                if rows.shape == shape or (weight is Weight.MLP_IN and rows.shape[1] == width)
            ]
            if not fitting:
                raise Incomparable(f"found no matrix that does the work of the original's {name}")
            fresh = (rows for rows in fitting if int(rows[0, 0]) not in taken)
            found[name] = next(fresh, fitting[0])
    settings = Settings(layers, width, heads, len(found["wpe"]))
    return {name: found[name] for name in shapes(size, settings)}, settings


def _products(episode: Episode, vectors: Vectors, width: int) -> list[tuple[object, Ints]]:
    """The first position's matrices in order of use, each with its role if that is known. Rows
    kept apart, as by head, are joined, and a matrix that makes q, k and v at once is split."""
    anatomy, rows = episode.anatomy, rows_of(episode, 0)
    outputs = {row.output for row in rows}
    roles: dict[int, object] = {}
    for (layer, _, query), head in anatomy.heads.items():
        parts = zip(LAYER, (head.q, head.keys[-1], head.values[-1])) if query == 0 else ()
        for weight, nodes in parts:
            for node in nodes.tolist():
                roles.setdefault(_origin(vectors, node, outputs), (weight, layer))
    matrix_of = {row.output: episode.parameters.locate(int(row.weights[0]))[0] for row in rows}
    by_matrix: dict[tuple[int, str], set[object]] = defaultdict(set)
    for row in rows:
        by_matrix[row.depth, matrix_of[row.output]] |= {roles.get(row.output)} - {None}
    groups: dict[tuple[int, object, object], dict[int, Ints]] = defaultdict(dict)
    for row in rows:
        name = matrix_of[row.output]
        shared = by_matrix[row.depth, name]
        role = next(iter(shared)) if len(shared) == 1 else roles.get(row.output)
        role = role or anatomy.roles.get(name)
        is_whole = not role and episode.parameters[name].ndim == 2
        groups[row.depth, role, is_whole and name][row.output] = row.weights
    found: list[tuple[object, Ints]] = []
    for (_, role, unknown), group in sorted(groups.items(), key=lambda pair: pair[0][0]):
        own = sorted(group.values(), key=lambda weights: int(weights[0]))
        if len({*map(len, own)}) == 1:
            matrix = np.array(own)
            whole = episode.parameters[episode.parameters.locate(int(matrix[0, 0]))[0]]
            if whole.ndim == 2 and np.array_equal(matrix, whole[:, : matrix.shape[1]]):
                matrix = whole  # the product may drop some columns
            is_joint = bool(unknown) and matrix.shape == (3 * width, width) and not anatomy.heads
            found += [(role, part) for part in np.split(matrix, 3 if is_joint else 1)]
    if not found:
        raise Incomparable("found no matrix products")
    return found


def _origin(vectors: Vectors, node: int, outputs: set[int]) -> int:
    """The output of a matrix product that a node was scaled or turned from."""
    while node >= 0 and node not in outputs:
        inputs = vectors.graph.operands_of(node)
        node = next((n for n in inputs if vectors.depth[n] == vectors.depth[node] > 0), -1)
    return node


def _heads(attention: Ints | None, vectors: Vectors, width: int) -> int:
    if attention is not None and width % attention.shape[1] == 0:
        return int(attention.shape[1])
    dots = vectors.dots
    left, right = dots.factors[:, dots.start[:-1]]
    depths = vectors.depth[left], vectors.depth[right]
    scores = ~dots.weighted & (left != right) & (depths[0] == 1) & (depths[1] == 1)
    length = int(np.diff(dots.start)[scores][0]) if scores.any() else 0
    if not length or width % length:
        raise Incomparable("found no attention: no dot product of a query and a key")
    return width // length
