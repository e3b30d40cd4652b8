"""Watching the script's optimizer write to its weights."""

import ast
import linecache
import math
import sys
from array import array
from contextlib import ExitStack
from functools import cache
from types import FrameType
from typing import Any

from ....recording.frames import variables_of
from ....recording.tracer import site_of
from ..messages import UpdateTape
from .nodes import Node, NodeClass, real
from .scope import is_own

OWNERS = {"self", "args", "settings", "config", "cfg"}


class UpdateWatch:
    """Notes the order of the updates, and the numbers that each one's code had to hand."""

    def __init__(self, kind: NodeClass, params: list[Node]) -> None:
        self.frame: FrameType | None = None
        """Where a weight was last written."""
        self._tape: UpdateTape | None = None
        self._count = len(params)
        self._seen: set[int] = set()
        self._read: dict[int, Any] = {}
        self._returned: dict[str, Any] = {}
        index = {id(node): i for i, node in enumerate(params)}
        read, write = kind.accessors(kind.data_name)

        def writing(node: Node, value: Any) -> None:
            write(node, value)
            if id(node) in index:
                self._wrote(index[id(node)], sys._getframe(1))

        read_grad, write_grad = kind.accessors(kind.grad_name)

        def reading(node: Node) -> Any:
            grad = read_grad(node)
            if id(node) in index:
                self._read[index[id(node)]] = grad
            return grad

        self._undo = ExitStack()
        self._undo.enter_context(kind.standing_in(kind.grad_name, reading, write_grad))
        self._undo.enter_context(kind.standing_in(kind.data_name, read, writing))
        self._undo.callback(sys.setprofile, sys.getprofile())
        sys.setprofile(self._on_event)

    def stop(self) -> UpdateTape | None:
        self._undo.close()
        return self._tape

    def _wrote(self, param: int, frame: FrameType) -> None:
        self.frame = frame
        lines, names = _loop_around(frame.f_code.co_filename, frame.f_lineno)
        tape = self._tape = self._tape or UpdateTape(frame.f_code.co_name, site_of(frame), lines)
        if not self._seen:
            text = linecache.getlines(frame.f_code.co_filename)[lines.start - 1 : lines.stop - 1]
            tape.grad, tape.source = [math.nan] * self._count, "".join(text)
        tape.grad[param] = real(self._read.get(param))
        if param not in self._seen:
            self._seen.add(param)
            tape.order.append(param)
        for name, value in (_numbers(frame, names) | self._returned).items():
            if name not in tape.working:
                tape.working[name] = array("d", [math.nan]) * self._count
            tape.working[name][param] = real(value)
        if not self._returned:
            sys.setprofile(None)  # the formula stands in the loop itself
        self._returned = {}

    def _on_event(self, frame: FrameType, event: str, arg: object) -> None:
        """The formula may stand in a function of its own, which returns the new value."""
        if event == "return" and isinstance(arg, float | tuple):
            code = frame.f_code
            if is_own(code.co_filename) and not code.co_name.startswith("<"):
                self._returned = _numbers(frame, (*code.co_varnames, *code.co_names))


def _numbers(frame: FrameType, names: tuple[str, ...]) -> dict[str, float]:
    """The named variables that hold numbers, and such attributes as `self.beta1` or `args.lr`."""
    local, outer = variables_of(frame), frame.f_globals
    held = {name: local.get(name, outer.get(name)) for name in names}
    for owner in OWNERS.intersection(names):
        record = held[owner]
        held |= {name: getattr(record, name, None) for name in names if held[name] is None}
    return {name: value for name, value in held.items() if isinstance(value, (float, int))}


@cache
def _loop_around(file: str, line: int) -> tuple[range, tuple[str, ...]]:
    """The lines of the innermost loop that holds a line, and the names that they use."""
    loops = [
        loop
        for loop in ast.walk(ast.parse("".join(linecache.getlines(file))))
        if isinstance(loop, ast.For) and loop.lineno <= line <= (loop.end_lineno or 0)
    ]
    if not loops:
        return range(line, line + 1), ()
    body = loops[-1].body
    names = [
        part.id if isinstance(part, ast.Name) else part.attr
        for statement in body
        for part in ast.walk(statement)
        if isinstance(part, ast.Name | ast.Attribute)
    ]
    return range(body[0].lineno, (body[-1].end_lineno or line) + 1), tuple(dict.fromkeys(names))
