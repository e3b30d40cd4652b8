"""An episode's scalar operations, gathered into operations on whole vectors.

The model's structure gives most of them. What it leaves over, which is everything in a script
that is no transformer, is cut wherever a variable receives a list of nodes.
"""

from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..arrays import Ints
from ..recording import labels
from ..recording.anatomy import Anatomy
from ..recording.episode import Episode
from ..recording.graph import CONST, MUL
from ..recording.trace import Marks, Trace
from .memo import remembered
from .walks import ancestors


class OpKind(Enum):
    LINEAR = auto()
    SCORES = auto()
    WEIGHTS = auto()
    BLEND = auto()
    RESIDUAL = auto()
    ACTIVATION = auto()
    PROBS = auto()
    SURPRISE = auto()
    MEAN = auto()
    OTHER = auto()


@dataclass(eq=False)
class VectorOp:
    """It owns nodes `first` to `last`. Node arrays have −1 where a script does without."""

    kind: OpKind
    result: Ints
    input: Ints | None = None
    """Where the structure gives it. `inputs_of` serves any operation."""
    matrix: str = ""
    head: tuple[int, int] | None = None
    """Its layer and head."""
    document: int = 0
    position: int | None = None
    first: int = 0

    @cached_property
    def last(self) -> int:
        return int(self.result.max())


class Product(NamedTuple):
    """A matrix times a vector, as nodes."""

    matrix: Ints
    vector: Ints
    terms: Ints
    """Each cell times its entry of the vector; −1 where that is no node."""


def find_operations(episode: Episode) -> list[VectorOp]:
    """In order. Between them they own every node but the parameters, up to the last result."""
    count, known = episode.parameters.count, dict[int, VectorOp]()
    others: list[Ints] = []
    for index, anatomy in enumerate(episode.anatomies):
        for op in _from_structure(anatomy):
            op.document = index
            known.setdefault(op.last, op)
            others += [] if op.input is None else [op.input]
        others += list(anatomy.stages[0].output) if anatomy.stages else []
    if episode.loss is not None:
        known.setdefault(episode.loss, VectorOp(OpKind.MEAN, np.array([episode.loss])))
    ends = sorted(known)
    others += (episode.node_of[marks] for marks in _lists(episode.trace).longest)
    for nodes in others:
        if (last := int(nodes.max())) < count or last in known or nodes.min() < 0:
            continue
        following = known[ends[at]] if (at := bisect_left(ends, last)) < len(ends) else None
        if not (following and _is_working(following, last)):
            known[last] = _placed(episode, VectorOp(OpKind.OTHER, nodes))
    if len(known) < 2:  # with no vectors at all, each named number stands for one
        named = episode.node_of[np.array([*episode.trace.names], int)]
        for node in [*named[episode.graph.op[named] > CONST].tolist(), len(episode.graph) - 1]:
            known.setdefault(node, VectorOp(OpKind.OTHER, np.array([node])))
    found = [known[last] for last in sorted(known) if last >= count]
    for op, first in zip(found, [count, *(op.last + 1 for op in found)]):
        op.first = first
    return found


def _from_structure(anatomy: Anatomy) -> Iterator[VectorOp]:
    for (layer, head, query), nodes in anatomy.heads.items():
        for kind, result, given in (
            (OpKind.BLEND, nodes.out, nodes.weights),
            (OpKind.WEIGHTS, nodes.weights, nodes.scores),
            (OpKind.SCORES, nodes.scores, nodes.q),
        ):
            yield VectorOp(kind, result, given, head=(layer, head), position=query)
    for at in range(anatomy.positions):
        for linear in anatomy.linears[at]:
            yield VectorOp(OpKind.LINEAR, linear.output, linear.input, linear.matrix, position=at)
        for stage in anatomy.stages[1:]:
            yield VectorOp(OpKind.RESIDUAL, stage.output[at], position=at)
        for units in () if anatomy.hidden is None else anatomy.hidden[:, at]:
            yield VectorOp(OpKind.ACTIVATION, units, position=at)
        if anatomy.probs is not None:
            scores = anatomy.logits if anatomy.scaled is None else anatomy.scaled
            taken = None if scores is None else scores[at]
            yield VectorOp(OpKind.PROBS, anatomy.probs[at], taken, position=at)
        if anatomy.position_losses is not None:
            yield VectorOp(OpKind.SURPRISE, anatomy.position_losses[at : at + 1], position=at)


