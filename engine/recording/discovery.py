"""Finding a transformer's parts from the shape of its graph, whatever the script calls them.

Attention is the only way from one position to another. So once the edges to keys and values are
cut, the graph falls into connected *parts*. A part that reads one row of a table is a position,
and positions that attend to each other are a document.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from threading import Lock
from typing import NamedTuple

import numpy as np

from ..arrays import Ints, Mask
from .anatomy import Anatomy, HeadNodes, Role, table
from .graph import ADD, MUL, RELU, Graph
from .heads import add_attention, find_heads, query_factors
from .kinds import DOT, DOT_OF_PAIRS
from .names import Weight
from .outputs import Output, find_output
from .parameters import Parameters
from .stream import add_stream, find_residuals
from .vectors import Linear, Softmax, Vectors

MOST_CACHED_NODES = 5_000_000


class Document(NamedTuple):
    """An anatomy but for its tokens and targets, and where a graph of its shape has those."""

    anatomy: Anatomy
    token_edges: Ints
    outputs: list[Output]


class Shape(NamedTuple):
    """What was found in one graph. It holds for any that differs only in tokens and targets."""

    op: Ints
    operands: Ints
    free: Mask
    """By edge: whether another token or target would change it."""
    documents: list[Document]
    document_of: Ints | None
    """By node, if there are several."""

    def fits(self, graph: Graph) -> bool:
        changed = np.flatnonzero(self.operands != graph.operands)
        return bool(self.free[changed].all()) and np.array_equal(self.op, graph.op)


_shapes: dict[object, Shape] = {}
_lock = Lock()


def discover(graph: Graph, parameters: Parameters) -> tuple[list[Anatomy], Ints | None]:
    """An anatomy for each document, and at least one; and if several, each node's document."""
    key = len(graph), len(graph.operands), graph.op_names, parameters.layout
    shape = _shapes.get(key)
    if shape is None or not shape.fits(graph):
        shape = _Search(graph, parameters).shape()
        # Whether a whole-sequence model masks later tokens shows in its numbers, not its shape.
        if all(document.anatomy.interleaved is None for document in shape.documents):
            _remember(key, shape)
    found = [_read(document, graph) for document in shape.documents]
    return found or [Anatomy(parameters=parameters)], shape.document_of


def _remember(key: object, shape: Shape) -> None:
    with _lock:
        _shapes[key] = shape._replace(op=shape.op.copy(), operands=shape.operands.copy())
        while len(_shapes) > 1 and sum(len(s.op) for s in _shapes.values()) > MOST_CACHED_NODES:
            del _shapes[next(iter(_shapes))]


def _read(document: Document, graph: Graph) -> Anatomy:
    anatomy, edges, outputs = document
    name, _ = anatomy.matrices[0]
    rows = anatomy.parameters[name]
    tokens = (graph.operands[edges] - rows[0, 0]) // rows.shape[1]
    targets = [token for output in outputs if (token := output.target(graph)) is not None]
    known = len(targets) == len(outputs)
    return replace(anatomy, tokens=tokens.tolist(), targets=targets if known else None)


