"""The three kinds of breakpoint. Each says which events it stops on, whichever way one comes."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ...arrays import Ints
from ...errors import CommandError
from ...recording.moment import Moment
from ..expressions.catalogue import Catalogue
from ..expressions.events import Events
from ..expressions.phase_events import PhaseEvents
from ..expressions.syntax import Expression
from .places import Line, Place
from .sweep import Tick, holds, states

MOST_BREAKPOINTS = 100


class Leg(NamedTuple):
    """One phase of a search."""

    stretch: PhaseEvents
    catalogue: Catalogue
    tick: Tick
    before: Callable[[], Moment | None]
    """The event before the phase's first; None where that doesn't matter or doesn't exist."""

    def scope(self, watching: bool = False) -> Events:
        return Events(self.stretch, self.stretch.events, self.catalogue, watching=watching)

    def scope_before(self, watching: bool = False) -> Events | None:
        moment = self.before()
        return Events.at(moment, self.catalogue, watching=watching) if moment else None


@dataclass(eq=False, kw_only=True)
class Breakpoint(ABC):
    number: int = 0
    enabled: bool = True
    hits: int = 0
    """How many times a search has stopped here."""

    @property
    @abstractmethod
    def command(self) -> str:
        """What to type to make it again."""

    @property
    def line(self) -> int | None:
        return None

    @property
    def file(self) -> str | None:
        """The file that `line` is in."""
        return None

    @abstractmethod
    def stops(self, leg: Leg) -> Ints:
        """In order."""

    def depth(self, moment: Moment) -> int:
        """The frame to select at a stop."""
        return 0


@dataclass(eq=False)
class Located(Breakpoint):
    place: Place
    condition: Expression | None

    @property
    def command(self) -> str:
        return f"break {self.place.text}" + (f" if {self.condition.text}" if self.condition else "")

    @property
    def line(self) -> int | None:
        return self.place.line if isinstance(self.place, Line) else None

    @property
    def file(self) -> str | None:
        return self.place.file if isinstance(self.place, Line) else None

    def stops(self, leg: Leg) -> Ints:
        events = self.place.events(leg.stretch, every=self.condition is not None)
        if self.condition is None or not len(events):
            return events
        scope = Events(leg.stretch, events, leg.catalogue, self.place.depth)
        return events[holds(self.condition, scope, leg.tick)]

    def depth(self, moment: Moment) -> int:
        return self.place.depth(moment)


@dataclass(eq=False)
class Conditional(Breakpoint):
    """Stops where its condition is true, and wasn't at the event before."""

    condition: Expression

    @property
    def command(self) -> str:
        return f"break if {self.condition.text}"

    def stops(self, leg: Leg) -> Ints:
        true = holds(self.condition, leg.scope(), leg.tick)
        earlier = leg.scope_before() if true[0] else None
        was_true = earlier is not None and holds(self.condition, earlier, leg.tick)[0]
        return np.flatnonzero(true & ~np.append(was_true, true[:-1])) + 1


@dataclass(eq=False)
class Watchpoint(Breakpoint):
    """Stops where its expression has a value, and had another or none at the event before."""

    expression: Expression

    @property
    def command(self) -> str:
        return f"watch {self.expression.text}"

    def stops(self, leg: Leg) -> Ints:
        events, held = states(self.expression, leg.scope(watching=True), leg.tick)
        earlier = leg.scope_before(watching=True) if held[0] is not None else None
        before = states(self.expression, earlier, leg.tick)[1][0] if earlier else held[0]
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
