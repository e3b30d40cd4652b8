"""Tracing code that branches on a number: once for each way through, all on one tape.

Each side of a branch is a stretch of instructions that is skipped unless the condition takes it.
"""

from array import array
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

from ...addresses import address
from ...compile.tape import DIVIDE, EITHER, NODE, UNLESS, WHERE, WIDTH
from .stand_ins import Untraceable, is_float
from .writer import Branched, Number, Writer

MOST_BRANCHES = 4


class _Part(NamedTuple):
    slot: int
    is_node: bool
    is_float: bool


class _Result(NamedTuple):
    parts: list[_Part]
    is_tuple: bool


@dataclass
class _Branch:
    condition: int = 0
    start: int = 0
    """The UNLESS that begins the side being traced."""
    yes: "array[int] | None" = None
    """The code as it stood after the first side, once that is done."""
    result: _Result | None = None
    """The first side's, or None if it raises an error."""


def explore(writer: Writer, run: Callable[[], Any]) -> Any:
    """`run` must give a node, a number or a tuple of them, alike whichever way it goes."""
    branches: list[_Branch] = []
    while True:
        result = _one_way(writer, run, branches)
        while branches:
            branch = branches[-1]
            writer.code[WIDTH * branch.start + 3] = writer.size - branch.start - 1
            if branch.yes is None:
                branch.yes, branch.result = writer.code[:], result
                break
            result = _join(writer, branches.pop(), result)
        else:
            break
    if result is None:
        raise Untraceable("it always raises an error")
    parts = [
        writer.node(slot) if is_node else Number(writer, slot, True, is_float)
        for slot, is_node, is_float in result.parts
    ]
    return tuple(parts) if result.is_tuple else parts[0]


def _one_way(writer: Writer, run: Callable[[], Any], branches: list[_Branch]) -> _Result | None:
    """Follow `branches`, and then take the first side of any new one."""
    answers = writer.answers = {}

    def decide(condition: int) -> bool:
        if len(answers) == MOST_BRANCHES:
            writer.fail(Branched())
        if len(answers) == len(branches):
            branches.append(_Branch())
        branch = branches[len(answers)]
        if branch.yes:  # the code so far is the same as last time, so the first side still fits
            writer.code += branch.yes[len(writer.code) :]
            writer.size = len(writer.code) // WIDTH
        branch.condition, answers[condition] = condition, branch.yes is None
        branch.start = writer.emit(UNLESS, condition, condition, 0, answers[condition])
        return answers[condition]

    writer.restart(decide)
    try:
        value = run()
    except Exception:
        writer.plain(DIVIDE, 1, 0)  # so that Python is left to raise it
        return None
    if writer.failure:
        raise writer.failure
    parts = value if type(value) is tuple else (value,)
    if not all(isinstance(x, float | int) or address(x) in writer.slots for x in parts):
        raise Branched
    described = [
        _Part(writer.plain_slot(x), False, is_float(x))
        if isinstance(x, float | int)
        else _Part(writer.slot(x), True, False)
        for x in parts
    ]
    return _Result(described, parts is value)


def _join(writer: Writer, branch: _Branch, no: _Result | None) -> _Result | None:
    """After the second side. Nodes made before the branch may have got their slopes on a side."""
    assert branch.yes
    yes, code, pool = branch.result, writer.code, writer.pool
    for row in range(WIDTH * writer.inputs, WIDTH * branch.start, WIDTH):
        if code[row] != NODE or not yes or code[row : row + WIDTH] == branch.yes[row : row + WIDTH]:
            continue
        if not no:
            code[row : row + WIDTH] = branch.yes[row : row + WIDTH]
        first, second, count = branch.yes[row + 1], code[row + 1], 2 * code[row + 3]
        if code[row + 2 : row + WIDTH] != branch.yes[row + 2 : row + WIDTH]:
            raise Branched
        if pool[first : first + count : 2] != pool[second : second + count : 2]:
            raise Branched
        for k in range(1, count, 2):
            if pool[first + k] != pool[second + k]:
                slopes = pool[first + k], pool[second + k]
                pool[second + k] = writer.emit(WHERE, branch.condition, *slopes)
    if not (yes and no):
        return yes or no
    if [x.is_node for x in yes.parts] != [
        x.is_node for x in no.parts
    ] or yes.is_tuple != no.is_tuple:
        raise Branched
    parts = []
    for x, y in zip(yes.parts, no.parts):
        slot = writer.emit(EITHER if x.is_node else WHERE, branch.condition, x.slot, y.slot)
        parts.append(_Part(slot, x.is_node, x.is_float and y.is_float))
    return yes._replace(parts=parts)
