"""One phase of one episode, as arrays over its events: `Moment`, for all of them at once."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ...arrays import Floats, Ints, Mask
from ...lazy import lazy
from ...recording.episode import Episode, Phase
from ...recording.moment import Moment


class Writes(NamedTuple):
    """All that a phase writes to a table of numbers, chained latest first as in `Chains`."""

    last: Ints
    when: Ints
    previous: Ints
    written: Floats


@dataclass(eq=False)
class PhaseEvents:
    """Arrays by event begin with event 1."""

    episode: Episode
    phase: Phase
    sound: bool = False
    """The episode is known to have no fault, so its later phases needn't be worked out."""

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
        return (nodes if self.sound else nodes[: episode.phases[self.phase]]).astype(np.intp)

    @lazy
    def draw_events(self) -> Ints:
        events = np.array(self.episode.draw_events if self.is_first else [], int)
        return events[events <= len(self)] if len(events) else events

    @lazy
    def marks(self) -> Ints:
        if self.phase is Phase.ADAM:
            return np.array([self.at(1).mark])  # one for them all, since the trace has ended
        return self._with_draws(self.episode.origin.take(self.nodes).astype(np.intp), "mark")

    @lazy
    def frontiers(self) -> Ints:
        return self._with_draws(self.nodes + 1, "frontier")

    @lazy
    def draws_made(self) -> Ints:
        return self.draw_events.searchsorted(self.events, "right")

    @lazy
    def documents(self) -> Ints:
        """Indices into the episode's `documents`."""
        episode = self.episode
        own = episode.documents.index(episode)
        return np.where(self.nodes < 0, own, episode.documents_of(self.nodes.clip(0)))

    @lazy
    def positions(self) -> Ints:
        """−1 where there is none."""
        return self._by_position(lambda document: range(document.anatomy.positions), "position")

    @lazy
    def tokens(self) -> Ints:
        """−1 where there is none."""
        return self._by_position(lambda document: document.tokens, "token")

    def _by_position(self, items: Callable[[Episode], Sequence[int]], of_draw: str) -> Ints:
        """For each event, its document's item for the position being worked on."""
        found, size = np.array([-1]), len(self.episode.graph)
        if self.phase is Phase.ADAM:
            return found
        for index, document in enumerate(self.episode.documents):
            places = document.anatomy.position_by_node(size) + 1
            own = np.array([-1, *items(document), -1]).take(places, mode="clip").take(self.nodes)
            found = np.where(self.documents == index, own, found) if index else own
        return self._with_draws(found, of_draw)

    def _with_draws(self, column: Ints, attribute: str) -> Ints:
        for event, draw in zip(self.draw_events, self.episode.draws):
            column[event - 1] = getattr(draw, attribute)
        return column

    def history(
        self, table: Ints, rows: Ints, field: str, events: Ints
    ) -> tuple[Floats, Mask, Mask | None]:
        """Some nodes' data, grad, m or v, with a row for each of some events or one for them all;
        which are computed; and where in the phase they change. Event i reads `table[rows[i]]`."""
        from ...recording.kernels.walk import rewind

        values, known = self._at_start(table, field)
        if (writes := self._writes(table, field)) is None:
            if len(table) > 1:  # each column is kept contiguous, which makes sums over a row fast
                values, known = values.T.take(rows, axis=1).T, known.T.take(rows, axis=1).T
            return values, known, None
        shape = table.shape[1], len(events)
        found = np.empty(shape), np.empty(shape, bool), np.zeros(len(self), bool)
        rewind(rows, events, (*writes,), (values, known), *found)
        return found[0].T, found[1].T, found[2]

    def _at_start(self, nodes: Ints, field: str) -> tuple[Floats, Mask]:
        """Before the first event."""
        episode, exist = self.episode, nodes >= 0
        if field == "data":
            return episode.graph.data.take(nodes), exist & (not self.is_first)
        if field in ("m", "v") and episode.moments:
            return getattr(episode.moments, field).take(nodes), exist
        if field != "grad" or self.is_first or not (backward := episode.backward):
            return np.zeros(nodes.shape), np.zeros(nodes.shape, bool)
        if self.phase is Phase.ADAM:
            return backward.grad.take(nodes), exist
        return backward.at_first(nodes), exist & (backward.chains.last.take(nodes) < 0)

    def _writes(self, nodes: Ints, field: str) -> Writes | None:
        """None if this phase writes to none of them."""
        episode, count = self.episode, self.episode.parameters.count
        if self.phase is Phase.BACKWARD and field == "grad" and (backward := episode.backward):
            when, previous, last = backward.chains
            return Writes(np.where(nodes < 0, -1, last.take(nodes)), when, previous, backward.after)
        if self.is_first and field == "data":
            written, after = nodes >= 0, episode.graph.data
            when = self.frontiers.searchsorted(nodes, "right") + 1
        elif self.phase is Phase.ADAM and (written := (nodes >= 0) & (nodes < count)).any():
            update = episode.update
            assert update
            left = np.zeros(1) if update.left is None else update.left
            results = {"data": update.data, "grad": left}
            results |= update.moments._asdict() if update.moments and episode.moments else {}
            if field not in results:
                return None
            when, after = update.event_of.take(nodes, mode="clip"), results[field]
        else:
            return None
        last = np.where(written, np.arange(nodes.size, dtype=np.int32).reshape(nodes.shape), -1)
        once, values = np.full(nodes.size, -1, np.int32), after.take(nodes.ravel(), mode="clip")
        return Writes(last, when.ravel().astype(np.int32), once, values)


@lru_cache(maxsize=4)
def _counting_numbers(count: int) -> Ints:
    return np.arange(1, count + 1)
