"""Recording one episode: the nodes that the script makes, and what it then does with them."""

import math
import threading
from array import array
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import accumulate, chain, repeat
from operator import ge
from types import CodeType, FrameType
from typing import Any

from ..messages import Drawn, Tape
from .gradients import watching_backward
from .model import Group, Members, find_moments
from .nodes import Node, NodeClass, real, reals
from .scope import members
from .updates import UpdateWatch

OPERATORS = {"truediv": "div", "power": "pow", "module": "op"}
HELPERS = ("make", "new", "node", "wrap", "create", "unary", "binary", "apply", "init")


class Take:
    """Subclasses add what `run` or `check` wants to know about each node."""

    wants_evidence = False
    """It needs the line and the numbers of every write to a gradient."""

    def __init__(self, kind: NodeClass, weights: list[Group]) -> None:
        self.kind, self.weights = kind, weights
        self.params = [node for group in weights for node in group.nodes]
        self.made: list[Node] = []
        self.nodes: list[Node] = []
        """Once there is a tape: its nodes, by id."""
        self.index = {id(node): i for i, node in enumerate(self.params)}
        self.tape: Tape | None = None
        self.traces = threading.active_count() == 1
        """It can hear of nodes through the trace function, which only one thread has."""
        self._given: list[tuple[Any, ...]] = []
        self._ops: list[str] = []
        self._exponents: dict[int, float] = {}
        self._op_names: dict[int, tuple[CodeType, str]] = {}
        self._update: UpdateWatch | None = None
        self._before: Members = []

    def note(self, node: Node, given: tuple[Any, ...], frame: FrameType) -> None:
        known = self._op_names.get(id(frame.f_code))
        op = known[1] if known else self._op_name(frame.f_code)
        while not op and frame.f_back:
            frame = frame.f_back
            op = self._op_name(frame.f_code)
        if op == "pow" and frame.f_code.co_argcount == 2:
            self._exponents[id(node)] = real(frame.f_locals.get(frame.f_code.co_varnames[1]))
        self.made.append(node)
        self._given.append(given)
        self._ops.append(op)

    def drew(self, draw: Drawn) -> None:
        draw.made = len(self.made)

    def stop(self) -> None:
        """No more nodes belong to this episode."""

    def mostly_dead(self, frame: FrameType) -> bool:
        """Whether the script has let go of most of what it made, as a validation pass does."""
        cls = self.kind.cls
        held = [value for _, value in members(frame, cls)]
        held += [x for row in held if isinstance(row, list) and len(row) < 100_000 for x in row]
        alive = self._ancestors([node for node in held if isinstance(node, cls)])
        return 2 * len(alive) < len(self.made)

    @contextmanager
    def backward(self, loss: Node, frame: FrameType) -> Iterator[None]:
        tape = self._flatten(loss)
        self._before = [
            (path, value[:] if isinstance(value, list) else value)
            for path, value in members(frame, self.kind.cls)
        ]
        with watching_backward(self.kind, tape, self.nodes, self.index, loss, self.wants_evidence):
            yield

    def await_update(self) -> None:
        self._update = UpdateWatch(self.kind, self.params)

    def finish(self) -> Tape:
        tape = self.tape or self._flatten(None)
        updated = []
        if self._update and (update := self._update.stop()):
            tape.update, frame = update, self._update.frame
            updated = [self.params[param] for param in update.order]
            update.data = [real(self.kind.data(node)) for node in self.params]
            update.left = [real(self.kind.grad(node) or 0) for node in self.params]
            update.moments = self._moments(list(members(frame, self.kind.cls)), updated)
        tape.moments = self._moments(self._before, updated)
        return tape

    def _moments(
        self, found: Members, updated: list[Node]
    ) -> tuple[list[float], list[float]] | None:
        moments = find_moments(found, updated, self.kind)
        if len(moments) < 2:
            return None
        m, v = ([by_id.get(id(node), 0.0) for node in self.params] for by_id in moments)
        return m, v

    def _op_name(self, code: CodeType) -> str:
        """What a function's nodes are called; nothing, if it only builds them for its caller."""
        if (known := self._op_names.get(id(code))) is None:
            name = code.co_name
            if name.startswith("__") and name != "__init__":
                name = name.strip("_")
                name = name[1:] if name[1:] in ("add", "mul", "sub", "truediv") else name
            elif name in ("<module>", "<lambda>"):
                name = name.strip("<>")
            elif name.startswith("<") or name.lstrip("_").split("_")[0] in HELPERS:
                name = ""
            elif name.startswith("_"):
                name = name.lstrip("_") if code.co_argcount == 1 else ""
            known = self._op_names[id(code)] = code, OPERATORS.get(name, name)
        return known[1]

    def _flatten(self, loss: Node | None) -> Tape:
        self.stop()
        kind, made = self.kind, self.made
        rows, slopes, tangled = self._edges(made, self._given)
        own = {*map(id, self.params), *map(id, made)}
        used = _others(rows, own)
        older: list[Node] = []
        if loss is not None and (id(loss) not in own or any(map(kind.operands, used.values()))):
            older = [x for x in self._ancestors([loss]) if id(x) not in own]
        older_rows, older_slopes, older_tangled = self._edges(older, repeat(()))
        used |= _others(older_rows, own)
        for node in older:
            used.pop(id(node), None)
        leaves = [*self.params, *used.values()]
        self.nodes = [*leaves, *older, *made]
        self.index = index = dict(zip(map(id, self.nodes), range(len(self.nodes))))
        rows = [*[()] * len(leaves), *older_rows, *rows]
        names = [*["op"] * (len(leaves) + len(older)), *self._ops]

        counts = [*map(len, rows)]
        operands = array("i", [*map(index.__getitem__, map(id, chain.from_iterable(rows)))])
        users = chain.from_iterable(map(repeat, range(len(rows)), counts))
        self.tape = Tape(
            shapes={group.name: group.shape for group in self.weights},
            ops=[name if count else "" for name, count in zip(names, counts)],
            start=array("i", [0, *accumulate(counts)]),
            operands=operands,
            local=reals([*chain(*older_slopes), *chain.from_iterable(slopes)]),
            data=reals([*map(kind.data, self.nodes)]),
            exponents={index[node]: k for node, k in self._exponents.items() if k == k},
            first_made=len(self.nodes) - len(made),
            tangled=tangled or older_tangled or any(map(ge, operands, users)),
        )
        return self.tape

    def _edges(
        self, nodes: list[Node], given: Iterable[tuple[Any, ...]]
    ) -> tuple[list[Sequence[Node]], list[Sequence[float]], bool]:
        """Each node's operands, each node's slopes, and whether any is tangled."""
        if columns := self.kind.columns(nodes):
            return *columns, False
        edges = self.kind.edges(nodes, given) if nodes else []
        slopes = [found.slopes or [math.nan] * len(found.operands) for found in edges]
        return [found.operands for found in edges], slopes, any(found.tangled for found in edges)

    def _ancestors(self, roots: Iterable[Node]) -> list[Node]:
        """The roots and all that they were made from, each after its operands."""
        listed, seen = [], set()
        path: list[tuple[Node, Iterator[Node]]] = [(None, iter(roots))]
        while path:
            for operand in path[-1][1]:
                if id(operand) not in seen:
                    seen.add(id(operand))
                    path.append((operand, iter(self.kind.operands(operand))))
                    break
            else:
                listed.append(path.pop()[0])
        return listed[:-1]


def _others(rows: list[Sequence[Node]], own: set[int]) -> dict[int, Node]:
    return {id(x): x for x in chain.from_iterable(rows) if id(x) not in own}
