"""Everything that a call can read, as a key: equal keys mean that one tape serves both calls.

The walk goes through the arguments, and through the globals, closures and attributes that the code
names. Nodes become the tape's inputs. Whatever isn't known to be pure makes the call untraceable.
"""

import builtins
import dis
import functools
import inspect
import math
from collections.abc import Callable, Iterator, Sequence
from enum import Enum
from itertools import chain
from random import Random
from types import (
    BuiltinFunctionType,
    CellType,
    CodeType,
    FunctionType,
    MethodType,
    ModuleType,
    SimpleNamespace,
)
from typing import Any, NamedTuple

from ...addresses import address
from ..nodes import Node, NodeClass, slot_names
from .chance import DRAWS, OTHER_METHODS, drawing, is_draw
from .stand_ins import AWARE, REAL, AttributeGuard, StandIn, Untraceable
from .writer import Number, Open

PLAIN = {int, float, str, bool, type(None), range, bytes}
CODE = {FunctionType, BuiltinFunctionType, ModuleType, staticmethod, classmethod, property}
LONGEST_PLAIN = 20_000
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
_ABSENT, _EMPTY = object(), ()


def unwrapped(function: Any) -> Any:
    """A script's function, without the wrapper that hands its calls to the compiler."""
    is_ours = type(function) is FunctionType and function.__code__.co_name == "compiled_call"
    return function.__wrapped__ if is_ours else function


def _held_by(cell: CellType) -> object:
    try:
        return cell.cell_contents
    except ValueError:
        return _ABSENT


class _Cell(NamedTuple):
    cell: CellType

    def get(self, name: str, default: object) -> object:
        return _held_by(self.cell)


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
        self._class(root, is_called=root is scope.kind.cls) if isinstance(
            root, type
        ) else self._code(root)

    def holds(self) -> bool:
        for get, names, defaults, values in self.fixed.values():
            now = [*map(get, names, defaults)]
            if now != values and [REAL.get(address(x), x) for x in now] != values:
                return False
        return True

    def _look(self, space: Any, name: str, default: object = _ABSENT, owner: object = None) -> None:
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
                self._look(function.__globals__, name, _BUILTINS.get(name, _ABSENT))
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


class Block:
    """Weights in lists or a dict, which are quicker to compare with a copy than to walk."""

    def __init__(self, container: Any) -> None:
        self.container, self.nodes, self.containers = container, list[Node](), list[Any]()
        self.copy, self.shape = self._copied(container)
        self.slots: Any = None
        """Where the nodes are, for whoever runs the tape to keep."""

    def _copied(self, value: Any) -> tuple[Any, object]:
        self.containers.append(value)
        if type(value) is dict:
            parts = {key: self._copied(part) for key, part in value.items()}
            shape: object = tuple((key, part[1]) for key, part in parts.items())
            return {key: part[0] for key, part in parts.items()}, shape
        if type(value) is not list:
            raise ValueError
        if value and type(value[0]) in (list, dict):
            copies, shapes = zip(*map(self._copied, value))
            return list(copies), shapes
        self.nodes += value
        return value[:], len(value)


class Blocks(dict[int, Block]):
    """By the address of the outermost container."""

    def __init__(self, is_weight: Callable[[Node], bool]) -> None:
        self._is_weight = is_weight
        self._shapes: dict[object, int] = {}

    def find(self, container: Any) -> Block | None:
        if (block := self.get(address(container))) and block.copy == container:
            return block
        first = container
        while type(first) in (list, dict) and first:
            first = next(iter(first.values() if type(first) is dict else first))
        if not self._is_weight(first):
            return None
        try:
            block = Block(container)
        except ValueError:
            return None
        if len(block.nodes) < 4 or len({*map(type, block.nodes)}) > 1:
            return None
        if len(self) > 4096:
            self.clear()
        block.shape = "block", self._shapes.setdefault(block.shape, len(self._shapes))
        self[address(container)] = block
        return block


