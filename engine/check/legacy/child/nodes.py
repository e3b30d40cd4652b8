"""The script's Value class, whatever it is called and however it keeps its graph."""

import math
import re
from array import array
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import chain
from numbers import Real
from operator import attrgetter
from types import FrameType, FunctionType
from typing import Any, NamedTuple, Self

from ..messages import Line
from .constructor import Constructor

Node = Any

DATA = ("data", "value", "val", "_data", "_value", "v", "x", "d")
GRAD = ("grad", "gradient", "_grad", "adjoint", "derivative", "g")
LEARNS = re.compile(r"(requires?|needs?)_?grad|trainable|learnable")
FROZEN = re.compile(r"frozen|const|no_?grad")
PROBE = 2.0
"""The gradient that a closure is tried with. Not 1, which would hide its failing to use it."""
_ABSENT = object()


class Edges(NamedTuple):
    operands: Sequence[Node]
    slopes: Sequence[float] | None
    """None where only the backward pass can tell."""
    tangled: bool = False
    deaf: bool = False
    """Its closure hands on the same amounts whatever its own gradient is."""


def real(number: Any) -> float:
    """NaN stands for whatever isn't a real number, such as the root of a negative one."""
    try:
        return float(number)
    except (TypeError, ValueError, OverflowError):
        return math.nan


def reals(numbers: Sequence[Any]) -> "array[float]":
    try:
        return array("d", numbers)
    except (TypeError, OverflowError):
        return array("d", map(real, numbers))


