"""The script's Value class, whatever it is called and however it keeps its graph."""

import dis
import math
import os
from array import array
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from numbers import Real
from operator import attrgetter
from types import CodeType, FrameType, FunctionType
from typing import Any, Self

from ..addresses import address
from ..compile.tape import Operator
from .constructor import Constructor

Node = Any
Stored = tuple[Sequence[Node], Sequence[Any] | None, Callable[[], object] | None]
"""A node's operands; and its slopes, or else the closure that hands its gradient on."""

DATA = ("data", "value", "val", "_data", "_value", "v", "x", "d")
GRAD = ("grad", "gradient", "_grad", "adjoint", "derivative", "g")
OPERATORS = {"truediv": "div", "power": "pow", "module": "op"}
HELPERS = ("make", "new", "node", "wrap", "create", "unary", "binary", "apply", "init")
"""A function named so only builds a node for its caller."""
TAPE, SLOT = "__tape__", "__slot__"
"""Where a placeholder keeps its tape, and its slot there."""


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
        steps = dis.get_instructions(self.constructor.code)
        stored = (step.argval for step in steps if step.opname == "STORE_ATTR")
        self.attributes = tuple(dict.fromkeys([data, grad, *slot_names(cls), *stored]))
        self.hashes_by_address = getattr(cls, "__hash__") is address  # noqa: B009
        self.types = {cls}
        """The class, and the subclasses that are known to compute as it does."""
        self.classes = [cls]
        """Those that say for themselves how an attribute is read."""
        self.blank = self.subclass(cls, TAPE, SLOT)
        """The class of nodes that only stand for a slot of a tape."""
        for name in "__new__", "__init__":
            setattr(self.blank, name, getattr(object, name))
        self.no_grad: object = 0.0
        """What a new node's gradient is."""
        self.is_unordered = False
        """Operands are kept in a set, so Python itself adds gradients up in no fixed order."""
        self.operators = [Operator("op")]
        """By number. The first is for an operation that wasn't seen being made."""
        self.basics: dict[int, int] = {}
        """The operator behind each of ADD, MUL and RELU."""
        self._numbers: dict[Operator, int] = {}
        self._names: dict[int, tuple[CodeType, Operator]] = {}
        self._others = {self.blank: [*self.attributes[2:]]}
        self._columns: Callable[[Node], tuple[Any, Any]] | None = None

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
                names = {*init.__code__.co_names, *slot_names(base)}
                data = next((name for name in DATA if name in names), None)
                grad = next((name for name in GRAD if name in names), None)
                if data and grad:
                    return cls(base, data, grad)
        return None

    def subclass(self, base: type, *slots: str) -> type[Any]:
        """One of our own, which passes for its base."""

        def reduce(node: Node, protocol: int) -> object:
            twin: Node = object.__new__(base)
            for name in (self.data_name, self.grad_name, *self.attributes, *self._attributes(node)):
                if hasattr(node, name):
                    setattr(twin, name, getattr(node, name))
            return twin.__reduce_ex__(protocol)

        members = {
            "__slots__": slots,
            "__class__": property(lambda _: base),
            "__reduce_ex__": reduce,
        }
        cls = type(base.__name__, (base,), members | {"__module__": base.__module__})
        self.types.add(cls)
        self.classes.append(cls)
        return cls

    def admit(self, cls: type) -> bool:
        """Whether a subclass of the script's computes just as the Value class does."""
        if cls not in self.types:
            own = cls.__mro__[: cls.__mro__.index(self.cls)]
            methods = {n for c in own for n, m in vars(c).items() if type(m) is FunctionType}
            if methods <= {"__init__", "__repr__", "__str__"}:
                self.types.add(cls)
        return cls in self.types

    def accessors(
        self, name: str, cls: type
    ) -> tuple[Callable[[Node], Any], Callable[[Node, Any], None]]:
        """How a class reads and writes an attribute just now."""
        stored: Any = getattr(cls, name, None)
        if hasattr(stored, "__set__"):
            return stored.__get__, stored.__set__
        return (
            lambda node: node.__dict__.get(name, stored),
            lambda node, value: node.__dict__.update({name: value}),
        )

    def operator(self, frame: FrameType) -> Operator:
        """What the node that this frame has just made is called."""
        while not (operator := self._named(frame.f_code)).name and frame.f_back:
            frame = frame.f_back
        if operator.name == "pow" and frame.f_code.co_argcount == 2:
            k = frame.f_locals.get(frame.f_code.co_varnames[1])
            return Operator("pow", float(k) if type(k) in (int, float) else None)  # type: ignore[arg-type]
        return operator

    def _named(self, code: CodeType) -> Operator:
        if (known := self._names.get(address(code))) is None:
            name = code.co_name
            if name.startswith("__") and name != "__init__":
                name = name.strip("_")
                name = name[1:] if name[1:] in ("add", "mul", "sub", "truediv") else name
            elif name == "<module>" or (name == "<lambda>" and ".1" not in code.co_varnames):
                name = name.strip("<>")
            elif name.startswith("<") or name.lstrip("_").split("_")[0] in HELPERS:
                name = ""
            elif name.startswith("_"):
                name = name.lstrip("_") if code.co_argcount == 1 else ""
            if code.co_filename.startswith(os.path.dirname(__file__)):
                name = ""
            known = self._names[address(code)] = code, Operator(OPERATORS.get(name, name))
        return known[1]

    def number_of(self, operator: Operator) -> int:
        if (number := self._numbers.get(operator)) is None:
            number = self._numbers[operator] = len(self.operators)
            self.operators.append(operator)
        return number

    def labels(self, node: Node) -> tuple[tuple[str, object], ...]:
        """What else a node holds that is plain, such as micrograd's `_op`."""
        held = ((name, getattr(node, name, None)) for name in self._attributes(node))
        return tuple((name, value) for name, value in held if type(value) in (str, bool, int))

    def operands(self, node: Node) -> Sequence[Node]:
        return self.stored(node, ())[0]

    def learn_from(self, node: Node) -> None:
        """Given an operation's result, see how operands and slopes can be read quickly."""
        held = {address(getattr(node, name, None)): name for name in self._attributes(node)}
        self.no_grad = self.grad(node)
        self.is_unordered = any(
            isinstance(getattr(node, n, None), set | frozenset) for n in held.values()
        )
        names = [held.get(address(column), "") for column in self.stored(node, ())[:2] if column]
        if len(names) == 2 and all(names):
            self._columns = attrgetter(*names)

    def _attributes(self, node: Node) -> Iterable[str]:
        if (names := self._others.get(type(node))) is None:
            slots = slot_names(type(node))
            names = [name for name in slots if name not in (self.data_name, self.grad_name)]
            self._others[type(node)] = names
        if loose := getattr(node, "__dict__", None):
            return [*names, *(key for key in loose if key not in (self.data_name, self.grad_name))]
        return names

    def stored(self, node: Node, given: tuple[Any, ...]) -> Stored:
        """Sort a node's attributes by what they hold."""
        if self._columns:
            own, claimed = self._columns(node)
            if type(own) is tuple is type(claimed) and len(own) == len(claimed):
                return own, claimed, None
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
            by_id = {address(key) if isinstance(key, cls) else key: d for key, d in table.items()}
            if any(address(operand) in by_id for operand in operands):
                slopes = [by_id.pop(address(operand), 0.0) for operand in operands]
                return operands, None if any(map(callable, slopes)) else slopes, None
        return tuple(operands), None, closure

    def _in_order(self, members: list[Any], given: tuple[Any, ...]) -> Sequence[Node]:
        """A set forgets order and repeats, but the constructor was usually given a tuple."""
        members = [member for member in members if isinstance(member, self.cls)]
        for argument in given:
            if isinstance(argument, (tuple, list)) and {*map(address, argument)} == {
                *map(address, members)
            }:
                return argument
        return members


def _slot_names(cls: type) -> list[str]:
    declared = [vars(base).get("__slots__", ()) for base in cls.__mro__]
    names = [name for slots in declared for name in ([slots] if isinstance(slots, str) else slots)]
    return [name for name in names if not name.startswith("__")]


slot_names: Callable[[type], list[str]] = cache(_slot_names)
