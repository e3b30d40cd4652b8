"""The names of an expression, at some events of one phase."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from ...arrays import Ints, Mask
from ...recording.episode import Phase
from ...recording.moment import Moment
from ...recording.nodes import Nodes
from ...recording.trace import Marks
from ...recording.variables import is_skipped, lookup
from .catalogue import OF_THE_EVENT, Catalogue, working_names
from .phase_events import PhaseEvents
from .scope import Scope
from .values import (
    SINGLE,
    Absent,
    Numbers,
    Reference,
    Split,
    Value,
    common,
    from_python,
    numbers,
    shaped,
)

MOST_NUMBERS = 1_000_000
"""Events times nodes in one array."""


@dataclass(eq=False)
class Events(Scope):
    stretch: PhaseEvents
    events: Ints
    """In order."""
    catalogue: Catalogue
    depth: Callable[[Moment], int] = lambda moment: 0
    """The frame to look for variables from."""
    strict: bool = False
    ahead: bool = False
    """A variable or a cache that has yet to be filled gives the nodes that it will hold."""
    watching: bool = False
    """A parameter's gradient is what the program holds, even before backward has reached it."""
    changes: Mask | None = None
    """If given, is set at each event of the phase where something that was read may change."""

    def __post_init__(self) -> None:
        self.episode = self.stretch.episode
        self.parameters, self.vocabulary = self.episode.parameters, self.episode.vocabulary

    @classmethod
    def at(cls, moment: Moment, catalogue: Catalogue, **options: Any) -> Self:
        stretch = PhaseEvents(moment.episode, moment.phase)
        return cls(stretch, np.array([moment.event]), catalogue, **options)

    def only(self, rows: Ints) -> Self:
        return replace(self, events=self.events[rows])

    def names(self) -> Iterable[str]:
        return self.catalogue

    def name(self, name: str) -> Value:
        episode = self.episode
        if name in OF_THE_EVENT:
            return self._of_the_event(name)
        match name:
            case "iteration" | "sample":
                return numbers(episode.number, episode.is_sample == (name == "sample"), int)
            case "doc":
                return episode.doc
            case "text":
                self._note(self.stretch.draw_events)
                common(np.searchsorted(self.stretch.draw_events, self.events, "right"))
                return self.stretch.at(self.events[0]).text
            case "loss":
                return None if episode.loss is None else Reference(Nodes(episode.loss))
            case "attention" if (square := episode.anatomy.attention) is not None:
                return Reference(_triangles(square))
            case "keys" | "values" if (cache := getattr(episode.anatomy, name)) is not None:
                return self._cache(cache)
        return self._variable(name)

    def node(self, node: int) -> Reference:
        size = len(self.episode.graph)
        if not 0 <= node < size:
            raise Absent(f"the nodes here go from 0 to {size - 1}")
        return Reference(Nodes(node))

    def read(self, nodes: Ints, field: str) -> Numbers:
        if (rows := len(self.events)) > 1 and rows * len(nodes) > MOST_NUMBERS:
            raise Split(np.arange(rows) // max(1, MOST_NUMBERS // len(nodes)))
        values, known, changes = self.stretch.history(nodes, field, self.events)
        self._note(changes)
        if self.watching and field == "grad":
            backward = self.episode.backward
            if self.stretch.is_first and backward and backward.initial is not None:
                values = backward.initial[nodes][None]
            known = known | (nodes < self.parameters.count)
        return shaped(values, known, SINGLE)

    def _note(self, events: Ints) -> None:
        if self.changes is not None:
            self.changes[events[(events > 0) & (events <= len(self.changes))] - 1] = True

    def _column(self, by_event: Ints) -> Ints:
        if self.changes is not None:
            self.changes[1:] |= by_event[1:] != by_event[:-1]
        return by_event if len(by_event) == len(self.events) else by_event[self.events - 1]

    def _of_the_event(self, name: str) -> Value:
        stretch, episode = self.stretch, self.episode
        update = episode.update if stretch.phase is Phase.ADAM else None
        if name == "phase":
            return str(stretch.phase)
        if name == "position":
            positions = self._column(stretch.positions)
            return numbers(positions, positions >= 0, int)
        if name == "token":
            if (token := common(self._column(stretch.tokens))) < 0:
                return None
            return self.vocabulary.label(token) if self.vocabulary else str(token)
        if name == "op" and update:
            return "adam"
        if name == "grad" and (stretch.is_first or not episode.backward):
            return None
        nodes = self._column(stretch.nodes)
        if name == "event":
            return numbers(self.events, kind=int)
        if name == "op":
            codes = episode.graph.op.take(nodes, mode="clip").astype(np.int16)
            op = common(np.where(nodes < 0, np.int16(-1), codes))
            return "draw" if op < 0 else episode.graph.op_names[op]
        if name == "data":
            data = update.data if update else episode.graph.data
            return numbers(data.take(nodes, mode="clip"), nodes >= 0)
        assert episode.backward
        return numbers(episode.backward.grad.take(nodes))

    def _cache(self, cache: Ints) -> Reference:
        """A position's key and value are appended between their last operation and the next."""
        whole = Nodes(cache)
        if self.ahead:
            return Reference(whole)
        anatomy = self.episode.anatomy
        both = [part for part in (anatomy.keys, anatomy.values) if part is not None]
        ends = np.max([part.max(axis=2) for part in both if len(part) == len(cache)], axis=0) + 1
        _, there, changes = self.stretch.history(ends.ravel(), "data", self.events)
        self._note(changes)
        common(there.sum(axis=1))
        counts = there[0].reshape(ends.shape).sum(axis=1)
        layers = [tuple(map(tuple, rows[:count])) for rows, count in zip(cache.tolist(), counts)]
        return Reference(Nodes(tuple(layers)), eventually=whole)

    def _variable(self, name: str) -> Value:
        stretch, episode = self.stretch, self.episode
        if stretch.phase is Phase.ADAM and name in working_names(episode):
            assert episode.update and episode.update.working
            params, working = self._column(stretch.nodes), episode.update.working
            if name in ("m", "v") and episode.update.moments:
                return numbers(getattr(episode.update.moments, name)[params])
            if episode.update.whole_working:
                column = episode.update.whole_working()[name]
                return numbers(column.take(params, mode="clip"), kind=type(column[0].item()))
            held = [working(param).get(name) for param in params.tolist()]
            kind = int if isinstance(held[0], int) else float
            return numbers([x or 0 for x in held], [x is not None for x in held], kind)
        if name not in episode.trace.history:
            if name not in self.catalogue:
                raise KeyError(name)
            return None
        common(self._column(stretch.segments(name)))
        moment = stretch.at(self.events[0])
        value = lookup(moment, name, self.depth(moment))
        if value is None and self.ahead:
            for call, binding in episode.trace.history[name]:
                if isinstance(binding.value, Marks) and not is_skipped(episode, call, binding):
                    return Reference(Nodes(binding.value.nested, episode.node_of))
        return from_python(value)


def _triangles(square: Ints) -> Nodes:
    """Each query's row ends at its own position."""
    return Nodes(
        tuple(
            tuple(
                tuple(tuple(row[: query + 1]) for query, row in enumerate(head)) for head in layer
            )
            for layer in square.tolist()
        )
    )
