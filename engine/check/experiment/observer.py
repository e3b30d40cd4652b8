"""Following a script as plain Python until its first update, for what a recording leaves out."""

import sys
from collections import Counter
from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from contextlib import ExitStack
from types import FrameType
from typing import TYPE_CHECKING, Any, NamedTuple

from ...capture.child.model import Group, find_weights
from ...capture.child.scope import Path, members, own_frames
from ...capture.messages import SourceLine
from ...capture.nodes import Node
from ...capture.tracing.stand_ins import replacing
from .operators import Bench, Trials, methods

if TYPE_CHECKING:  # it loads Numba, which would hold up the start of the script
    from ...capture.child.accelerator import Accelerator

FEWEST_NODES, MOST_NODES, MOST_PASSES = 2000, 300_000, 70
"""An update after fewer nodes may be part of a self-test, so the script is let run on."""

Stack = tuple[SourceLine, ...]
"""Innermost first."""


class Alias(NamedTuple):
    """A list that holds one row, or one node, over and over."""

    name: str
    length: int
    of_rows: bool
    born: Stack


class Repeat(NamedTuple):
    """Weights that one statement writes more often than the rest, in a single update."""

    groups: list[str]
    times: int
    at: SourceLine
    listed_in: str | None


class Observations(NamedTuple):
    """The defaults stand for a script that couldn't be observed."""

    trials: Trials = Trials([], {}, [], [])
    born: Mapping[str, Stack] = {}
    """By matrix."""
    aliases: Sequence[Alias] = ()
    repeat: Repeat | None = None
    cleared: SourceLine | None = None
    """Where the last backward pass's gradients were first set to 0."""
    backward: SourceLine | None = None
    handing_on: SourceLine | None = None
    """Where the backward pass writes a weight's gradient."""
    users: Mapping[str, SourceLine] = {}
    """By method: the first line outside the class that ran it."""
    methods: Container[SourceLine] = ()
    """Every line of the class's methods."""


