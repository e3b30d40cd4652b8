"""Running a loop over the weights, such as Adam's, once on whole columns of numbers.

Nothing is written until the body has finished. The last turn is then left to the real loop, which
leaves its variables as Python would and checks the columns' result.
"""

import sys
from collections import Counter, deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import repeat
from operator import attrgetter
from types import FrameType, FunctionType
from typing import Any, NamedTuple

import numpy as np

from ...addresses import address
from ...arrays import Floats, Ints
from ...compile import tape
from ...compile.kernels.columns import apply_to_columns
from ..tracing.compiler import Function
from ..tracing.outputs import Snapshot
from ..tracing.signature import is_pure, unwrapped
from ..tracing.stand_ins import AWARE, StandIn, Untraceable, gives_float, is_float, replacing
from ..tracing.writer import active
from .accelerator import Accelerator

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


@contextmanager
def _profiled(function: Any) -> Iterator[Any]:
    before = sys.getprofile()
    sys.setprofile(function)
    try:
        yield before
    finally:
        sys.setprofile(before)


class _Each(NamedTuple):
    """A call of `zip` or `enumerate` that hasn't been made."""

    function: Any
    parts: tuple[Any, ...]


def _iterable(source: Any) -> Any:
    return source.function(*map(_iterable, source.parts)) if type(source) is _Each else source


class _Items:
    """Every weight of a list at once."""

    def __init__(self, slots: Ints | slice, sweep: "Sweep") -> None:
        vars(self).update(_slots=slots, _sweep=sweep)

    def __getattr__(self, name: str) -> Column:
        return Column(self._sweep.column(name, self._slots))

    def __setattr__(self, name: str, value: Any) -> None:
        self._sweep.set_column(name, self._slots, value)

    __bool__ = __eq__ = __ne__ = __hash__ = __repr__ = _Index._refuse  # type: ignore[assignment]


class _View(NamedTuple):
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

    def __init__(self, sweeps: "Sweeps", weights: Any) -> None:
        self._sweeps, self._weights = sweeps, weights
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
        if type(source) is _Each and source.function is zip:
            return tuple(zip(*map(self.over, source.parts)))  # type: ignore[return-value]
        if type(source) is _Each and source.function is enumerate and len(source.parts) == 1:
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
        numbers = self._sweeps.read_list(items)
        if type(numbers) is np.ndarray and numbers.dtype == float:
            self.lists[address(items)] = [items, numbers, numbers]
            return Column(numbers)
        if self.slots is not None and self.slots is not numbers:
            raise Untraceable("it goes through two lists of nodes")
        self.slots = numbers
        return _Items(numbers, self)

    def filled(self, value: Any) -> Floats:
        numbers = _values(value)
        return numbers if type(value) is Column else np.full(self.length, numbers)

    def column(self, name: str, slots: Ints | slice) -> Floats:
        if (field := self._sweeps.fields.get(name)) is None:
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
        if field := self._sweeps.fields.get(name):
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


