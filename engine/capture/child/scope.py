"""Looking through the script's frames and variables."""

import ast
import dis
import linecache
import os
import warnings
from collections import deque
from collections.abc import Container, Iterator
from functools import cache
from types import CodeType, FrameType, FunctionType, ModuleType, SimpleNamespace
from typing import Any

from ...addresses import address
from ...recording.frames import variables_of
from ..tracing.reach import unwrapped
from . import prompting
from .libraries import LIBRARIES

Path = tuple[str | int, ...]
"""A variable's name, then the attributes, keys and indices that lead into it."""

PLAIN = (str, bytes, int, float)
DEEPEST = 7
own_folders: list[str] = []
"""Folders that hold the script's own code, even if they lie among the libraries."""


@cache
def is_own(file: str) -> bool:
    """Whether a file is the user's rather than Python's, a library's or ours."""
    if os.path.dirname(file) in own_folders:
        return True
    return not file.startswith(("<", *LIBRARIES))


def is_own_code(code: CodeType) -> bool:
    """With the methods that `dataclass` writes for the user, and the code of a prompt."""
    return code.co_filename in ("<string>", prompting.__file__) or is_own(code.co_filename)


@cache
def loop_around(file: str, line: int) -> ast.For | ast.While | None:
    """The innermost loop of the same function that holds a line."""
    found = None
    for part in ast.walk(_parsed(file)):
        is_loop = isinstance(part, ast.For | ast.While)
        if (is_loop or isinstance(part, ast.FunctionDef)) and line in lines_of(part):  # type: ignore[arg-type]
            found = part if is_loop else None
    return found  # type: ignore[return-value]


def lines_of(statement: ast.stmt) -> range:
    return range(statement.lineno, (statement.end_lineno or statement.lineno) + 1)


@cache
def _parsed(file: str) -> ast.Module:
    with warnings.catch_warnings(action="ignore"):
        return ast.parse("".join(linecache.getlines(file)))


def own_frames(frame: FrameType | None) -> Iterator[FrameType]:
    """Innermost first."""
    while frame:
        if is_own(frame.f_code.co_filename):
            yield frame
        frame = frame.f_back


def lookup(frame: FrameType | None, *names: str) -> Any:
    """The nearest variable with one of these names, or None."""
    for own in own_frames(frame):
        variables = variables_of(own)
        for name in names:
            if name in variables:
                return variables[name]
    return None


def inside_model(frame: FrameType | None) -> bool:
    """Whether the script is part-way through running its network on one input."""
    for own in own_frames(frame):
        code = own.f_code
        takes_position = "pos_id" in code.co_varnames[: code.co_argcount]
        if takes_position or code.co_name in ("gpt", "forward"):
            return True
    return False


def in_one_loop(code: CodeType, first: int, second: int) -> bool:
    """Whether two instructions can belong to one training step: a loop's body, or a function's."""
    around = [loop for loop in _loops(code) if first in loop]
    if around or code.co_name in ("<module>", "main"):
        return any(second in loop for loop in around)
    return True


@cache
def _loops(code: CodeType) -> list[range]:
    jumps = (step for step in dis.get_instructions(code) if step.opcode in dis.hasjrel)
    return [range(jump.argval, jump.offset) for jump in jumps if jump.argval < jump.offset]


def members(frame: FrameType | None, leaf: type) -> Iterator[tuple[Path, Any]]:
    """Every variable and everything inside one, outermost and oldest first.

    Lists of plain values or of `leaf` come whole.
    """
    frames = [*own_frames(frame)][::-1]
    outside = [own for own in frames if not own.f_code.co_qualname.startswith(f"{leaf.__name__}.")]
    spaces = {
        address(s): s for s in [*(own.f_globals for own in frames), *map(variables_of, outside)]
    }
    opened: dict[int, object] = {}
    for name, variable in [item for space in spaces.values() for item in space.items()]:
        waiting: deque[tuple[Path, Any]] = deque([((name,), variable)])
        while waiting and name.isidentifier() and not name.startswith("__"):
            path, value = waiting.popleft()
            yield path, value
            if address(value) not in opened and len(path) < DEEPEST and not isinstance(value, leaf):
                opened[address(value)] = value
                waiting.extend(((*path, key), part) for key, part in _parts(value, leaf))


def named(found: list[tuple[Path, Any]], names: Container[str]) -> Iterator[Any]:
    """The members that are called one of these names, in either case; shallowest first."""
    called = [(path, value) for path, value in found if str(path[-1]).lower() in names]
    return (value for _, value in sorted(called, key=lambda member: len(member[0])))


def _parts(value: Any, leaf: type) -> list[tuple[str | int, Any]]:
    if isinstance(value, list | tuple):
        first = value
        for _ in range(DEEPEST):
            if isinstance(first, list | tuple) and first:
                first = first[0]
        whole = not value or isinstance(value[0], leaf) or isinstance(first, PLAIN)
        return [] if whole or len(value) > 10_000 else list(enumerate(value))
    if isinstance(value, dict):
        return [] if len(value) > 10_000 else [(_key(key), part) for key, part in [*value.items()]]
    if isinstance(value, type | FunctionType | ModuleType) or not is_record(type(value)):
        return []
    slots = [name for name in getattr(value, "__slots__", ()) if hasattr(value, name)]
    return [*getattr(value, "__dict__", {}).items(), *((s, getattr(value, s)) for s in slots)]


class DictKey(str):
    """A step into a dict, rather than an attribute."""


def _key(key: object) -> str | int:
    if isinstance(key, tuple):
        return DictKey(".".join(map(str, key)))
    return (
        key
        if isinstance(key, int)
        else DictKey(key if isinstance(key, str) else type(key).__name__)
    )


def is_record(cls: type) -> bool:
    """One of the script's own classes, or that of its parsed arguments."""
    if cls is SimpleNamespace or cls.__module__ in ("__main__", "argparse"):
        return cls.__name__ != "ArgumentParser"
    return any(
        isinstance(method, FunctionType) and is_own(method.__code__.co_filename)
        for method in map(unwrapped, vars(cls).values())
    )
