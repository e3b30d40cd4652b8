"""The tape that a script is adding to, and the nodes that Python holds for its slots.

A compiled call hands back *placeholders*: nodes that hold nothing but a tape and a slot. One that
is asked for more than its data or gradient has the whole tape built as real nodes.
"""

import gc
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import repeat, starmap
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np

from ...addresses import address
from ...arrays import Ints, Mask
from ...compile.kernels.order import propagate
from ...compile.linked import NO_CHOICES, Linked, NodeArrays
from ...compile.tape import ADD, COPY, MUL, NODE, RELU, sizes
from ...compile.unfolding import Layout, unfold
from ..edges import Edges, Prober
from ..nodes import SLOT, TAPE, Node, NodeClass, real, reals
from .weights import Weights

Builder = Callable[[Node, float, tuple[Node, ...], tuple[float, ...], str], None]
"""Fills in a node, given its data, operands, slopes and the name of its operation."""


_BASIC = {"add": ADD, "mul": MUL, "relu": RELU}
_tape_of, _slot_of = attrgetter(TAPE), attrgetter(SLOT)


class Connected(NamedTuple):
    """The nodes that Python made, older ones first and each after its operands."""

    nodes: list[Node]
    older: int
    arrays: NodeArrays
    is_exact: bool
    size: int
    """Of the tape, before their slopes are added to it."""
    grads: Sequence[float]
    """What they held before any backward pass."""


