"""Which of its bindings a name stands for, at every mark of a trace."""

from functools import lru_cache
from typing import Any

import numpy as np

from ...arrays import Ints
from ...recording.episode import Episode
from ...recording.nodes import Nodes
from ...recording.trace import Binding, Marks, Trace
from ...recording.variables import is_skipped
from .values import numbered

NOT_NODES = 0
"""The shape of a plain value, and of none."""


class BindingTable:
    """A name's bindings, numbered in the order that they were made. Number −1 stands for none."""

    def __init__(self, trace: Trace, name: str) -> None:
        self.pairs = trace.in_order(trace.history.get(name, ()))
        self.calls = np.array([*(index for index, _ in self.pairs), -1])
        shapes: dict[object, int] = {None: NOT_NODES}
        held = [*(binding.value for _, binding in self.pairs), None]
        forms = (_form(value.nested) if isinstance(value, Marks) else None for value in held)
        self.shapes = np.array([shapes.setdefault(form, len(shapes)) for form in forms], np.int16)
        """Equal for two bindings whose nodes are nested alike."""
        self._held: list[Any] = held
        self._tables: dict[int, tuple[Nodes, Ints]] = {}
        self._views: dict[object, tuple[Ints, ...]] = {}

    def __getitem__(self, number: int) -> Binding:
        return self.pairs[number][1]

    def nodes(self, episode: Episode, numbers: Ints) -> Nodes:
        """Bindings of one shape, as `Reference.choice` wants them."""
        shape = int(self.shapes[numbers[0]])
        alike = np.flatnonzero(self.shapes == shape)
        if shape not in self._tables:
            nests = [self._held[number].nested for number in alike.tolist()]
            marks = np.array([Nodes(nested).flat for nested in nests])
            self._tables[shape] = numbered(Nodes(nests[0])), marks
        layout, marks = self._tables[shape]
        return Nodes(layout.nested, episode.node_of.take(marks[alike.searchsorted(numbers)]).T)

    def at(self, episode: Episode, is_first: bool, marks: Ints, frames: Ints | None) -> Ints:
        """At each mark: the selected frame's binding, or else a caller's, or else the latest.

        `frames` has the selected call by mark. Without it, that is the innermost.
        """
        is_first &= NOT_NODES in self.shapes[:-1]  # it matters only to plain values
        key = episode.skipped, len(episode.graph), is_first
        if key not in self._views:
            self._views[key] = self._view(episode, is_first)
        lengths, innermost, outer, latest = self._views[key]
        if frames is None:
            return np.where(innermost < 0, latest, innermost).repeat(lengths).take(marks)
        found, frames = innermost.repeat(lengths).take(marks), frames.take(marks, mode="clip")
        while (hidden := (found >= 0) & (self.calls[found] > frames)).any():
            found = np.where(hidden, outer[found], found)
        return np.where(found < 0, latest.repeat(lengths).take(marks), found)

    def _view(self, episode: Episode, is_first: bool) -> tuple[Ints, ...]:
        """The trace in stretches through which nothing changes. Gives their lengths; the binding
        of the innermost call that has one; by binding, the one that it hides; and the latest."""
        trace, drawn = episode.trace, {draw.mark for draw in episode.draws}
        size, spans = len(trace.site) + 1, []
        for number, (index, binding) in enumerate(self.pairs):
            if not is_skipped(trace, episode.skipped, index, binding):
                call = trace.calls[index]
                span = call.span(binding.visit)
                since = span.start
                if is_first and not isinstance(binding.value, Marks):  # once its line is done
                    since = max(since, span.stop - (span.stop - 1 in drawn))
                spans.append((index, number, since, call.end))
        bounds = np.minimum([span[2:] for span in spans], size).astype(int).reshape(-1, 2)
        edges = np.unique(np.append(bounds, [0, size]))
        innermost, latest = np.full((2, len(edges)), -1, np.int32)
        outer, whole = np.full(len(self.calls), -1, np.int32), np.ones(len(self.calls), bool)
        for shape in range(NOT_NODES + 1, self.shapes.max() + 1):
            alike = np.flatnonzero(self.shapes == shape)
            whole[alike] = (self.nodes(episode, alike).flat >= 0).all(axis=0)
        # A call has a later number than its callers, so it is painted over them.
        for (index, number, *_), (first, end) in sorted(
            zip(spans, edges.searchsorted(bounds).tolist())
        ):
            under = innermost[first]
            outer[number] = outer[under] if self.calls[under] == index else under
            innermost[first:end] = number
            if whole[number]:
                latest[first] = max(latest[first], number)
        return np.diff(edges, append=size), innermost, outer, np.maximum.accumulate(latest)


binding_table = lru_cache(maxsize=32)(BindingTable)


def _form(nested: Any) -> object:
    if isinstance(nested, int):
        return ()
    return tuple(map(_form, nested)) if tuple in map(type, nested) else len(nested)
