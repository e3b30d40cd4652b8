"""From the word after `break` to a location."""

import ast
import re
from pathlib import PurePath

import numpy as np

from ...errors import CommandError
from ...recording.cells import cell_of, is_notebook, line_label, line_of_cell, line_words
from ...recording.episode import Phase
from ...recording.trace import Marks, Trace
from ..command import did_you_mean, whole_number
from ..debugger import Debugger
from ..expressions.names import parsed, update_variables
from .locations import (
    BreakLocation,
    FunctionLocation,
    LineLocation,
    PhaseLocation,
    UpdateLocation,
    VariableLocation,
    update_lines,
)

PHASES = [str(phase) for phase in Phase]
CELL = re.compile(r"cell\s+(\d{1,9}):(\d{1,9})")


def parse_location(debugger: Debugger, word: str) -> BreakLocation:
    if cell := CELL.fullmatch(word):
        return _cell_line(debugger, int(cell[1]), int(cell[2]))
    file, _, number = word.rpartition(":")
    if number[:1].isdecimal() or file:
        return _line(debugger, file, number)
    if word in PHASES:
        return PhaseLocation(word)
    known = debugger.names
    for episode in known.episodes():
        held = (binding.value for _, binding in episode.trace.history.get(word, []))
        if word in update_variables(episode) and not any(isinstance(x, Marks) for x in held):
            return UpdateLocation(word)
    if word in known.variables():
        return VariableLocation(word)
    functions = {call.function for trace in known.traces() for call in trace.calls}
    if word in functions:
        return FunctionLocation(word)
    if any(f"{word}[".startswith(f"{name}[") for name in debugger.moment.episode.parameters):
        raise CommandError(f"to stop when a parameter changes, use: watch {word:.60}")
    if not word.isidentifier() or word in known:
        raise CommandError(
            f"{word!r:.40} is not a line, variable or phase; a condition goes after: break if"
        )
    nearest = did_you_mean(word, [*PHASES, *known.variables(), *functions])
    raise CommandError(f"no variable, function or phase {word!r:.40}{nearest}")


def _cell_line(debugger: Debugger, cell: int, line: int) -> LineLocation:
    for file in {site.file for site in debugger.moment.episode.trace.sites}:
        if is_notebook(file) and (found := line_of_cell(file, cell, line)):
            return _line(debugger, file, str(found))
    raise CommandError(f"no notebook here has a line {line} in cell {cell}")


def _line(debugger: Debugger, name: str, number: str) -> LineLocation:
    """A line where nothing runs gives way to the next one in its function where something does."""
    known, sites = debugger.names, debugger.moment.episode.trace.sites
    files = sorted({site.file for site in sites})
    if name:
        named = [file for file in files if name in (file, PurePath(file).name)]
    else:
        named = [debugger.frame.site.file] if debugger.frame else files
    if not named:
        listed = ", ".join(PurePath(file).name for file in files) or "none"
        raise CommandError(f"no file {name!r:.60}; the files are: {listed}")
    file, source = named[0], debugger.timeline.source(named[0])
    line = whole_number(number, "the line", high=source.removesuffix("\n").count("\n") + 1)
    prefix = f"{PurePath(file).name}:" if len(files) > 1 else ""

    busy = {at for episode in known.episodes() for at in update_lines(episode, file)}
    for trace in known.traces():
        if line in (busy := busy | _busy_lines(trace, file)):
            break
    if line not in busy:
        block = _block(parsed(source), line)
        later = [at for at in busy if block and line < at <= (block.end_lineno or 0)]
        if block and not later and not known.complete and not _has_run(block, busy):
            later = _statements(block, line)  # a script's other episodes may run it
        if not later:
            within = f" or after it in {block.name}" if isinstance(block, ast.FunctionDef) else ""
            raise CommandError(f"no operation runs on {line_words(file, line)}{within}")
        line = min(later)
    text = line_label(file, line) if cell_of(file, line) else f"{prefix}{line}"
    return LineLocation(text, file, line)


def _busy_lines(trace: Trace, file: str) -> set[int]:
    """The lines that make something, by themselves or through a call."""
    used = set(np.unique(trace.site).tolist())
    used |= {call.site for call in trace.calls if call.starts[0] < call.end}
    sites = (trace.sites[index] for index in used if index >= 0)
    return {site.line for site in sites if site.file == file}


def _block(module: ast.Module, line: int) -> ast.stmt | None:
    """The innermost function around a line; or else the top-level statement there or next."""
    around = [
        part
        for part in ast.walk(module)
        if isinstance(part, ast.FunctionDef) and part.lineno <= line <= (part.end_lineno or 0)
    ]
    if around:
        return around[-1]
    return next((part for part in module.body if line <= (part.end_lineno or 0)), None)


def _has_run(block: ast.stmt, busy: set[int]) -> bool:
    return any(block.lineno <= line <= (block.end_lineno or 0) for line in busy)


def _statements(block: ast.stmt, line: int) -> list[int]:
    """Lines from this one on that could compute something."""
    return [
        part.lineno
        for part in ast.walk(block)
        if isinstance(part, ast.Call | ast.BinOp | ast.AugAssign) and part.lineno >= line
    ]
