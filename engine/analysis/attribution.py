"""A logit, split among the embedding, the positions that each head read, and the MLPs' units.

The logit is a sum of what each of these wrote into the residual stream. Whatever only scales that
sum, such as a last norm or an expert's gate, is held at the value that it had.
"""

import math
from collections import defaultdict
from collections.abc import Iterator
from enum import StrEnum
from typing import NamedTuple

import numpy as np

from ..arrays import Floats
from ..errors import CommandError
from ..progress import Progress, silent
from ..recording.anatomy import HeadNodes, StageKind
from ..recording.episode import Episode
from ..recording.graph import ADD, MUL, RELU, Graph
from ..recording.labels import label
from ..recording.moment import Moment
from ..text import token_text
from .attention import applied_weights
from .memo import memo
from .walks import ancestors


class SourceKind(StrEnum):
    EMBEDDING = "embedding"
    HEAD = "head"
    UNIT = "unit"
    BIAS = "bias"
    UNSPLIT = "unsplit"
    """It went through a function that a sum can't be followed through."""


class LogitPart(NamedTuple):
    kind: SourceKind
    group: str
    """Such as `layer 0 head 2`."""
    name: str
    """Within its group, such as `position 1 (e)`; empty if it is the whole of it."""
    value: float
    node: int
    """The attention weight, the unit, or else the node that counts for most."""

    @property
    def source(self) -> str:
        return f"{self.group} {self.name}".strip()


class Logit(NamedTuple):
    """Which one. Of a batch, `episode` is as its document sees it."""

    episode: Episode
    position: int
    token: int

    @property
    def node(self) -> int:
        assert self.episode.anatomy.logits is not None
        return int(self.episode.anatomy.logits[self.position, self.token])


class Attribution(NamedTuple):
    logit: float
    parts: list[LogitPart]
    """In the model's order. They add up to the logit, but for rounding in the last digits."""
    held: bool
    """A norm or a gate scales some parts, and was held at its value."""

    @property
    def groups(self) -> dict[str, list[LogitPart]]:
        groups = defaultdict(list)
        for part in self.parts:
            groups[part.group].append(part)
        return groups


def total(parts: list[LogitPart]) -> float:
    return math.fsum(part.value for part in parts)


def logit_of(episode: Episode, node: int | None) -> Logit | None:
    """If a node is a logit, or the scaled logit or probability that comes of one."""
    if node is not None:
        document = episode.document_of(node)
        anatomy = document.anatomy
        for nodes in (anatomy.logits, anatomy.scaled, anatomy.probs):
            if nodes is not None and anatomy.logits is not None:
                for position, token in np.argwhere(nodes == node).tolist():
                    return Logit(document, position, token)
    return None


def latest_logit(moment: Moment) -> Logit | None:
    """At the cursor's position or, until that has its logits, the one before. Its token is the one
    that was drawn, or that the loss is about, or else the likeliest."""
    episode = moment.document
    if moment.draw:  # a sample that keeps no cache has a pass for each draw
        episode = moment.episode.document_of(moment.draw.frontier - 1)
    anatomy = episode.anatomy
    if anatomy.logits is None:
        raise CommandError("found no logits here, so there is nothing to split")
    end = None if moment.position is None else moment.position + 1
    done = np.flatnonzero(moment.exists(anatomy.logits[:end]).all(axis=1))
    if not len(done):
        return None
    position = int(done[-1])
    tokens = [draw.token for draw in moment.draws if draw.position == position]
    tokens += (anatomy.targets or ())[position : position + 1]
    tokens.append(int(moment.data(anatomy.logits[position]).argmax()))
    return Logit(episode, position, next(t for t in tokens if t < anatomy.logits.shape[1]))


def attribute(logit: Logit, progress: Progress = silent) -> Attribution:
    known: dict[int, Attribution] = memo(logit.episode, "attributions")
    if logit.node not in known:
        known[logit.node] = _attribute(logit, progress)
    return known[logit.node]