class Signature:
    def __init__(self, scope: CodeScope, blocks: Blocks) -> None:
        self.scope, self._blocks, self._nodes = scope, blocks, scope.kind.types
        self.key: list[object] = []
        self.blocks: list[Block] = []
        self.loose: list[Any] = []
        """The inputs that aren't in Blocks."""
        self.numbers = 0
        """How many of them are plain numbers."""
        self.containers: list[Any] = []
        """Every list, dict and object met, but those inside Blocks."""
        self.choices: list[Any] = []
        self.generators: list[Any] = []
        self.opened: list[int] = []
        """The arguments that gave `choices`."""
        self._places: dict[int, int] = {}

    @classmethod
    def of(
        cls, scope: CodeScope, blocks: Blocks, function: Any, args: Any, kwargs: Any
    ) -> "Signature":
        while True:
            self, known = cls(scope, blocks), len(scope.attributes)
            for place, value in enumerate(args):
                if (place, type(args[0])) in scope.closed or not self._open(place, value):
                    self.add(value)
            if kwargs:
                self.add(kwargs)
            self._function(function)
            self._reach(scope.kind.cls, address(scope.kind.cls))
            if len(scope.attributes) == known:
                return self
            scope.reaches.clear()

    @property
    def has_nodes(self) -> bool:
        return bool(self.blocks) or len(self.loose) > self.numbers

    def repeats(self) -> tuple[int, ...] | None:
        """Which inputs are one node, as in dot(x, x). Those in Blocks are left to the tracer."""
        loose = self.loose
        is_hashed = not self.numbers and self.scope.kind.hashes_by_address
        if len(set(loose if is_hashed else map(address, loose))) == len(loose):
            return None
        firsts: dict[int, int] = {}
        return tuple(firsts.setdefault(x, place) for place, x in enumerate(map(address, loose)))

    def inputs(self) -> list[Any]:
        return [*chain.from_iterable(block.nodes for block in self.blocks), *self.loose]

    @property
    def reaches(self) -> list[Reach]:
        return [part for part in self.key if type(part) is Reach]

    @property
    def overrides(self) -> list[tuple[Any, str, object]]:
        draws = [(rng, name, getattr(rng, name)) for rng in self.generators for name in DRAWS]
        return [
            *(change for reach in self.reaches for change in reach.overrides),
            *((vars(rng), name, drawing(x)) for rng, name, x in draws if is_draw(x)),
        ]

    def all_containers(self) -> Iterator[Any]:
        """Those inside Blocks too, and the classes, which may hold counters."""
        yield from self.containers
        yield from (c for block in self.blocks for c in block.containers)
        for reach in self.reaches:
            classes = filter(inspect.isclass, (reach.root, *reach.values))
            yield from filter(self.scope.owns_class, classes)
            yield from (
                x for x in reach.values if type(x) in (ModuleType, FunctionType) and x is not math
            )

    def _open(self, place: int, value: Any) -> bool:
        kind = type(value)
        numbers = value if kind is list or kind is tuple else (value,)
        for number in numbers:
            if type(number) is not Open and not (type(number) is int and 0 <= number < 2**30):
                return False
        if numbers:
            self.key += "open", kind is list, kind is tuple, len(numbers)
            self.choices += numbers
            self.opened.append(place)
        return bool(numbers)

    def add(self, value: Any) -> None:
        kind, key = type(value), self.key
        if kind in PLAIN:
            key += kind, value if value or kind is not float else repr(value)
        elif kind in self._nodes or kind is Number:
            key.append(("number", value.is_float) if kind is Number else "node")
            self.loose.append(value)
            self.numbers += kind is Number
        elif issubclass(kind, StandIn):
            key.append(kind)
        elif (place := self._places.get(address(value))) is not None:
            key += "again", place
        else:
            self._places[address(value)] = len(self.containers)
            self.containers.append(value)
            if kind is list or kind is tuple:
                self._sequence(value, kind)
            else:
                self._other(value, kind)

    def _sequence(self, items: Any, kind: type) -> None:
        key = self.key
        key += kind, len(items)
        if not items:
            return
        first = type(items[0])
        may_be_weights = kind is list and first is not self.scope.kind.blank and first not in PLAIN
        if may_be_weights and (block := self._blocks.find(items)):
            key.append(block.shape)
            self.blocks.append(block)
            return
        if first in self._nodes and self._nodes.issuperset(map(type, items)):
            key.append("nodes")
            self.loose += items
        elif len(items) > LONGEST_PLAIN:
            raise Untraceable(f"it reads a list of {len(items):,} items")
        elif first is not list or not self._rows(items):
            for item in items:
                self.add(item)

    def _rows(self, rows: Any) -> bool:
        """Takes in a cache of rows at once, unless there is more to it than nodes."""
        places, count = self._places, len(self.containers)
        if not (rows[0] and type(rows[0][0]) is self.scope.kind.blank):
            return False
        if [*map(type, rows)].count(list) < len(rows):
            return False
        new = dict(zip(map(address, rows), range(count, count + len(rows))))
        nodes = [*chain.from_iterable(rows)]
        if len(new) < len(rows) or not places.keys().isdisjoint(new):
            return False
        if not self._nodes.issuperset(map(type, nodes)):
            return False
        places.update(new)
        self.key.append(tuple(map(len, rows)))
        self.containers += rows
        self.loose += nodes
        return True

    def _other(self, value: Any, kind: type) -> None:
        scope, key = self.scope, self.key
        value = REAL.get(address(value), value)
        if kind is Open:
            raise Untraceable("")  # so the call is traced in line, and may yet leave it open
        if kind is dict and (block := self._blocks.find(value)):
            key.append(block.shape)
            self.blocks.append(block)
        elif kind is dict:
            self._sequence([*value, *value.values()], dict)
        elif kind is slice:
            self._sequence([value.start, value.stop, value.step], slice)
        elif kind in (set, frozenset) and PLAIN.issuperset(map(type, value)):
            self._sequence([*value], kind)
        elif value is _ABSENT or is_pure(value) or isinstance(value, Enum):
            if kind.__module__ == "itertools":
                raise Untraceable("it reads an iterator")
            key.append(value)
        elif type(function := unwrapped(value)) is FunctionType:
            self._function(function)
            for name in sorted(scope.attributes & vars(value).keys()):
                self.add(getattr(value, name))
        elif is_draw(value):
            raise Untraceable("it draws random numbers")
        elif kind is MethodType:
            self._sequence([value.__self__, value.__func__], MethodType)
        elif isinstance(value, type) and scope.owns_class(value):
            scope.attributes.add(CLASS_MET)
            self._reach(value, address(value))
        elif issubclass(kind, scope.kind.cls):
            if not scope.kind.admit(kind):
                raise Untraceable(f"{kind.__name__} has operations of its own")
            self._places.pop(address(self.containers.pop()))
            self.add(value)
        elif isinstance(value, tuple):
            self._reach(kind, address(kind))
            self._sequence([*value], kind)
        elif not isinstance(value, dict | list | set) and (
            isinstance(value, SimpleNamespace | ModuleType)
            or kind.__module__ == "argparse"
            or scope.reaches.get(address(kind))
            or scope.owns_class(kind)
            or hasattr(kind, "__dataclass_fields__")
        ):
            self._reach(kind, address(kind))
            for name, part in fields_of(value).items():
                if name in scope.attributes:
                    key.append(name)
                    self.add(part)
        elif kind is Random and OTHER_METHODS.isdisjoint(scope.attributes):
            key.append(value)
            self.generators.append(value)
        elif isinstance(value, Random):
            raise Untraceable("it draws random numbers")
        else:
            raise Untraceable(f"it uses {getattr(value, '__name__', f'a {kind.__name__}')}")

    def _function(self, function: FunctionType) -> None:
        if (
            name := address(code := function.__code__)
        ) not in self.scope.reaches and not self.scope.owns(code):
            raise Untraceable(f"it calls {function.__name__}")
        self._reach(function, name)
        for cell in function.__closure__ or ():
            self.add(_held_by(cell))
        if function.__defaults__ or function.__kwdefaults__:
            self._sequence(defaults_of(function), FunctionType)

    def _reach(self, root: Any, name: int) -> None:
        reaches = self.scope.reaches
        if (reach := reaches.get(name)) is None or not reach.holds():
            reach = reaches[name] = Reach(self.scope, root)
        self.key.append(reach)
        if reach.variables and address(reach) not in self._places:
            self._places[address(reach)] = -1
            for place, (space, variable, default) in enumerate(reach.variables):
                try:
                    self.add(space.get(variable, default))
                except Untraceable as failure:
                    raise (
                        failure.at(*reach.readers[place]) if place in reach.readers else failure
                    ) from None


def fields_of(record: Any) -> dict[str, Any]:
    if isinstance(record, type):
        return {name: REAL.get(address(x), x) for name, x in vars(record).items()}
    if slots := slot_names(type(record)):
        held = {name: getattr(record, name) for name in slots if hasattr(record, name)}
        return held | getattr(record, "__dict__", {})
    return getattr(record, "__dict__", {})