class NodeClass:
    def __init__(self, cls: type[Any], data: str, grad: str) -> None:
        self.cls, self.data_name, self.grad_name = cls, data, grad
        self.data: Callable[[Node], Any] = attrgetter(data)
        self.grad: Callable[[Node], Any] = attrgetter(grad)
        self.constructor = Constructor(cls.__init__)
        self.on_creation = self.constructor.tell
        self.backward: Line | None = None
        """Where the backward pass is defined, once it has been found."""
        self._others: dict[type, list[str]] = {}

    @classmethod
    def made_by(cls, frame: FrameType) -> Self | None:
        """The class of scalar nodes whose `__init__` this frame is entering, if it is one."""
        code = frame.f_code
        arguments = [frame.f_locals.get(name) for name in code.co_varnames[: code.co_argcount]]
        if len(arguments) < 2 or not isinstance(arguments[1], Real):
            return None
        for base in reversed(type(arguments[0]).__mro__):
            init = vars(base).get("__init__")
            acts = any(hasattr(base, name) for name in ("__add__", "__mul__", "backward"))
            if isinstance(init, FunctionType) and acts:
                names = {*init.__code__.co_names, *_slots(base)}
                data = next((name for name in DATA if name in names), None)
                grad = next((name for name in GRAD if name in names), None)
                if data and grad:
                    return cls(base, data, grad)
        return None

    def accessors(self, name: str) -> tuple[Callable[[Node], Any], Callable[[Node, Any], None]]:
        """How an attribute is read and written when nothing stands in for it."""
        stored: Any = getattr(self.cls, name, None)
        if hasattr(stored, "__set__"):
            return stored.__get__, stored.__set__
        return (
            lambda node: vars(node).get(name, stored),
            lambda node, value: node.__dict__.update({name: value}),
        )

    @contextmanager
    def standing_in(
        self, name: str, read: Callable[[Node], Any], write: Callable[[Node, Any], None]
    ) -> Iterator[None]:
        """Send every node's reads and writes of an attribute through these functions."""
        own = vars(self.cls).get(name, _ABSENT)
        setattr(self.cls, name, property(read, write))
        try:
            yield
        finally:
            delattr(self.cls, name) if own is _ABSENT else setattr(self.cls, name, own)

    def operands(self, node: Node) -> Sequence[Node]:
        return self._stored(node, ())[0]

    def edges(self, nodes: Iterable[Node], given: Iterable[tuple[Any, ...]]) -> list[Edges]:
        """Each node's operands and claimed slopes. `given` has their constructors' arguments.

        A closure is asked for its slopes by running it against make-believe gradients.
        """
        reads: list[Node] = []
        writes: list[tuple[Node, Any]] = []
        node = None

        def read(other: Node) -> float:
            reads.append(other)
            return PROBE if other is node else 0.0

        found = []
        with self.standing_in(self.grad_name, read, lambda *write: writes.append(write)):
            for node, arguments in zip(nodes, given):
                operands, slopes, closure = self._stored(node, arguments)
                if operands and slopes is None and closure:
                    del reads[:], writes[:]
                    found.append(_probe(node, operands, closure, reads, writes))
                else:
                    found.append(Edges(operands, slopes))
        return found

    def columns(self, nodes: list[Node]) -> tuple[list[Any], list[Any]] | None:
        """All the operands and all the slopes at once, if each is a sequence in one attribute."""
        sample = next((node for node in reversed(nodes) if self.operands(node)), None)
        if sample is None:
            return None
        columns = []
        with suppress(AttributeError, StopIteration):
            for wanted in self._stored(sample, ())[:2]:
                held = (n for n in self._attributes(sample) if getattr(sample, n, ()) is wanted)
                columns.append([*map(attrgetter(next(held)), nodes)])
            operands, slopes = columns
            if {*map(type, operands), *map(type, slopes)} <= {tuple, list}:
                regular = {*map(type, chain.from_iterable(operands))}
                if all(issubclass(kind, self.cls) for kind in regular):
                    return (
                        (operands, slopes) if [*map(len, operands)] == [*map(len, slopes)] else None
                    )
        return None

    def is_frozen(self, node: Node) -> bool:
        """Whether a flag such as `requires_grad` says that the node wants no gradient."""
        return any(
            bool((FROZEN if flag else LEARNS).search(name))
            for name in self._attributes(node)
            if isinstance(flag := getattr(node, name, None), bool)
        )

    def _attributes(self, node: Node) -> Iterable[str]:
        if (names := self._others.get(type(node))) is None:
            slots = _slots(type(node))
            names = [name for name in slots if name not in (self.data_name, self.grad_name)]
            self._others[type(node)] = names
        if loose := getattr(node, "__dict__", None):
            return [*names, *(key for key in loose if key not in (self.data_name, self.grad_name))]
        return names

    def _stored(
        self, node: Node, given: tuple[Any, ...]
    ) -> tuple[Sequence[Node], Sequence[float] | None, Callable[[], object] | None]:
        """Sort a node's attributes by what they hold: operands, slopes, or a closure."""
        cls = self.cls
        operands: Any = ()
        slopes: Any = None
        table = closure = None
        for name in self._attributes(node):
            held = getattr(node, name, None)
            if isinstance(held, (tuple, list, set, frozenset)):
                if not held:
                    continue
                first = next(iter(held))
                if isinstance(first, cls):
                    operands = operands or held
                elif isinstance(first, (float, int, complex, Real)):
                    slopes = slopes or held
                elif isinstance(first, (tuple, list)) and len(first) == 2:
                    columns = sorted(zip(*held), key=lambda column: not isinstance(column[0], cls))
                    if isinstance(columns[0][0], cls):
                        operands, slopes = (
                            columns[0],
                            None if callable(columns[1][0]) else columns[1],
                        )
            elif isinstance(held, dict):
                table = held
            elif isinstance(held, cls):
                operands = (*operands, held)
            elif isinstance(held, FunctionType):
                closure = held
        if slopes is not None:
            if len(slopes) != len(operands):
                slopes = [*slopes, *[0.0] * len(operands)][: len(operands)]
            return tuple(operands), slopes, None
        if isinstance(operands, (set, frozenset)) or (table and not operands):
            operands = self._in_order(list(operands or table or ()), given)
        if table and operands:
            by_id = {id(key) if isinstance(key, cls) else key: d for key, d in table.items()}
            if any(id(operand) in by_id for operand in operands):
                slopes = [by_id.pop(id(operand), 0.0) for operand in operands]
                return operands, None if any(map(callable, slopes)) else slopes, None
        return tuple(operands), None, closure

    def _in_order(self, members: list[Any], given: tuple[Any, ...]) -> Sequence[Node]:
        """A set forgets order and repeats, but the constructor was usually given a tuple."""
        members = [member for member in members if isinstance(member, self.cls)]
        for argument in given:
            if isinstance(argument, (tuple, list)) and {*map(id, argument)} == {*map(id, members)}:
                return argument
        return members


def _slots(cls: type) -> list[str]:
    declared = [vars(base).get("__slots__", ()) for base in cls.__mro__]
    names = [name for slots in declared for name in ([slots] if isinstance(slots, str) else slots)]
    return [name for name in names if not name.startswith("__")]


def _probe(
    node: Node,
    operands: Sequence[Node],
    closure: Callable[[], object],
    reads: list[Node],
    writes: list[tuple[Node, Any]],
) -> Edges:
    try:
        if closure() is not None:
            return Edges(operands, None)
    except Exception:  # it takes arguments, or will fail again when the script calls it
        return Edges(operands, None)
    if {*map(id, reads)} - {id(node), *(id(target) for target, _ in writes)}:
        return Edges(operands, None, tangled=True)
    operands = list(operands)
    slopes = [0.0] * len(operands)
    places: dict[int, list[int]] = {}
    for place, operand in enumerate(operands):
        places.setdefault(id(operand), []).append(place)
    for target, value in writes:
        if target is node:
            continue
        if id(target) not in places:
            places[id(target)] = [len(operands)]
            operands.append(target)
            slopes.append(0.0)
        free = places[id(target)]
        slopes[free.pop(0) if len(free) > 1 else free[0]] += real(value) / PROBE
    return Edges(operands, slopes, deaf=any(slopes) and id(node) not in map(id, reads))
