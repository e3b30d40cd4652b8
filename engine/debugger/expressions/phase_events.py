"""One phase of one episode, as arrays over its events: `Moment`, for all of them at once."""

from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ...arrays import Floats, Ints, Mask
from ...lazy import lazy
from ...recording.backward import Status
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
        return self._with_draws(self.episode.origin.take(self.nodes, mode="clip"), "mark")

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
        found = np.full(len(self), -1)
        documents = () if self.phase is Phase.ADAM else self.episode.documents
        for index, document in enumerate(documents):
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

    def history(
        self, table: Ints, rows: Ints, field: str, events: Ints
    ) -> tuple[Floats, Mask, Mask | None]:
        """Some nodes' data, grad, m or v, with a row for each of some events or one for them all;
        which are computed; and where in the phase they change. Event i reads `table[rows[i]]`."""
        from ...recording.kernels.walk import rewind

        values, known = self._held(events[0], table, field)
        if (writes := self._writes(table, field, events[0])) is None:
            if len(table) > 1:  # each column is kept contiguous, which makes sums over a row fast
                values, known = (array.T.take(rows, axis=1).T for array in (values, known))
            return values, known, None
        shape = table.shape[1], len(events)
        found = np.empty(shape), np.empty(shape, bool), np.zeros(len(self), bool)
        rewind(rows, events, (*writes,), (values, known), *found)
        return found[0].T, found[1].T, found[2]

    def _held(self, event: int, nodes: Ints, field: str) -> tuple[Floats, Mask]:
        moment = self.at(event)
        if field == "data":
            return moment.data(nodes), moment.exists(nodes)
        if field == "grad":
            grads = moment.grads(nodes)
            return grads.value, grads.status != Status.UNREACHED
        moments = moment.moments
        values = getattr(moments, field)[nodes] if moments else np.zeros(nodes.shape)
        return values, np.full(nodes.shape, moments is not None)

    def _writes(self, nodes: Ints, field: str, since: int) -> Writes | None:
        """None if nothing in this phase writes to them after event `since`."""
        episode = self.episode
        if self.phase is Phase.BACKWARD and field == "grad" and (backward := episode.backward):
            when, previous, last = backward.chains
            return Writes(np.where(nodes < 0, -1, last[nodes]), when, previous, backward.after)
        if self.is_first and field == "data":
            when = self.frontiers.searchsorted(nodes, "right") + 1
        elif self.phase is Phase.ADAM and (is_param := nodes < episode.parameters.count).any():
            if not episode.update or (field in ("m", "v") and not episode.moments):
                return None
            when = episode.update.event_of.take(nodes, mode="clip") * (is_param & (nodes >= 0))
        else:
            return None
        if not (awaited := (since < when) & (when <= len(self))).any():
            return None
        last = np.where(awaited, np.arange(nodes.size, dtype=np.int32).reshape(nodes.shape), -1)
        written = self._held(len(self), nodes, field)[0].ravel()
        return Writes(
            last, when.ravel().astype(np.int32), np.full(last.size, -1, np.int32), written
        )


@lru_cache(maxsize=4)
def _counting_numbers(count: int) -> Ints:
    return np.arange(1, count + 1)
