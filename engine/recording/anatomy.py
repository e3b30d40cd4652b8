"""The parts of a transformer in one document's recording. `discovery.py` finds them."""

from bisect import bisect_right
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

import numpy as np

from ..arrays import Ints
from ..lazy import lazy
from .names import Weight
from .parameters import Parameters
from .trace import Trace
from .vectors import Linear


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
    repeat: int = 0
    """How many stages of its kind come before it in its layer."""

    @property
    def title(self) -> str:
        title = str(self.kind) if self.layer is None else f"layer {self.layer} {self.kind}"
        return f"{title} {self.repeat + 1}" if self.repeat else title


class Role(NamedTuple):
    weight: Weight
    layer: int | None


class HeadNodes(NamedTuple):
    """One head's work for one query, with −1 for each node that a script does without.

    Axes: K keys, D dimensions of the head.
    """

    q: Ints
    """[D]"""
    keys: Ints
    """[K, D], as they were multiplied: a script may rotate what it takes from the cache."""
    products: Ints
    """[K, D]: q × key."""
    dots: Ints
    """[K]"""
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


@dataclass(eq=False, kw_only=True)
class Anatomy:
    """Arrays of node ids, with −1 where there is no node. A part that wasn't found is None.

    Axes: L layers, H heads, T positions, D dimensions, V tokens. The arrays cover the whole
    episode; `Moment.data` says which of their nodes exist yet. Episodes share them: change none.
    """

    parameters: Parameters
    position_starts: list[int] = field(default_factory=list)
    """The first node of each position."""
    interleaved: Ints | None = None
    """By node, its position or −1, if the model starts on one before it has finished the last."""
    tokens: Sequence[int] = ()
    """The row of the embedding table that each position reads."""
    targets: Sequence[int] | None = None
    """The token whose probability each position's loss takes."""
    layers: int = 1
    heads: Mapping[tuple[int, int, int], HeadNodes] = field(default_factory=dict)
    """By layer, head and query."""
    attention: Ints | None = None
    """[L, H, query, key]"""
    attn_logits: Ints | None = None
    """[L, H, query, key]"""
    queries: Ints | None = None
    """[L, T, D]"""
    keys: Ints | None = None
    """[L, T, D], as later positions read them."""
    values: Ints | None = None
    """[L, T, D]"""
    head_out: Ints | None = None
    """[L, T, D], the heads side by side."""
    hidden: Ints | None = None
    """[L, T, unit]: the MLP's activations, whatever function makes them."""
    relu: Ints | None = None
    """[L, T, unit]"""
    stages: Sequence[Stage] = ()
    """The residual stream as the embedding and each residual sum leave it."""
    head_input: Ints | None = None
    """[T, D]: what the output matrix multiplies. It is the last stage, or a norm of it."""
    logits: Ints | None = None
    """[T, V]"""
    scaled: Ints | None = None
    """[T, V]: what the last softmax takes, where that isn't the logits themselves."""
    probs: Ints | None = None
    """[T, V]"""
    position_losses: Ints | None = None
    """[T]"""
    linears: Sequence[Sequence[Linear]] = ()
    """By position, every matrix product in order."""
    matrices: Sequence[tuple[str, Role]] = ()
    """What each matrix is used for. A tied one is listed twice."""
    trace: Trace | None = None
    node_of: Ints | None = None

    @property
    def positions(self) -> int:
        return len(self.position_starts)

    def position_of(self, node: int) -> int | None:
        if self.interleaved is None:
            position = bisect_right(self.position_starts, node) - 1
        else:
            position = int(self.interleaved[node])
        return position if position >= 0 else None

    def positions_of(self, nodes: Ints) -> Ints:
        """With −1 for a node that belongs to none."""
        if self.interleaved is None:
            return np.searchsorted(self.position_starts, nodes, "right") - 1
        return self.interleaved[nodes]

    def position_by_node(self, size: int) -> Ints:
        """`positions_of` for all of a graph's nodes, which needs no searching."""
        if self.interleaved is None:
            return np.arange(-1, self.positions).repeat(np.diff([0, *self.position_starts, size]))
        return self.interleaved

    @lazy
    def stream(self) -> dict[str, Ints]:
        """Each stage's output, [T, D], by its title."""
        return {stage.title: stage.output for stage in self.stages}

    def stage_of(self, position: int, node: int) -> int:
        """How many of `stages` were complete when the node was made."""
        return sum(0 <= int(stage.output[position].max()) < node for stage in self.stages)

    def layer_and_head(self, position: int, node: int) -> tuple[int | None, int | None]:
        stage = self.stage_of(position, node)
        layer = self.stages[stage].layer if stage < len(self.stages) else None
        if layer is not None and self.attention is not None and self.values is not None:
            for head in range(self.attention.shape[1]):
                found = self.heads.get((layer, head, position))
                if found and self.values[layer, position].max() < node <= found.out.max():
                    return layer, head
        return layer, None

    @lazy
    def roles(self) -> dict[str, Role]:
        """By matrix, its first use. One that makes q, k and v together has none."""
        queries = {name for name, role in self.matrices if role.weight is Weight.QUERY}
        joint = {name for name, role in self.matrices if role.weight is Weight.KEY} & queries
        return {name: role for name, role in reversed(self.matrices) if name not in joint}

    def matrix(self, weight: Weight, layer: int | None = None) -> Ints | None:
        """The parameters of the one matrix that has this role."""
        names = [name for name, role in self.matrices if role == (weight, layer)]
        return self.parameters[names[0]] if len(names) == 1 and names[0] in self.roles else None

    @lazy
    def by_token(self) -> set[str]:
        """The matrices that have a row for each token."""
        weights = Weight.TOKEN_EMBEDDING, Weight.OUTPUT
        return {name for name, role in self.matrices if role.weight in weights}

    def vectors(self, name: str) -> Ints | None:
        """[T, n]: every node first called `name` at each position, end to end."""
        if self.trace is None or self.node_of is None:
            return None
        marks = [mark for mark, first in self.trace.names.items() if first.variable == name]
        nodes = self.node_of[np.array(marks, int)]
        positions = np.where(nodes < 0, -1, self.positions_of(nodes))
        return table([nodes[positions == position] for position in range(self.positions)])


def table(rows: Sequence[Ints | None]) -> Ints | None:
    """Equally long rows, stacked, with −1 in place of any that is missing."""
    shapes = {row.shape for row in rows if row is not None}
    if len(shapes) != 1 or 0 in (shape := shapes.pop()):
        return None
    return np.array([np.full(shape, -1) if row is None else row for row in rows], np.int32)
