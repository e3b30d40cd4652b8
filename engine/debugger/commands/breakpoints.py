"""Setting breakpoints, and running until one stops."""

import re
from collections.abc import Sequence
from contextlib import closing
from copy import copy
from dataclasses import replace
from typing import Any

from ...errors import CommandError
from ...recording.cells import cell_of
from ...recording.moment import Moment
from ...text import counted
from ..breakpoints.kinds import ANYWHERE, Breakpoint, Conditional, Located, Watchpoint
from ..breakpoints.parse import parse_location
from ..breakpoints.search import Search
from ..breakpoints.validate import validate
from ..command import Result, command, dispatch, usage_error, whole_number
from ..debugger import Debugger
from ..expressions import read
from ..expressions.events import EventScope
from ..expressions.syntax import Expression
from ..location import at_edge, where
from .variables import value_text

MOVES = [
    "step",
    "vector",
    "stage",
    "advance",
    "next",
    "finish",
    "position",
    "phase",
    "iteration",
    "goto",
]
PLACE_AND_CONDITION = re.compile(r"(?:(?!if\b)((?:cell\s+(?=\d))?\S+)\s*)?(?:if\b(.*))?", re.DOTALL)


@command(
    "break LINE|NAME|PHASE [if EXPR] | if EXPR",
    "stop at a line, a variable or a phase, or where a condition turns true",
    "b",
)
def break_command(debugger: Debugger, text: str) -> Result:
    if not text:
        return breakpoints(debugger, text)
    if not (match := PLACE_AND_CONDITION.fullmatch(text)):
        raise CommandError("a condition goes after `if`: break [LINE|NAME|PHASE] if EXPR")
    word, wanted = match.groups()
    place = parse_location(debugger, word) if word else ANYWHERE
    condition = None if wanted is None else Expression(wanted)
    doubt = validate(debugger, condition, True, place) if condition else ""
    if not word:
        assert condition
        return _add(debugger, Conditional(condition), doubt)
    point = Located(condition, place=place)
    asked = word.rpartition(":")[2]
    moved = False
    if place.file and place.line:
        cell = cell_of(place.file, place.line) if word.startswith("cell ") else None
        moved = (cell[1] if cell else point.line) != whole_number(asked, "the line")
    return _add(debugger, point, doubt, f" (no operation runs on line {asked})" * moved)


@command("watch EXPR", "stop where a value changes, such as wte[4][0] or wte[4][0].grad")
def watch(debugger: Debugger, text: str) -> Result:
    if not text:
        raise usage_error("watch")
    expression = Expression(text)
    return _add(debugger, Watchpoint(expression), validate(debugger, expression, False))


@command("breakpoints", "list the breakpoints and watchpoints")
def breakpoints(debugger: Debugger, text: str) -> Result:
    points = list(debugger.breakpoints)
    lines = [
        f"{point.number:>2}  {'on ' if point.enabled else 'off'}  "
        f"{counted(point.hits, 'hit'):<8}  {point.command}"
        for point in points
    ]
    data = {"breakpoints": list(map(_described, points))}
    return Result(data, "\n".join(lines) or "no breakpoints")


@command("delete [N]", "delete a breakpoint, or all of them")
def delete(debugger: Debugger, text: str) -> Result:
    points = numbered(debugger, text)
    debugger.breakpoints.remove(points)
    return _done("deleted", points)


@command("enable [N]", "turn a breakpoint back on, or all of them")
def enable(debugger: Debugger, text: str) -> Result:
    return _switch(debugger, text, True)


@command("disable [N]", "turn a breakpoint off but keep it, or all of them")
def disable(debugger: Debugger, text: str) -> Result:
    return _switch(debugger, text, False)


@command("continue", "run to the next breakpoint, or to the end", "c")
def continue_command(debugger: Debugger, text: str) -> Result:
    return _run(debugger, 1)


@command("reverse-continue", "continue, backwards", "C")
def reverse_continue(debugger: Debugger, text: str) -> Result:
    return _run(debugger, -1)


