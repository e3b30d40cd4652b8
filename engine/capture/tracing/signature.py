"""Everything that a call can read, as a key: equal keys mean that one tape serves both calls.

The walk goes through the arguments, and through the globals, closures and attributes that the code
names. Nodes become the tape's inputs. Whatever isn't known to be pure makes the call untraceable.
"""

import inspect
import math
from collections.abc import Callable, Iterator
from enum import Enum
from itertools import chain
from random import Random
from types import (
    FunctionType,
    MethodType,
    ModuleType,
    SimpleNamespace,
)
from typing import Any

from ...addresses import address
from ..nodes import Node, slot_names
from .chance import DRAWS, OTHER_METHODS, drawing, is_draw
from .reach import (
    ABSENT,
    CLASS_MET,
    PLAIN,
    CodeScope,
    Reach,
    defaults_of,
    held_by,
    is_pure,
    unwrapped,
)
from .stand_ins import REAL, StandIn, Untraceable
from .writer import Number, Open

LONGEST_PLAIN = 20_000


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
        elif value is ABSENT or is_pure(value) or isinstance(value, Enum):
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
            self.add(held_by(cell))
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
