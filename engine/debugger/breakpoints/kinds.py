"""The three kinds of breakpoint. Each says which events it stops on, whichever way one comes."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...arrays import Ints
from ...errors import CommandError
from ...recording.moment import Moment
from ..expressions.events import EventScope
from ..expressions.names import KnownNames
from ..expressions.phase_events import PhaseEvents
from ..expressions.syntax import Expression
from .locations import BreakLocation
from .sweep import Tick, sweep

MOST_BREAKPOINTS = 100
ANYWHERE = BreakLocation()


class PhaseScan(NamedTuple):
    """One phase of a search."""

    phase: PhaseEvents
    known: KnownNames
    tick: Tick
    before: Callable[[], Moment | None]
    """The event before the phase's first; None where that doesn't matter or doesn't exist."""

    def values(self, expression: Expression, as_truth: bool) -> tuple[Ints, NDArray[Any]]:
        """See `sweep`."""
        scope = EventScope(self.phase, np.ones(1, int), self.known, watching=not as_truth)
        return sweep(expression, scope, self.tick, as_truth, whole_phase=True)

    def value_before(self, expression: Expression, as_truth: bool, default: object) -> Any:
        if (moment := self.before()) is None:
            return default
        scope = EventScope.at(moment, self.known, watching=not as_truth)
        return sweep(expression, scope, self.tick, as_truth)[1][0]


@dataclass(eq=False, kw_only=True)
class Breakpoint(ABC):
    number: int = 0
    enabled: bool = True
    hits: int = 0
    """How many times a search has stopped here."""
    place: BreakLocation = ANYWHERE

    @property
    @abstractmethod
    def command(self) -> str:
        """What to type to make it again."""

    @property
    def line(self) -> int | None:
        return self.place.line

    @property
    def file(self) -> str | None:
        return self.place.file

    @abstractmethod
    def stops(self, scan: PhaseScan) -> Ints:
        """In order."""


@dataclass(eq=False)
class Located(Breakpoint):
    condition: Expression | None

    @property
    def command(self) -> str:
        return f"break {self.place.text}" + (f" if {self.condition.text}" if self.condition else "")

    def stops(self, scan: PhaseScan) -> Ints:
        events = self.place.events(scan.phase, every=self.condition is not None)
        if self.condition is None or not len(events):
            return events
        scope = EventScope(
            scan.phase, events, scan.known, self.place.frames(scan.phase.episode.trace)
        )
        changes, true = sweep(self.condition, scope, scan.tick, as_truth=True)
        if len(changes) < len(events):
            true = np.repeat(true, np.diff(np.searchsorted(events, changes), append=len(events)))
        stops: Ints = events[true]
        return stops


@dataclass(eq=False)
class Conditional(Breakpoint):
    """Stops where its condition is true, and wasn't at the event before."""

    condition: Expression

    @property
    def command(self) -> str:
        return f"break if {self.condition.text}"

    def stops(self, scan: PhaseScan) -> Ints:
        events, true = scan.values(self.condition, True)
        was_true = true[0] and scan.value_before(self.condition, True, False)
        stops: Ints = events[true & ~np.append(was_true, true[:-1])]
        return stops


@dataclass(eq=False)
class Watchpoint(Breakpoint):
    """Stops where its expression has a value, and had another or none at the event before."""

    expression: Expression

    @property
    def command(self) -> str:
        return f"watch {self.expression.text}"

    def stops(self, scan: PhaseScan) -> Ints:
        events, held = scan.values(self.expression, False)
        before = held[0] and scan.value_before(self.expression, False, held[0])
        return events[[new is not None and new != old for old, new in zip([before, *held], held)]]


@dataclass
class Breakpoints:
    """A debugger's breakpoints, oldest first. A number is not used twice."""

    _items: list[Breakpoint] = field(default_factory=list)
    _made: int = 0

    def __iter__(self) -> Iterator[Breakpoint]:
        return iter(self._items)

    def __len__(self) -> int:
        return len(self._items)

    def add(self, new: Breakpoint) -> Breakpoint:
        """Where there is one just like it already, that one is enabled instead."""
        for old in self:
            if old.command == new.command:
                old.enabled = True
                return old
        if len(self) >= MOST_BREAKPOINTS:
            raise CommandError(f"there can be at most {MOST_BREAKPOINTS} breakpoints")
        new.number = self._made = self._made + 1
        self._items = [*self, new]  # a new list, since the screen may be going through the old
        return new

    def skip_to(self, number: int) -> None:
        """Give the next one this number, unless it has been passed."""
        self._made = max(self._made, number - 1)

    def remove(self, unwanted: list[Breakpoint]) -> None:
        self._items = [item for item in self if item not in unwanted]