class LiveTape(Linked):
    def __init__(self, kind: NodeClass, weights: Weights, room: int) -> None:
        super().__init__(weights.numbers(), room)
        self._kind, self.weights, self.weight_slots = kind, weights.nodes, weights.index
        self.has_placeholders = False
        self.entered: dict[int, tuple[int, Node]] = {}
        """By address: each other node that has a slot."""
        self.made: list[tuple[Node, tuple[Any, ...], int]] = []
        """When recording, each node that Python made, its arguments and its Operator."""
        self._read: set[int] = set()
        self._pass: tuple[Ints, int, bool] | None = None
        self._reached: Mask | None = None

    def find(self, node: Node) -> int | None:
        if type(node) is self._kind.blank and node.__tape__ is self:
            return node.__slot__  # type: ignore[no-any-return]
        if (slot := self.weight_slots.get(key := address(node))) is None:
            return entry[0] if (entry := self.entered.get(key)) else None
        return slot

    def placed(self, nodes: Sequence[Node]) -> list[int] | None:
        """Their slots, if they are all this tape's placeholders."""
        try:
            is_here = [*map(_tape_of, nodes)].count(self) == len(nodes)
        except AttributeError:
            return None
        return [*map(_slot_of, nodes)] if is_here else None

    def number(self, slot: int) -> float:
        """A slot's data. A zero is an int if Python would have made one."""
        if data := self.data.item(slot):
            return data
        op, a, _, _, tag = self.code[slot].tolist()
        if op == COPY:
            return self.number(a)
        operator = tag if op == NODE else self._kind.basics.get(op, 0)
        return 0 if self._kind.operators[operator].has_int_zero else data

    def reached(self) -> Mask:
        """By slot: whether a backward pass has added to its gradient, if only a zero."""
        if self._pass and self._reached is None:
            listed, root, mirrored = self._pass
            marked = np.zeros(len(self.grad))
            marked[root] = np.nan
            propagate(self.code, self.pool, NO_CHOICES, listed, mirrored, self.data, marked)
            self._reached = np.isnan(marked)
        return np.zeros(self.size, bool) if self._reached is None else self._reached

    def gradient(self, slot: int) -> Any:
        grad = self.grad.item(slot)
        return grad if grad or self.reached()[slot] else self._kind.no_grad

    def enter(self, node: Node) -> int:
        slot = self.reserve(real(self._kind.data(node)))
        self.entered[address(node)] = slot, node
        return slot

    def input_slot(self, node: Node) -> int:
        """For a compiled call to read. ValueError if the node's number can't be put on the tape."""
        if self._owns(node):
            return self.find(node) or 0
        if not isinstance(data := self._kind.data(node), float | int):
            raise ValueError
        slot = entry[0] if (entry := self.entered.get(address(node))) else self.enter(node)
        if self.data[slot] != data and self.code[slot, 0] > 0:
            if slot in self._read:
                raise ValueError
            self.data[slot] = data
        self._read.add(slot)
        return slot

    def stand_for(self, slots: Sequence[int], moved: int = 0) -> list[Node]:
        nodes: list[Node] = [*starmap(self._kind.blank, repeat((), len(slots)))]
        for node, slot in zip(nodes, slots):
            node.__tape__ = self
            node.__slot__ = slot + moved
        self.has_placeholders = True
        return nodes

    def settled(
        self, slot_of: Ints, results: Sequence[int], base: int, inputs: Callable[[], list[Node]]
    ) -> list[Node]:
        """The results of a call that branched. Two may be one node, or one may be an input."""
        slots = slot_of[results].tolist()
        own = [*{slot for slot in slots if slot >= base}]
        nodes = dict(zip(own, self.stand_for(own)))
        if min(slots, default=base) < base:
            nodes = dict(zip(slot_of.tolist(), inputs())) | nodes
        return [*map(nodes.__getitem__, slots)]

    def ancestors(self, roots: Iterable[Node], known: set[int]) -> list[Node]:
        """The roots and what they were made from, each after its operands, up to the tape."""
        listed, operands = [], self._kind.operands
        path: list[tuple[Node, Iterator[Node]]] = [(None, iter(roots))]
        while path:
            for operand in path[-1][1]:
                if not (self._owns(operand) or (key := address(operand)) in known):
                    known.add(key)
                    path.append((operand, iter(operands(operand))))
                    break
            else:
                listed.append(path.pop()[0])
        return listed[:-1]

    def gather(self, loss: Node | None) -> Connected:
        """Give every node that Python made its edges. With no loss, older nodes count as leaves."""
        kind, made = self._kind, [node for node, _, _ in self.made]
        prober, known = Prober(kind), {*map(address, made)}
        edges = prober.edges(made, [given for _, given, _ in self.made])
        roots = [node for _, node in self.entered.values()]
        roots += [operand for found in edges for operand in found.operands]
        if loss is None:
            older = [
                *{
                    address(x): x for x in roots if address(x) not in known and not self._owns(x)
                }.values()
            ]
            edges[:0] = [Edges((), ())] * len(older)
        else:
            older = self.ancestors([*roots, loss], known)
            edges[:0] = prober.edges(older)
        for node in older:
            if address(node) not in self.entered:
                self.enter(node)
        nodes, find = older + made, self.find
        arrays = NodeArrays(
            slots=[self.entered[address(node)][0] for node in nodes],
            counts=[len(found.operands) for found in edges],
            operands=[find(operand) or 0 for found in edges for operand in found.operands],
            slopes=reals(
                [x for found in edges for x in found.slopes or repeat(np.nan, len(found.operands))]
            ),
            operators=[0] * len(older) + [operator for _, _, operator in self.made],
        )
        grads = reals([kind.grad(node) or 0 for node in nodes])
        is_exact = all(found.is_exact for found in edges)
        return Connected(nodes, len(older), arrays, is_exact, self.size, grads)

    def backward(
        self, listed: Ints, root: int, found: Connected, weights: Weights, mirrored: bool
    ) -> None:
        """The chain rule, on whatever gradients the nodes already hold."""
        grad, slots, name = self.grad, found.arrays.slots, self._kind.grad_name
        grad[: self.inputs], grad[slots], grad[root] = weights.grad, found.grads, 1.0
        propagate(self.code, self.pool, NO_CHOICES, listed, mirrored, self.data, grad)
        self._pass = listed, root, mirrored
        weights.add_pass(grad[: self.inputs], self.reached)
        for node, old, new in zip(found.nodes, found.grads, grad[slots].tolist()):
            if new != old:
                setattr(node, name, new)

    def build(self, builder: Builder) -> None:
        """Make the real nodes that the compiled calls stand for. Placeholders become theirs."""
        kind, code = self._kind, self.code[: self.size].copy()
        held = dict(self.entered.values()) | dict(enumerate(self.weights))
        slots = np.array([slot for slot, _ in self.entered.values()], np.int32)
        code[slots], code[slots, 2] = (NODE, 0, 0, 0, 0), slots
        layout = Layout.of(
            np.arange(self.inputs, self.size, dtype=np.int32), sizes(code, self.inputs), self.inputs
        )
        data = self.data[: self.size].copy()
        graph, _ = unfold(
            code, self.pool, layout, NO_CHOICES, kind.operators, self.inputs, data, {}
        )
        waiting = {x.__slot__: x for x in gc.get_referrers(self) if type(x) is kind.blank}
        origin, start = layout.origin.tolist(), graph.start.tolist()
        operands, local, grads = graph.operands.tolist(), graph.local.tolist(), self.grad.tolist()
        nodes: list[Node] = []
        for i, (slot, op, number) in enumerate(zip(origin, graph.op.tolist(), graph.data.tolist())):
            if (node := held.get(slot)) is None:
                is_last = i + 1 == len(origin) or origin[i + 1] != slot
                node = waiting.get(slot) if is_last else None
                node = object.__new__(kind.cls) if node is None else node
                edges, name = slice(start[i], start[i + 1]), graph.op_names[op]
                builder(
                    node,
                    number,
                    (*map(nodes.__getitem__, operands[edges]),),
                    (*local[edges],),
                    name,
                )
                tag = (
                    code[slot, 4] if code[slot, 0] == NODE else kind.basics.get(_BASIC.get(name, 0))
                )
                for label in () if tag is None else kind.operators[tag].labels:
                    setattr(node, *label)
                if grads[slot]:
                    setattr(node, kind.grad_name, grads[slot])
            nodes.append(node)
        self.has_placeholders = False

    def _owns(self, node: Node) -> bool:
        if type(node) is self._kind.blank:
            return node.__tape__ is self
        return address(node) in self.weight_slots


def _data(node: Node) -> Any:
    return node.__tape__.number(node.__slot__)


def _grad(node: Node) -> Any:
    return node.__tape__.gradient(node.__slot__)


def equip_placeholders(
    kind: NodeClass, build: Callable[[LiveTape], None], set_data: Callable[[Node, Any], None]
) -> None:
    """Data and gradients are read from the tape, and anything else once it has been built."""

    def built(node: Node) -> Node:
        build(getattr(node, TAPE))
        return node

    def lazy(name: str) -> property:
        return property(
            lambda node: getattr(built(node), name),
            lambda node, value: setattr(built(node), name, value),
        )

    def set_grad(node: Node, value: Any) -> None:
        node.__tape__.grad[node.__slot__] = value

    for name in kind.attributes:
        setattr(kind.blank, name, lazy(name))
    setattr(kind.blank, kind.data_name, property(_data, set_data))
    setattr(kind.blank, kind.grad_name, property(_grad, set_grad))
