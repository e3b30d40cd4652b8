"""The nodes that traced code makes with the Value class's own constructor."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FrameType
from typing import Any, NamedTuple

from ...addresses import address
from ...compile import tape as ops
from ...compile.tape import NODE, WIDTH, Operator, Tape
from ..edges import USUAL_STEP, Edges, Prober
from ..nodes import Node, NodeClass
from .stand_ins import AttributeGuard, Untraceable, is_float, replacing
from .writer import Number, Writer, active


class _New(NamedTuple):
    node: Node
    given: tuple[Any, ...]
    operator: Operator


class Maker:
    def __init__(self, kind: NodeClass) -> None:
        self._kind, self._prober = kind, Prober(kind)
        self._new: dict[int, tuple[Writer, _New]] = {}
        self._watched = True
        self.inexact = ""
        """Why no backward pass through some operation can be compiled, if one was met."""

    def is_new(self, node: Node) -> bool:
        return address(node) in self._new

    @contextmanager
    def watching(self, named: set[str]) -> Iterator[None]:
        """Of a node from elsewhere, traced code gets a stand-in for the data, and nothing else.

        `named` has every attribute that the code names, any of which a script may give a node.
        """
        kind = self._kind
        names = {*kind.attributes, *named.difference(dir(kind.cls))}
        guards = [(cls, name, self._guard(cls, name)) for cls in kind.types for name in names]
        with replacing(guards), kind.constructor.telling(self._note):
            try:
                yield
            finally:
                self._new.clear()

    @contextmanager
    def unwatched(self) -> Iterator[None]:
        self._watched = False
        try:
            yield
        finally:
            self._watched = True

    def _guard(self, cls: type, name: str) -> AttributeGuard:
        read, write = self._kind.accessors(name, cls)
        is_data = name == self._kind.data_name

        def is_own(node: Node) -> bool:
            if new := self._new.get(address(node)):
                return new[0] is active[-1]
            return type(node) is not self._kind.blank and address(node) not in active[-1].slots

        def reading(node: Node) -> Any:
            if not self._watched or (is_own(node) and name != self._kind.grad_name):
                return read(node)
            if not is_data:
                active[-1].fail(Untraceable(f"it reads a node's {name}"))
            return Number(active[-1], active[-1].slot(node))

        def writing(node: Node, value: Any) -> None:
            is_late = address(node) in self._new and name in (
                self._kind.data_name,
                self._kind.grad_name,
            )
            if is_late or not is_own(node):
                active[-1].fail(Untraceable(f"it sets a node's {name}"))
            write(node, value)

        return AttributeGuard(reading, writing)

    def _note(self, node: Node, given: tuple[Any, ...], frame: FrameType) -> None:
        writer, kind = active[-1], self._kind
        if type(node) is not kind.cls:
            writer.fail(Untraceable(f"it makes a {type(node).__name__}"))
        self._new[address(node)] = writer, _New(node, given, kind.operator(frame))
        writer.node(writer.emit(NODE, 0, writer.slot(kind.data(node))), node)

    def connected(self, writer: Writer, run: Callable[[], Any]) -> Any:
        """Run code, then give the nodes that it made their edges: only now is every closure in
        place."""
        try:
            result = run()
            new = [entry for maker, entry in self._new.values() if maker is writer]
            nodes = [entry.node for entry in new]
            found = self._prober.edges(nodes, [entry.given for entry in new])
            for (node, _, operator), edges in zip(new, found):
                self._fill(writer, node, operator, edges)
            return result
        finally:
            self._new = {key: new for key, new in self._new.items() if new[0] is not writer}

    def _fill(self, writer: Writer, node: Node, operator: Operator, edges: Edges) -> None:
        if edges.slopes is None or not edges.is_exact:
            self.inexact = f"the backward step of {operator.name} {USUAL_STEP}"
            raise Untraceable(self.inexact)
        pairs = [writer.slot(x) for pair in zip(edges.operands, edges.slopes) for x in pair]
        row, code = WIDTH * writer.slot(node), writer.code
        code[row + 1], code[row + 3] = len(writer.pool), len(edges.operands)
        kind = self._kind
        operator = operator._replace(
            labels=kind.labels(node), has_int_zero=not is_float(kind.data(node))
        )
        code[row + 4] = kind.number_of(operator)
        writer.pool.extend(pairs)


def basic_op(tape: Tape, result: int, other: int, is_plain: bool) -> int | None:
    """Which of ADD, MUL and RELU a tape is, on inputs 0 and `other`, which may be plain."""

    def formula(slot: int) -> object:
        if slot < tape.inputs:
            return f"input {slot}"
        if slot >= tape.end:
            return float(tape.values[slot])
        op, a, b, n, _ = tape.code[slot].tolist()
        if op == ops.COPY:
            return formula(a)
        if op == NODE:
            pairs = [*map(formula, tape.pool[a : a + 2 * n].tolist())]
            return "node", formula(b), pairs[::2], pairs[1::2]
        return (
            (op, formula(a), formula(b), formula(n))
            if op == ops.WHERE
            else (op, formula(a), formula(b))
        )

    if len(tape.code) > 24 or tape.needs_settling or (tape.code[:, 0] >= ops.DIVIDE).any():
        return None
    x, y = "input 0", f"input {other}"
    operands: list[object] = [x, ("node", y, [], []) if is_plain else y]
    on = (ops.GREATER, x, 0.0)
    forms = [
        (ops.ADD, ("node", (ops.PLUS, x, y), operands, [1.0, 1.0])),
        (ops.MUL, ("node", (ops.TIMES, x, y), operands, [y, x])),
        *(
            (ops.RELU, ("node", data, [x], [slope]))
            for data in ((ops.LARGER, 0.0, x), (ops.WHERE, on, x, 0.0))
            for slope in (on, (ops.WHERE, on, 1.0, 0.0))
        ),
    ]
    if tape.end == tape.inputs + 1 and formula(result) in ((ops.ADD, x, y), (ops.MUL, x, y)):
        return int(tape.code[result, 0])  # such as __radd__, which only turns to __add__
    made = int((tape.code[:, 0] == NODE).sum())
    found = formula(result) if made == 1 + is_plain else None
    return next((op for op, form in forms if form == found), None)
