"""Lines that no node stands on, read from the source. They only place a difference that the
numbers have shown."""

import ast
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

from ..capture.episodes import ScriptEpisode
from .difference import Line

GRADIENT = "grad"
RANDOM_WEIGHTS = "gauss", "normalvariate", "uniform"


class Assignment(NamedTuple):
    name: str
    """Of the variable, the list or the attribute that is assigned to."""
    line: int
    reads: frozenset[str]
    replaces: bool


@lru_cache(16)
def _tree(source: str) -> ast.Module:
    return ast.parse(source)


def _trees(episode: ScriptEpisode) -> Iterator[tuple[str, ast.Module]]:
    for file in dict.fromkeys(site.file for site in episode.trace.sites):
        with suppress(SyntaxError):
            yield file, _tree(episode.source(file))


def _name(node: ast.AST) -> str:
    while isinstance(node, ast.Subscript):
        node = node.value
    return getattr(node, "id", "") or getattr(node, "attr", "")


def _assignments(tree: ast.AST) -> list[Assignment]:
    found = []
    for node in ast.walk(tree):
        if isinstance(node, ast.Assign | ast.AugAssign | ast.AnnAssign) and node.value:
            for target in node.targets if isinstance(node, ast.Assign) else [node.target]:
                targets, values = getattr(target, "elts", [target]), getattr(node.value, "elts", [])
                values = values if len(values) == len(targets) else [node.value] * len(targets)
                for one, value in zip(targets, values):
                    reads = frozenset(filter(None, map(_name, ast.walk(value))))
                    replaces = not isinstance(node, ast.AugAssign)
                    found.append(Assignment(_name(one), node.lineno, reads, replaces))
    return sorted(found, key=lambda assignment: assignment.line)


def feeding(source: str, line: int) -> dict[str, int]:
    """The names that an assignment depends on, each with the line that last sets it, in order."""
    every, lines = _assignments(_tree(source)), dict[str, int]()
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
    nodes = (node for _, tree in _trees(episode) for node in ast.walk(tree))
    numbers = set()
    for word in (
        *(node.value for node in nodes if isinstance(node, ast.Constant)),
        *(word.rpartition("=")[2] for word in arguments),
    ):
        with suppress(TypeError, ValueError, OverflowError):
            numbers.add(float(word))  # type: ignore[arg-type]
    return numbers


def update_numbers(episode: ScriptEpisode) -> set[float]:
    """The plain numbers that an update depends on: its variables', and those on its lines."""
    if not ((update := episode.update) and update.working):
        return set()
    source = episode.source(update.site.file)
    names = feeding(source, update.site.line)
    lines = {*update.lines, *names.values()}
    constants = (node for node in ast.walk(_tree(source)) if isinstance(node, ast.Constant))
    written = {x.value for x in constants if x.lineno in lines and isinstance(x.value, float)}
    return written | {x for name, x in update.working(0).items() if name in names}


def method_line(episode: ScriptEpisode, name: str, replacing: bool = False) -> Line | None:
    """Where an operation's method hands on gradient, or else where it makes its node. With
    `replacing`, only a statement that overwrites a gradient will do."""
    for file, tree in _trees(episode):
        for node in (m for c in ast.walk(tree) if isinstance(c, ast.ClassDef) for m in c.body):
            if isinstance(node, ast.FunctionDef) and node.name.strip("_") in (name, f"true{name}"):
                writes = [one for one in _assignments(node) if one.name == GRADIENT]
                lines = [one.line for one in writes if one.replaces or not replacing]
                lines += [] if replacing else [node.body[-1].lineno]
                return Line(file, lines[0]) if lines else None
    return None


def backward_line(episode: ScriptEpisode, seed: bool = False) -> Line | None:
    """The statement of the backward pass that hands on gradient, or that gives the first."""
    for file, tree in _trees(episode):
        functions = [node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef)]
        for function in functions:
            if function.name.startswith("back"):
                writes = [one for one in _assignments(function) if one.name == GRADIENT]
                lines = [one.line for one in writes if bool(one.reads) != seed]
                return Line(file, lines[-1] if lines else function.lineno)
    return None


def random_line(episode: ScriptEpisode) -> Line:
    """The first call that could draw a weight, or else the script's first line."""
    for file, tree in _trees(episode):
        calls = (node for node in ast.walk(tree) if isinstance(node, ast.Call))
        if lines := [call.lineno for call in calls if _name(call.func) in RANDOM_WEIGHTS]:
            return Line(file, min(lines))
    return Line(episode.process.script, 1)
