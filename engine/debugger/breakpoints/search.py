"""Finding the next event at which a breakpoint stops, forwards or backwards."""

from collections.abc import Iterator, Sequence
from itertools import count, takewhile
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ...errors import CommandError
from ...recording.episode import Episode
from ...recording.moment import Moment
from ...run.builtin import BuiltinRun
from ..expressions.catalogue import Catalogue
from ..expressions.phase_events import PhaseEvents
from ..moves import Mover, first_moment, last_moment
from .glimpses import worth_recording
from .kinds import Breakpoint, Leg
from .sieve import Sieve

if TYPE_CHECKING:
    from ..debugger import Debugger


class Stop(NamedTuple):
    moment: Moment
    breakpoints: Sequence[Breakpoint] = ()
    """Empty at a fault, and at either end of the run."""


class Search:
    def __init__(self, debugger: "Debugger", way: int, last: int | None = None) -> None:
        """A forward search gives up after episode `last`."""
        self._last = last
        self._timeline, self._start, self._way = debugger.timeline, debugger.moment, way
        self._progress, self._catalogue = debugger.progress, Catalogue(debugger)
        self._breakpoints = [point for point in debugger.breakpoints if point.enabled]
        self._index = self._start.episode.index
        self._passed: Episode | None = None

    def run(self) -> Stop:
        return self.find() or Stop(Mover(self._timeline, self._way, self._progress).edge())

    def find(self) -> Stop | None:
        for episode in self._episodes() if self._breakpoints else ():
            if found := self._in_episode(episode):
                return found
            if episode.fault and self._way > 0 and last_moment(episode).key > self._start.key:
                return Stop(last_moment(episode))
            self._passed = episode
        return None

    def before(self, moment: Moment) -> Moment | None:
        """The event before a moment."""
        episode = moment.episode
        if moment.event > 1:
            return moment.at(moment.event - 1)
        passed = self._passed
        if passed and passed.index == episode.index - 1 and moment == first_moment(episode):
            return last_moment(passed)
        return Mover(self._timeline, -1, self._tick).beyond(moment)

    def _tick(self, *_: object) -> None:
        iterations, samples = self._timeline.num_iterations, self._timeline.num_samples
        total = (iterations or 0) + (samples or 0)
        self._progress("searching", self._index, total if iterations and total > self._index else 0)

    def _episodes(self) -> Iterator[Episode]:
        yield self._start.episode
        indices: Iterator[int] = count(self._index + self._way, self._way)
        if isinstance(self._timeline, BuiltinRun):
            indices = self._sifted(Sieve(self._timeline, self._breakpoints, self._tick))
        wanted: Iterator[int] = takewhile(self._wanted, indices)
        if not isinstance(self._timeline, BuiltinRun):
            wanted = worth_recording(self._timeline, self._breakpoints, wanted, self._progress)
        for self._index in wanted:
            self._tick()
            episode = self._timeline.episode(self._index, self._tick) if self._index >= 0 else None
            if episode is None:
                return
            yield episode

    def _sifted(self, sieve: Sieve) -> Iterator[int]:
        for batch, kept in sieve.batches(self._index + self._way, self._way):
            yield from kept
            self._index = batch[-1]
            if not self._wanted(self._index + self._way):
                return

    def _wanted(self, index: int) -> bool:
        return self._last is None or index <= self._last

    def _in_episode(self, episode: Episode) -> Stop | None:
        phases, start = list(episode.phases)[:: self._way], self._start
        if episode is start.episode:
            phases = phases[phases.index(start.phase) :]
        for phase in phases:
            here = episode is start.episode and phase is start.phase
            if found := self._in_phase(PhaseEvents(episode, phase), start.event if here else None):
                return found
        return None

    def _in_phase(self, stretch: PhaseEvents, passed: int | None) -> Stop | None:
        way = self._way
        behind = passed is not None and (way > 0 or passed == 1)
        leg = Leg(
            stretch,
            self._catalogue,
            self._tick,
            lambda: None if behind else self.before(stretch.at(1)),
        )
        nearest: dict[int, list[Breakpoint]] = {}
        for point in self._breakpoints:
            try:
                events = point.stops(leg)
            except CommandError as error:
                raise CommandError(f"breakpoint {point.number}: {error}") from None
            if passed is not None:
                events = events[np.sign(events - passed) == way]
            if len(events):
                nearest.setdefault(int(events[::way][0]), []).append(point)
        if not nearest:
            return None
        event = sorted(nearest)[::way][0]
        return Stop(stretch.at(event), nearest[event])
