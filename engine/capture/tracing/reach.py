"""The code that a call can lead to, and the variables that it names. It must all be pure."""

import builtins
import dis
import functools
import inspect
import math
from collections.abc import Callable, Sequence
from types import (
    BuiltinFunctionType,
    CellType,
    CodeType,
    FunctionType,
    ModuleType,
)
from typing import Any, NamedTuple

from ...addresses import address
from ..nodes import NodeClass
from .chance import drawing, is_draw
from .stand_ins import AWARE, REAL, AttributeGuard, Untraceable

PLAIN = {int, float, str, bool, type(None), range, bytes}
CODE = {FunctionType, BuiltinFunctionType, ModuleType, staticmethod, classmethod, property}
PURE_BUILTINS = (
    "abs all any bool dict divmod enumerate filter float frozenset int isinstance iter len list "
    "map max min next pow range reversed round set slice sorted str sum super tuple zip object "
    "NotImplemented"
)
PURE = {address(getattr(builtins, name)) for name in PURE_BUILTINS.split()} | {
    address(functools.reduce)
}
PURE_MODULES = {"math", "_operator", "itertools", "numbers"}
CHANGES = {"STORE_GLOBAL": "sets the global", "DELETE_GLOBAL": "deletes", "IMPORT_NAME": "imports"}
UNUSED_METHODS = {"__repr__", "__str__", "__format__", "__getstate__", "__setstate__"}
CLASS_MET = "<class>"
"""Among a scope's attributes: its code may get hold of a class other than by its name."""
ARITHMETIC = {
    f"__{side}{name}__"
    for name in ("add", "sub", "mul", "truediv", "pow", "neg", "abs")
    for side in ("", "r")
}
COMPARISONS = {"__eq__", "__lt__", "__le__", "__gt__", "__ge__"}
CONSTRUCTORS = {"__init__", "__post_init__", "__new__"}
_BUILTINS = vars(builtins)
ABSENT, _EMPTY = object(), ()


def unwrapped(function: Any) -> Any:
    """A script's function, without the wrapper that hands its calls to the compiler."""
    is_ours = type(function) is FunctionType and function.__code__.co_name == "compiled_call"
    return function.__wrapped__ if is_ours else function


def held_by(cell: CellType) -> object:
    try:
        return cell.cell_contents
    except ValueError:
        return ABSENT


class _Cell(NamedTuple):
    cell: CellType

    def get(self, name: str, default: object) -> object:
        return held_by(self.cell)


Lookup = tuple[Any, str, object]
"""Something with `get`, a name, and what the name means if it isn't there."""


