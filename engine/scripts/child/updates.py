"""Watching the script's optimizer write to its weights."""

import ast
import linecache
import math
import sys
from array import array
from functools import cache
from types import FrameType
from typing import Any

from ...recording.tracer import site_of
from ..messages import UpdateTape
from .nodes import real
from .scope import is_own


class UpdateWatch:
    """Notes the order of the updates, and the numbers that each one's code had to hand."""

    def __init__(self, count: int) -> None:
        self.tape: UpdateTape | None = None
        self._count = count
        self._seen: set[int] = set()
        self._returned: dict[str, Any] = {}
        self._outer = sys.getprofile()
        sys.setprofile(self._on_event)

    def stop(self) -> None:
        sys.setprofile(self._outer)

    def wrote(self, param: int, frame: FrameType) -> None:
        lines, names = _loop_around(frame.f_code.co_filename, frame.f_lineno)
        tape = self.tape = self.tape or UpdateTape(frame.f_code.co_name, site_of(frame), lines)
        if param not in self._seen:
            self._seen.add(param)
            tape.order.append(param)
        local = frame.f_locals
        spaces = local, frame.f_globals, getattr(local.get("self"), "__dict__", {})
        working = {
            name: next((space[name] for space in spaces if name in space), None) for name in names
        }
        for name, value in (working | self._returned).items():
            if isinstance(value, float | int):
                if name not in tape.working:
                    tape.working[name] = array("d", [math.nan]) * self._count
                tape.working[name][param] = real(value)
        self._returned = {}

    def _on_event(self, frame: FrameType, event: str, arg: object) -> None:
        """The formula may stand in a function of its own, which returns the new value."""
        if event == "return" and isinstance(arg, float | tuple):
            code = frame.f_code
            if is_own(code.co_filename) and not code.co_name.startswith("<"):
                self._returned = dict(frame.f_locals)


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
