"""Lines that no node stands on, read from the source. They only place a difference that the
numbers have shown."""

import ast
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from ..analysis.source import ASSIGNMENTS, argument_line, holder, parsed, results_of, sides, word
from ..capture.episodes import ScriptEpisode
from ..capture.messages import SourceLine

GRADIENT = "grad"
RANDOM_WEIGHTS = "gauss", "normalvariate", "uniform"


class Assignment(NamedTuple):
    name: str
    """Of the variable, the list or the attribute that is assigned to."""
    line: int
    reads: frozenset[str]
    replaces: bool


def _parts(episode: ScriptEpisode) -> Iterator[tuple[str, ast.AST]]:
    """Every part of the script's files, each with its file."""
    for file in dict.fromkeys(site.file for site in episode.trace.sites):
        yield from ((file, part) for part in ast.walk(parsed(episode.source(file))))


def _assignments(tree: ast.AST) -> list[Assignment]:
    found = []
    for part in (part for part in ast.walk(tree) if isinstance(part, ASSIGNMENTS)):
        for target, value in sides([part]):
            reads = frozenset(filter(None, map(word, ast.walk(value))))
            replaces = not isinstance(part, ast.AugAssign)
            found.append(Assignment(holder(target), part.lineno, reads, replaces))
    return sorted(found, key=lambda assignment: assignment.line)


def feeding(source: str, line: int) -> dict[str, int]:
    """The names that an assignment depends on, each with the line that last sets it, in order."""
    every, lines = _assignments(parsed(source)), dict[str, int]()
    wanted = [name for one in every if one.line == line for name in one.reads]
    for name in wanted:
        if name not in lines:
            own = [one for one in every if one.name == name]
            own = [one for one in own if one.line <= line] or own
            lines[name] = own[-1].line if own else line
            wanted += [read for one in own[-2:] for read in one.reads] * (name != GRADIENT)
    return dict(sorted(lines.items(), key=lambda pair: pair[::-1]))


def stated_numbers(episode: ScriptEpisode, arguments: tuple[str, ...]) -> set[float]:
    """Every number written in the script or its arguments."""
    constants = [part.value for _, part in _parts(episode) if isinstance(part, ast.Constant)]
    numbers = set()
    for written in *constants, *(argument.rpartition("=")[2] for argument in arguments):
        with suppress(TypeError, ValueError, OverflowError):
            numbers.add(float(written))  # type: ignore[arg-type]
    return numbers


def update_numbers(episode: ScriptEpisode) -> set[float]:
    """The plain numbers that an update depends on: its variables', and those on its lines."""
    if not ((update := episode.update) and update.working):
        return set()
    source = episode.source(update.site.file)
    names = feeding(source, update.site.line)
    lines = {*update.lines, *names.values()}
    constants = (node for node in ast.walk(parsed(source)) if isinstance(node, ast.Constant))
    written = {x.value for x in constants if x.lineno in lines and isinstance(x.value, float)}
    return written | {x for name, x in update.working(0).items() if name in names}


def method_line(
    episode: ScriptEpisode, node: int, operand: int | None = None, replacing: bool = False
) -> SourceLine | None:
    """In the method of a node's operation: where it hands on gradient, or else where it gets its
    result or an operand's slope. With `replacing`, only a statement that overwrites will do."""
    name = episode.graph.op_name(node)
    for file, part in _parts(episode):
        for method in part.body if isinstance(part, ast.ClassDef) else ():
            if isinstance(method, ast.FunctionDef) and method.name.strip("_") in (
                name,
                f"true{name}",
            ):
                writes = [one for one in _assignments(method) if one.name == GRADIENT]
                lines = [one.line for one in writes if one.replaces or not replacing]
                for result in [] if replacing else results_of(method)[-1:]:
                    lines.append(argument_line(parsed(episode.source(file)), result, operand))
                return SourceLine(file, lines[0]) if lines else None
    return None


def backward_line(episode: ScriptEpisode, seed: bool) -> SourceLine | None:
    """The statement of the backward pass that hands on gradient, or that gives the first."""
    for file, part in _parts(episode):
        if isinstance(part, ast.FunctionDef) and part.name.startswith("back"):
            writes = [one for one in _assignments(part) if one.name == GRADIENT]
            lines = [one.line for one in writes if bool(one.reads) != seed]
            return SourceLine(file, lines[-1] if lines else part.lineno)
    return None


def random_line(episode: ScriptEpisode) -> SourceLine | None:
    """The first call that could draw a weight."""
    calls = ((file, part) for file, part in _parts(episode) if isinstance(part, ast.Call))
    found = [SourceLine(file, x.lineno) for file, x in calls if word(x.func) in RANDOM_WEIGHTS]
    return min((at for at in found if at.file == found[0].file), default=None)
