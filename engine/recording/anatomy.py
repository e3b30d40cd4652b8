"""The parts of a transformer, found in a recording by their usual variable names."""

from bisect import bisect_right
from collections.abc import Iterator
from enum import StrEnum
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from ..arrays import Ints
from .graph import RELU, Graph
from .names import Weight
from .parameters import Parameters
from .trace import Marks, Nested, Trace


class StageKind(StrEnum):
    EMBEDDING = "embedding"
    ATTENTION = "attention"
    MLP = "MLP"
    HEAD = "head"
    LOSS = "loss"
    PROBS = "probs"


class Stage(NamedTuple):
    kind: StageKind
    layer: int | None
    output: Ints
    """[position, n]"""

    @property
    def title(self) -> str:
        return str(self.kind) if self.layer is None else f"layer {self.layer} {self.kind}"


class Role(NamedTuple):
    weight: Weight
    layer: int | None


class Anatomy:
    """Arrays of node ids, with −1 where there is no node. A part that wasn't found is None.

    Axes: L layers, H heads, T positions, D dimensions, V tokens. The arrays cover the whole
    episode; `Moment.data` says which of their nodes exist yet.
    """

    def __init__(
        self,
        trace: Trace,
        graph: Graph,
        origin: Ints,
        node_of: Ints,
        tokens: list[int],
        parameters: Parameters,
    ) -> None:
        most = len(tokens) - 1 if tokens else None
        self.tokens, self._parameters = tokens[:-1], parameters
        self.targets: list[int] | None = tokens[1:] or None
        self._trace, self._graph, self._node_of = trace, graph, node_of
        marks = np.array(position_marks(trace)[:most], np.int32)
        self.position_starts: list[int] = np.searchsorted(origin, marks).tolist()
        """The first node of each position."""
        self.positions = len(marks)

    def position_of(self, node: int) -> int | None:
        position = bisect_right(self.position_starts, node) - 1
        return position if position >= 0 else None

    def stage_of(self, position: int, node: int) -> int:
        """How many stages of `stream` were complete when the node was made."""
        return sum(int(nodes[position].max() < node) for nodes in self.stream.values())

    def layer_and_head(self, position: int, node: int) -> tuple[int | None, int | None]:
        stage = self.stage_of(position, node)
        if not 0 < stage <= 2 * self.layers or len(self.stream) != 2 * self.layers + 1:
            return None, None
        layer = (stage - 1) // 2
        if self.values is None or self.head_out is None or self.attention is None:
            return layer, None
        outputs = self.head_out[layer, position]
        if not self.values[layer, position].max() < node <= outputs.max():
            return layer, None
        return layer, int((outputs < node).sum()) * self.attention.shape[1] // len(outputs)

    @cached_property
    def layers(self) -> int:
        for _, binding in self._trace.history.get("keys", []):
            cache = binding.value.nested if isinstance(binding.value, Marks) else 0
            if isinstance(cache, tuple) and cache and any(_rows(cache[0])):
                return len(cache)
        found = _by_position(self._trace, "k", True)
        return max(1, len(found[0])) if found else 1

    @cached_property
    def attention(self) -> Ints | None:
        """[L, H, query, key]"""
        return self._triangle("attn_weights")

    @cached_property
    def attn_logits(self) -> Ints | None:
        """[L, H, query, key]"""
        return self._triangle("attn_logits")

    @cached_property
    def queries(self) -> Ints | None:
        """[L, T, D]"""
        rows = []
        for found in _by_position(self._trace, "q", True):
            each = len(found) // self.layers or 1  # a script may rotate q, and call it q again
            rows.append(sum(found[each - 1 :: each], ()))
        return self._by_layer(self._table(rows))

    @cached_property
    def keys(self) -> Ints | None:
        """[L, T, D]"""
        return self._cache("keys")

    @cached_property
    def values(self) -> Ints | None:
        """[L, T, D]"""
        return self._cache("values")

    @cached_property
    def head_out(self) -> Ints | None:
        """[L, T, D], the heads side by side."""
        return self._by_layer(self.vectors("head_out"))

    @cached_property
    def relu(self) -> Ints | None:
        """[L, T, unit]"""
        nodes = np.flatnonzero(self._graph.op == RELU)
        nodes = nodes[nodes >= min(self.position_starts, default=0)]
        if not (len(nodes) and self.positions) or len(nodes) % self.positions:
            return None
        return self._by_layer(nodes.reshape(self.positions, -1))

    @cached_property
    def logits(self) -> Ints | None:
        """[T, V]"""
        return self._nth("logits", 0)

    @cached_property
    def probs(self) -> Ints | None:
        """[T, V]"""
        return self._nth("probs", -1)

    @cached_property
    def position_losses(self) -> Ints | None:
        """[T]"""
        found = self._nth("loss_t", 0)
        return None if found is None else found[:, 0]

    @cached_property
    def stream(self) -> dict[str, Ints]:
        """The residual stream, [T, D], as each stage leaves it."""
        stages = ["embedding"]
        for layer in range(self.layers):
            stages += f"layer {layer} attention", f"layer {layer} MLP"
        found = [self._nth("x_residual", i, first=False) for i in range(len(stages) - 1)]
        found.append(self._nth("x", -1))
        return {stage: nodes for stage, nodes in zip(stages, found) if nodes is not None}

    @cached_property
    def stages(self) -> list[Stage]:
        kinds = StageKind.ATTENTION, StageKind.MLP
        steps = [(kind, layer) for layer in range(self.layers) for kind in kinds]
        stages = [Stage(*step, np.zeros(0, int)) for step in [(StageKind.EMBEDDING, None), *steps]]
        return [s._replace(output=self.stream[s.title]) for s in stages if s.title in self.stream]

    @cached_property
    def roles(self) -> dict[str, Role]:
        return {
            name: Role(weight, int(name[5 : name.index(".")]) if name[:5] == "layer" else None)
            for name in self._parameters
            for weight in Weight
            if name.endswith(weight)
        }

    def matrix(self, weight: Weight, layer: int | None = None) -> Ints | None:
        found = (name for name, role in self.roles.items() if role == (weight, layer))
        return self._parameters.get(next(found, ""))

    @property
    def by_token(self) -> set[str]:
        return {Weight.TOKEN_EMBEDDING, Weight.OUTPUT}

    @property
    def hidden(self) -> Ints | None:
        return self.relu

    @property
    def scaled(self) -> Ints | None:
        return self.vectors("scaled")

    def vectors(self, name: str) -> Ints | None:
        """[T, n]: every node first called `name` at each position, end to end."""
        rows = [sum(found, ()) for found in _by_position(self._trace, name, True)]
        return self._table(rows)

    def _nth(self, name: str, which: int, first: bool = True) -> Ints | None:
        found = _by_position(self._trace, name, first)[: self.positions]
        enough = all(len(rows) > max(which, 0) for rows in found)
        return self._table([rows[which] for rows in found]) if enough else None

    def _table(self, rows: list[tuple[int, ...]]) -> Ints | None:
        rows = rows[: self.positions]
        regular = len({len(row) for row in rows}) == 1 and rows[0]
        return self._node_of[np.array(rows)] if regular else None

    def _by_layer(self, table: Ints | None) -> Ints | None:
        if table is None or table.shape[1] % self.layers:
            return None
        return table.reshape(len(table), self.layers, -1).swapaxes(0, 1)

    def _triangle(self, name: str) -> Ints | None:
        found = _by_position(self._trace, name, True)[: self.positions]
        if len({len(rows) for rows in found}) != 1 or not found[0] or len(found[0]) % self.layers:
            return None
        square = np.full((len(found[0]), len(found), len(found)), -1, np.int32)
        for query, rows in enumerate(found):
            for head, row in enumerate(rows):
                if len(row) > query + 1:
                    return None
                square[head, query, query + 1 - len(row) : query + 1] = self._node_of[list(row)]
        return square.reshape(self.layers, -1, len(found), len(found))

    def _cache(self, name: str) -> Ints | None:
        for _, binding in reversed(self._trace.history.get(name, [])):
            if isinstance(binding.value, Marks) and isinstance(binding.value.nested, tuple):
                layers = [tuple(_rows(layer))[: self.positions] for layer in binding.value.nested]
                if layers and all(len(rows) == self.positions for rows in layers):
                    tables = [t for rows in layers if (t := self._table(list(rows))) is not None]
                    return np.stack(tables) if len(tables) == len(layers) else None
        return None