class ExperimentObserver:
    """Stands where a recorder would. `conclude` sends a result, and ends the process."""

    def __init__(self, accelerator: "Accelerator", conclude: Callable[[Any], None]) -> None:
        self._accelerator, self._kind, self._conclude = accelerator, accelerator.kind, conclude
        self._methods = {id(f.__code__): f.__code__ for f in methods(self._kind).values()}
        self._born: dict[int, tuple[Node, Stack]] = {}
        self._users: dict[str, SourceLine] = {}
        self._writes: Counter[tuple[SourceLine, int, int]] = Counter()
        self._cleared: SourceLine | None = None
        self._handing_on: SourceLine | None = None
        self._frame: FrameType | None = None
        self._nodes = self._passes = 0
        self._spies = ExitStack()
        self._kind.constructor.tell(self._made)

    def _made(self, node: Node, given: object, frame: FrameType) -> None:
        self._nodes += 1
        if (self._writes and self._nodes > FEWEST_NODES) or self._nodes > MOST_NODES:
            self.end()
        if not self._accelerator._backward and self._kind.operands(node):
            self._accelerator.wrap_backward(frame)
        if id(frame.f_code) not in self._methods or frame.f_code.co_name == "__init__":
            stack = tuple(
                _line(own) for own in own_frames(frame) if id(own.f_code) not in self._methods
            )
            self._born[id(node)] = node, stack
        names = []
        while id(frame.f_code) in self._methods or frame.f_code.co_name == "compiled_call":
            names.append(frame.f_code.co_name)
            frame = frame.f_back or frame
        if not self._passes:
            self._frame = frame
        for name in names:
            if name not in self._users:
                self._users[name] = _line(next(own_frames(frame), frame))

    def backward(self, loss: Node, frame: FrameType, run: Callable[[], Any]) -> Any:
        self._spies.close()
        self._frame, self._passes = frame, self._passes + 1
        if self._passes > MOST_PASSES:
            self.end()
        kind, callers = self._kind, {*own_frames(frame)}
        (read, write), (read_grad, write_grad) = (
            kind.accessors(name, kind.cls) for name in (kind.data_name, kind.grad_name)
        )

        def handing_on(node: Node, value: Any) -> None:
            write_grad(node, value)
            if value and node is not loss and not self._handing_on:
                self._handing_on = _line(sys._getframe(1))

        def clearing(node: Node, value: Any) -> None:
            if not (value or self._cleared) and id(node) in self._born and read_grad(node):
                stack = [*own_frames(sys._getframe(1))]  # a helper is right; calling it isn't
                self._cleared = _line(next((own for own in stack if own in callers), stack[0]))
            write_grad(node, value)

        def writing(node: Node, value: Any) -> None:
            write(node, value)
            if self._born.get(id(node), (None,))[0] is node:
                writer = sys._getframe(1)
                self._writes[_line(writer), writer.f_lasti, id(node)] += 1

        with replacing([(kind.cls, kind.grad_name, property(read_grad, handing_on))]):
            result = run()
        self._writes.clear()
        self._cleared = None
        spies = [
            (kind.cls, kind.data_name, property(read, writing)),
            (kind.cls, kind.grad_name, property(read_grad, clearing)),
        ]
        self._spies.enter_context(replacing(spies))
        return result

    def end(self) -> None:
        self._spies.close()
        self._conclude(self._observations)

    def _observations(self) -> Observations:
        kind, backward = self._kind, self._accelerator._backward
        found = list(members(self._frame, kind.cls))
        groups = find_weights(found, kind, None)
        written = {address for *_, address in self._writes}
        trained = (x for group in groups for x in group.nodes if id(x) in written)
        bench = Bench(kind, next((x for x in trained if getattr(x, "requires_grad", True)), None))
        return Observations(
            bench.try_all(dict(vars(sys.modules["__main__"]))),
            {group.name: self._birth(group.nodes[-1]) for group in groups},
            [*self._aliases(found, groups, written)],
            self._repeat(found, groups),
            self._cleared,
            backward
            and SourceLine(backward.__code__.co_filename, backward.__code__.co_firstlineno),
            self._handing_on,
            self._users,
            {
                SourceLine(code.co_filename, line)
                for code in self._methods.values()
                for *_, line in code.co_lines()
                if line
            },
        )

    def _birth(self, node: Node) -> Stack:
        return self._born.get(id(node), (None, ()))[1]

    def _aliases(
        self, found: list[tuple[Path, Any]], groups: list[Group], written: set[int]
    ) -> Iterator[Alias]:
        """A row of a proper matrix may be looked up many times, so those don't count."""
        proper = {id(x) for group in groups if len(group.shape) > 1 for x in group.nodes}
        for path, held in found:
            if type(held) is list and len(held) > 1 and all(x is held[0] for x in held):
                of_rows = type(held[0]) is list and bool(held[0])
                node = held[0][-1] if of_rows else held[0]
                if id(node) in written and id(node) not in proper:
                    proper.add(id(node))
                    name = next(part for part in path[::-1] if isinstance(part, str))
                    yield Alias(str(name), len(held), of_rows, self._birth(node))

    def _repeat(self, found: list[tuple[Path, Any]], groups: list[Group]) -> Repeat | None:
        once = {(at, step) for (at, step, _), count in self._writes.items() if count == 1}
        again = {key: n for key, n in self._writes.items() if n > 1 and key[:2] in once}
        if not again:
            return None
        nodes = {address for *_, address in again}
        lists = (
            str(path[-1])
            for path, held in found
            if type(held) is list and sum(id(x) in nodes for x in held) > len(nodes)
        )
        names = [group.name for group in groups if any(id(x) in nodes for x in group.nodes)]
        return Repeat(names, max(again.values()), next(iter(again))[0], next(lists, None))


def _line(frame: FrameType) -> SourceLine:
    return SourceLine(frame.f_code.co_filename, frame.f_lineno)
