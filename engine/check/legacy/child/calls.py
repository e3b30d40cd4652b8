"""Remembering the call that made each node, so that it can be made again."""

import inspect
import math
import random
import sys
from types import CellType, CodeType, FrameType, FunctionType
from typing import Any, NamedTuple

from ..messages import Drawn, Line
from .model import Group
from .nodes import Node, NodeClass, real
from .scope import is_own, line_of, own_frames
from .take import Take

MOST_IN_A_CALL = 30_000
NOT_OPERATIONS = ("__init__", "<listcomp>", "<dictcomp>", "<setcomp>", "<module>")


class Call(NamedTuple):
    code: CodeType
    line: int
    """The line of `code` that was running."""
    maker: CodeType
    """The code that called the constructor: `code` itself, or a helper."""
    arguments: dict[str, Any]
    globals: dict[str, Any]


class Replay(NamedTuple):
    made: list[Node]
    given: list[tuple[Any, ...]]
    data: list[float]
    own: list[int]
    """Which nodes were made in the same place as the original."""
    returned: set[int]


class CallTake(Take):
    wants_evidence = True

    def __init__(self, kind: NodeClass, weights: list[Group], past_draws: bool) -> None:
        super().__init__(kind, weights)
        self._past_draws = past_draws
        self.calls: list[Call | None] = []
        """For each node made."""
        self.lines: dict[int, Line] = {}
        """By id: the line that asked for each node that isn't finite."""
        self._entered: dict[int, dict[str, Any]] = {}
        self._wanted: dict[int, tuple[CodeType, bool]] = {}
        self._sampling = False
        sys.settrace(kind.constructor.tracing(self._on_call, ()))

    def note(self, node: Node, given: tuple[Any, ...], frame: FrameType) -> None:
        if not self._sampling:
            Take.note(self, node, given, frame)
            data = given[0] if given else 0.0
            self.calls.append(self._call(frame, data))
            if not math.isfinite(data if type(data) is float else real(data)):
                method = f"{self.kind.cls.__qualname__}."
                outside = (f for f in own_frames(frame) if method not in f.f_code.co_qualname)
                self.lines[id(node)] = line_of(next(outside, frame))

    def drew(self, draw: Drawn) -> None:
        super().drew(draw)
        if not self._past_draws:
            self._sampling = True
            self.stop()

    def stop(self) -> None:
        sys.settrace(None)

    def _on_call(self, frame: FrameType, event: str, arg: object) -> None:
        """Arguments are kept on the way in, since the function may rebind them."""
        code = frame.f_code
        if (known := self._wanted.get(id(code))) is None:
            plain = code.co_name not in NOT_OPERATIONS and not code.co_flags & inspect.CO_GENERATOR
            known = self._wanted[id(code)] = code, plain and is_own(code.co_filename)
        if known[1]:
            self._entered[id(code)] = dict(frame.f_locals)

    def _call(self, maker: FrameType, data: Any) -> Call | None:
        """The operation is the nearest function that wasn't handed its result or its formula."""
        frame: FrameType | None = maker
        while frame:
            code = frame.f_code
            if (arguments := self._entered.get(id(code))) is not None:
                for name in code.co_varnames[: code.co_argcount]:
                    given = arguments.get(name)
                    if given is data or type(given) is FunctionType:
                        break
                    if type(given) is list and id(data) in map(id, given):
                        break
                else:
                    return Call(code, frame.f_lineno, maker.f_code, arguments, frame.f_globals)
            elif code.co_name not in NOT_OPERATIONS and not code.co_flags & inspect.CO_GENERATOR:
                return None  # it was entered before the recording began
            frame = frame.f_back
        return None


def replay(
    kind: NodeClass, call: Call, operand: Node = None, made_at: int | None = None, step: float = 0
) -> Replay:
    """Call again with `step` added to an operand, or to the node made in its place."""
    made: list[Node] = []
    given: list[tuple[Any, ...]] = []
    own: list[int] = []

    def note(node: Node, arguments: tuple[Any, ...], maker: FrameType) -> None:
        if len(made) == made_at:
            setattr(node, kind.data_name, kind.data(node) + step)
        elif len(made) > MOST_IN_A_CALL:
            raise RuntimeError("too large to be one operation")
        frame: FrameType | None = maker
        while frame and frame.f_code is not call.code:
            frame = frame.f_back
        if frame and frame.f_lineno == call.line and maker.f_code is call.maker:
            own.append(len(made))
        made.append(node)
        given.append(arguments)

    outside = operand is not None and made_at is None
    before = kind.data(operand) if outside else 0.0
    if "random" in call.code.co_names:
        random.seed(0)  # so that dropout drops the same operands each time
    kind.on_creation(note)
    try:
        if outside:
            setattr(operand, kind.data_name, before + step)
        result = _invoke(call)
    finally:
        kind.on_creation(None)
        if outside:
            setattr(operand, kind.data_name, before)
    results = {*map(id, result)} if isinstance(result, list | tuple) else {id(result)}
    returned = {i for i in own if id(made[i]) in results}
    return Replay(made, given, [real(kind.data(node)) for node in made], own, returned)


def _invoke(call: Call) -> Any:
    code = call.code
    values = {name: _copy(value, 3) for name, value in call.arguments.items()}
    cells = tuple(CellType(values.get(name)) for name in code.co_freevars)
    function = FunctionType(code, call.globals, closure=cells)
    names = iter(code.co_varnames)
    args = [values[next(names)] for _ in range(code.co_argcount)]
    kwargs = {name: values[name] for _, name in zip(range(code.co_kwonlyargcount), names)}
    if code.co_flags & inspect.CO_VARARGS:
        args += values[next(names)]
    if code.co_flags & inspect.CO_VARKEYWORDS:
        kwargs |= values[next(names)]
    return function(*args, **kwargs)


def _copy(value: Any, depth: int) -> Any:
    """Fresh lists around the same nodes: the function may append to a cache."""
    return [_copy(part, depth - 1) for part in value] if depth and type(value) is list else value
