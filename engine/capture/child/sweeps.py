"""Running a loop over the weights, such as Adam's, once on whole columns of numbers.

Nothing is written until the body has finished. The last turn is then left to the real loop, which
leaves its variables as Python would and checks the columns' result.
"""

import sys
from collections import Counter, deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import repeat
from types import FunctionType
from typing import Any

import numpy as np

from ...addresses import address
from ..tracing.outputs import Snapshot
from ..tracing.reach import is_pure, unwrapped
from ..tracing.stand_ins import AWARE, Untraceable, replacing
from ..tracing.writer import active
from .accelerator import Accelerator
from .columns import Column, Items, ListView, LoopCall, Sweep, iterable


@contextmanager
def _profiled(function: Any) -> Iterator[Any]:
    before = sys.getprofile()
    sys.setprofile(function)
    try:
        yield before
    finally:
        sys.setprofile(before)


class Sweeps:
    """What a rewritten loop calls."""

    def __init__(self) -> None:
        self.accelerator: Accelerator | None = None
        self.on_update: Callable[[Sweep], None] | None = None
        self._failures: Counter[int] = Counter()
        self._lists: list[tuple[list[Any], Any, object]] = []
        """Recent lists: a copy, what it reads as, and the weights that this holds for."""
        self._sweep: Sweep
        self._profile: Any = None
        """A recording's profile function, which need only hear of the script's own calls."""

    def each(self, function: Any, *parts: Any) -> LoopCall:
        return LoopCall(function, parts)

    def loop(self, body: FunctionType, source: Any) -> Any:
        done = self._attempt(body, source)
        return self._commit(done[0], source) if done else iterable(source)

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
        fields = {accelerator.kind.data_name: "data", accelerator.kind.grad_name: "grad"}
        self._sweep = sweep = Sweep(accelerator.weights, fields, self._read_list)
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
        yield from iterable(source)

    def _read_list(self, items: list[Any]) -> Any:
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

    def items(self, container: Any) -> ListView:
        return ListView(container, self._sweep)

    def read(self, owner: Any) -> Any:
        assert self.accelerator
        if type(owner) is not Items and isinstance(owner, self.accelerator.kind.cls):
            raise Untraceable("one turn depends on another")
        return owner

    def written(self, owner: Any) -> Any:
        if type(owner) is not Items:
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
        site = self.accelerator.compiler.site(function.__code__)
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
