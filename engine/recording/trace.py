"""Where in the source each node was made, and what the variables held at the time.

A trace counts *marks*: one for each thing that the traced code made. An episode maps marks to
its nodes, so one trace can serve every iteration of a run.
"""

from array import array
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from ..lazy import lazy

Nested: TypeAlias = int | tuple["Nested", ...]


class Site(NamedTuple):
    """A span of source. Columns count UTF-8 bytes, as `co_positions` does."""

    file: str
    line: int
    end_line: int
    column: int
    end_column: int


class Marks(NamedTuple):
    """A variable's value, where that is a node or nested lists of nodes."""

    nested: Nested


class Slot(int):
    """A plain variable's value, where that is the number in this slot of a tape."""


class Choice(int):
    """A plain variable's value, where that is this one of a tape's choices."""


class Binding(NamedTuple):
    visit: int
    name: str
    value: object
    """Marks, or a plain number, string or tuple of those."""


class Name(NamedTuple):
    """The first variable to hold a node, and where in it."""

    variable: str
    path: tuple[int, ...]
    call: int
    visit: int


@dataclass(slots=True)
class Call:
    """One call of a function. A *visit* is one stay on one of its lines."""

    function: str
    parent: int
    site: int
    """Where the parent made this call."""
    starts: list[int]
    """The first mark of each visit. Visit 0 is the entry, which binds the arguments."""
    end: int = 2**31 - 1
    bindings: list[Binding] = field(default_factory=list)

    def __getstate__(self) -> tuple[Any, ...]:
        """Plain tuples, which pickle several times as fast as named ones."""
        bindings = [
            (v, n, x.nested, 1) if type(x) is Marks else (v, n, x, 0) for v, n, x in self.bindings
        ]
        return self.function, self.parent, self.site, self.starts, self.end, bindings

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self.function, self.parent, self.site, self.starts, self.end, bindings = state
        self.bindings = [Binding(v, n, Marks(x) if marks else x) for v, n, x, marks in bindings]

    def visit_of(self, mark: int) -> int:
        return bisect_right(self.starts, mark) - 1

    def span(self, visit: int) -> range:
        """The marks made during a visit, those of deeper calls included."""
        following = self.starts[visit + 1] if visit + 1 < len(self.starts) else self.end
        return range(self.starts[visit], following)


