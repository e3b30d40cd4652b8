"""Watches running code through `sys.settrace`, and writes a Trace."""

import dis
import sys
from array import array
from collections.abc import Callable, Container, Sequence
from dataclasses import dataclass, field
from itertools import repeat
from traceback import walk_stack
from types import BuiltinFunctionType, CodeType, FrameType, FunctionType, ModuleType
from typing import Any

from ..addresses import address
from .frames import cached_by_code, variables_of
from .trace import Binding, Call, Marks, Nested, Site, Trace

PLAIN, LISTS = (int, float, str), (list, tuple)
NEVER_KEPT = {type(None), FunctionType, BuiltinFunctionType, ModuleType, type, dict}
LONGEST_PLAIN = 1024
"""Longer lists and strings, such as a whole data set, are not kept as variables."""
EXPRESSIONS = {"<listcomp>", "<genexpr>", "<setcomp>", "<dictcomp>", "<lambda>"}
"""These belong to the line that holds them, whether or not this Python gives them a frame."""


@dataclass(slots=True)
class _Open:
    """A call that hasn't returned yet."""

    index: int
    names: dict[int, dict[str, None]]
    """Those that each line uses."""
    line: int = -1
    held: dict[str, object] = field(default_factory=dict)


class Tracer:
    """`follows` picks the code to show; `mark_of` gives a node's mark, and None for other things.

    Whoever makes the nodes calls `mark` once for each.
    """

    def __init__(
        self,
        follows: Callable[[CodeType], bool],
        mark_of: Callable[[object], int | None],
        existing: int = 0,
        unchanging: Container[int] = (),
        floor: FrameType | None = None,
        marks_of: Callable[[Any], list[int] | None] = lambda nodes: None,
    ) -> None:
        """`existing` marks come first; lists whose address is `unchanging` are read once.

        The `floor` frame and its callers aren't looked at. `marks_of` may be quicker for a row.
        """
        self.trace = Trace(site=array("i", [-1]) * existing, call=array("i", [-1]) * existing)
        self._floor = floor
        self._follows = follows
        self._mark_of, self._marks_of = mark_of, marks_of
        self._unchanging = unchanging
        self._open: list[_Open] = []
        self._sites: dict[tuple[int, int], int] = {}
        self._codes: dict[int, tuple[CodeType, bool]] = {}
        self._ignored: set[int] = set()
        self.rows: dict[int, tuple[Sequence[object], Sequence[object], Nested]] = {}
        """By address: each list of nodes met, a deep copy of it, and its marks."""

    def attach(self, innermost: FrameType) -> None:
        """Begin in the middle of running code, as if each call under way had just been made."""
        for frame, _ in reversed(list(walk_stack(innermost))):
            if on_line := self.on_call(frame, "call", None):
                frame.f_trace = on_line
                on_line(frame, "line", None)
        sys.settrace(self.on_call)

    def detach(self) -> None:
        sys.settrace(None)
        for frame, _ in walk_stack(sys._getframe()):
            frame.f_trace = None

    def mark(self, frame: FrameType | None = None, count: int = 1) -> None:
        """Note that the traced code is making something now."""
        site, call = (
            self._site(frame or sys._getframe(1)),
            self._open[-1].index if self._open else -1,
        )
        if count == 1:
            self.trace.site.append(site)
            self.trace.call.append(call)
        else:
            self.trace.site.extend(array("i", [site]) * count)
            self.trace.call.extend(array("i", [call]) * count)

    def unmark(self) -> None:
        del self.trace.site[-1], self.trace.call[-1]

    def _followed(self, code: CodeType) -> bool:
        known = self._codes.get(address(code))  # by address, since hashing a code object is slow
        if known is None:
            known = self._codes[address(code)] = code, self._follows(code)
            if not known[1] or code.co_name in EXPRESSIONS:
                self._ignored.add(address(code))
        return known[1]

    def _site(self, frame: FrameType | None) -> int:
        """The expression being run by the nearest followed frame."""
        while frame and frame is not self._floor and not self._followed(code := frame.f_code):
            frame = frame.f_back
        if frame is self._floor or frame is None:
            return -1
        key = address(code), frame.f_lasti
        if key not in self._sites:
            self._sites[key] = len(self.trace.sites)
            self.trace.sites.append(site_of(frame))
        return self._sites[key]

    def on_call(self, frame: FrameType, event: str, arg: object) -> Any:
        code = frame.f_code
        if (
            address(code) in self._ignored
            or not self._followed(code)
            or code.co_name in EXPRESSIONS
        ):
            return None
        parent = self._open[-1].index if self._open else -1
        self._open.append(_Open(len(self.trace.calls), _names_by_line(code)))
        self.trace.calls.append(
            Call(code.co_name, parent, self._site(frame.f_back), [len(self.trace.site)])
        )
        return self._on_line

    def _on_line(self, frame: FrameType, event: str, arg: object) -> Any:
        current = self._open[-1]
        if event == "return":
            self._note_variables(frame, current)
            self.trace.calls[self._open.pop().index].end = len(self.trace.site)
        elif event == "line" and frame.f_lineno != current.line:
            self._note_variables(frame, current)
            current.line = frame.f_lineno
            self.trace.calls[current.index].starts.append(len(self.trace.site))
        return self._on_line

    def _note_variables(self, frame: FrameType, current: _Open) -> None:
        """Bind whatever the line just left has changed. It can only have changed what it names."""
        call, variables = self.trace.calls[current.index], variables_of(frame)
        names = variables if current.line < 0 else current.names.get(current.line, ())
        for name in names:
            value, held = variables.get(name), current.held.get(name)
            if value is held or type(value) in NEVER_KEPT:
                continue
            value = self._snapshot(value)
            if value is not None and not (type(value) is type(held) and _same(value, held)):
                current.held[name] = value
                call.bindings.append(Binding(len(call.starts) - 1, name, value))

    def _snapshot(self, value: Any) -> object:
        if isinstance(value, PLAIN):
            return None if isinstance(value, str) and len(value) > LONGEST_PLAIN else value
        if type(value) in (list, tuple) and value and isinstance(value[0], PLAIN):
            short = len(value) <= LONGEST_PLAIN and all(map(isinstance, value, repeat(PLAIN)))
            return tuple(value) if short else None
        nested = self._nested(value, 4)
        return None if nested is None else Marks(nested)

    def _nested(self, value: Any, depth: int) -> Nested | None:
        if not isinstance(value, LISTS):
            return self._mark_of(value)
        if known := self.rows.get(address(value)):
            _, items, nested = known
            if address(value) in self._unchanging or items == value:
                return nested
        if not value:
            self.rows[address(value)] = value, value[:], ()
            return ()
        if not depth or (first := self._nested(value[0], depth - 1)) is None:
            return None
        is_flat = type(first) is int
        parts: list[Any] = (
            (self._marks_of(value) or [*map(self._mark_of, value)]) if is_flat else []
        )
        if not parts or None in parts:
            parts = [first, *(self._nested(item, depth - 1) for item in value[1:])]
        if None in parts:
            return None
        nested = tuple(parts)
        copies = (self.rows[address(x)][1] if isinstance(x, LISTS) else x for x in value)
        copy = value[:] if is_flat else tuple(copies) if isinstance(value, tuple) else [*copies]
        self.rows[address(value)] = value, copy, nested
        return nested


def site_of(frame: FrameType) -> Site:
    """The expression that a frame is running."""
    code = frame.f_code
    line, end_line, column, end_column = _positions(code)[frame.f_lasti // 2]
    line = line or frame.f_lineno
    return Site(code.co_filename, line, end_line or line, column or 0, end_column or 0)


@cached_by_code
def _positions(code: CodeType) -> list[tuple[Any, ...]]:
    return list(code.co_positions())


def _same(value: object, held: object) -> bool:
    """A subclass of a plain type stands for more than its value, so only itself is the same."""
    if type(value) is tuple and type(held) is tuple:
        return len(value) == len(held) and all(map(_same, value, held))
    return value is held or (type(value) in (*PLAIN, Marks) and value == held)


@cached_by_code
def _names_by_line(code: CodeType) -> dict[int, dict[str, None]]:
    names: dict[int, dict[str, None]] = {}
    for step in dis.get_instructions(code):
        if step.positions and step.positions.lineno and step.opcode not in dis.hasconst:
            found = step.argval if isinstance(step.argval, tuple) else (step.argval,)
            line = names.setdefault(step.positions.lineno, {})
            line.update((name, None) for name in found if type(name) is str and name[:2] != "__")
    return names
