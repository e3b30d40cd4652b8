"""One phase of one episode, as arrays over its events: `Moment`, for all of them at once."""

from dataclasses import dataclass, field
from functools import cached_property, lru_cache

import numpy as np

from ...arrays import Floats, Ints, Mask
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

    @cached_property
    def events(self) -> Ints:
        return _counting_numbers(1 << len(self).bit_length())[: len(self)]

    @cached_property
    def nodes(self) -> Ints:
        """By event; negative for a draw."""
        episode = self.episode
        record = episode.backward if self.phase is Phase.BACKWARD else None
        later = episode.update if self.phase is Phase.ADAM else record
        nodes = later.order if later else episode.sequence
        return nodes if self.sound else nodes[: episode.phases[self.phase]]

    @cached_property
    def draw_events(self) -> Ints:
        events = np.array(self.episode.draw_events if self.is_first else [], int)
        return events[events <= len(self)] if len(events) else events

    @cached_property
    def marks(self) -> Ints:
        if self.phase is Phase.ADAM:
            return np.full(len(self), self.at(1).mark)
        return self._with_draws(self.episode.origin.take(self.nodes, mode="clip"), "mark")

    @cached_property
    def frontiers(self) -> Ints:
        return self._with_draws(self.nodes + 1, "frontier")

    @cached_property
    def documents(self) -> Ints:
        """Indices into the episode's `documents`."""
        episode = self.episode
        own = episode.documents.index(episode)
        return np.where(self.nodes < 0, own, episode.documents_of(self.nodes.clip(0)))

    @cached_property
    def positions(self) -> Ints:
        """−1 where there is none."""
        found = np.full(len(self), -1)
        for index, document in enumerate(
            () if self.phase is Phase.ADAM else self.episode.documents
        ):
            own = self.documents == index
            found[own] = document.anatomy.positions_of(self.nodes[own].clip(0))
        return self._with_draws(found, "position")

    @cached_property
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

    def history(self, nodes: Ints, field: str, events: Ints) -> tuple[Floats, Mask, Ints]:
        """`held`, with a row for each of some events; and the events at which it may change.
        `nodes` has a row for each event too, or one for them all."""
        episode = self.episode
        if self.phase is Phase.BACKWARD and field == "grad" and (backward := episode.backward):
            return *backward.through(events, nodes), backward.arrival_steps(nodes)
        if self.is_first and field == "data":
            frontiers, wanted = self.frontiers, np.zeros(len(episode.graph), bool)
            wanted[nodes] = True
            made = np.searchsorted(frontiers, np.flatnonzero(wanted).astype(np.int32), "right")
            known = (nodes >= 0) & (nodes < frontiers[events - 1, None])
            return np.where(known, episode.graph.data.take(nodes), np.nan), known, made + 1
        values, known = self.held(self.at(events[0]), nodes, field)
        is_param = (nodes >= 0) & (nodes < episode.parameters.count)
        if not (self.phase is Phase.ADAM and is_param.any() and episode.update):
            return values, known, events[:0]
        when = np.where(is_param, episode.update.event_of.take(nodes, mode="clip"), 0)
        if ((events[0] < when) & (when <= events[-1])).any():
            new, now_known = self.held(self.at(events[-1]), nodes, field)
            changed = when <= events[:, None]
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
