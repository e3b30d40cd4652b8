"""What a loop's variables hold when its body runs once for all of the weights."""

from collections.abc import Callable
from operator import attrgetter
from types import FrameType
from typing import Any, NamedTuple

import numpy as np

from ...addresses import address
from ...arrays import Floats, Ints
from ...compile import tape
from ...compile.kernels.columns import apply_to_columns
from ..tracing.stand_ins import StandIn, Untraceable, gives_float, is_float

SHORTEST = 48
UNUSED = np.zeros(1)
UFUNCS = {tape.PLUS: np.add, tape.MINUS: np.subtract, tape.TIMES: np.multiply}


class Column(StandIn):
    """A number for each turn of the loop."""

    __slots__ = ("values",)

    def __init__(self, values: Floats, is_float: bool = True) -> None:
        self.values, self.is_float = values, is_float

    def as_float(self) -> "Column":
        return Column(self.values)

    def apply(self, op: int, *operands: Any) -> "Column":
        numbers = [*map(_values, operands)]
        if op in UFUNCS:
            return Column(UFUNCS[op](*numbers), any(map(is_float, operands)))
        arrays = [x if type(x) is np.ndarray else np.array((x,)) for x in numbers]
        x, y, z, *_ = *arrays, UNUSED, UNUSED
        if not apply_to_columns(op, x, y, z, result := np.empty(len(self.values))):
            raise ArithmeticError
        return Column(result, gives_float(op, operands))


class _Index:
    """The loop's counter, which may only pick from a list."""

    def _refuse(self, *_: object) -> bool:
        raise Untraceable("it computes with the loop's index")

    __bool__ = __eq__ = __ne__ = __hash__ = __repr__ = _refuse  # type: ignore[assignment]


def _values(number: Any) -> Any:
    if type(number) is Column:
        return number.values
    if not isinstance(number, (float, int)):
        raise Untraceable(f"it stores a {type(number).__name__}")
    return float(number)


def _as_floats(value: Any) -> Any:
    if not is_float(value):
        raise Untraceable("it may store an int or a bool")
    return value


class LoopCall(NamedTuple):
    """A call of `zip` or `enumerate` that hasn't been made."""

    function: Any
    parts: tuple[Any, ...]


def iterable(source: Any) -> Any:
    return source.function(*map(iterable, source.parts)) if type(source) is LoopCall else source


class Items:
    """Every weight of a list at once."""

    def __init__(self, slots: Ints | slice, sweep: "Sweep") -> None:
        vars(self).update(_slots=slots, _sweep=sweep)

    def __getattr__(self, name: str) -> Column:
        return Column(self._sweep.column(name, self._slots))

    def __setattr__(self, name: str, value: Any) -> None:
        self._sweep.set_column(name, self._slots, value)

    __bool__ = __eq__ = __ne__ = __hash__ = __repr__ = _Index._refuse  # type: ignore[assignment]


class ListView(NamedTuple):
    container: Any
    sweep: "Sweep"

    def __getitem__(self, index: Any) -> Any:
        if type(index) is _Index:
            return self.sweep.whole(self.container)
        self.sweep.peeked.add(address(self.container))
        return self.container[index]

    def __setitem__(self, index: Any, value: Any) -> None:
        if type(index) is not _Index or type(self.sweep.whole(self.container)) is not Column:
            raise Untraceable("it stores somewhere other than at the loop's index")
        self.sweep.lists[address(self.container)][2] = self.sweep.filled(_as_floats(value))


class Sweep:
    """One run of a loop's body on columns."""

    def __init__(
        self, weights: Any, fields: dict[str, str], read_list: Callable[[list[Any]], Any]
    ) -> None:
        """`fields` says which of a node's attributes are "data" and "grad". `read_list` gives a
        list's floats, or where its weights are."""
        self._weights, self._fields, self._read_list = weights, fields, read_list
        self.length = -1
        self.slots: Ints | slice | None = None
        self.columns: dict[str, Floats] = {}
        """The weights' data and gradients, as far as the body has changed them."""
        self.are_ints: dict[str, bool] = {}
        self.used: Floats | None = None
        """The gradients as they were last read before the data was written."""
        self.lists: dict[int, list[Any]] = {}
        """By address: a list of floats, its numbers before, and its numbers now."""
        self.attributes: dict[str, list[Floats]] = {}
        """The weights' other attributes, such as `p.m`: their numbers before, and now."""
        self.peeked: set[int] = set()
        self.frame: FrameType | None = None

    def over(self, source: Any) -> tuple[Any, Any]:
        """What the loop's variables hold: for every turn at once, and in the last."""
        if type(source) is LoopCall and source.function is zip:
            return tuple(zip(*map(self.over, source.parts)))  # type: ignore[return-value]
        if type(source) is LoopCall and source.function is enumerate and len(source.parts) == 1:
            whole, last = self.over(source.parts[0])
            return (_Index(), whole), (self.length - 1, last)
        if type(source) is range and source == range(len(source)):
            self._measure(source)
            return _Index(), source[-1]
        return self.whole(source), source[-1]

    def _measure(self, items: Any) -> None:
        if len(items) < SHORTEST or self.length not in (-1, len(items)):
            raise Untraceable("")
        self.length = len(items)

    def whole(self, items: Any) -> Any:
        if type(items) is not list:
            raise Untraceable(f"it loops over a {type(items).__name__}")
        if known := self.lists.get(address(items)):
            return Column(known[2])
        self._measure(items)
        numbers = self._read_list(items)
        if type(numbers) is np.ndarray and numbers.dtype == float:
            self.lists[address(items)] = [items, numbers, numbers]
            return Column(numbers)
        if self.slots is not None and self.slots is not numbers:
            raise Untraceable("it goes through two lists of nodes")
        self.slots = numbers
        return Items(numbers, self)

    def filled(self, value: Any) -> Floats:
        numbers = _values(value)
        return numbers if type(value) is Column else np.full(self.length, numbers)

    def column(self, name: str, slots: Ints | slice) -> Floats:
        if (field := self._fields.get(name)) is None:
            return self._attribute(name)[1]
        numbers: Floats = (
            self.columns[field]
            if field in self.columns
            else getattr(self._weights, field)[slots].copy()
        )
        if field == "grad" and "data" not in self.columns:
            self.used = numbers
        return numbers

    def set_column(self, name: str, slots: Ints | slice, value: Any) -> None:
        if field := self._fields.get(name):
            self.columns[field], self.are_ints[field] = self.filled(value), type(value) is int
        else:
            self._attribute(name)[1] = self.filled(_as_floats(value))

    @property
    def nodes(self) -> list[Any]:
        nodes, slots = self._weights.nodes, self.slots
        return nodes[slots] if isinstance(slots, slice) else [nodes[slot] for slot in slots]  # type: ignore[union-attr]

    def _attribute(self, name: str) -> list[Floats]:
        if name not in self.attributes:
            numbers = [*map(attrgetter(name), self.nodes)]
            if not {*map(type, numbers)} <= {int, float} or hasattr(
                getattr(type(self.nodes[0]), name, None), "fget"
            ):
                raise Untraceable(f"each weight's {name} isn't a plain number")
            self.attributes[name] = [np.array(numbers, float)] * 2
        return self.attributes[name]
