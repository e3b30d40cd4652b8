"""Names for the statements of the built-in model, which stay the same when its lines move.

"gpt.x.3" is the third statement in `gpt` that assigns to `x`.
"""

import ast
import inspect
import re
from collections import Counter
from functools import cache

from ..model import gpt
from .schema import Damaged

LINE_BREAKPOINT = re.compile(r"(break\s+(?:\S*:)?)(\d+)")


def statement_at(line: int | None) -> str | None:
    """The innermost statement that a line is part of."""
    around = [name for name, lines in _statements().items() if line in lines]
    return around[-1] if around else None


def at_todays_line(command: str, statement: str | None) -> str:
    """A saved `break LINE` command, moved to the line where its statement now is."""
    if statement is None or not (match := LINE_BREAKPOINT.match(command)):
        return command
    if statement not in _statements():
        raise Damaged(f"the model has no statement {statement!r:.40}")
    return f"{match[1]}{_statements()[statement].start}{command[match.end() :]}"


@cache
def _statements() -> dict[str, range]:
    """Each statement's lines, in source order."""
    found, counts = {}, Counter[str]()
    for function in ast.parse(inspect.getsource(gpt)).body:
        if isinstance(function, ast.FunctionDef):
            parts = [part for part in ast.walk(function) if isinstance(part, ast.stmt)]
            for part in sorted(parts, key=lambda part: part.lineno):
                name = f"{function.name}.{_subject(part)}"
                counts[name] += 1
                found[f"{name}.{counts[name]}"] = range(part.lineno, (part.end_lineno or 0) + 1)
    return found


def _subject(statement: ast.stmt) -> str:
    """The first name that a statement assigns to or calls, or else its keyword."""
    match statement:
        case (
            ast.Assign(targets=[subject, *_])
            | ast.AugAssign(target=subject)
            | ast.AnnAssign(target=subject)
            | ast.For(target=subject)
            | ast.Expr(value=ast.Call(func=subject))
        ):
            return str(re.findall(r"\w+", ast.unparse(subject))[0])
    return type(statement).__name__.lower()
