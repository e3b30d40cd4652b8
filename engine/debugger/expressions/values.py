"""What an expression's parts evaluate to, at one event or at many at once."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import count
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ...arrays import Ints, Mask
from ...recording.nodes import Nodes
from ...recording.trace import Nested

SINGLE = Nodes(0)
EXACT_INTEGERS = 2**53
Rows: TypeAlias = Ints | slice


class NoValue(Exception):
    """A part of an expression has no value. The interpreter adds which part."""


class Absent(NoValue):
    """It has none here, but may have elsewhere in the run. In a condition that is just false."""


class Split(Exception):
    """These events can't be evaluated together. Those with equal keys may be."""

    def __init__(self, keys: Ints) -> None:
        self.keys = keys


@dataclass(slots=True, eq=False)
class Numbers:
    """A number, or nested lists of them. Arrays have a row for each event, or one for them all,
    and a column for each number."""

    values: NDArray[Any]
    """Floats or, for the result of a test, bools."""
    known: Mask
    """False for what is not computed yet."""
    layout: Nodes = SINGLE
    """The columns, nested as the lists are."""
    kind: type = float
    """What to show the numbers as: float, int or bool."""

    @property
    def true(self) -> Mask:
        true: Mask = self.known & self.values.astype(bool, copy=False)
        return true

    def part(self, layout: Nodes) -> "Numbers":
        columns = layout.flat
        return Numbers(self.values[:, columns], self.known[:, columns], numbered(layout), self.kind)

    def plain(self) -> Any:
        """The first row, as Python's own numbers and lists."""
        known = self.known[0].tolist()
        items = [self._item(x) if ok else None for x, ok in zip(self.values[0].tolist(), known)]

        def nest(part: Any) -> Any:
            return items[part] if isinstance(part, int) else [nest(inner) for inner in part]

        nested = self.layout.nested
        return nest(nested.tolist() if isinstance(nested, np.ndarray | np.integer) else nested)

    def _item(self, number: float) -> Any:
        return self.kind(number) if abs(number) < EXACT_INTEGERS else number


@dataclass(slots=True, eq=False)
class Reference:
    """Nodes whose numbers have not been read yet."""

    nodes: Nodes
    field: str | None = None
    eventually: Nodes | None = None
    """What a list that is still growing will hold."""
    choice: Ints | None = None
    """Where the nodes differ between events, `nodes.flat` has a column for each possibility, and
    this says which one each event reads."""


@dataclass(slots=True, eq=False)
class Texts:
    """Text that differs between events."""

    words: Mapping[int, str]
    choice: Ints
    """By event: its key in `words`, or −1 for no value."""

    def shared(self) -> str | None:
        return self.words.get(common(self.choice))


Value: TypeAlias = Numbers | Reference | str | list[str] | None


def numbers(values: ArrayLike, known: ArrayLike = True, kind: type = float) -> Numbers:
    """A single number: the same for every event, or one for each."""
    return shaped(np.asarray(values).reshape(-1, 1), np.asarray(known).reshape(-1, 1), SINGLE, kind)


def shaped(values: ArrayLike, known: ArrayLike, layout: Nodes, kind: type = float) -> Numbers:
    values, known = np.asarray(values, bool if kind is bool else float), np.asarray(known, bool)
    if values.shape != known.shape:
        shape = np.broadcast(values, known).shape
        values, known = (x if x.shape == shape else np.full(shape, x) for x in (values, known))
    return Numbers(values, known, layout, kind)


UNKNOWN = numbers(0, False)


def from_python(value: object) -> Value:
    """A variable's value, or a literal's."""
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, Nodes):
        return Reference(value)
    if isinstance(value, tuple):
        if any(isinstance(item, str) for item in value):
            return [str(item) for item in value]
        return listed([_number(item) for item in value])
    return _number(value)


def _number(value: object) -> Numbers:
    if value is None:
        return UNKNOWN
    if not isinstance(value, int | float):
        raise NoValue("only numbers and text can be used here")
    try:
        kind = next(kind for kind in (bool, int, float) if isinstance(value, kind))
        return numbers(float(value), kind=kind)
    except OverflowError:
        raise NoValue("this number is too large") from None


def listed(items: Sequence[Numbers]) -> Numbers:
    """Single numbers, as one list."""
    if not items:
        return shaped(np.zeros((1, 0)), True, Nodes(()))
    kinds = {item.kind for item in items if item is not UNKNOWN}
    return Numbers(
        np.hstack(np.broadcast_arrays(*(item.values for item in items))),
        np.hstack(np.broadcast_arrays(*(item.known for item in items))),
        Nodes(np.arange(len(items))),
        kinds.pop() if len(kinds) == 1 else float,
    )


def numbered(nodes: Nodes) -> Nodes:
    """The same nesting, holding 0, 1, 2 …"""
    if nodes.is_single:
        return SINGLE
    if isinstance(nodes.nested, np.ndarray):
        return Nodes(np.arange(nodes.nested.size).reshape(nodes.nested.shape))
    return _numbered(nodes.nested)


@lru_cache(maxsize=64)
def _numbered(nested: Nested) -> Nodes:
    columns = count()

    def renumber(part: Nested) -> Nested:
        return tuple(map(renumber, part)) if isinstance(part, tuple) else next(columns)

    return Nodes(renumber(nested))


def common(keys: Ints) -> int:
    """The one key that all the events share. Failing that, they are split."""
    if len(keys) > 1 and (keys != keys[0]).any():
        raise Split(keys)
    return int(keys[0])


def groups(keys: Ints) -> Iterator[Ints]:
    """The places of each distinct key."""
    order = np.argsort(keys, kind="stable")
    ordered = keys.take(order)
    return iter(np.split(order, np.flatnonzero(ordered[1:] != ordered[:-1]) + 1))
