"""Watching the script's optimizer write to its weights."""

import ast
import math
import re
import sys
from contextlib import ExitStack, suppress
from functools import cache
from types import CodeType, FrameType
from typing import Any

import numpy as np

from ...addresses import address
from ...arrays import Floats, Ints
from ...recording.frames import variables_of
from ...recording.trace import Site
from ...recording.tracer import site_of
from ..nodes import Node, NodeClass, real
from ..tracing.stand_ins import replacing
from .columns import Column, Sweep
from .scope import is_own, is_record, lines_of, loop_around
from .weights import Weights


class UpdateWatch:
    """Notes the order of the updates, and the numbers that each one's code had to hand."""

    def __init__(self, kind: NodeClass, weights: Weights, earlier: dict[str, Floats]) -> None:
        """`earlier` is the optimizer's state as its last update left it."""
        count = len(weights.nodes)
        self.place: tuple[str, Site, range] | None = None
        """The function, the statement and the loop's body that first wrote to a weight."""
        self.used = np.full(count, np.nan)
        """Each gradient as it was last read before its weight was written."""
        self.working: dict[str, float | Floats] = {}
        self.state: dict[str, tuple[Floats, Floats]] = {}
        self._earlier, self._seen = earlier, np.zeros(count, bool)
        self._order: list[Any] = []
        self._lists: dict[str, tuple[list[float], list[float]]] = {}
        self._stored: dict[str, Floats] = {}
        """What else the loop has stored for each weight, such as `p.m` or `state['v']`."""
        self._returned: dict[str, Any] = {}
        self._read: dict[int, Any] = {}
        self._fields, self._undo = (kind.data_name, kind.grad_name), ExitStack()
        classes = weights.classes if weights.are_held else [kind.cls]
        spies = [spy for cls in classes for spy in self._spies(kind, cls, weights.index)]
        self._undo.enter_context(replacing(spies))
        self._undo.callback(sys.setprofile, sys.getprofile())
        sys.setprofile(self._on_event)

    def _spies(self, kind: NodeClass, cls: type, index: dict[int, int]) -> list[Any]:
        read, write = kind.accessors(kind.data_name, cls)
        read_grad, write_grad = kind.accessors(kind.grad_name, cls)

        def writing(node: Node, value: Any) -> None:
            write(node, value)
            if (param := index.get(address(node))) is not None:
                self._wrote(param, self._read.get(address(node)), sys._getframe(1))

        def reading(node: Node) -> Any:
            grad = self._read[address(node)] = read_grad(node)
            return grad

        return [
            (cls, kind.data_name, property(read, writing)),
            (cls, kind.grad_name, property(reading, write_grad)),
        ]

    @property
    def order(self) -> Ints:
        return np.hstack(self._order).astype(np.int32) if self._order else np.zeros(0, np.int32)

    def stop(self) -> None:
        self._undo.close()
        order = self.order
        for name, (items, before) in self._lists.items():
            if len(items) == len(before) == len(order) and items != before:
                arrays = np.zeros((2, len(self.used)))
                arrays[:, order] = before, items
                if name in self._earlier:
                    arrays[0] = self._earlier[name]
                elif len({*before[1:]}) == 1:  # the first had changed by the time it was seen
                    arrays[0, order[0]] = before[1]
                self.state[name] = arrays[0], arrays[1]
        for name, numbers in self._stored.items():
            self.state.setdefault(name, (self._earlier.get(name, 0 * numbers), numbers))

    def swept(self, sweep: Sweep) -> None:
        assert sweep.frame and sweep.slots is not None
        frame, slots = sweep.frame, sweep.slots
        params = np.arange(len(self.used))[slots]
        self._order.append(params[~self._seen[slots]])
        self._seen[slots], self.used[slots] = True, np.nan if sweep.used is None else sweep.used
        held = _variables(
            frame,
            (*frame.f_code.co_varnames, *_names(frame.f_code.co_names), *frame.f_code.co_freevars),
        )
        for name, value in (*held.items(), *self._returned.items()):
            if type(value) is Column:
                self._note(name, slots, value.values)
            elif isinstance(value, float | int):
                self._note(name, slots, value)
            elif type(value) is list and (entry := sweep.lists.get(address(value))):
                self._changed(name, slots, *entry[1:])
        for name, entry in sweep.attributes.items():
            self._changed(name, slots, *entry)

    def _changed(self, name: str, slots: Ints | slice, before: Floats, after: Floats) -> None:
        if before is not after:
            if name not in self.state:
                self.state[name] = np.zeros(len(self.used)), np.zeros(len(self.used))
            self.state[name][0][slots], self.state[name][1][slots] = before, after

    def _wrote(self, param: int, grad: Any, frame: FrameType) -> None:
        lines, names = _loop_body(frame.f_code.co_filename, frame.f_lineno)
        is_first = not self._order
        self.place = self.place or (frame.f_code.co_name, site_of(frame), lines)
        if not self._seen[param]:
            self._seen[param], self.used[param] = True, real(grad)
            self._order.append(param)
            for name, value in (*_variables(frame, names).items(), *self._returned.items()):
                if isinstance(value, float | int):
                    self._note(name, param, value)
                elif is_first and type(value) is list and value and type(value[0]) is float:
                    self._lists[name] = value, value[:]
            for name, target in _targets(frame.f_code.co_filename, frame.f_lineno):
                if name not in self._fields and name not in self._lists:
                    self._store(name, param, target, frame)
        if not self._returned:
            sys.setprofile(None)  # the formula stands in the loop itself
        self._returned = {}

    def _store(self, name: str, param: int, target: CodeType, frame: FrameType) -> None:
        with suppress(Exception):  # it may stand in a branch that wasn't taken
            number = float(eval(target, frame.f_globals, variables_of(frame)))
            if name not in self._stored:
                self._stored[name] = np.zeros(len(self.used))
            self._stored[name][param] = number

    def _note(self, name: str, where: Any, value: Any) -> None:
        """A number that every weight shares is kept once."""
        is_array, known = type(value) is np.ndarray, self.working.get(name)
        if known is None and not is_array:
            self.working[name] = value if type(value) is int else float(value)
        elif type(known) is np.ndarray:
            known[where] = value
        elif is_array or known != value:
            numbers = self.working[name] = np.full(
                len(self.used), math.nan if known is None else known, float
            )
            numbers[where] = value

    def _on_event(self, frame: FrameType, event: str, arg: object) -> None:
        """The formula may stand in a function of its own, which returns the new value."""
        if event == "return" and type(arg) in (float, tuple, Column):
            code = frame.f_code
            if is_own(code.co_filename) and not code.co_name.startswith("<"):
                found = _variables(frame, (*code.co_varnames, *code.co_names))
                self._returned = {
                    name: x for name, x in found.items() if isinstance(x, float | int)
                }