def _is_working(op: VectorOp, node: int) -> bool:
    """Whether a node made since the operation before is only a step on the way to this one."""
    if op.input is not None:
        return node > int(op.input.max())
    return op.kind in (OpKind.ACTIVATION, OpKind.SURPRISE)


def _placed(episode: Episode, op: VectorOp) -> VectorOp:
    if episode.loss is None or op.last < episode.loss:
        op.document = int(episode.documents_of(np.array([op.last]))[0])
        op.position = episode.anatomies[op.document].position_of(op.last)
    return op


class _Lists(NamedTuple):
    names: dict[tuple[int, int], str]
    """By a list's first and last mark: its name in the outermost call that built or held it."""
    longest: list[Ints]
    """The marks of each list, once it has stopped growing."""


@remembered
def _lists(trace: Trace) -> _Lists:
    names, aliases = dict[tuple[int, int], str](), dict[tuple[int, int], str]()
    longest: dict[int, tuple[object, ...]] = {}
    for call in trace.calls:
        for visit, name, value in call.bindings:
            marks = value.nested if isinstance(value, Marks) else ()
            if not (isinstance(marks, tuple) and marks):
                continue
            first, last = marks[0], marks[-1]
            if isinstance(first, int) and isinstance(last, int):
                (names if last in call.span(visit) else aliases).setdefault((first, last), name)
                if len(marks) > len(longest.get(first, [first])):
                    longest[first] = marks
    flat = (marks for marks in longest.values() if tuple not in map(type, marks))
    return _Lists(aliases | names, [np.array(marks) for marks in flat])


def vector_name(episode: Episode, nodes: Ints) -> str:
    """Such as `q` or `wte['e']`; empty if no variable held it."""
    if not len(nodes := nodes[nodes >= 0]):
        return ""
    first, last = int(nodes[0]), int(nodes[-1])
    parameters = episode.parameters
    if last < parameters.count and len({*parameters.matrix_of(nodes).tolist()}) > 1:
        return "weights"
    marks = int(episode.origin[first]), int(episode.origin[last])
    if first >= parameters.count and (name := _lists(episode.trace).names.get(marks)):
        return name
    name = labels.name(episode, first) or ""
    return name.rpartition("[")[0] or name


def inputs_of(episode: Episode, op: VectorOp) -> list[Ints]:
    """The vectors that it reads, less any matrix."""
    if op.input is not None:
        return [op.input]
    graph, size = episode.graph, len(op.result)
    if op.kind is OpKind.RESIDUAL:
        return [graph.operands[graph.start[op.result] + side] for side in (0, 1)]
    steps = ancestors(graph, op.result.tolist(), lambda node: node >= op.first)
    read = np.array([node for operands in steps.values() for node in operands], np.int32)
    read = read[(read < op.first) & (graph.op[read] != CONST)]
    read = read[np.sort(np.unique(read, return_index=True)[1])]
    found: list[Ints] = []
    for part in read[read >= episode.parameters.count], read[read < episode.parameters.count]:
        if size > 1 and len(part) in (2 * size, 3 * size):
            # Vectors are read either side by side or one after another.
            rows = part.reshape(-1, size)
            found += list(rows if (np.diff(rows) > 0).all() else part.reshape(size, -1).T)
        elif len(part):
            found.append(part)
    return found


def product_of(episode: Episode, op: VectorOp) -> Product | None:
    """None unless each entry of the result comes from one row of a matrix and the input."""
    if op.input is None:
        return None
    if op.head and op.position is not None and op.kind is not OpKind.WEIGHTS:
        head = episode.anatomies[op.document].heads[(*op.head, op.position)]
        if op.kind is OpKind.SCORES:
            return Product(head.keys, op.input, head.products)
        return Product(head.values.T, op.input, head.terms.T)
    if op.kind is not OpKind.LINEAR:
        return None
    graph, shape = episode.graph, (len(op.result), len(op.input))
    edges = np.arange(graph.start[op.first], graph.start[op.last + 1])
    read, own = graph.operands[edges], episode.parameters[op.matrix]
    edges = edges[(read >= own.flat[0]) & (read <= own.flat[-1])]
    if len(edges) != shape[0] * shape[1]:
        return None
    users = graph.users(edges)
    pairs = np.stack([graph.operands[edges], np.where(graph.op[users] == MUL, users, -1)])
    by_row = shape[0] == 1 or op.result[0] < users[shape[1]]
    cells, terms = pairs.reshape(2, *shape) if by_row else pairs.reshape(2, -1, shape[0]).mT
    return Product(cells, op.input, terms)
