"""What takes the place of a float: it can only do what a tape can, and all else fails loudly."""

import math
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import reduce
from types import CodeType, SimpleNamespace
from typing import Any, NoReturn, Self

from ...addresses import address
from ...compile import tape


class AttributeGuard(property):
    """Stands over an attribute of the nodes while tracing. It is no part of the script's class."""


class Untraceable(BaseException):
    """This code has to run as real Python. Not an Exception, which a script might catch."""

    place: tuple[str, int] | None = None
    """The file and line to blame, where the traceback doesn't show them."""

    def at(self, code: CodeType, line: int | None) -> Self:
        self.place = self.place or (code.co_filename, line or code.co_firstlineno)
        return self


def _binary(op: int, swapped: bool = False) -> Callable[["StandIn", Any], Any]:
    def method(self: "StandIn", other: Any) -> Any:
        if type(other) is not type(self) and not isinstance(other, (float, int)):
            return NotImplemented
        return self.apply(op, other, self) if swapped else self.apply(op, self, other)

    return method


class StandIn:
    """It passes `isinstance(x, float)`, but isn't one, so no C function can read it unnoticed."""

    __slots__ = ("is_float",)
    __class__ = property(lambda self: float)
    is_float: bool
    """Otherwise Python may have had an int or a bool."""

    def apply(self, op: int, *operands: Any) -> "StandIn":
        raise NotImplementedError

    def as_float(self) -> "StandIn":
        raise NotImplementedError

    def refuse(self, *_: object) -> NoReturn:
        raise Untraceable("it uses a node's data in a way that isn't plain arithmetic")

    __add__, __radd__ = _binary(tape.PLUS), _binary(tape.PLUS, True)
    __sub__, __rsub__ = _binary(tape.MINUS), _binary(tape.MINUS, True)
    __mul__, __rmul__ = _binary(tape.TIMES), _binary(tape.TIMES, True)
    __truediv__, __rtruediv__ = _binary(tape.DIVIDE), _binary(tape.DIVIDE, True)
    __pow__, __rpow__ = _binary(tape.POWER), _binary(tape.POWER, True)
    __gt__, __lt__ = _binary(tape.GREATER), _binary(tape.GREATER, True)
    __ge__, __le__ = _binary(tape.AT_LEAST), _binary(tape.AT_LEAST, True)
    __eq__ = _binary(tape.EQUAL)

    def __ne__(self, other: Any) -> Any:
        return 1 - same if isinstance(same := self == other, StandIn) else not same

    def __neg__(self) -> Any:
        return self * -1

    def __pos__(self) -> Any:
        return self

    def __abs__(self) -> Any:
        return self.apply(tape.ABS, self)

    def __getattr__(self, name: str) -> Any:
        self.refuse()


for _name in "bool float int index hash repr format round floordiv rfloordiv mod rmod".split():  # noqa: SIM905
    setattr(StandIn, f"__{_name}__", lambda self, *_: self.refuse())


def is_float(number: Any) -> bool:
    return number.is_float if issubclass(type(number), StandIn) else isinstance(number, float)


def gives_float(op: int, operands: Sequence[Any]) -> bool:
    if op in (tape.WHERE, tape.LARGER):
        return all(map(is_float, operands[-2:]))
    if op in (tape.GREATER, tape.AT_LEAST, tape.EQUAL):
        return False
    return op == tape.DIVIDE or op > tape.POWER or any(map(is_float, operands))


def _stand_in_among(numbers: Iterable[Any]) -> StandIn | None:
    return next((x for x in numbers if issubclass(type(x), StandIn)), None)


def _function(op: int, real: Callable[..., float]) -> Callable[..., Any]:
    def function(*operands: Any) -> Any:
        if (found := _stand_in_among(operands)) is None:
            return real(*operands)
        if op == tape.LOG and len(operands) == 2:
            return function(operands[0]) / function(operands[1])
        return found.apply(op, *operands)

    return function


def _extreme(real: Callable[..., Any]) -> Callable[..., Any]:
    def better(x: Any, y: Any) -> Any:
        if (found := _stand_in_among((x, y))) is None:
            return real(x, y)
        return (
            found.apply(tape.LARGER, x, y) if real is max else found.apply(tape.WHERE, y < x, y, x)
        )

    def extreme(*arguments: Any, **options: Any) -> Any:
        items = list(arguments[0] if len(arguments) == 1 else arguments)
        return real(items, **options) if options or not items else reduce(better, items)

    return extreme


def _compensated_sum(terms: Iterable[Any], start: Any = 0) -> Any:
    """From Python 3.12, `sum` of floats keeps what each addition rounds away."""
    for first in (terms := iter(terms)):
        if not isinstance(first, float | int):
            return sum(terms, start + first)
        numbers = [first, *terms]
        if (found := _stand_in_among([start, *numbers])) is None:
            return sum(numbers, start)
        if not all(isinstance(number, float) for number in numbers):
            found.refuse()
        total, lost = start, 0.0
        for x in numbers:
            new = total + x
            larger_first = abs(total) >= abs(x)
            lost += found.apply(tape.WHERE, larger_first, (total - new) + x, (x - new) + total)
            total = new
        return found.apply(tape.WHERE, lost * 0 == 0, total + lost, total)
    return start


class _IsFloat(type):
    def __instancecheck__(cls, thing: object) -> bool:
        return isinstance(thing, float)

    def __call__(cls, x: Any = 0.0) -> Any:
        return x.as_float() if issubclass(type(x), StandIn) else float(x)


_MATH = {
    name: _function(getattr(tape, "POWER" if name == "pow" else name.upper()), getattr(math, name))
    for name in ("exp", "log", "sqrt", "tanh", "erf", "sin", "cos", "log1p", "expm1", "pow")
} | {"fabs": _function(tape.ABS, math.fabs)}
_PAIRS: list[tuple[object, object]] = [
    *((getattr(math, name), function) for name, function in _MATH.items()),
    (math, SimpleNamespace(**vars(math) | _MATH)),
    (max, _extreme(max)),
    (min, _extreme(min)),
    (float, _IsFloat("float", (), {})),
    *([(sum, _compensated_sum)] if sys.version_info >= (3, 12) else []),
]
AWARE = {address(real): aware for real, aware in _PAIRS}
"""By address: for each of Python's own functions, one that can take stand-ins."""
REAL = {address(aware): real for real, aware in _PAIRS}
"""By address: what each thing that is swapped in while tracing stands for."""
_ABSENT = object()


@contextmanager
def replacing(changes: Iterable[tuple[Any, str, object]]) -> Iterator[None]:
    """Set names in dicts or classes for a while."""
    undo: list[tuple[Any, str, object]] = []
    try:
        for space, name, value in changes:
            held: Mapping[str, object] = space if isinstance(space, dict) else vars(space)
            undo.append((space, name, held.get(name, _ABSENT)))
            space.update({name: value}) if isinstance(space, dict) else setattr(space, name, value)
        yield
    finally:
        for space, name, value in reversed(undo):
            if isinstance(space, dict):
                space.pop(name) if value is _ABSENT else space.update({name: value})
            else:
                delattr(space, name) if value is _ABSENT else setattr(space, name, value)