class _Search:
    def __init__(self, graph: Graph, parameters: Parameters) -> None:
        from .kernels.structure import find_parts

        self.graph, self.parameters = graph, parameters
        self.vectors = vectors = Vectors(graph, parameters)
        heads, others = find_heads(vectors)
        varies, whole = vectors.base >= 0, np.zeros(len(graph), bool)
        varies[: max(1, parameters.count)] = False
        whole[[softmax.node for softmax in vectors.softmaxes]] = True
        self.part = part = np.arange(len(graph), dtype=np.int32)
        find_parts(*vectors.edges, varies, query_factors(vectors, heads), whole, part)
        self.heads: dict[int, list[HeadNodes]] = defaultdict(list)
        self.softmaxes: dict[int, list[Softmax]] = defaultdict(list)
        self.linears: dict[int, list[Linear]] = defaultdict(list)
        for head in heads:
            self.heads[int(part[head.out[0]])].append(head)
        for softmax in others:
            self.softmaxes[int(part[softmax.node])].append(softmax)
        for linear in vectors.linears:
            self.linears[int(part[linear.output[0]])].append(linear)

    def shape(self) -> Shape:
        graph, free = self.graph, np.zeros(len(self.graph.operands), bool)
        lookups = self._lookups()
        parts = max([[], *(sorted(reads) for reads in lookups.values())], key=len)
        tables = [name for name in lookups if len(lookups[name]) == len(parts)]
        groups = self._documents(parts)

        def counts_up(name: str) -> bool:
            rows = self.parameters[name]
            read = ((graph.operands[[lookups[name][p][0] for p in g]] - rows[0, 0]) for g in groups)
            return all((cells // rows.shape[1] == np.arange(len(cells))).all() for cells in read)

        widths = {len(self.linears[part][-1].output) for part in parts if self.linears[part]}
        heights = {name: len(self.parameters[name]) for name in tables}
        tables.sort(
            key=lambda name: (heights[name] < 2, counts_up(name), heights[name] not in widths)
        )
        if not tables or heights[tables[0]] < 2 or not (self.vectors.softmaxes or widths):
            return Shape(graph.op, graph.operands, free, [], None)
        roles = [(tables[0], Role(Weight.TOKEN_EMBEDDING, None))]
        roles += [(n, Role(Weight.POSITION_EMBEDDING, None)) for n in tables[1:] if counts_up(n)]
        rows, reads = self.parameters[tables[0]], lookups[tables[0]]
        self.residuals = find_residuals(
            self.vectors, self.part, range(rows[0, 0], rows[-1, -1] + 1)
        )
        order = np.argsort(self.part, kind="stable")
        bounds = np.searchsorted(self.part[order], np.add(parts, [[0], [1]]))
        self.nodes = {part: order[first:end] for part, first, end in zip(parts, *bounds)}
        found = [self._document(g, roles, np.array([reads[p][0] for p in g])) for g in groups]

        # A forward pass with no loss, beside some with one, is an evaluation.
        scored = [any(max(o.loss, o.target_edge) >= 0 for o in d.outputs) for d in found]
        kept = [i for i in range(len(found)) if scored[i] or not any(scored)]
        edges = np.concatenate(list(reads.values()))
        users = graph.users(edges)
        # A row that is read in any other way may be the stream itself, which changes with it.
        free[edges] = (graph.op[users] == ADD) & (self.vectors.depth[users] == 0)
        free[[o.target_edge for d in found for o in d.outputs if o.target_edge >= 0]] = True
        document_of = None
        if len(kept) > 1:
            by_part = np.full(len(graph), -1, np.int32)
            for index, i in enumerate(kept):
                by_part[groups[i]] = index
            document_of = np.maximum(0, _filled(by_part[self.part]))
        return Shape(graph.op, graph.operands, free, [found[i] for i in kept], document_of)

    def _lookups(self) -> dict[str, dict[int, Ints]]:
        """By table, the parts that read just one of its rows, each with the edges that do."""
        graph, parameters, vectors = self.graph, self.parameters, self.vectors
        edges = np.flatnonzero(graph.operands < parameters.count)
        users = np.repeat(np.arange(len(graph), dtype=np.int32), np.diff(graph.start))[edges]
        # A parameter that multiplies an input is a weight, even in a table tied to the output.
        operands = np.stack([vectors.operand(users, 0), vectors.operand(users, -1)])
        has_input = ((vectors.base[operands] >= 0) & (operands >= parameters.count)).any(axis=0)
        weighs = np.isin(vectors.kind[users], (MUL, DOT, DOT_OF_PAIRS)) & has_input
        edges, parts = edges[~weighs], self.part[users[~weighs]]
        matrices, found = parameters.matrix_of(graph.operands[edges]), {}
        for index in np.unique(matrices).tolist():
            rows = parameters[name := list(parameters)[index]]
            if rows.ndim != 2:
                continue
            own, readers, reads = edges[matrices == index], parts[matrices == index], {}
            order = np.argsort(readers, kind="stable")
            readers, firsts = np.unique(readers[order], return_index=True)
            for part, read in zip(readers.tolist(), np.split(own[order], firsts[1:])):
                cells = graph.operands[read] - rows[0, 0]
                first, width = cells.min(), rows.shape[1]
                if part and first % width == 0 and cells.max() == first + width - 1:
                    reads[part] = read
            if reads:
                found[name] = reads
        return found

    def _documents(self, parts: list[int]) -> list[list[int]]:
        """A position belongs with the earliest that it attends to."""
        documents: dict[int, list[int]] = {}
        first: dict[int, int] = {}
        for part in parts:
            if heads := self.heads[part]:
                read = (first[p] for p in self.part[heads[0].values[:, 0]].tolist() if p in first)
                first[part] = min(read, default=part)
            else:
                first[part] = next(reversed(first.values()), part)
            documents.setdefault(first[part], []).append(part)
        return list(documents.values())

    def _document(
        self, parts: list[int], tables: Sequence[tuple[str, Role]], edges: Ints
    ) -> Document:
        vectors, heads = self.vectors, [self.heads[part] for part in parts]
        anatomy = Anatomy(parameters=self.parameters, position_starts=parts)
        anatomy.linears = [self.linears[part] for part in parts]
        by_part = np.full(len(self.graph), -1, np.int32)
        by_part[parts] = np.arange(len(parts))
        position_of = by_part[self.part]
        add_attention(anatomy, vectors, heads, position_of)
        attends = [[int(head.out[0]) for head in own] for own in heads]
        residuals = [self.residuals.get(part, []) for part in parts]
        matrices = [*tables, *add_stream(anatomy, vectors, residuals, attends)]
        for (layer, _, query), head in anatomy.heads.items():
            made = {Weight.QUERY: head.q, Weight.KEY: head.keys[0], Weight.VALUE: head.values[0]}
            for weight, nodes in made.items() if query == 0 else ():
                if linear := vectors.source(int(nodes[0])):
                    matrices.append((linear.matrix, Role(weight, layer)))

        tokens = len(self.parameters[tables[0][0]])
        outputs = [
            find_output(vectors, self.linears[part], self.softmaxes[part], self.nodes[part], tokens)
            for part in parts
        ]
        for head_linear in (output.head for output in outputs if output.head):
            if self.parameters[head_linear.matrix].shape[0] == len(head_linear.output):
                matrices.append((head_linear.matrix, Role(Weight.OUTPUT, None)))
        anatomy.matrices = list(dict.fromkeys(matrices))
        anatomy.head_input = table([output.head and output.head.input for output in outputs])
        anatomy.logits = table([output.logits for output in outputs])
        anatomy.scaled = table([output.scaled for output in outputs])
        anatomy.probs = table([output.probs for output in outputs])
        losses = np.array([output.loss for output in outputs], np.int32)
        anatomy.position_losses = losses if losses.max() >= 0 else None
        relus = [own[vectors.kind[own] == RELU] for own in map(self.nodes.__getitem__, parts)]
        relu = table([own if len(own) else None for own in relus])
        if relu is not None and relu.shape[1] % anatomy.layers == 0:
            anatomy.relu = relu.reshape(len(parts), anatomy.layers, -1).swapaxes(0, 1)

        ends = [
            max([part, *(s.node for s in self.softmaxes[part]), *(x.output[-1] for x in own)])
            for part, own in zip(parts, anatomy.linears)
        ]
        if any(end > start for end, start in zip(ends, parts[1:])):
            anatomy.interleaved = _filled(position_of)
        return Document(anatomy, edges, outputs)


def _filled(labels: Ints) -> Ints:
    """With each −1 replaced by the last label before it."""
    return labels[np.maximum.accumulate(np.where(labels < 0, 0, np.arange(len(labels))))]
