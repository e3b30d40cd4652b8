"""A tape being written, and the stand-ins whose arithmetic writes to it."""

import math
from array import array
from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from random import Random
from typing import Any, NamedTuple, NoReturn

import numpy as np

from ...addresses import address
from ...arrays import Ints
from ...compile import tape
from ...compile.tape import ADD, COPY, GATHER, MUL, SELECT, UNSETTLED, WIDTH, Tape
from ...recording.trace import Choice, Marks, Nested, Slot, Trace
from ...recording.tracer import Tracer
from .stand_ins import StandIn, Untraceable, gives_float

Node = Any
active: list["Writer"] = []
"""The tapes being written, innermost last."""


class Branched(Untraceable):
    """The code asked whether a number is true, and must be run once for each answer."""

    def __init__(self) -> None:
        chance = " or on a random number" if active and active[-1].draws else ""
        super().__init__(f"it branches on a node's data{chance}")


class Pinned(Untraceable):
    """An open whole number was used for more than choosing a node, so its value counts."""


class Folded(Untraceable):
    """A node that was folded into a sum of products has been used again."""


class RandomCall(NamedTuple):
    rng: Random
    method: Callable[..., float]
    args: tuple[float, ...]


class Number(StandIn):
    """A number that is known only when the tape runs."""

    __slots__ = ("is_plain", "slot", "writer")

    def __init__(
        self, writer: "Writer", slot: int, is_plain: bool = False, is_float: bool = True
    ) -> None:
        """Unless it `is_plain`, the slot may be a node's."""
        self.writer, self.slot, self.is_plain, self.is_float = writer, slot, is_plain, is_float

    def apply(self, op: int, *operands: Any) -> "Number":
        return active[-1].plain(op, *operands)

    def as_float(self) -> "Number":
        writer = active[-1]
        return Number(writer, writer.slot(self), self.is_plain or self.writer is not writer)

    def refuse(self, *_: object) -> NoReturn:
        active[-1].fail(Untraceable("it uses a node's data in a way that isn't plain arithmetic"))

    def __bool__(self) -> bool:
        writer = active[-1]
        if (slot := writer.slot(self)) < 0:
            return True  # the built-in model's temperature, which has another tape for 0
        if slot in writer.answers:
            return writer.answers[slot]
        return writer.decide(slot) if writer.decide else writer.fail(Branched())


class Open:
    """A whole number, such as a token, that may differ each time that the tape runs."""

    __slots__ = ("argument", "choice", "writer")
    __class__ = property(lambda self: int)

    def __init__(self, writer: "Writer", argument: int, choice: int) -> None:
        """`argument` is −1 for a token of the built-in model, whose loops do the comparing."""
        self.writer, self.argument, self.choice = writer, argument, choice

    def __eq__(self, other: object) -> bool:
        return self is other if self.argument < 0 and type(other) is Open else self.pin()

    def pin(self, *_: object) -> NoReturn:
        self.writer.fail(Pinned("it computes with a token", self.writer, self.argument))

    def __getattr__(self, name: str) -> Any:
        self.pin()


for _name in "add sub mul truediv floordiv mod pow and or xor lshift rshift".split():  # noqa: SIM905
    setattr(Open, f"__{_name}__", Open.pin)
    setattr(Open, f"__r{_name}__", Open.pin)
for _name in "bool index int float hash repr format neg abs ne lt le gt ge".split():  # noqa: SIM905
    setattr(Open, f"__{_name}__", Open.pin)


def pick(table: Any, index: Any) -> Any:
    """`table[index]`, while a tape is being written."""
    return active[-1].select(table, index) if type(index) is Open else table[index]


def _nests(trace: Trace, end: int) -> Iterator[int]:
    """By id: the lists that variables held, of marks that all come before `end`."""

    def last(nested: Any) -> Any:
        is_flat = not nested or type(nested[0]) is int is type(nested[-1])
        return max(
            nested if is_flat else (last(x) if type(x) is tuple else x for x in nested), default=0
        )

    for call in trace.calls:
        for _, _, value in call.bindings:
            if type(value) is Marks and type(value.nested) is tuple and last(value.nested) < end:
                yield id(value.nested)