def _attribute(logit: Logit, progress: Progress) -> Attribution:
    episode, position, _ = logit
    anatomy, data = episode.anatomy, episode.graph.data
    embedding = [s.output[position] for s in anatomy.stages if s.kind is StageKind.EMBEDDING]
    heads = {key[:2]: head for key, head in sorted(anatomy.heads.items()) if key[2] == position}
    hidden = [] if anatomy.hidden is None else list(anatomy.hidden[:, position])
    vectors = [*embedding, *(head.out for head in heads.values()), *hidden]
    sources = {node for nodes in vectors for node in nodes.tolist() if node >= 0}
    split = _Split(episode.graph, logit.node, sources, progress)
    if not np.isfinite(data[[logit.node, *sources]]).all():
        raise CommandError("this logit, or what it is made from, isn't finite")

    def value_of(node: int) -> float:
        return float(split.weights[node] * data[node]) + 0.0

    by_node = ({node: value_of(node) for node in nodes.tolist()} for nodes in embedding)
    parts = [_whole(SourceKind.EMBEDDING, "embedding", values) for values in by_node]
    for layer in range(anatomy.layers):
        for (own, number), head in heads.items():
            if own == layer:
                weights = np.array([split.weights[node] for node in head.out.tolist()])
                parts += _by_position(episode, f"layer {layer} head {number}", head, weights)
        for unit, node in enumerate(hidden[layer].tolist() if hidden else ()):
            if node >= 0:
                names = f"layer {layer} MLP", f"unit {unit}"
                parts.append(LogitPart(SourceKind.UNIT, *names, value_of(node), node))
    rest: dict[tuple[SourceKind, str], dict[int, float]] = defaultdict(dict)
    for node in sorted(split.weights.keys() - sources):
        if value := value_of(node):
            if node in split.curved:
                rest[SourceKind.UNSPLIT, f"not split: {_stage_name(logit, node)}"][node] = value
            else:
                rest[SourceKind.BIAS, "biases and constants"][node] = value
    parts += [_whole(*key, values) for key, values in rest.items()]
    return Attribution(float(data[logit.node]), parts, split.held)


def _whole(kind: SourceKind, group: str, values: dict[int, float]) -> LogitPart:
    largest = max(values, key=lambda node: abs(values[node]))
    return LogitPart(kind, group, "", math.fsum(values.values()), largest)


def _stage_name(logit: Logit, node: int) -> str:
    episode, anatomy = logit.episode, logit.episode.anatomy
    stage = anatomy.stage_of(logit.position, node)
    if stage < len(anatomy.stages):
        return anatomy.stages[stage].title
    return label(episode, node) if node == logit.node else "after the last layer"


def _by_position(
    episode: Episode, group: str, head: HeadNodes, weights: Floats
) -> Iterator[LogitPart]:
    """Whole, if its output isn't its weighted values, as when it is ablated."""
    graph, tokens = episode.graph, episode.anatomy.tokens
    keys = np.flatnonzero(head.weights >= 0)
    terms = graph.data[applied_weights(graph, head)[keys], None] * graph.data[head.values[keys]]
    out = graph.data[head.out]
    if not (abs(terms.sum(axis=0) - out) <= 1e-12 * abs(terms).sum(axis=0)).all():
        yield _whole(SourceKind.HEAD, group, dict(zip(head.out.tolist(), weights * out)))
        return
    for key, value in zip(keys.tolist(), (terms @ weights).tolist()):
        name = f"position {key} ({token_text(episode.vocabulary, tokens[key])})"
        yield LogitPart(SourceKind.HEAD, group, name, value, int(head.weights[key]))


class _Split:
    """Writes one node as Σ weight × data, over the sources and whatever else is added in."""

    def __init__(self, graph: Graph, root: int, sources: set[int], progress: Progress) -> None:
        self._graph, self._data = graph, graph.data.data
        self._linear = set(sources)
        self.curved = set[int]()
        """Nodes that depend on the sources, and aren't a weighted sum of them."""
        sums: dict[int, list[tuple[int, float]]] = {}
        first = min(sources, default=root)
        region = ancestors(graph, [root], lambda node: node > first and node not in sources).items()
        for done, (node, operands) in enumerate(region):
            if done % 4096 == 0:
                progress("splitting the logit", done, len(region))
            if not self._linear.isdisjoint(operands) and (terms := self._terms(node, operands)):
                self._linear.add(node)
                sums[node] = terms
            elif not (self._linear.isdisjoint(operands) and self.curved.isdisjoint(operands)):
                self.curved.add(node)
        self.weights, self.held = defaultdict(float, {root: 1.0}), False
        for node, operands in reversed(region):
            if node in sums and node in self.weights:
                weight = self.weights.pop(node)
                for operand, factor in sums[node]:
                    self.weights[operand] += weight * factor
                if len(sums[node]) < len(operands) and not self.curved.isdisjoint(operands):
                    self.held = True

    def _terms(self, node: int, operands: list[int]) -> list[tuple[int, float]]:
        """The node as a weighted sum of operands, if its recorded number is one."""
        graph, data, linear = self._graph, self._data, self._linear
        op, result = graph.op[node], data[node]
        if op == MUL and len(operands) == 2:
            a, b = operands if operands[0] in linear else operands[::-1]
            if b not in linear and data[a] * data[b] == result:
                return [(a, data[b])]
        if op == ADD and len(operands) == 2 and data[operands[0]] + data[operands[1]] == result:
            return [(operand, 1.0) for operand in operands]
        edges = list(zip(operands, graph.local[graph.start[node] : graph.start[node + 1]].tolist()))
        if op == RELU or (len(edges) == 1 and not edges[0][1]):
            return []
        for with_bias in False, True:
            terms = [(n, k) for n, k in edges if n in linear or (with_bias and abs(k) == 1)]
            values = [data[operand] * factor for operand, factor in terms]
            if abs(sum(values) - result) <= 1e-13 * sum(map(abs, values)):
                return terms
        return []
