"""The events that a line, a variable, a function or a phase stands for."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from ...arrays import Ints, Mask
from ...recording.episode import Episode, Phase
from ...recording.moment import Moment
from ...recording.trace import Binding, Marks, Trace
from ...recording.variables import is_skipped
from ..expressions.phase_events import PhaseEvents

NO_EVENTS = np.zeros(0, int)
INNERMOST = 2**31 - 1
"""Stands for whichever call is the innermost."""


@dataclass(frozen=True)
class BreakLocation:
    """By itself, every event."""

    text: str = ""
    """As `break` is given it."""
    file: str | None = None
    line: int | None = None

    def events(self, phase: PhaseEvents, every: bool) -> Ints:
        """Where each arrival begins or, with `every`, all of its events. In order."""
        return phase.events if every else phase.events[:1]

    def frames(self, trace: Trace) -> Ints | None:
        """By mark: the call that the place is in, if that may not be the innermost."""
        return None

    def depth(self, moment: Moment) -> int:
        """The frame to select at one of its events."""
        frames = None if moment.phase is Phase.ADAM else self.frames(moment.episode.trace)
        calls = [frame.call or 0 for frame in moment.stack]
        return 0 if frames is None else int((np.array(calls) > frames[moment.mark]).sum())


class PhaseLocation(BreakLocation):
    def events(self, phase: PhaseEvents, every: bool) -> Ints:
        return super().events(phase, every) if phase.phase == self.text else NO_EVENTS


class UpdateLocation(BreakLocation):
    """A variable of the optimizer's formula, which each update computes anew."""

    def events(self, phase: PhaseEvents, every: bool) -> Ints:
        return phase.events if phase.phase is Phase.ADAM else NO_EVENTS


class LineLocation(BreakLocation):
    """An event is on a line if any frame of its stack is. Adam runs its lines for each event."""

    def events(self, phase: PhaseEvents, every: bool) -> Ints:
        if phase.phase is Phase.ADAM:
            return (
                phase.events if self.line in update_lines(phase.episode, self.file) else NO_EVENTS
            )
        return _arrivals(phase, _line_visits(phase.episode.trace, self.file, self.line)[0], every)

    def frames(self, trace: Trace) -> Ints:
        calls: Ints = _line_visits(trace, self.file, self.line)[1]
        return calls


class FunctionLocation(BreakLocation):
    def events(self, phase: PhaseEvents, every: bool) -> Ints:
        if phase.phase is Phase.ADAM:
            return NO_EVENTS
        return _arrivals(phase, self.frames(phase.episode.trace), every)

    def frames(self, trace: Trace) -> Ints:
        return _calls(trace, self.text)


class VariableLocation(BreakLocation):
    """The event that completes the variable or, where no operation does, the next one."""

    def events(self, phase: PhaseEvents, every: bool) -> Ints:
        if not phase.is_first:
            return NO_EVENTS
        episode, marks = phase.episode, phase.marks
        starts, stops, holds_nodes = _assignment_spans(episode.trace, episode.skipped, self.text)
        first, end = np.searchsorted(marks, np.array([starts, stops], marks.dtype))
        made = (holds_nodes | (end[:, None] == phase.draw_events).any(axis=1)) & (first < end)
        events = np.unique(end + ~made)
        return events[events <= len(marks)]

    def frames(self, trace: Trace) -> Ints:
        return _assigning_calls(trace, self.text)


def update_lines(episode: Episode, file: str | None) -> range:
    update = episode.update
    return update.lines if update and update.site.file == file else range(0)


@lru_cache(maxsize=128)
def _assignment_spans(trace: Trace, skipped: range, name: str) -> tuple[list[int], list[int], Mask]:
    """The marks between which each assignment runs, and whether it is of nodes.

    Leaves out a list that is still growing, and arguments if the name is also assigned to.
    """
    history = [
        pair for pair in trace.history.get(name, []) if not is_skipped(trace, skipped, *pair)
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


def _arrivals(phase: PhaseEvents, visits: Ints, every: bool) -> Ints:
    """`visits` is by mark. If it has none, the phase needn't be worked out."""
    if (visits == INNERMOST).all():
        return NO_EVENTS
    by_event = visits.take(phase.marks)
    there = np.flatnonzero(by_event != INNERMOST)
    if not every:
        there = np.sort(there[np.unique(by_event[there], return_index=True)[1]])
    return there + 1


@lru_cache(maxsize=32)
def _line_visits(trace: Trace, file: str, line: int) -> Ints:
    """By mark, in two rows: the first mark of the visit to the line that made it, and its call."""
    sites = {i for i, site in enumerate(trace.sites) if (site.file, site.line) == (file, line)}
    found = np.full((2, len(trace.site)), INNERMOST, np.int32)
    for call in trace.calls:
        if call.site in sites and call.parent >= 0:
            caller = trace.calls[call.parent]
            visit = caller.starts[caller.visit_of(call.starts[0])]
            found[:, call.starts[0] : call.end] = [[visit], [call.parent]]
    own = np.flatnonzero(np.isin(trace.site, list(sites)))
    found[1, own] = calls = np.asarray(trace.call)[own]
    for index in np.unique(calls):
        starts, marks = np.array(trace.calls[index].starts), own[calls == index]
        found[0, marks] = starts[np.searchsorted(starts, marks, "right") - 1]
    return found


@lru_cache(maxsize=32)
def _calls(trace: Trace, function: str) -> Ints:
    """By mark: the call of the function that made it."""
    calls = np.full(len(trace.site), INNERMOST, np.int32)
    for index, call in enumerate(trace.calls):
        if call.function == function:
            calls[call.starts[0] : call.end] = index
    return calls


@lru_cache(maxsize=32)
def _assigning_calls(trace: Trace, name: str) -> Ints:
    """By mark: the innermost call that is on a line which assigns to the name."""
    calls = np.full(len(trace.site), INNERMOST, np.int32)
    for index, binding in trace.history.get(name, []):
        if binding.visit:
            span = trace.calls[index].span(binding.visit)
            calls[span.start : span.stop] = index
    return calls
