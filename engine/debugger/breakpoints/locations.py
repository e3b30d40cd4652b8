"""The events that a line, a variable, a function or a phase stands for."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from ...arrays import Ints, Mask
from ...recording.episode import Episode, Phase
from ...recording.moment import Moment
from ...recording.trace import Binding, Marks, Trace
from ...recording.variables import root_visit
from ..expressions.phase_events import PhaseEvents

NO_EVENTS = np.zeros(0, int)


class BreakLocation(ABC):
    text: str
    """As `break` is given it."""

    @abstractmethod
    def events(self, phase: PhaseEvents, every: bool) -> Ints:
        """Where each arrival begins or, with `every`, all of its events. In order."""

    def depth(self, moment: Moment) -> int:
        """The frame that the place is in, at one of its events."""
        return 0


@dataclass(frozen=True)
class PhaseLocation(BreakLocation):
    text: str

    def events(self, phase: PhaseEvents, every: bool) -> Ints:
        if phase.phase != self.text:
            return NO_EVENTS
        return phase.events if every else phase.events[:1]


@dataclass(frozen=True)
class UpdateLocation(BreakLocation):
    """A variable of the optimizer's formula, which each update computes anew."""

    text: str

    def events(self, phase: PhaseEvents, every: bool) -> Ints:
        return phase.events if phase.phase is Phase.ADAM else NO_EVENTS


@dataclass(frozen=True)
class LineLocation(BreakLocation):
    """An event is on a line if any frame of its stack is. Adam runs its lines for each event."""

    text: str
    file: str
    line: int

    def events(self, phase: PhaseEvents, every: bool) -> Ints:
        if phase.phase is not Phase.ADAM:
            return _arrivals(phase, _line_visits(phase.episode.trace, self.file, self.line), every)
        return phase.events if self.line in update_lines(phase.episode, self.file) else NO_EVENTS

    def depth(self, moment: Moment) -> int:
        lines = [frame.site[:2] for frame in reversed(moment.stack)]
        return lines.index((self.file, self.line)) if (self.file, self.line) in lines else 0


@dataclass(frozen=True)
class FunctionLocation(BreakLocation):
    text: str

    def events(self, phase: PhaseEvents, every: bool) -> Ints:
        if phase.phase is Phase.ADAM:
            return NO_EVENTS
        return _arrivals(phase, _calls(phase.episode.trace, self.text), every)

    def depth(self, moment: Moment) -> int:
        return [frame.function for frame in reversed(moment.stack)].index(self.text)


@dataclass(frozen=True)
class VariableLocation(BreakLocation):
    """The event that completes the variable or, where no operation does, the next one."""

    text: str

    def events(self, phase: PhaseEvents, every: bool) -> Ints:
        return self._completions(phase) if phase.is_first else NO_EVENTS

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

    def _completions(self, phase: PhaseEvents) -> Ints:
        episode, marks = phase.episode, phase.marks
        starts, stops, holds_nodes = _assignment_spans(episode.trace, episode.skipped, self.text)
        first, end = np.searchsorted(marks, np.array([starts, stops], marks.dtype))
        made = (holds_nodes | (end[:, None] == phase.draw_events).any(axis=1)) & (first < end)
        events = np.unique(end + ~made)
        return events[events <= len(marks)]


def update_lines(episode: Episode, file: str) -> range:
    update = episode.update
    return update.lines if update and update.site.file == file else range(0)


@lru_cache(maxsize=128)
def _assignment_spans(trace: Trace, skipped: range, name: str) -> tuple[list[int], list[int], Mask]:
    """The marks between which each assignment runs, and whether it is of nodes.

    Leaves out a list that is still growing, and arguments if the name is also assigned to.
    """
    history = [
        (index, binding)
        for index, binding in trace.history.get(name, [])
        if root_visit(trace, index, binding.visit) not in skipped
    ]
    history = [pair for pair in history if pair[1].visit] or history
    kept, following = [], dict[int, Binding]()
    for index, binding in reversed(history):
        if not (index in following and _grows(binding.value, following[index].value)):
            kept.append((index, binding))
        following[index] = binding
    spans = [trace.calls[index].span(binding.visit) for index, binding in kept]
    holds_nodes = np.array([isinstance(binding.value, Marks) for _, binding in kept], bool)
    return [span.start for span in spans], [span.stop for span in spans], holds_nodes


def _grows(old: object, new: object) -> bool:
    if not (isinstance(old, Marks) and isinstance(old.nested, tuple)):
        return False
    later = new.nested if isinstance(new, Marks) else new
    return isinstance(later, tuple) and later[: len(old.nested)] == old.nested


def _arrivals(phase: PhaseEvents, visits: Ints | None, every: bool) -> Ints:
    if visits is None:
        return NO_EVENTS
    by_event = visits[phase.marks]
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