def _names(names: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(name for name in names if not name.startswith("__"))


def _variables(frame: FrameType, names: tuple[str, ...]) -> dict[str, Any]:
    """The named variables, and such attributes as `self.beta1` or `args.lr`."""
    local, outer = variables_of(frame), frame.f_globals
    held = {name: local.get(name, outer.get(name)) for name in names}
    for record in [value for value in held.values() if _has_settings(value.__class__)]:
        held |= {name: getattr(record, name, None) for name in names if held[name] is None}
    return held


@cache
def _has_settings(cls: Any) -> bool:
    if cls.__module__ == "builtins":
        return False
    return hasattr(cls, "_fields") or (is_record(cls) and not hasattr(cls, "__mul__"))


@cache
def _loop_body(file: str, line: int) -> tuple[range, tuple[str, ...]]:
    """The lines of the innermost loop that holds a line, and the names that they use."""
    if not isinstance(loop := loop_around(file, line), ast.For):
        return range(line, line + 1), ()
    names = [
        part.id if isinstance(part, ast.Name) else part.attr
        for statement in loop.body
        for part in ast.walk(statement)
        if isinstance(part, ast.Name | ast.Attribute)
    ]
    return range(loop.body[0].lineno, lines_of(loop.body[-1]).stop), tuple(dict.fromkeys(names))


@cache
def _targets(file: str, line: int) -> list[tuple[str, CodeType]]:
    """The attributes and items that a loop stores to ahead of a line, each with a name."""
    loop, found = loop_around(file, line), {}
    for part in ast.walk(loop) if loop else ():
        is_store = isinstance(part, ast.Attribute | ast.Subscript) and type(part.ctx) is ast.Store
        if is_store and getattr(part, "lineno", line) < line:
            source = ast.unparse(part)
            if not re.search(r"(?<!\bid)\(", source):
                names = re.findall(r"\['(\w+)'\]|\.(\w+)|^(\w+)", source)
                found["".join(names[-1])] = compile(source, "<microgpt-tui>", "eval")
    return [*found.items()]