class Writer:
    """Until the tape is finished, constant k goes by the slot −1 − k."""

    def __init__(self, inputs: Sequence[object], blank: type, folds: bool = True) -> None:
        """`blank` is the class of the nodes that stand for slots."""
        self.inputs = self.size = len(inputs)
        self.slots = dict(zip(map(address, reversed(inputs)), reversed(range(len(inputs)))))
        """By address: the slot of each input and node."""
        self.code, self.pool = array("i", bytes(4 * WIDTH * len(inputs))), array("i")
        self.tracer: Tracer | None = None
        self.answers: dict[int, bool] = {}
        """By slot: the branches taken so far."""
        self.decide: Callable[[int], bool] | None = None
        """Takes a branch that hasn't been met."""
        self.draws: list[RandomCall] = []
        self.failure: Untraceable | None = None
        """Kept in case the script swallows it."""
        self.picked: list[tuple[Open, list[Node], list[Node]]] = []
        """Each row that `select` made, with a copy: unlike a real row, it mustn't change."""
        self.blank, self._folds, self._alive = blank, folds, [inputs]
        self._constants: dict[tuple[float, float], int] = {}
        self._known: dict[tuple[int, ...], Number] = {}
        self._blocks: dict[object, Ints] = {}
        self._moved: dict[tuple[object, ...], dict[int, Nested]] = {}
        self._product = self._total = -1

    def fail(self, failure: Untraceable) -> NoReturn:
        self.failure = self.failure or failure
        raise failure

    def restart(self, decide: Callable[[int], bool]) -> None:
        """Write the code again. The pool and the constants stay."""
        del self.code[WIDTH * self.inputs :]
        self.size, self.decide, self.draws, self._known = self.inputs, decide, [], {}
        self._product = self._total = -1

    def emit(self, op: int, a: int, b: int, n: int = 0, tag: int = 0) -> int:
        self.code.extend((op, a, b, n, tag))
        if self.tracer:
            self.tracer.mark()
        self.size += 1
        return self.size - 1

    def node(self, slot: int, node: Node = None) -> Node:
        """A node that stands for a slot: the one given, or a blank."""
        node = object.__new__(self.blank) if node is None else node
        self._alive.append(node)
        self.slots[address(node)] = slot
        return node

    def slot(self, thing: Any) -> int:
        """Of a node, a Number or a constant."""
        if type(thing) is Number and thing.writer is self:
            return thing.slot
        if (slot := self.slots.get(address(thing))) is not None:
            return slot
        if type(thing) is Open:
            thing.pin()
        if type(thing) is Number or not isinstance(thing, float | int):
            self.fail(Folded("it uses a value from outside what could be followed"))
        key = float(thing), math.copysign(1, thing)
        return self._constants.setdefault(key, -1 - len(self._constants))

    def plain_slot(self, number: Any) -> int:
        """A slot through which no gradient can flow."""
        if type(number) is Number and not (number.is_plain or number.writer is not self):
            number = self.plain(COPY, number)
        return self.slot(number)

    def plain(self, op: int, *operands: Any) -> Number:
        key = op, *map(self.slot, operands)
        known, sure = self._known.get(key), gives_float(op, operands)
        if known is not None and known.is_float != sure:
            return Number(self, known.slot, True, sure)
        if known is None:
            a, b, c = (*key[1:], key[1], key[1])[:3]
            slot = self.emit(op, a, b, c if op == tape.WHERE else 0)
            known = self._known[key] = Number(self, slot, True, sure)
        return known

    def draw(self, rng: Random, method: Callable[..., float], args: tuple[Any, ...]) -> Number:
        if not {*map(type, args)} <= {int, float}:
            self.fail(Untraceable("it draws a random number that depends on a node's data"))
        self.add_draws([RandomCall(rng, method, args)])
        return Number(self, self.emit(tape.DRAWN, self.size, self.size), is_plain=True)

    def add_draws(self, draws: Sequence[RandomCall]) -> None:
        if draws and self.answers:
            self.fail(Untraceable("it draws a random number on one side of a branch"))
        self.draws += draws

    def basic(self, op: int, a: Node, b: Any, may_fold: bool) -> Node:
        """a + b, a · b or relu(a). A product that is at once added to a sum becomes part of it."""
        slots, last = self.slots, self.size - 1
        if (left := slots.get(address(a))) is None:
            left = self.slot(a)
        right = None if type(b) is Number else slots.get(address(b))
        if op == MUL and right is not None:
            self._product = self.size if may_fold and self._folds else -1
        elif op == ADD and self._product == last:
            if right == last != left:
                return self._fold(b, a, left)
            if left == last and type(b) in (int, float) and b == 0:
                return self._fold(a, None, 0)
        return self.node(self.emit(op, left, self.plain_slot(b) if right is None else right))

    def dot(self, a: Sequence[Node], b: Sequence[Node]) -> Node:
        """A whole sum of products at once."""
        pairs = [*map(self.slots.get, map(address, chain.from_iterable(zip(a, b))))]
        self.pool.extend(pairs)  # type: ignore[arg-type]
        return self.node(self.emit(GATHER, len(self.pool) - len(pairs), 0, len(pairs) // 2))

    def _fold(self, product: Node, total: Node, start: int) -> Node:
        code, self._product = self.code, -1
        self.pool.extend(code[-4:-2])
        del code[-WIDTH:], self.slots[address(product)]
        self.size -= 1
        if self.tracer:
            self.tracer.unmark()
        if total is not None and start == self._total == self.size - 1:
            code[-2] += 1
            del self.slots[address(total)]
        else:
            self._total = self.emit(GATHER, len(self.pool) - 2, start, 1, total is not None)
        return self.node(self._total)

    def select(self, table: Any, index: Open) -> Any:
        """One of a list of evenly spaced nodes, or one row of a matrix of them."""
        if index.writer is not self or type(table) not in (list, tuple) or len(table) < 2:
            index.pin()
        is_matrix = type(table[0]) is list
        rows = table if is_matrix else [[item] for item in table]
        if any(type(row) is not list or len(row) != len(rows[0]) for row in rows) or not rows[0]:
            index.pin()
        slots = np.array([[self.slots.get(address(node), -1) for node in row] for row in rows])
        stride = int(slots[1, 0] - slots[0, 0])
        if type(rows[0][0]) is Number or min(slots.min() + 1, stride) <= 0:
            index.pin()
        if (np.diff(slots, axis=0) != stride).any():
            index.pin()
        firsts = slots[0].tolist()
        row = [self.node(self.emit(SELECT, a, stride, index.choice, len(rows))) for a in firsts]
        self.picked.append((index, row, row[:]))
        return row if is_matrix else row[0]

    def placed(self, things: Sequence[Any]) -> Ints:
        """The slots of a call's inputs."""
        slots: list[Any] = [*map(self.slots.get, map(address, things))]
        return np.array([*map(self.plain_slot, things)] if None in slots else slots, np.int32)

    def block_slots(self, block: Any) -> Ints:
        if block not in self._blocks:
            self._blocks[block] = self.placed(block.nodes)
        return self._blocks[block]

    def inline(
        self, inner: Tape, blocks: Sequence[Any], loose: Ints, choices: Sequence[Any]
    ) -> int | None:
        """Copy in a finished tape; return how far its slots moved, or None if it doesn't fit.

        Its inputs are the nodes of some Blocks of weights, and then the `loose` slots.
        """
        from ...compile.kernels.link import relocate

        first, count, base = inner.inputs, inner.end - inner.inputs, self.size
        slot_of = inner.wired([*map(self.block_slots, blocks), loose])
        slot_of[inner.end :] = [*map(self.slot, inner.values[inner.end :].tolist())]
        chosen = [-1 - c.choice if type(c) is Open else c for c in choices]
        rows = np.empty((count, WIDTH), np.int32)
        pool = np.empty(inner.most_pool, np.int32)
        given = inner.code, inner.pool, first, inner.end, slot_of, np.array(chosen, np.int32)
        if (filled := relocate(*given, rows, base, pool, 0, UNSETTLED)) < 0:
            return None
        if filled:
            rows[(rows[:, 0] == tape.NODE) | (rows[:, 0] == GATHER), 1] += len(self.pool)
            self.pool.frombytes(pool[:filled].tobytes())
        self.code.frombytes(rows.tobytes())
        self.size += count
        if count and (tracer := self.tracer):
            tracer.mark(count=count)
            if inner.trace:
                opened = [Choice(c.choice) if type(c) is Open else c for c in choices]
                done = dict(kept := self._moved.setdefault((inner, *blocks), {}))
                tracer.trace.graft(inner.trace, first, base, slot_of.data, opened, done)
                if blocks and not kept:  # a matrix of weights has the same marks in every copy
                    kept.update({x: done[x] for x in _nests(inner.trace, first - len(loose))})
        return base - first

    def finish(self) -> Tape:
        from ...compile.kernels.link import relocate

        trace = self.tracer.trace if self.tracer else None
        if trace:
            trace.convert(self._traced)
        end, constants = self.size, [value for value, _ in self._constants]
        code = np.zeros((end + len(constants), WIDTH), np.int32)
        code[:end] = np.frombuffer(self.code, np.int32).reshape(-1, WIDTH)
        code, pool = (np.where(x < 0, end - 1 - x, x) for x in (code, np.array(self.pool)))
        if trace:
            trace.convert(lambda x: Slot(end - 1 - x) if type(x) is Slot and x < 0 else x)
        filled = 0
        if len(pool):  # a copy onto itself finds the sums whose operands stand in a row
            same, old = np.arange(len(code), dtype=np.int32), pool
            choices = -1 - np.arange(code[:, 3].max() + 1, dtype=np.int32)
            pool, rows = np.empty_like(pool), code[self.inputs :]
            filled = relocate(
                code, old, self.inputs, end, same, choices, rows, self.inputs, pool, 0, UNSETTLED
            )
        values = np.append(np.zeros(end), constants)
        return Tape(code, pool[:filled].copy(), values, self.inputs, end, trace)

    def _traced(self, value: Any) -> Any:
        if type(value) is Open:
            return Choice(value.choice)
        return Slot(self.slot(value)) if type(value) is Number else value
