"""Stand-ins for the model's numbers. Arithmetic on them only writes instructions."""

from array import array
from collections.abc import Iterable, Sequence
from typing import Any, Self

from ..model.value import Value
from ..recording.graph import ADD, EXP, LOG, MUL, POW, RELU
from ..recording.tracer import Tracer
from .tape import DOT, GATHER, MAX, SELECT, TOKENS, ZERO

INPUT = -1
"""Until the tape is finished, constant k goes by the slot −1 − k. The first is the input."""


class Writer:
    """The tape so far."""

    tracer: Tracer

    def __init__(self, num_params: int) -> None:
        self.num_params = num_params
        self.code = array("i", bytes(16 * num_params))
        self.start = array("i", bytes(4 * (num_params + 1)))
        self.operands = array("i")
        self.constants: dict[float | None, int] = {None: INPUT}
        self.plain: list[int] = []
        self._vector: tuple[Sequence[Symbol], array[int]] = (), array("i")

    def emit(self, op: int, a: int, b: int, n: int, operands: Iterable[int] = ()) -> int:
        self.code.extend((op, a, b, n))
        self.operands.extend(operands)
        self.start.append(len(self.operands))
        return self.tracer.mark()

    def slot(self, number: "Value | float") -> int:
        if isinstance(number, Plain):
            return number.slot
        assert not isinstance(number, Value)
        return self.constants.setdefault(number, -1 - len(self.constants))

    def operation(self, op: int, a: "Symbol", b: "Value | float" = 0) -> "Symbol":
        if isinstance(b, Symbol):
            return Symbol(self, self.emit(op, a.slot, b.slot, 0, (a.slot, b.slot)))
        return Symbol(self, self.emit(op, a.slot, self.slot(b), 0, (a.slot,)))

    def plain_operation(self, op: int, a: int, b: int, operands: Iterable[int] = ()) -> "Plain":
        self.plain.append(self.emit(op, a, b, 0, operands))
        return Plain(self, self.plain[-1])

    def select(self, first: int, stride: int, choice: int) -> "Symbol":
        operands = (first,) if first >= self.num_params else ()
        return Symbol(self, self.emit(SELECT, first, stride, choice, operands))

    def largest(self, numbers: Iterable["Plain"]) -> "Plain":
        return self.plain_operation(MAX, 0, 0, [number.slot for number in numbers])

    def dot(self, a: Sequence["Symbol"], b: Sequence["Symbol"]) -> "Symbol":
        """One instruction for a whole sum of products."""
        if a[0].slot < self.num_params:
            slots = self._vector[1] if b is self._vector[0] else self._side_by_side(b)
            return Symbol(self, self.emit(DOT, a[0].slot, slots[0], len(b), slots))
        pairs = [symbol.slot for pair in zip(a, b) for symbol in pair]
        op = DOT if len(a) > 1 and _adjacent(pairs[::2]) and _adjacent(pairs[1::2]) else GATHER
        return Symbol(self, self.emit(op, pairs[0], pairs[1], len(a), pairs))

    def _side_by_side(self, vector: Sequence["Symbol"]) -> "array[int]":
        """The slots of a matrix's input, copied together if they were scattered.

        Copying keeps the gradient's bits as long as the matrix is the vector's only user.
        """
        slots = [symbol.slot for symbol in vector]
        if not _adjacent(slots):
            slots = [self.select(slot, 0, ZERO).slot for slot in slots]
        self._vector = vector, array("i", slots)
        return self._vector[1]


def _adjacent(slots: list[int]) -> bool:
    return slots == list(range(slots[0], slots[0] + len(slots)))


class Symbol(Value):
    """A node. The operations that Value builds from the six basic ones are inherited."""

    __slots__ = ("slot", "writer")

    def __init__(self, writer: Writer, slot: int) -> None:
        self.writer, self.slot = writer, slot

    @property
    def data(self) -> float:  # type: ignore[override]
        return Plain(self.writer, self.slot)

    def __add__(self, other: Value | float) -> Value:
        return self.writer.operation(ADD, self, other)

    def __mul__(self, other: Value | float) -> Value:
        return self.writer.operation(MUL, self, other)

    def __pow__(self, k: float) -> Value:
        return self.writer.operation(POW, self, k)

    def log(self) -> Value:
        return self.writer.operation(LOG, self)

    def exp(self) -> Value:
        return self.writer.operation(EXP, self)

    def relu(self) -> Value:
        return self.writer.operation(RELU, self)


class Plain(float):
    """A plain number that is known only when the tape runs: a maximum, or the temperature."""

    writer: Writer
    slot: int
    derived: dict[tuple[int, float], "Plain"]

    def __new__(cls, writer: Writer, slot: int) -> Self:
        number = super().__new__(cls, 1.0)
        number.writer, number.slot, number.derived = writer, slot, {}
        return number

    def __neg__(self) -> float:
        return self._derive(MUL, -1)

    def __pow__(self, k: float) -> float:  # type: ignore[override]
        return self._derive(POW, k)

    def _derive(self, op: int, b: float) -> "Plain":
        if (op, b) not in self.derived:
            self.derived[op, b] = self.writer.plain_operation(op, self.slot, self.writer.slot(b))
        return self.derived[op, b]


class Token(int):
    """Whichever token stands at this index in the document."""


class Table(list[Any]):
    """A list of nodes or of rows, evenly spaced on the tape, that a Token can index."""

    def __getitem__(self, index: Any) -> Any:
        if not isinstance(index, Token):
            return super().__getitem__(index)
        first, second = self[0], self[1]
        if isinstance(first, Symbol):
            return first.writer.select(first.slot, second.slot - first.slot, TOKENS + index)
        return [Table(pair)[index] for pair in zip(first, second)]