@dataclass(eq=False)
class Trace:
    sites: list[Site] = field(default_factory=list)
    calls: list[Call] = field(default_factory=list)
    site: "array[int]" = field(default_factory=lambda: array("i"))
    """By mark: an index into `sites`, or −1 for what was made before tracing began."""
    call: "array[int]" = field(default_factory=lambda: array("i"))
    """By mark: an index into `calls`, or −1."""

    def stack(self, mark: int) -> list[tuple[int, Site]]:
        """The calls under way when a mark was made, outermost first, with each one's place."""
        stack, call, site = [], self.call[mark], self.site[mark]
        while call >= 0:
            stack.append((call, self.sites[site]))
            call, site = self.calls[call].parent, self.calls[call].site
        return stack[::-1]

    def graft(
        self,
        inner: "Trace",
        first: int,
        base: int,
        mark_of: Sequence[int],
        choices: Sequence[Any],
        done: dict[int, Nested],
        like: Sequence[Call] = (),
        varying: Sequence[Sequence[int]] = (),
    ) -> list[Call]:
        """Fill in a call from its own trace, whose marks from `first` on stand here from `base`.

        `done` has, by id, the nests of marks that have been moved already, and is given the rest.
        Gives the calls that it adds. If an earlier graft gave `like`, only the bindings whose
        places are in `varying`, by call, are moved again.
        """
        moved, end = base - first, base + len(inner.site) - first
        site, call, earlier = self.site[base], self.call[base], len(self.calls)
        known = self._places
        if len(known) < len(self.sites):
            known.update(zip(self.sites, range(len(self.sites))))
        for place in (place for place in inner.sites if place not in known):
            known[place] = len(self.sites)
            self.sites.append(place)
        sites = [*map(known.__getitem__, inner.sites), site]  # −1 stands for the caller's
        calls = [*range(earlier, earlier + len(inner.calls)), call]
        for ours, theirs, new in (self.site, inner.site, sites), (self.call, inner.call, calls):
            np.asarray(ours)[base:end] = np.array(new)[np.asarray(theirs)[first:]]

        def marks(nested: Nested) -> Nested:
            if isinstance(nested, int):
                return mark_of[nested]
            if (found := done.get(id(nested))) is None:
                is_flat = nested and type(nested[0]) is int is type(nested[-1])
                found = tuple(map(mark_of.__getitem__ if is_flat else marks, nested))  # type: ignore[arg-type]
                found = done[id(nested)] = self._rows.setdefault(found, found)
            return found

        def value(old: Any) -> object:
            kind = type(old)
            if kind is Marks:
                return Marks(marks(old.nested))
            if kind is tuple:
                return tuple(map(value, old))
            return Slot(mark_of[old]) if kind is Slot else choices[old] if kind is Choice else old

        for index, old in enumerate(inner.calls):
            starts = [start + moved for start in old.starts]
            bindings = (like[index] if like else old).bindings.copy()
            for which in varying[index] if like else range(len(bindings)):
                visit, name, held = old.bindings[which]
                bindings[which] = Binding(visit, name, value(held))
            where = calls[old.parent], sites[old.site]
            self.calls.append(Call(old.function, *where, starts, old.end + moved, bindings))
        return self.calls[earlier:]

    def convert(self, change: Callable[[Any], object]) -> None:
        """Change each plain value that a variable holds."""
        for call in self.calls:
            for place, (visit, name, value) in enumerate(call.bindings):
                if type(value) is not Marks:
                    new = tuple(map(change, value)) if type(value) is tuple else change(value)
                    call.bindings[place] = Binding(visit, name, new)

    @lazy
    def _places(self) -> dict[Site, int]:
        return {}

    @lazy
    def _rows(self) -> dict[Nested, Nested]:
        """Grafts share what they have in common, such as a matrix of weights."""
        return {}

    @lazy
    def history(self) -> dict[str, list[tuple[int, Binding]]]:
        """Every (call, binding) of each variable name, call by call."""
        history: dict[str, list[tuple[int, Binding]]] = {}
        for index, call in enumerate(self.calls):
            for binding in call.bindings:
                history.setdefault(binding.name, []).append((index, binding))
        return history

    @lazy
    def names(self) -> dict[int, Name]:
        """By mark, for the marks that some variable held."""
        names: dict[int, Name] = {}
        done: set[int] = set()
        pairs = [(i, binding) for i, call in enumerate(self.calls) for binding in call.bindings]
        for index, (visit, variable, value) in self.in_order(pairs):
            if isinstance(value, Marks):
                for path, mark in _fresh_leaves(value.nested, (), done):
                    if mark not in names and self.call[mark] >= 0:
                        names[mark] = Name(variable, path, index, visit)
        return names

    @lazy
    def variables(self) -> tuple["array[int]", list[int], list[Name]]:
        """The named marks; where each binding's share of them starts; and its first name."""
        starts: list[int] = []
        firsts: list[Name] = []
        for i, name in enumerate(self.names.values()):
            if not firsts or (name.variable, name[2:]) != (firsts[-1].variable, firsts[-1][2:]):
                starts.append(i)
                firsts.append(name)
        return array("i", self.names), starts, firsts

    def in_order(self, pairs: Sequence[tuple[int, Binding]]) -> list[tuple[int, Binding]]:
        """A binding is made as its visit ends. At a tie, calls return before the next begins."""

        def made(pair: tuple[int, Binding]) -> tuple[int, int, int]:
            index, binding = pair
            call = self.calls[index]
            time = call.span(binding.visit).stop
            entering = time == call.starts[0]
            return time, entering, index if entering else -index

        return sorted(pairs, key=made)


def _fresh_leaves(
    nested: Nested, path: tuple[int, ...], done: set[int]
) -> Iterator[tuple[tuple[int, ...], int]]:
    """The marks in a nest, skipping rows already gone through: bindings share most of theirs."""
    if isinstance(nested, int):
        yield path, nested
    elif id(nested) not in done:
        done.add(id(nested))
        for i, part in enumerate(nested):
            if isinstance(part, int):
                yield (*path, i), part
            elif id(part) not in done:
                yield from _fresh_leaves(part, (*path, i), done)
