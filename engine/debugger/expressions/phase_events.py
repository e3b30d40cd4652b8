"""One phase of one episode, as arrays over its events: `Moment`, for all of them at once."""

from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...arrays import Floats, Ints, Mask
from ...lazy import lazy
from ...recording.backward import Status
from ...recording.episode import Episode, Phase
from ...recording.moment import Moment
from ...recording.trace import Trace


@dataclass(eq=False)
class PhaseEvents:
    """Arrays by event begin with event 1."""

    episode: Episode
    phase: Phase
    sound: bool = False
    """The episode is known to have no fault, so its later phases needn't be worked out."""
    _columns: dict[str, tuple[Ints, Ints]] = field(default_factory=dict)

    @classmethod
    def of(cls, episode: Episode, sound: bool = False) -> list["PhaseEvents"]:
        whole = [Phase.SAMPLE] if episode.is_sample else [Phase.FORWARD, Phase.BACKWARD, Phase.ADAM]
        return [cls(episode, phase, sound) for phase in (whole if sound else episode.phases)]

    def __len__(self) -> int:
        return len(self.nodes)

    def at(self, event: int) -> Moment:
        return Moment(self.episode, self.phase, int(event))

    @property
    def is_first(self) -> bool:
        return self.phase is self.episode.first_phase

    @lazy
    def events(self) -> Ints:
        return _counting_numbers(1 << len(self).bit_length())[: len(self)]

    @lazy
    def nodes(self) -> Ints:
        """By event; negative for a draw."""
        episode = self.episode
        record = episode.backward if self.phase is Phase.BACKWARD else None
        later = episode.update if self.phase is Phase.ADAM else record
        nodes = later.order if later else episode.sequence
        return nodes if self.sound else nodes[: episode.phases[self.phase]]

    @lazy
    def draw_events(self) -> Ints:
        events = np.array(self.episode.draw_events if self.is_first else [], int)
        return events[events <= len(self)] if len(events) else events

    @lazy
    def marks(self) -> Ints:
        if self.phase is Phase.ADAM:
            return np.full(len(self), self.at(1).mark)
        return self._with_draws(self.episode.origin.take(self.nodes, mode="clip"), "mark")

    @lazy
    def frontiers(self) -> Ints:
        return self._with_draws(self.nodes + 1, "frontier")

    @lazy
    def documents(self) -> Ints:
        """Indices into the episode's `documents`."""
        episode = self.episode
        own = episode.documents.index(episode)
        return np.where(self.nodes < 0, own, episode.documents_of(self.nodes.clip(0)))

    @lazy
    def positions(self) -> Ints:
        """−1 where there is none."""
        found = np.full(len(self), -1)
        for index, document in enumerate(
            () if self.phase is Phase.ADAM else self.episode.documents
        ):
            own = self.documents == index
            found[own] = document.anatomy.positions_of(self.nodes[own].clip(0))
        return self._with_draws(found, "position")

    @lazy
    def tokens(self) -> Ints:
        """−1 where there is none."""
        found = np.full(len(self), -1)
        for index, document in enumerate(self.episode.documents):
            own, tokens = self.documents == index, np.array([-1, *document.tokens, -1])
            found[own] = tokens.take(self.positions[own] + 1, mode="clip")
        return self._with_draws(found, "token")

    def _with_draws(self, column: Ints, attribute: str) -> Ints:
        for event, draw in zip(self.draw_events, self.episode.draws):
            column[event - 1] = getattr(draw, attribute)
        return column

    def column(self, name: str) -> tuple[Ints, Ints]:
        """A key for each event, and the events at which it changes. `.positions` and the like are
        their own keys; a variable's is equal wherever it is sure to hold the same thing."""
        if name not in self._columns:
            if name.startswith("."):
                keys = getattr(self, name[1:])
            elif self.phase is Phase.ADAM:  # the trace has ended
                keys = _segments(self.episode.trace, name)[-1:]
            else:
                keys = _segments(self.episode.trace, name).take(self.marks)
                keys[self.draw_events - 1] = -self.draw_events
            self._columns[name] = keys, np.flatnonzero(keys[1:] != keys[:-1]) + 2
        return self._columns[name]

    def held(self, moment: Moment, nodes: Ints, field: str) -> tuple[Floats, Mask]:
        """Some nodes' data, grad, m or v at one moment, and which are computed."""
        if field == "data":
            return moment.data(nodes), moment.exists(nodes)
        if field in ("m", "v"):
            moments = moment.moments
            values = getattr(moments, field)[nodes] if moments else np.zeros(nodes.shape)
            return values, np.full(nodes.shape, moments is not None)
        if self.is_first:
            return np.zeros(nodes.shape), np.zeros(nodes.shape, bool)
        grads = moment.grads(nodes)
        return grads.value, grads.status != Status.UNREACHED

    def history(
        self, table: Ints, rows: Ints, field: str, events: Ints
    ) -> tuple[Floats, Mask, Ints]:
        """`held`, with a row for each of some events or one for them all; and the events at which
        it may change. Event i reads the nodes `table[rows[i]]`."""
        episode = self.episode
        if self.phase is Phase.BACKWARD and field == "grad" and (backward := episode.backward):
            return *backward.through(events, table, rows), backward.arrival_steps(table)

        def by_event(array: NDArray[Any]) -> NDArray[Any]:
            """Each column is kept contiguous, which makes sums over a row fast."""
            return array if len(table) == 1 else array.T.take(rows, axis=1).T

        if self.is_first and field == "data":
            nodes = by_event(table)
            later = nodes >= self.frontiers[events - 1, None]
            awaited = np.broadcast_to(nodes, later.shape)[later].astype(np.int32)
            made = np.searchsorted(self.frontiers, np.unique(awaited), "right") + 1
            known = (nodes >= 0) & ~later
            return np.where(known, episode.graph.data.take(nodes), np.nan), known, made
        values, known = map(by_event, self.held(self.at(events[0]), table, field))
        is_param = (table >= 0) & (table < episode.parameters.count)
        if not (self.phase is Phase.ADAM and is_param.any() and episode.update):
            return values, known, events[:0]
        when = np.where(is_param, episode.update.event_of.take(table, mode="clip"), 0)
        if ((events[0] < when) & (when <= events[-1])).any():
            new, now_known = map(by_event, self.held(self.at(events[-1]), table, field))
            changed = by_event(when) <= events[:, None]
            values, known = np.where(changed, new, values), np.where(changed, now_known, known)
        return values, known, when.ravel()


@lru_cache(maxsize=4)
def _counting_numbers(count: int) -> Ints:
    return np.arange(1, count + 1)


@lru_cache(maxsize=32)
def _segments(trace: Trace, name: str) -> Ints:
    """By mark. A name changes only where a line that binds it, or its call, begins or ends."""
    edges = [0]
    for index, binding in trace.history.get(name, ()):
        call = trace.calls[index]
        span = call.span(binding.visit)
        edges += span.start, span.stop, call.starts[0], call.end
    marks = np.arange(len(trace.site) + 1)
    return np.searchsorted(np.unique(edges), marks, "right").astype(np.int32)