@command("until MOVE", "make a move, such as goto 500, but stop at any breakpoint on the way")
def until(debugger: Debugger, text: str) -> Result:
    if text.split(" ")[0] not in MOVES:
        raise CommandError(f"until takes a move: {', '.join(MOVES)}")
    trial = copy(debugger)
    result = dispatch(trial, text)
    start = debugger.moment
    if trial.timeline is not debugger.timeline:  # it leaves a prompt
        start = debugger.timeline.in_run(start)
    found = _nearest_stop(trial, start, 1, trial.moment.episode.index)
    debugger.timeline = trial.timeline
    if found and found[1] and found[0].key <= trial.moment.key:
        return _stop_at(debugger, *found)
    debugger.move_to(trial.moment, trial.depth)
    return result


def _nearest_stop(
    debugger: Debugger, start: Moment, way: int, last: int | None = None
) -> tuple[Moment, Sequence[Breakpoint]] | None:
    points = [point for point in debugger.breakpoints if point.enabled]
    search = Search(debugger.timeline, start, points, debugger.progress)
    with closing(search.stops(way, last)) as stops:
        stop = next(stops, None)
    return (search.moment(stop), stop.breakpoints) if stop else None


def _run(debugger: Debugger, way: int) -> Result:
    found = _nearest_stop(debugger, debugger.moment, way)
    moment, points = found or (debugger.mover(way).edge(), ())
    if points:
        return _stop_at(debugger, moment, points)
    debugger.move_to(moment)
    return at_edge(debugger, way)


def _stop_at(debugger: Debugger, moment: Moment, points: Sequence[Breakpoint]) -> Result:
    notes, changes = [], dict[str, Any]()
    for point in points:
        note = f"{_title(point)}: {point.command.removeprefix('watch ')}"
        if isinstance(point, Watchpoint):
            old, new = (
                read(point.expression, EventScope.at(at, debugger.names, watching=True))
                for at in (debugger.mover(-1).step(moment), moment)
            )
            changes = changes or {"old": old, "new": new}
            change = "is now" if old is None else f"changed from {value_text(old)} to"
            note += f" {change} {value_text(new)}"
        notes.append(note)
    debugger.move_to(moment, points[0].place.depth(moment))
    for point in points:
        point.hits += 1
    stop = "fault" if moment.fault else _kind(points[0])
    result = where(debugger, stop, "; ".join(notes))
    hit = {"breakpoints": [point.number for point in points]}
    return replace(result, data=result.data | hit | changes)


def _add(debugger: Debugger, new: Breakpoint, doubt: str, remark: str = "") -> Result:
    point = debugger.breakpoints.add(new)
    text = f"{_title(point)}: {point.command}{remark}"
    if doubt:
        text += f"\nAt some events it has no value: {doubt}"
    return Result(_described(point), text)


def numbered(debugger: Debugger, text: str) -> list[Breakpoint]:
    points = {point.number: point for point in debugger.breakpoints}
    numbers = [whole_number(word, "the breakpoint") for word in text.replace(",", " ").split()]
    if missing := [number for number in numbers if number not in points]:
        raise CommandError(f"no breakpoint {missing[0]}; `breakpoints` lists them")
    return [point for number, point in points.items() if number in numbers or not text]


def _switch(debugger: Debugger, text: str, on: bool) -> Result:
    points = numbered(debugger, text)
    for point in points:
        point.enabled = on
    return _done("enabled" if on else "disabled", points)


def _done(verb: str, points: list[Breakpoint]) -> Result:
    what = _title(points[0]) if len(points) == 1 else counted(len(points), "breakpoint")
    return Result({verb: [point.number for point in points]}, f"{verb} {what}")


def _kind(point: Breakpoint) -> str:
    return "watchpoint" if isinstance(point, Watchpoint) else "breakpoint"


def _title(point: Breakpoint) -> str:
    return f"{_kind(point)} {point.number}"


def _described(point: Breakpoint) -> dict[str, Any]:
    return {name: getattr(point, name) for name in ("number", "command", "enabled", "hits", "line")}