class Sweeps:
    """What a rewritten loop calls."""

    def __init__(self) -> None:
        self.accelerator: Accelerator | None = None
        self.on_update: Callable[[Sweep], None] | None = None
        self.fields: dict[str, str] = {}
        self._failures: Counter[int] = Counter()
        self._lists: list[tuple[list[Any], Any, object]] = []
        """Recent lists: a copy, what it reads as, and the weights that this holds for."""
        self._functions: dict[int, Function] = {}
        self._sweep: Sweep
        self._profile: Any = None
        """A recording's profile function, which need only hear of the script's own calls."""

    def each(self, function: Any, *parts: Any) -> _Each:
        return _Each(function, parts)

    def loop(self, body: FunctionType, source: Any) -> Any:
        done = self._attempt(body, source)
        return self._commit(done[0], source) if done else _iterable(source)

    def terms(self, term: FunctionType, items: Any) -> list[float] | None:
        """What a generator over the weights would give. Zeros alone might be ints."""
        done = self._attempt(term, items)
        is_sound = done and type(done[1]) is Column and done[1].is_float and done[1].values.any()
        return done[1].values.tolist() if done and is_sound else None

    def _attempt(self, body: FunctionType, source: Any) -> tuple[Any, Any] | None:
        """Run a body on columns. Gives the last turn's variables, and its result."""
        accelerator, code = self.accelerator, body.__code__
        if active or not (accelerator and accelerator.weights.are_held):
            return None
        if self._failures[address(code)] > 3:
            return None
        self.fields = {accelerator.kind.data_name: "data", accelerator.kind.grad_name: "grad"}
        self._sweep = sweep = Sweep(self, accelerator.weights)
        try:
            whole, last = sweep.over(source)
            with np.errstate(all="ignore"), _profiled(None) as self._profile:
                result = body(whole)
            if sweep.slots is None or not sweep.peeked.isdisjoint(sweep.lists):
                raise Untraceable("one turn depends on another")
        except (Untraceable, Exception) as failure:
            self._failures[address(code)] += 1
            if sweep.slots is not None and not isinstance(failure, ArithmeticError):
                reason = failure.args[0] if isinstance(failure, Untraceable) else ""
                reason = reason or "it does more to each weight than arithmetic"
                accelerator.note(code.co_filename, code.co_firstlineno, reason)
            return None
        self._failures[address(code)] = 0
        return last, result

    def _commit(self, last: Any, source: Any) -> Iterator[Any]:
        accelerator, sweep = self.accelerator, self._sweep
        assert accelerator and sweep.slots is not None
        weights, slots = accelerator.weights, sweep.slots
        final = slots.stop - 1 if isinstance(slots, slice) else slots[-1]
        before = {field: getattr(weights, field).copy() for field in sweep.columns}
        changed = [entry for entry in sweep.lists.values() if entry[2] is not entry[1]]
        for field, numbers in sweep.columns.items():
            stored = getattr(weights, field)
            stored[slots], stored[final] = numbers, before[field][final]
            weights.written(field, slots, sweep.are_ints[field])
        self._lists = [x for x in self._lists if all(x[1] is not old for _, old, _ in changed)]
        copies = [numbers.tolist() for _, _, numbers in changed]
        for (items, _, _), copy in zip(changed, copies):
            copy[-1] = items[-1]
            items[:] = copy
        stores = {name: x for name, x in sweep.attributes.items() if x[0] is not x[1]}
        nodes = sweep.nodes if stores else []
        for name, (_, numbers) in stores.items():
            deque(map(setattr, nodes[:-1], repeat(name), numbers.tolist()), 0)
        if "data" in sweep.columns:
            accelerator.close_tape()
            if self.on_update:
                self.on_update(sweep)
        yield last
        got = [getattr(weights, field)[final] for field in sweep.columns] + [
            e[0][-1] for e in changed
        ]
        ours = [numbers[-1] for numbers in (*sweep.columns.values(), *(e[2] for e in changed))]
        if got == ours and all(getattr(nodes[-1], name) == x[1][-1] for name, x in stores.items()):
            for (items, _, numbers), copy in zip(changed, copies):
                copy[-1] = items[-1]
                self._remember(copy, numbers)
            return
        for field, numbers in before.items():
            getattr(weights, field)[:] = numbers
        for items, numbers, _ in changed:
            items[:] = numbers.tolist()
        for name, (numbers, _) in stores.items():
            deque(map(setattr, nodes, repeat(name), numbers.tolist()), 0)
        yield from _iterable(source)

    def read_list(self, items: list[Any]) -> Any:
        """A list's floats, or where its weights are."""
        assert self.accelerator
        index = self.accelerator.weights.index
        for place, (copy, numbers, valid) in enumerate(self._lists):
            if copy[-1] is items[-1] and copy == items and valid is index:
                self._lists.insert(0, self._lists.pop(place))
                return numbers
        if {*map(type, items)} <= {int, float}:
            return self._remember(items[:], np.array(items, float))
        slots = [index.get(address(node), -1) for node in items]
        if min(slots) < 0 or len({*slots}) < len(slots):
            raise Untraceable("")
        in_a_row = slots == [*range(slots[0], slots[0] + len(slots))]
        return self._remember(
            items[:], slice(slots[0], slots[-1] + 1) if in_a_row else np.array(slots)
        )

    def _remember(self, copy: list[Any], numbers: Any) -> Any:
        assert self.accelerator
        self._lists = [(copy, numbers, self.accelerator.weights.index), *self._lists[:5]]
        return numbers

    # What the body calls

    def items(self, container: Any) -> _View:
        return _View(container, self._sweep)

    def read(self, owner: Any) -> Any:
        assert self.accelerator
        if type(owner) is not _Items and isinstance(owner, self.accelerator.kind.cls):
            raise Untraceable("one turn depends on another")
        return owner

    def written(self, owner: Any) -> Any:
        if type(owner) is not _Items:
            raise Untraceable("it changes something other than the weights")
        return owner

    def caller(self, function: Any) -> Any:
        if is_pure(function) and function is not next:
            return AWARE.get(address(function), function)
        return lambda *args, **kwargs: self._call(unwrapped(function), args, kwargs)

    def _call(self, function: Any, args: Any, kwargs: Any) -> Any:
        assert self.accelerator
        if bound := getattr(function, "__self__", None):
            function, args = unwrapped(getattr(function, "__func__", None)), (bound, *args)
        if type(function) is not FunctionType:
            raise Untraceable("it calls something that isn't plain arithmetic")
        site = self._functions.setdefault(address(function.__code__), Function(function.__code__))
        signature = self.accelerator.compiler.signature(site, function, args, kwargs)
        snapshot = Snapshot(signature.all_containers())
        try:
            paused = vars(self.accelerator), "is_paused", True
            with replacing([*signature.overrides, paused]), _profiled(self._profile):
                result = function(*args, **kwargs)
        finally:
            appended, held = snapshot.undo()
        if appended or not held or signature.has_nodes:
            raise Untraceable(f"{function.__name__} does more than arithmetic")
        return result

    def done(self) -> None:
        self._sweep.frame = sys._getframe(1)
