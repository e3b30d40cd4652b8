"""The events that a line, a variable, a function or a phase stands for."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from ...arrays import Ints
from ...recording.episode import Episode, Phase
from ...recording.moment import Moment
from ...recording.trace import Binding, Marks, Trace
from ...recording.variables import is_skipped
from ..expressions.phase_events import PhaseEvents

NO_EVENTS = np.zeros(0, int)


class Place(ABC):
    text: str
    """As `break` is given it."""

    @abstractmethod
    def events(self, stretch: PhaseEvents, every: bool) -> Ints:
        """Where each arrival begins or, with `every`, all of its events. In order."""

    def depth(self, moment: Moment) -> int:
        """The frame that the place is in, at one of its events."""
        return 0

    def visits(self, trace: Trace) -> Ints | None:
        """By mark: which arrival made it, or −1. None if there is none, or marks can't tell."""
        return None


@dataclass(frozen=True)
class PhasePlace(Place):
    text: str

    def events(self, stretch: PhaseEvents, every: bool) -> Ints:
        if stretch.phase != self.text:
            return NO_EVENTS
        return stretch.events if every else stretch.events[:1]


@dataclass(frozen=True)
class Working(Place):
    """A variable of the optimizer's formula, which each update computes anew."""

    text: str

    def events(self, stretch: PhaseEvents, every: bool) -> Ints:
        return stretch.events if stretch.phase is Phase.ADAM else NO_EVENTS


@dataclass(frozen=True)
class Line(Place):
    """An event is on a line if any frame of its stack is. Adam runs its lines for each event."""

    text: str
    file: str
    line: int

    def events(self, stretch: PhaseEvents, every: bool) -> Ints:
        if stretch.phase is not Phase.ADAM:
            return _arrivals(stretch, self.visits(stretch.episode.trace), every)
        return (
            stretch.events if self.line in update_lines(stretch.episode, self.file) else NO_EVENTS
        )

    def depth(self, moment: Moment) -> int:
        lines = [frame.site[:2] for frame in reversed(moment.stack)]
        return lines.index((self.file, self.line)) if (self.file, self.line) in lines else 0

    def visits(self, trace: Trace) -> Ints | None:
        return _line_visits(trace, self.file, self.line)


@dataclass(frozen=True)
class Function(Place):
    text: str

    def events(self, stretch: PhaseEvents, every: bool) -> Ints:
        if stretch.phase is Phase.ADAM:
            return NO_EVENTS
        return _arrivals(stretch, self.visits(stretch.episode.trace), every)

    def depth(self, moment: Moment) -> int:
        return [frame.function for frame in reversed(moment.stack)].index(self.text)

    def visits(self, trace: Trace) -> Ints | None:
        return _calls(trace, self.text)


@dataclass(frozen=True)
class Variable(Place):
    """The event that completes the variable or, where no operation does, the next one."""

    text: str

    def events(self, stretch: PhaseEvents, every: bool) -> Ints:
        return np.array(sorted(self._completions(stretch)), int) if stretch.is_first else NO_EVENTS

    def depth(self, moment: Moment) -> int:
        history = moment.episode.trace.history.get(self.text, [])
        calls = moment.episode.trace.calls
        running = {
            index
            for index, binding in history
            if binding.visit and moment.mark in calls[index].span(binding.visit)
        }
        frames = [frame.call in running for frame in reversed(moment.stack)]
        return frames.index(True) if any(frames) else 0

    def _completions(self, stretch: PhaseEvents) -> set[int]:
        episode, marks, found = stretch.episode, stretch.marks, set()
        for index, binding in _assignments(episode, self.text):
            span = episode.trace.calls[index].span(binding.visit)
            first, end = np.searchsorted(marks, np.array([span.start, span.stop], marks.dtype))
            made = isinstance(binding.value, Marks) or end in stretch.draw_events
            found.add(int(end) + (not (made and first < end)))
        return found - {len(marks) + 1}


def update_lines(episode: Episode, file: str) -> range:
    update = episode.update
    return update.lines if update and update.site.file == file else range(0)


def _assignments(episode: Episode, name: str) -> list[tuple[int, Binding]]:
    """Leaves out a list that is still growing, and arguments if the name is also assigned to."""
    history = [
        pair for pair in episode.trace.history.get(name, []) if not is_skipped(episode, *pair)
    ]
    history = [pair for pair in history if pair[1].visit] or history
    kept, following = [], dict[int, Binding]()
    for index, binding in reversed(history):
        if not (index in following and _grows(binding.value, following[index].value)):
            kept.append((index, binding))
        following[index] = binding
    return kept


def _grows(old: object, new: object) -> bool:
    if not (isinstance(old, Marks) and isinstance(old.nested, tuple)):
        return False
    later = new.nested if isinstance(new, Marks) else new
    return isinstance(later, tuple) and later[: len(old.nested)] == old.nested


def _arrivals(stretch: PhaseEvents, visits: Ints | None, every: bool) -> Ints:
    if visits is None:
        return NO_EVENTS
    by_event = visits[stretch.marks]
    there = np.flatnonzero(by_event >= 0)
    if not every:
        there = np.sort(there[np.unique(by_event[there], return_index=True)[1]])
    return there + 1


@lru_cache(maxsize=32)
def _line_visits(trace: Trace, file: str, line: int) -> Ints | None:
    """By mark: the first mark of the visit to the line that made it, or −1."""
    sites = {i for i, site in enumerate(trace.sites) if (site.file, site.line) == (file, line)}
    if not sites:
        return None
    visits = np.full(len(trace.site), -1, np.int32)
    for call in trace.calls:
        if call.site in sites and call.parent >= 0:
            caller = trace.calls[call.parent]
            visits[call.starts[0] : call.end] = caller.starts[caller.visit_of(call.starts[0])]
    own = np.flatnonzero(np.isin(trace.site, list(sites)))
    calls = np.asarray(trace.call)[own]
    for index in np.unique(calls):
        starts, marks = np.array(trace.calls[index].starts), own[calls == index]
        visits[marks] = starts[np.searchsorted(starts, marks, "right") - 1]
    return visits


@lru_cache(maxsize=32)
def _calls(trace: Trace, function: str) -> Ints | None:
    """By mark: the call of the function that made it, or −1."""
    calls = np.full(len(trace.site), -1, np.int32)
    for index, call in enumerate(trace.calls):
        if call.function == function:
            calls[call.starts[0] : call.end] = index
    return calls if (calls >= 0).any() else None
