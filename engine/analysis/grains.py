"""The coarser grains of stepping: which vector operation and stage an event is part of, and the
events on which each ends."""

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from weakref import proxy

import numpy as np

from ..arrays import Ints
from ..recording.anatomy import StageKind
from ..recording.episode import Episode, Phase
from ..recording.moment import Moment
from ..recording.names import Weight
from .memo import remembered
from .operations import OpKind, VectorOp, find_operations

MOST_STOPS = 99
"""At stage grain, in one episode. Beyond it, the earliest positions take one stop each way."""
MOST_UNPLACED = 40
"""How many stages are made of the operations that belong to no position."""
EMBEDDINGS = {Weight.TOKEN_EMBEDDING, Weight.POSITION_EMBEDDING}

Owner = tuple[StageKind | None, int | None]
"""A stage's kind and layer."""


class Grain(StrEnum):
    SCALAR = "scalar"
    VECTOR = "vector"
    STAGE = "stage"


@dataclass(eq=False)
class StageWork:
    """One stage's work at one position. HEAD runs from the last block to the position's loss."""

    kind: StageKind | None
    """None where the model has no residual stream to divide it."""
    layer: int | None
    document: int
    position: int | None
    ops: list[VectorOp] = field(default_factory=list)


class Outline:
    """An episode as vector operations and stages."""

    def __init__(self, episode: Episode) -> None:
        self._episode: Episode = proxy(episode)
        self.ops = find_operations(episode)
        self._lasts = [op.last for op in self.ops]
        self._stops: dict[tuple[Grain, Phase], list[int]] = {}

    def op_of(self, node: int) -> VectorOp:
        return self.ops[min(bisect_left(self._lasts, node), len(self.ops) - 1)]

    def op_at(self, moment: Moment) -> VectorOp:
        """The operation that the event is part of. At a draw, the one before it."""
        return self.op_of(moment.frontier - 1 if moment.node is None else moment.node)

    @cached_property
    def stage_of(self) -> dict[VectorOp, StageWork]:
        anatomies, works, found = self._episode.anatomies, dict[object, StageWork](), {}
        ends = [
            np.array([stage.output.max(axis=1) for stage in anatomy.stages]).T.tolist()
            for anatomy in anatomies
        ]
        loose = [op for op in self.ops if op.position is None]
        share = {op: i * MOST_UNPLACED // len(loose) for i, op in enumerate(loose)}
        for op in self.ops:
            anatomy, at = anatomies[op.document], op.position
            owner: Owner = None, None
            if op.kind is OpKind.MEAN:
                index, owner = -1, (StageKind.LOSS, None)
            elif at is None:
                index = share[op]
            elif anatomy.stages:
                index = next(
                    (i for i, end in enumerate(ends[op.document][at]) if op.last <= end), -1
                )
                owner = anatomy.stages[index][:2] if index >= 0 else (StageKind.HEAD, None)
            elif index := int(anatomy.logits is not None and op.last >= anatomy.logits[at].max()):
                owner = StageKind.HEAD, None
            if (key := (op.document, at, index)) not in works:
                works[key] = StageWork(*owner, op.document, at)
            found[op] = works[key]
            works[key].ops.append(op)
        return found

    @cached_property
    def positions(self) -> dict[tuple[int, int | None], list[StageWork]]:
        """The stages, by document and position."""
        found: dict[tuple[int, int | None], list[StageWork]] = {}
        for work in dict.fromkeys(self.stage_of.values()):
            found.setdefault((work.document, work.position), []).append(work)
        return found

    @cached_property
    def owners(self) -> dict[str, Owner]:
        """By matrix, the stage that uses it, in the order of the model."""
        roles, works = self._episode.anatomy.roles, self.stage_of
        tables = (name for name in self._episode.parameters if name in roles)
        found: dict[str, Owner] = {
            name: (StageKind.EMBEDDING, None) for name in tables if roles[name].weight in EMBEDDINGS
        }
        for op in (op for op in self.ops if op.matrix):
            found.setdefault(op.matrix, (works[op].kind, works[op].layer))
        return found | {
            name: (None, None) for name in self._episode.parameters if name not in found
        }

    @cached_property
    def last_steps(self) -> dict[VectorOp, int]:
        """The backward step by which each has handed on all its gradient; 0 if it has none."""
        backward = self._episode.backward
        steps = np.zeros(len(self._episode.graph), np.int32)
        if backward:
            steps[backward.order] = np.arange(1, len(backward.order) + 1, dtype=np.int32)
        lasts = np.maximum.reduceat(steps[: self._lasts[-1] + 1], [op.first for op in self.ops])
        # The sum of the losses is undone a term at a time, between the positions.
        return {op: 1 if op.kind is OpKind.MEAN else n for op, n in zip(self.ops, lasts.tolist())}

    def is_done(self, ops: Sequence[VectorOp], moment: Moment) -> bool:
        """Whether the pass that is under way has been right through these operations."""
        if moment.backward:
            return max(self.last_steps[op] for op in ops) <= moment.steps_done
        return ops[-1].last < moment.frontier

    def stops(self, grain: Grain, phase: Phase) -> list[int]:
        """The last event of each operation or stage, every draw, and the end of the phase."""
        if (grain, phase) not in self._stops:
            self._stops[grain, phase] = self._find_stops(grain, phase)
        return self._stops[grain, phase]

    def _find_stops(self, grain: Grain, phase: Phase) -> list[int]:
        episode = self._episode
        if phase is Phase.ADAM:
            events = self._update_stops(grain)
        else:
            groups = [[op] for op in self.ops] if grain is Grain.VECTOR else self._stage_groups
            if phase is Phase.BACKWARD:
                events = [max(self.last_steps[op] for op in group) for group in groups]
            else:
                lasts = np.array([max(op.last for op in group) for group in groups], np.int32)
                events = np.searchsorted(episode.graph.operations, lasts, "right")
                events += np.searchsorted([draw.frontier for draw in episode.draws], lasts, "right")
                events = [*events, *episode.draw_events]
        end = episode.phases[phase]
        return sorted({int(event) for event in events if 0 < event < end} | {end})

    def _update_stops(self, grain: Grain) -> Iterable[int]:
        """The last update of each matrix, or of each stage's matrices."""
        update, lasts = self._episode.update, dict[object, int]()
        assert update
        for name, nodes in self._episode.parameters.items():
            events: Ints = update.event_of[nodes]
            key = name if grain is Grain.VECTOR else self.owners[name]
            last = events.max(initial=0, where=events <= len(update.order))
            lasts[key] = max(lasts.get(key, 0), int(last))
        return lasts.values()

    @cached_property
    def _stage_groups(self) -> list[list[VectorOp]]:
        episode, groups = self._episode, []
        passes = 1 if episode.is_sample else 2
        count = passes * sum(map(len, self.positions.values()))
        count += len(episode.draws) if episode.is_sample else len({*self.owners.values()}) + 2
        placed = [key for key in self.positions if key[1] is not None]
        for key, works in self.positions.items():
            if count > MOST_STOPS and key in placed[:-1]:
                count -= passes * (len(works) - 1)
                groups.append([op for work in works for op in work.ops])
            else:
                groups += [work.ops for work in works]
        return groups


outline_of = remembered(Outline)


def frame_depth(moment: Moment) -> int:
    """How far out the frame is whose line stands for the event's whole vector operation."""
    if moment.phase is Phase.ADAM or moment.node is None:
        return 0
    episode = moment.episode
    op = outline_of(episode).op_at(moment)
    for depth, frame in enumerate(reversed(moment.stack)):
        call = episode.trace.calls[frame.call or 0]
        first, end = episode.first_node(call.starts[0]), episode.first_node(call.end)
        if first < op.first or end > op.last + 1:
            return depth
    return 0
