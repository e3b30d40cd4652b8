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
    _segments: dict[str, Ints] = field(default_factory=dict)

    def __len__(self) -> int:
        return self.episode.phases[self.phase]

    def at(self, event: int) -> Moment:
        return Moment(self.episode, self.phase, int(event))

    @property
    def is_first(self) -> bool:
        return self.phase is self.episode.first_phase

    @cached_property
    def events(self) -> Ints:
        return np.arange(1, len(self) + 1)

    @cached_property
    def nodes(self) -> Ints:
        """By event; negative for a draw."""
        episode = self.episode
        record = episode.backward if self.phase is Phase.BACKWARD else None
        later = episode.update if self.phase is Phase.ADAM else record
        return (later.order if later else episode.sequence)[: len(self)]

    @cached_property
    def draw_events(self) -> Ints:
        events = np.array(self.episode.draw_events if self.is_first else [], int)
        return events[events <= len(self)]

    @cached_property
    def marks(self) -> Ints:
        if self.phase is Phase.ADAM:
            return np.full(len(self), self.at(1).mark)
        return self._with_draws(self.episode.origin.take(self.nodes, mode="clip"), "mark")

    @cached_property
    def frontiers(self) -> Ints:
        return self._with_draws(self.nodes + 1, "frontier")

    @cached_property
    def positions(self) -> Ints:
        """−1 where there is none."""
        starts = [] if self.phase is Phase.ADAM else self.episode.anatomy.position_starts
        by_node = np.repeat(
            np.arange(-1, len(starts)), np.diff([0, *starts, len(self.episode.graph)])
        )
        return self._with_draws(by_node.take(self.nodes, mode="clip"), "position")

    @cached_property
    def tokens(self) -> Ints:
        """−1 where there is none."""
        tokens = np.array([-1, *self.episode.tokens, -1])
        return self._with_draws(tokens.take(self.positions + 1, mode="clip"), "token")

    def _with_draws(self, column: Ints, attribute: str) -> Ints:
        for event, draw in zip(self.draw_events, self.episode.draws):
            column[event - 1] = getattr(draw, attribute)
        return column

    def segments(self, name: str) -> Ints:
        """By event: a key that is equal wherever a variable is sure to hold the same thing."""
        if name not in self._segments:
            keys = _segments(self.episode.trace, name)[self.marks]
            keys[self.draw_events - 1] = -self.draw_events
            self._segments[name] = keys
        return self._segments[name]

    def held(self, moment: Moment, nodes: Ints, field: str) -> tuple[Floats, Mask]:
        """Some nodes' data, grad, m or v at one moment, and which are computed."""
        if field == "data":
            return moment.data(nodes), moment.exists(nodes)
        if field in ("m", "v"):
            moments = moment.moments
            values = getattr(moments, field)[nodes] if moments else np.zeros(len(nodes))
            return values, np.full(len(nodes), moments is not None)
        if self.is_first:
            return np.zeros(len(nodes)), np.zeros(len(nodes), bool)
        grads = moment.grads(nodes)
        return grads.value, grads.status != Status.UNREACHED

    def history(self, nodes: Ints, field: str, events: Ints) -> tuple[Floats, Mask, Ints]:
        """`held`, with a row for each of some events; and the events at which it may change."""
        if self.phase is Phase.BACKWARD and field == "grad":
            return self._arriving(nodes, events)
        update = self.episode.update if self.phase is Phase.ADAM else None
        when: Ints = np.zeros(len(nodes), int)
        if update:
            is_param = (nodes >= 0) & (nodes < len(update.data))
            when[is_param] = update.event_of[nodes[is_param]]
        elif self.is_first and field == "data":
            when = np.searchsorted(self.frontiers, nodes.astype(np.int32), "right") + 1
        first, last = events[0], events[-1]
        values, known = self.held(self.at(first), nodes, field)
        if not ((first < when) & (when <= last)).any():
            return values[None], known[None], when
        new, now_known = self.held(self.at(last), nodes, field)
        changed = when <= events[:, None]
        return np.where(changed, new, values), np.where(changed, now_known, known), when

    def _arriving(self, nodes: Ints, events: Ints) -> tuple[Floats, Mask, Ints]:
        """Sort the edges into these nodes by node and then by step, and search that."""
        backward = self.episode.backward
        assert backward
        when, previous, last = backward.chains
        column, edge = np.arange(len(nodes)), np.where(nodes >= 0, last[nodes], -1)
        found = [(column[:0], edge[:0])]
        while (alive := edge >= 0).any():
            found.append((column[alive], edge[alive]))
            column, edge = column[alive], previous[edge[alive]]
        columns, edges = map(np.concatenate, zip(*reversed(found)))
        values, known = self.held(self.at(0), nodes, "grad")
        if not len(edges):
            return values[None], known[None], edges
        span = len(backward.order) + 1
        keys = columns * span + when[edges]
        order = np.argsort(keys, kind="stable")
        wanted = np.arange(len(nodes))[:, None] * span + events
        latest = order[np.searchsorted(keys[order], wanted, "right").T - 1]
        arrived = (columns[latest] == np.arange(len(nodes))) & (keys[latest] <= wanted.T)
        values = np.where(arrived, backward.after[edges[latest]], values)
        return values, arrived | known, when[edges]


@lru_cache(maxsize=32)
def _segments(trace: Trace, name: str) -> Ints:
    """By mark. A name changes only where a line that binds it, or its call, begins or ends."""
    edges = [0]
    for index, binding in trace.history.get(name, ()):
        call = trace.calls[index]
        span = call.span(binding.visit)
        edges += span.start, span.stop, call.starts[0], call.end
    return np.searchsorted(np.unique(edges), np.arange(len(trace.site) + 1), "right")
