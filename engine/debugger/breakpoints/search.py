"""Every event at which a breakpoint stops, in order, forwards or backwards from a moment."""

import sys
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from functools import partial
from heapq import merge
from itertools import chain, groupby, repeat
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from ...arrays import Ints
from ...errors import CommandError
from ...progress import Progress, silent
from ...recording.episode import Episode, Phase
from ...recording.moment import Moment
from ...recording.timeline import Outcome, Timeline
from ..expressions.names import KnownNames
from ..expressions.phase_events import PhaseEvents
from ..moves import Mover, last_moment, place_words
from ..scan import Scanned, scan
from .kinds import Breakpoint, PhaseScan
from .outcomes import may_stop


class Stop(NamedTuple):
    """It holds no episode, so a whole run's stops can be listed."""

    episode: int
    """Its index on the timeline."""
    number: int
    """Of its iteration or sample."""
    phase: Phase
    event: int
    breakpoints: Sequence[Breakpoint]
    """Empty at a fault."""

    @property
    def key(self) -> tuple[int, int, int]:
        """Comparable with `Moment.key`."""
        return self.episode, self.phase.rank, self.event

    @property
    def place(self) -> str:
        return place_words(self.number, self.phase, self.event)


class PhaseStops(NamedTuple):
    episode: int
    number: int
    phase: Phase
    events: dict[Breakpoint | None, Ints]
    """None stands for a fault."""

    def stops(self, way: int) -> Iterator[Stop]:
        each = (zip(events[::way].tolist(), repeat(point)) for point, events in self.events.items())
        for event, hits in groupby(merge(*each, key=itemgetter(0), reverse=way < 0), itemgetter(0)):
            yield Stop(self.episode, self.number, self.phase, event, [p for _, p in hits if p])


class Search:
    def __init__(
        self,
        timeline: Timeline,
        start: Moment,
        breakpoints: Sequence[Breakpoint],
        progress: Progress = silent,
    ) -> None:
        self._timeline, self._start, self._progress = timeline, start, progress
        self._breakpoints, self._names = breakpoints, KnownNames(timeline, start.episode)

    def stops(self, way: int, last: int | None = None) -> Generator[Stop, None, None]:
        """Those beyond the start. Going forwards, that takes in faults, and ends with episode
        `last`. Close the iterator to stop its threads."""
        for found in self.phases(way, last) if self._breakpoints else ():
            if (found.episode, found.phase) == (self._start.episode.index, self._start.phase):
                for point, events in found.events.items():
                    found.events[point] = events[(events - self._start.event) * way > 0]
            yield from (stop for stop in found.stops(way) if stop.breakpoints or way > 0)

    def moment(self, stop: Stop) -> Moment:
        episode: Episode | None = self._start.episode
        if stop.episode != self._start.episode.index:
            episode = self._timeline.episode(stop.episode, self._progress)
        assert episode
        return Moment(episode, stop.phase, stop.event)

    def phases(self, way: int, last: int | None = None) -> Iterator[PhaseStops]:
        """The stops in each phase, beginning with the whole of the start's."""
        start, timeline, index = self._start, self._timeline, self._start.episode.index
        here = Scanned(start.episode, tick=partial(self._progress, "searching", 0, 0))
        phases = list(start.episode.phases)[::way]
        for phase in phases[phases.index(start.phase) :]:
            passed = phase is start.phase and (way > 0 or start.event == 1)
            yield self._scan_phase(PhaseEvents(start.episode, phase), here, not passed)

        def read(scanned: Scanned) -> list[PhaseStops]:
            phases = PhaseEvents.of(scanned.episode, scanned.sound)
            return [self._scan_phase(phase, scanned) for phase in phases][::way]

        def wanted(outcome: Outcome, index: int) -> bool:
            return may_stop(self._breakpoints, outcome, timeline, index)

        end = -1 if way < 0 else sys.maxsize if last is None else last + 1
        rest = scan(
            timeline, range(index + way, end, way), read, "searching", self._progress, wanted
        )
        with closing(rest):
            yield from chain.from_iterable(rest)

    def _scan_phase(
        self, phase: PhaseEvents, scanned: Scanned, first_counts: bool = True
    ) -> PhaseStops:
        episode, _, previous, tick = scanned

        def before() -> Moment | None:
            if not first_counts:
                return None
            if phase.is_first and previous:
                return last_moment(previous)
            return Mover(self._timeline, -1, lambda *_: tick()).beyond(phase.at(1))

        found = PhaseStops(episode.index, episode.number, phase.phase, {})
        for point in self._breakpoints:
            try:
                found.events[point] = point.stops(PhaseScan(phase, self._names, tick, before))
            except CommandError as error:
                raise CommandError(f"breakpoint {point.number}: {error}") from None
        if not phase.sound and (fault := episode.fault) and fault.phase is phase.phase:
            found.events[None] = np.array([fault.event])
        return found
