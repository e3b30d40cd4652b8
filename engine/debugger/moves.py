"""Where each move lands. A move that would leave the run stops at its start or its end."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from ..progress import Progress, silent
from ..recording.episode import Episode, Phase
from ..recording.moment import Moment
from ..recording.timeline import Timeline

Stops = Callable[[Episode, Phase], Sequence[int]]
"""The events of a phase that a kind of move stops on, in order."""


def first_moment(episode: Episode) -> Moment:
    return Moment(episode, next(iter(episode.phases)), 1)


def last_moment(episode: Episode) -> Moment:
    return Moment(episode, *list(episode.phases.items())[-1])


def place_words(number: int, phase: Phase, event: int) -> str:
    """As `goto` takes it."""
    return f"sample {number} {event}" if phase is Phase.SAMPLE else f"{number} {phase} {event}"


def moment_at(
    timeline: Timeline, index: int, phase: Phase, event: int, progress: Progress
) -> Moment | None:
    """None if the timeline has no such event."""
    episode = timeline.episode(index, progress) if index >= 0 else None
    if episode is None or not 1 <= event <= episode.phases.get(phase, 0):
        return None
    return Moment(episode, phase, event)


@dataclass(frozen=True)
class Mover:
    """`way` is 1 for forwards and −1 for backwards."""

    timeline: Timeline
    way: int = 1
    progress: Progress = silent

    def edge(self) -> Moment:
        """The run's last event, or its first."""
        index = self.timeline.last_index(self.progress) if self.way > 0 else 0
        episode = self.timeline.episode(index, self.progress)
        assert episode
        return last_moment(episode) if self.way > 0 else first_moment(episode)

    def beyond(self, moment: Moment) -> Moment | None:
        """The nearest event of the next phase along."""
        lengths = list(moment.episode.phases.items())
        place = list(moment.episode.phases).index(moment.phase) + self.way
        if 0 <= place < len(lengths):
            phase, last = lengths[place]
            return Moment(moment.episode, phase, 1 if self.way > 0 else last)
        index = moment.episode.index + self.way
        episode = self.timeline.episode(index, self.progress) if index >= 0 else None
        if episode is None:
            return None
        return first_moment(episode) if self.way > 0 else last_moment(episode)

    def step(self, moment: Moment, count: int = 1) -> Moment:
        left = count
        while left > (room := moment.events - moment.event if self.way > 0 else moment.event - 1):
            self.progress("stepping", count - left, count)
            if (following := self.beyond(moment)) is None:
                return moment.at(moment.event + self.way * room)
            moment, left = following, left - room - 1
        return moment.at(moment.event + self.way * left)

    def to_stop(self, moment: Moment, stops: Stops) -> Moment:
        passed = moment.event
        while True:
            events = stops(moment.episode, moment.phase)
            place = (
                bisect_right(events, passed) if self.way > 0 else bisect_left(events, passed) - 1
            )
            if 0 <= place < len(events) and events[place] <= moment.events:
                return moment.at(events[place])
            if (following := self.beyond(moment)) is None:
                return moment.at(moment.events if self.way > 0 else 1)
            moment, passed = following, following.event - self.way

    def next(self, moment: Moment, depth: int) -> tuple[Moment, int]:
        """The next line, variable, matrix or draw; and the frame to show there.

        Calls made from the frame `depth` out from the innermost are stepped over.
        """
        near = self.step(moment)
        if (near if self.way > 0 else moment).phase is not Phase.FORWARD:
            return self.to_stop(moment, _next_stops), 0
        if self.way > 0:
            level = _shared_level(moment, depth, near)
            landing = _span_edge(near, _line_span(near, level), 1)
        else:
            level = len(moment.stack) - 1 - depth
            landing = self.step(_span_edge(moment, _line_span(moment, level), -1))
            level = _shared_level(moment, depth, landing)
        return landing, max(0, len(landing.stack) - 1 - level)

    def finish(self, moment: Moment, depth: int) -> tuple[Moment, int]:
        """The selected call's last event, or the one before its first; and the frame to show."""
        for level in reversed(range(len(moment.stack) - depth)):
            if (index := moment.stack[level].call) is None:
                break
            call = moment.episode.trace.calls[index]
            landing = _span_edge(moment, range(call.starts[0], call.end), self.way)
            if self.way < 0:
                landing = landing.at(max(1, landing.event - 1))
            if landing != moment:
                level = min(level - 1, _shared_level(moment, depth, landing))
                return landing, len(landing.stack) - 1 - max(0, level)
        landing = moment.at(moment.events if self.way > 0 else 1)
        return self.step(moment) if landing == moment else landing, 0


def phase_stops(episode: Episode, phase: Phase) -> Sequence[int]:
    return [1]


def episode_stops(episode: Episode, phase: Phase) -> Sequence[int]:
    return [1] if phase is next(iter(episode.phases)) else []


def position_stops(episode: Episode, phase: Phase) -> Sequence[int]:
    """Where work on each token position begins; in a sample, each draw."""
    starts = sorted(node for each in episode.documents for node in each.anatomy.position_starts)
    if phase is Phase.SAMPLE:
        return episode.draw_events
    if phase is Phase.FORWARD:
        return [episode.events_before(node) + 1 for node in starts] or [1]
    if phase is Phase.BACKWARD and episode.backward:
        oldest = np.minimum.accumulate(episode.backward.order)[::-1]
        left = np.searchsorted(oldest, np.array(starts[:0:-1], np.int32))
        return [1, *(len(oldest) - left + 1).tolist()]
    return []


def _next_stops(episode: Episode, phase: Phase) -> Sequence[int]:
    end = episode.phases[phase]
    if phase is Phase.SAMPLE:
        stops = episode.draw_events
    elif phase is Phase.BACKWARD:
        stops = sorted(episode.variables_final)
    elif phase is Phase.ADAM and episode.update:
        matrices = episode.parameters.matrix_of(episode.update.order)
        stops = (np.flatnonzero(np.diff(matrices)) + 1).tolist()
    else:
        stops = []
    return [*(stop for stop in stops if stop < end), end]


def _shared_level(moment: Moment, depth: int, other: Moment) -> int:
    """The deepest frame, no deeper than the selected one, that both moments are inside."""
    if (moment.episode.index, moment.phase) != (other.episode.index, other.phase):
        return max(0, len(other.stack) - 1)
    pairs = zip(moment.stack[: len(moment.stack) - depth], other.stack)
    return max(0, sum(ours.call == theirs.call for ours, theirs in pairs) - 1)


def _line_span(moment: Moment, level: int) -> range:
    index = moment.stack[level].call if moment.stack else None
    if index is None:
        return range(moment.mark, moment.mark + 1)
    call = moment.episode.trace.calls[index]
    return call.span(call.visit_of(moment.mark))


def _span_edge(moment: Moment, marks: range, way: int) -> Moment:
    """The last event of this phase among some marks, or the first."""
    episode = moment.episode
    first, end = episode.first_node(marks.start), episode.first_node(marks.stop)
    if moment.phase is Phase.BACKWARD and episode.backward:
        order = episode.backward.order
        events = np.flatnonzero((order >= first) & (order < end)) + 1
        event = int(events[-1 if way > 0 else 0])
    elif way > 0:
        event = episode.events_before(end)
        event -= any(draw.frontier == end and draw.mark >= marks.stop for draw in episode.draws)
    else:
        event = episode.events_before(first) + 1
    return moment.at(max(1, min(event, moment.events)))
