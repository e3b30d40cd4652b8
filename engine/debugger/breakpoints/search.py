"""Every event at which a breakpoint stops, in order, forwards or backwards from a moment."""

from collections import deque
from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from functools import partial
from heapq import merge
from itertools import groupby, islice, repeat
from operator import itemgetter
from threading import Event
from typing import NamedTuple

import numpy as np

from ...arrays import Ints
from ...errors import CommandError, Interrupted
from ...progress import Progress, silent
from ...recording.episode import Episode, Phase
from ...recording.moment import Moment
from ...recording.timeline import Timeline
from ..expressions.names import KnownNames
from ..expressions.phase_events import PhaseEvents
from ..moves import Mover, last_moment
from .kinds import Breakpoint, PhaseScan
from .outcomes import may_stop
from .sweep import Tick

THREADS = 2
LONGEST_BLOCK = 50
"""Episodes that one thread scans in a row."""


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
        return self.episode, list(Phase).index(self.phase), self.event

    @property
    def place(self) -> str:
        """As `goto` takes it."""
        if self.phase is Phase.SAMPLE:
            return f"sample {self.number} {self.event}"
        return f"{self.number} {self.phase} {self.event}"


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


Scanned = list[list[PhaseStops] | CommandError]
"""By episode. It is shorter than its block if the run ends there."""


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
        start, index = self._start, self._start.episode.index
        tick = partial(self._report, index)
        phases = list(start.episode.phases)[::way]
        for phase in phases[phases.index(start.phase) :]:
            passed = phase is start.phase and (way > 0 or start.event == 1)
            yield self._scan_phase(PhaseEvents(start.episode, phase), None, tick, not passed)

        keep_freed_memory()
        blocks, cancelled = _blocks(index + way, way, last), Event()
        queue: deque[tuple[range, Future[Scanned]]] = deque()
        with ThreadPoolExecutor(THREADS, "search") as pool:
            try:
                while True:
                    # Most stops are near, so the first block is scanned alone.
                    ahead = 1 if index == start.episode.index else 2 * THREADS
                    for block in islice(blocks, ahead - len(queue)):
                        queue.append((block, pool.submit(self._scan_block, block, cancelled)))
                    if not queue:
                        return
                    block, future = queue.popleft()
                    self._report(index := block.start)
                    while wait([future], timeout=0.02).not_done:
                        self._report(index)
                    for found in future.result()[::way]:
                        if isinstance(found, CommandError):
                            raise found
                        yield from found[::way]
                    if len(future.result()) < len(block):
                        return
            finally:
                cancelled.set()

    def _report(self, index: int) -> None:
        iterations, samples = self._timeline.num_iterations, self._timeline.num_samples
        total = (iterations or 0) + (samples or 0)
        self._progress("searching", index, total if iterations and total > index else 0)

    def _scan_block(self, block: range, cancelled: Event) -> Scanned:
        """Always forwards, which is the cheap way to walk a run."""

        def tick(*_: object) -> None:
            if cancelled.is_set():
                raise Interrupted

        timeline, scanned = self._timeline, Scanned()
        episodes, previous = None, self._start.episode
        for index in block:
            tick()
            outcome = timeline.outcome(index, tick)
            if outcome and not may_stop(self._breakpoints, outcome, timeline, index):
                episodes = None
                scanned.append([])
                continue
            episodes = episodes or timeline.episodes(index, 1, tick)
            if (episode := next(episodes, None)) is None:
                break
            phases = PhaseEvents.of(episode, sound=bool(outcome and outcome.sound))
            try:
                scanned.append([self._scan_phase(phase, previous, tick) for phase in phases])
            except CommandError as error:  # it counts only if no stop comes before it
                scanned.append(error)
            previous = episode
        return scanned

    def _scan_phase(
        self, phase: PhaseEvents, previous: Episode | None, tick: Tick, first_counts: bool = True
    ) -> PhaseStops:
        episode = phase.episode

        def before() -> Moment | None:
            if not first_counts:
                return None
            if phase.is_first and previous and previous.index == episode.index - 1:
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


def _blocks(index: int, way: int, last: int | None) -> Iterator[range]:
    """Ever longer ranges of episodes, the nearest first."""
    covered = 0
    while index >= 0 and (last is None or index <= last):
        size = min(1 + covered // 4, LONGEST_BLOCK)
        if way < 0:
            yield range(max(0, index - size + 1), index + 1)
        else:
            yield range(index, index + size if last is None else min(index + size, last + 1))
        index, covered = index + way * size, covered + size


def keep_freed_memory() -> None:
    """Once glibc has freed a block this large, it reuses smaller ones instead of unmapping them.
    Otherwise every episode's arrays are paged in afresh."""
    np.empty(30 * 2**20, np.uint8)