class Reach:
    """The code that one function or class can lead to, and the variables which that code reads."""

    def __init__(self, scope: "CodeScope", root: Any) -> None:
        self.root, self._scope = root, scope
        self.fixed: dict[int, tuple[Any, list[str], list[object], list[object]]] = {}
        """For each namespace: its `get`; and the names of functions, classes and modules, their
        defaults and their values."""
        self.values: list[object] = []
        self.variables: list[Lookup] = []
        self.readers: dict[int, tuple[CodeType, int | None]] = {}
        """By place among the variables: the code and line that lead to it."""
        self.overrides: list[tuple[Any, str, object]] = []
        """Where to put the functions that can take stand-ins."""
        self._seen: set[object] = set()
        if isinstance(root, type):
            self._class(root, is_called=root is scope.kind.cls)
        else:
            self._code(root)

    def holds(self) -> bool:
        for get, names, defaults, values in self.fixed.values():
            now = [*map(get, names, defaults)]
            if now != values and [REAL.get(address(x), x) for x in now] != values:
                return False
        return True

    def _look(self, space: Any, name: str, default: object = ABSENT, owner: object = None) -> None:
        if (place := (address(owner or space), name)) in self._seen:
            return
        self._seen.add(place)
        value = space.get(name, default)
        value = REAL.get(address(value), value)
        if type(value) not in CODE and not (isinstance(value, type) or is_draw(value)):
            self.variables.append((space, name, default))
            return
        _, names, defaults, values = self.fixed.setdefault(place[0], (space.get, [], [], []))
        names.append(name)
        defaults.append(default)
        values.append(value)
        self.values.append(value)
        if is_draw(value) and isinstance(space, dict):
            self.overrides.append((space, name, drawing(value)))
            return
        if address(value) in AWARE and isinstance(space, dict):
            self.overrides.append((space, name, AWARE[address(value)]))
        self._follow(value, name)
        if type(value) is FunctionType:
            for attribute in sorted(self._scope.attributes & vars(value).keys()):
                self._look(vars(value), attribute)

    def _follow(self, value: Any, name: str) -> None:
        if isinstance(value, staticmethod | classmethod | property):
            value = getattr(value, "fget", None) or value.__func__  # type: ignore[union-attr]
        constructor = self._scope.kind.constructor
        value = constructor.plain if value is constructor.function else unwrapped(value)
        if is_pure(value) or value in self._scope.trusted or address(value) in self._seen:
            return
        self._seen.add(address(value))
        if isinstance(value, ModuleType):
            for attribute in sorted(self._scope.attributes & vars(value).keys()):
                self._look(vars(value), attribute)
        elif isinstance(value, type) and self._scope.owns_class(value):
            self._class(value, is_called=True)
        elif type(value) is FunctionType and self._scope.owns(value.__code__):
            self._code(value)
            for variable, cell in zip(value.__code__.co_freevars, value.__closure__ or ()):
                self._look(_Cell(cell), variable, owner=cell)
            changeable = [x for x in defaults_of(value) if type(x) not in PLAIN and x is not _EMPTY]
            self.variables += [({"": default}, "", None) for default in changeable]
        elif not name.startswith("__"):
            raise Untraceable(f"it calls {name}")

    def _code(self, function: FunctionType) -> None:
        names, attributes = scan(function.__code__)
        self._scope.attributes |= attributes
        if "__class__" in attributes and function.__name__ not in COMPARISONS | ARITHMETIC:
            self._scope.attributes.add(CLASS_MET)
        for name, line in names.items():
            known = len(self.variables)
            try:
                self._look(function.__globals__, name, _BUILTINS.get(name, ABSENT))
            except Untraceable as failure:
                raise failure.at(function.__code__, line) from None
            for place in range(known, len(self.variables)):
                self.readers.setdefault(place, (function.__code__, line))

    def _class(self, cls: type, is_called: bool) -> None:
        """Having an object of a class isn't enough to run its constructor."""
        is_called |= CLASS_MET in self._scope.attributes
        unused = UNUSED_METHODS if is_called else UNUSED_METHODS | CONSTRUCTORS
        for base in filter(self._scope.owns_class, cls.__mro__):
            for name, member in list(vars(base).items()):
                member = REAL.get(address(member), member)
                is_special = name.startswith("__") and type(member) is FunctionType
                wanted = name in self._scope.attributes or (is_special and name not in unused)
                is_field = inspect.isdatadescriptor(member) and not isinstance(member, property)
                if issubclass(base, self._scope.kind.cls) and name in self._scope.kind.attributes:
                    continue
                if wanted and not (is_field or isinstance(member, AttributeGuard)):
                    self._look(vars(base), name, owner=base)


def is_pure(thing: Any) -> bool:
    if address(thing) in PURE or thing is math or getattr(thing, "__module__", "") in PURE_MODULES:
        return True
    return isinstance(thing, type) and issubclass(thing, Exception)


def defaults_of(function: FunctionType) -> tuple[Any, ...]:
    return *(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values()


@functools.cache
def scan(code: CodeType) -> tuple[dict[str, int | None], frozenset[str]]:
    """The globals that some code names, each with its line, and the attributes."""
    names: dict[str, int | None] = {}
    attributes: set[str] = set()
    waiting = [(code, set(code.co_freevars))]
    while waiting:
        part, outer = waiting.pop()
        inner = (c for c in part.co_consts if isinstance(c, CodeType))
        waiting += [(c, outer & set(c.co_freevars)) for c in inner]
        for step in dis.get_instructions(part):
            line = step.positions.lineno if step.positions else None
            if step.opname in CHANGES or (step.opname == "STORE_DEREF" and step.argval in outer):
                raise Untraceable(f"it {CHANGES.get(step.opname, 'sets')} {step.argval}").at(
                    code, line
                )
            if step.opname in ("LOAD_GLOBAL", "LOAD_NAME"):
                if not step.argval.startswith("__microgpt"):
                    names.setdefault(step.argval, line)
            elif step.opname.endswith(("_ATTR", "_METHOD")):
                attributes.add(step.argval)
    return names, frozenset(attributes)


class CodeScope:
    """What is known, for one function, of the code that its calls have reached."""

    def __init__(
        self, kind: NodeClass, owns: Callable[[CodeType], bool], trusted: Sequence[object] = ()
    ) -> None:
        """It may call what is `trusted`, besides what is known to be pure."""
        self.kind, self.owns, self.trusted = kind, owns, trusted
        self.attributes: set[str] = set()
        """Of an object, only these are looked at."""
        self.reaches: dict[int, Reach] = {}
        self.closed: set[tuple[int, type]] = set()
        """The arguments whose whole numbers can't be left open, each with the class of `self`."""

    def owns_class(self, cls: type) -> bool:
        methods = (unwrapped(REAL.get(address(m), m)) for m in vars(cls).values())
        return cls.__module__ == "__main__" or any(
            type(method) is FunctionType and self.owns(method.__code__) for method in methods
        )