def _rows(nested: Nested) -> Iterator[tuple[int, ...]]:
    for row in nested if isinstance(nested, tuple) else ():
        if vector := _vector(row):
            yield vector


def _vector(nested: Nested) -> tuple[int, ...]:
    """A node or a flat list of nodes, as a tuple. Anything deeper gives an empty one."""
    if isinstance(nested, int):
        return (nested,)
    return nested if nested and isinstance(nested[0], int) else ()  # type: ignore[return-value]


@lru_cache(maxsize=8)
def position_marks(trace: Trace) -> list[int]:
    """The mark at which `pos_id` first becomes 0, 1, 2 … in the last document run."""
    marks: list[int] = []
    for call, binding in trace.history.get("pos_id") or trace.history.get("pos", []):
        start = trace.calls[call].starts[binding.visit]
        if binding.value == len(marks):
            marks.append(start)
        elif binding.value == 0 and len(marks) > 1 and start < len(trace.site):
            marks = [start]
    return marks


@lru_cache(maxsize=128)
def _by_position(trace: Trace, name: str, first: bool) -> list[list[tuple[int, ...]]]:
    """The vectors bound to a name at each position.

    If `first`, each counts once, at its full length, and not in a call that was only handed it.
    """
    starts = position_marks(trace)
    found: list[list[tuple[int, ...]]] = [[] for _ in starts]
    places: dict[int, tuple[int, int]] = {}
    for index, binding in trace.history.get(name, []):
        if isinstance(binding.value, Marks) and (vector := _vector(binding.value.nested)):
            call = trace.calls[index]
            position = bisect_right(starts, call.starts[binding.visit]) - 1
            if position < 0 or (first and vector[0] < call.starts[0]):
                continue
            if first and vector[0] in places:
                position, place = places[vector[0]]
                found[position][place] = max(found[position][place], vector, key=len)
            else:
                places[vector[0]] = position, len(found[position])
                found[position].append(vector)
    return found
