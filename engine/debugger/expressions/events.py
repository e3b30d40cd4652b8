"""The names of an expression, at some events of one phase."""

from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Self

import numpy as np

from ...analysis.held_out import held_out
from ...arrays import Ints, Mask
from ...recording.episode import Episode, Phase
from ...recording.moment import Moment
from ...recording.nodes import Nodes
from ...recording.trace import Marks, Nested
from ...recording.variables import bound_value, is_skipped
from .names import HELD_OUT, OF_THE_EVENT, KnownNames, update_variables
from .phase_events import PhaseEvents
from .scope import NameScope
from .values import (
    SINGLE,
    Absent,
    Numbers,
    Reference,
    Rows,
    Split,
    Texts,
    Value,
    common,
    from_python,
    numbers,
    shaped,
)
from .variables import NOT_NODES, BindingTable, binding_table

MOST_NUMBERS = 1_000_000
"""Events times nodes in one array."""


@dataclass(eq=False)
class EventScope(NameScope):
    phase: PhaseEvents
    events: Ints
    """In order."""
    known: KnownNames
    frames: Ints | None = None
    """By mark, or one for them all: the call to look for variables from, if not the innermost."""
    strict: bool = False
    ahead: bool = False
    """A variable or a cache that has yet to be filled gives the nodes that it will hold."""
    watching: bool = False
    """A parameter's gradient is what the program holds, even before backward has reached it."""
    changes: list[Mask] | None = None
    """If given, collects where in the phase something that was read may change."""

    def __post_init__(self) -> None:
        self.episode = self.phase.episode
        self._columns: dict[Hashable, tuple[Ints, Mask]] = {}
        """Arrays over the whole phase, and where they change. Scopes made from this share them."""
        self.parameters, self.vocabulary = self.episode.parameters, self.episode.vocabulary

    @classmethod
    def at(cls, moment: Moment, known: KnownNames, **options: Any) -> Self:
        phase = PhaseEvents(moment.episode, moment.phase)
        return cls(phase, np.array([moment.event]), known, **options)

    def only(self, rows: Rows) -> Self:
        return self.among(self.events[rows], self.changes)

    def among(self, events: Ints, changes: list[Mask] | None = None) -> Self:
        scope = object.__new__(type(self))  # several times faster than `replace`
        vars(scope).update(vars(self), events=events, changes=changes)
        return scope

    def names(self) -> Iterable[str]:
        return self.known

    def name(self, name: str) -> Value:
        episode = self.episode
        if name in OF_THE_EVENT:
            return self._of_the_event(name)
        match name:
            case "iteration" | "sample":
                return numbers(episode.number, episode.is_sample == (name == "sample"), int)
            case "doc":
                return self._document().doc
            case "text":
                if episode.is_sample:
                    common(self._column("draws_made"))
                return self.phase.at(self.events[0]).text
            case "loss":
                return None if episode.loss is None else Reference(Nodes(episode.loss))
            case "attention" if (square := self._document().anatomy.attention) is not None:
                return Reference(Nodes(_triangles(square.shape), square.ravel()))
            case "keys" | "values" if (
                cache := getattr(self._document().anatomy, name)
            ) is not None:
                return self._cache(cache)
        if name == HELD_OUT and name not in episode.trace.history:
            return self._held_out()
        return self._variable(name)

    def texts(self, name: str) -> Texts | None:
        if name == "token":
            tokens = self._column("tokens")
            label = self.vocabulary.label if self.vocabulary else str
            episode = self.episode
            there = {token for document in episode.documents for token in document.tokens}
            there |= {draw.token for draw in episode.draws}
            return Texts({token: label(token) for token in there}, tokens)
        if name != "op":
            return None
        if self.phase.phase is Phase.ADAM:
            return Texts({0: "adam"}, np.zeros(1, int))
        graph, nodes = self.episode.graph, self._nodes()
        codes = graph.op.take(nodes)
        if self.episode.draws:
            codes[nodes < 0] = len(graph.op_names)
        return Texts(dict(enumerate([*graph.op_names, "draw"])), codes)

    def node(self, node: int) -> Reference:
        size = len(self.episode.graph)
        if not 0 <= node < size:
            raise Absent(f"the nodes here go from 0 to {size - 1}")
        return Reference(Nodes(node))

    def read(self, reference: Reference) -> Numbers:
        table = np.ascontiguousarray(np.atleast_2d(reference.nodes.flat.T))
        field = reference.field or "data"
        count, width = len(self.events), table.shape[1]
        if count > 1 and count * width > MOST_NUMBERS:
            raise Split(np.arange(count) // max(1, MOST_NUMBERS // width))
        rows = np.zeros(count, int) if reference.choice is None else reference.choice
        values, known, changes = self.phase.history(table, rows, field, self.events)
        self._note(changes)
        if self.watching and field == "grad":
            nodes, backward = table[rows] if len(table) > 1 else table, self.episode.backward
            if self.phase.is_first and backward and backward.initial is not None:
                values = backward.initial[nodes]
            known = known | (nodes < self.parameters.count)
        return shaped(values, known, SINGLE)

    def _held_out(self) -> Numbers:
        """It changes only as an update ends."""
        if self.phase.phase is Phase.ADAM:
            common(self._column("is last", lambda: self.phase.events // len(self.phase)))
        timeline = self.known.timeline
        return numbers(held_out(timeline.run, timeline.in_run(self.phase.at(self.events[0]))))

    def _note(self, changes: Mask | None) -> None:
        if self.changes is not None and changes is not None:
            self.changes.append(changes)

    def _column(self, name: Hashable, make: Callable[[], Ints] | None = None) -> Ints:
        """At our events: an array of the phase's, or else one that `make` gives."""
        if name not in self._columns:
            keys = make() if make else getattr(self.phase, str(name))
            self._columns[name] = keys, np.append(False, keys[1:] != keys[:-1])
        keys, changes = self._columns[name]
        self._note(changes)
        return keys if len(keys) in (1, len(self.events)) else keys.take(self.events - 1)

    def _document(self) -> Episode:
        """In a batch, the episode as the document that is being worked on sees it."""
        documents = self.episode.documents
        return documents[common(self._column("documents"))] if len(documents) > 1 else self.episode

    def _nodes(self) -> Ints:
        nodes = self.phase.nodes
        self._note(np.ones(len(nodes), bool))
        return nodes if len(nodes) == len(self.events) else nodes.take(self.events - 1)

    def _in_update(self, name: str) -> bool:
        """Asks the cursor's episode if it can, so that a search needn't work out every update."""
        cursor = self.known.episode
        if cursor.update and cursor.trace is self.episode.trace and name not in self.known.update:
            return False
        return name in update_variables(self.episode)

    def _of_the_event(self, name: str) -> Value:
        phase, episode = self.phase, self.episode
        if name == "phase":
            return str(phase.phase)
        if name == "position":
            positions = self._column("positions")
            return numbers(positions, positions >= 0, int)
        if texts := self.texts(name):
            return texts.shared()
        if name == "grad" and (phase.is_first or not episode.backward):
            return None
        nodes = self._nodes()
        if name == "event":
            return numbers(self.events, kind=int)
        if name == "data":
            update = episode.update if phase.phase is Phase.ADAM else None
            return numbers((update or episode.graph).data.take(nodes), nodes >= 0)
        assert episode.backward
        return numbers(episode.backward.grad.take(nodes))

    def _cache(self, cache: Ints) -> Reference:
        """A position's key and value are appended between their last operation and the next."""
        whole = Nodes(cache)
        if self.ahead:
            return Reference(whole)
        anatomy = self._document().anatomy
        both = [part for part in (anatomy.keys, anatomy.values) if part is not None]
        ends = np.max([part.max(axis=2) for part in both if len(part) == len(cache)], axis=0) + 1
        there = self.read(Reference(Nodes(ends))).known
        common(there.sum(axis=1))
        counts = there[0].reshape(ends.shape).sum(axis=1)
        layers = [tuple(map(tuple, rows[:count])) for rows, count in zip(cache.tolist(), counts)]
        return Reference(Nodes(tuple(layers)), eventually=whole)

    def _variable(self, name: str) -> Value:
        phase, episode = self.phase, self.episode
        if phase.phase is Phase.ADAM and self._in_update(name):
            assert episode.update and episode.update.whole_working
            held = episode.update.whole_working()[name].take(self._nodes(), mode="clip")
            known = (held == held) | (not phase.sound and bool(episode.fault))
            return numbers(held, known, type(held[0].item()))
        if name not in episode.trace.history:
            if name not in self.known:
                raise KeyError(name)
            return None
        table = binding_table(episode.trace, name)
        frames = np.array([-1]) if phase.phase is Phase.ADAM else self.frames
        bound = self._column(
            (name,), lambda: table.at(episode, phase.is_first, phase.marks, frames)
        )
        if (bound != bound[0]).any():
            return self._across(table, bound)
        value = bound_value(episode, table[bound[0]]) if bound[0] >= 0 else None
        if value is None and self.ahead:
            for call, binding in table.pairs:
                is_run = not is_skipped(episode.trace, episode.skipped, call, binding)
                if is_run and isinstance(binding.value, Marks):
                    return from_python(bound_value(episode, binding))
        return from_python(value)

    def _across(self, table: BindingTable, bound: Ints) -> Value:
        """A variable with several bindings among our events. Like shapes are read together."""
        bound, present = bound.astype(np.intp), np.zeros(len(table.shapes), bool)
        present[bound] = True
        distinct = np.flatnonzero(present)
        if ((shapes := table.shapes[distinct]) != shapes[0]).any():
            raise Split(table.shapes.take(bound))
        which = (present.cumsum() - 1).take(bound)
        if shapes[0] != NOT_NODES:
            return Reference(table.nodes(self.episode, distinct), choice=which)
        plain: list[Any] = [
            bound_value(self.episode, table[number]) if number < len(table.pairs) else None
            for number in distinct.tolist()
        ]
        kinds = {type(value) for value in plain if value is not None}
        if kinds not in ({int}, {float}):
            common(np.array([plain.index(value) for value in plain])[which])
            return from_python(plain[0])
        known = np.array([value is not None for value in plain])
        return numbers(np.array([x or 0 for x in plain])[which], known[which], kinds.pop())


@lru_cache(maxsize=64)
def _triangles(shape: tuple[int, ...]) -> Nested:
    """Places in the flat attention array. Each query's row ends at its own position."""
    return tuple(
        tuple(tuple(tuple(row[: query + 1]) for query, row in enumerate(head)) for head in layer)
        for layer in np.arange(np.prod(shape)).reshape(shape).tolist()
    )
