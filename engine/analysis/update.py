"""One parameter's update as its own source lines, with the recorded numbers put in.

The lines are evaluated here, never executed. Their numbers are shown only where they lead to the
result that was recorded.
"""

import ast
import math
import operator
import re
import textwrap
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from functools import lru_cache
from typing import Any, NamedTuple

from ..arrays import Floats
from ..recording.edits import SetWeight
from ..recording.episode import Episode
from ..text import number
from .figures import figures
from .source import parsed, sides, word

OPERATORS: dict[type, tuple[str, int, Callable[..., float]]] = {
    ast.Add: (" + ", 1, operator.add),
    ast.Sub: (" − ", 1, operator.sub),
    ast.Mult: ("·", 2, operator.mul),
    ast.Div: ("/", 2, operator.truediv),
    ast.Pow: ("^", 3, math.pow),
}
"""How each is written, how tightly it binds, and what it computes."""
FUNCTIONS: dict[str, Any] = {"abs": abs, "max": max, "min": min, "float": float} | {
    name: getattr(math, name) for name in ("sqrt", "exp", "log", "pow", "cos", "copysign")
}
VARIABLES = ast.Name, ast.Attribute, ast.Subscript


class Formula(NamedTuple):
    """One assignment. `x -= y` is read as `x = x - y`."""

    name: str
    text: str = ""
    """The right-hand side, as the source has it."""
    comment: str = ""
    worked: str = ""
    """The right-hand side in numbers, if the recording bears them out."""
    result: float | None = None


class _Assignment(NamedTuple):
    target: ast.expr
    value: ast.expr
    formula: Formula
    lines: range
    conditional: bool


def gradient_used(episode: Episode, param: int) -> float | None:
    """A script may change a gradient after the backward pass. None if the update read none."""
    update, backward = episode.update, episode.backward
    grads = update.grad if update else None
    if grads is None and backward:
        grads = backward.grad
    return None if grads is None or math.isnan(grads[param]) else float(grads[param])


def optimizer_state(episode: Episode) -> Mapping[str, tuple[Floats, Floats]]:
    """What the optimizer keeps for each parameter, before and after this episode's update."""
    update = episode.update
    if update and not update.state and update.moments and episode.moments:
        return dict(zip(update.moments._fields, zip(episode.moments, update.moments)))
    return update.state if update else {}


def is_overruled(episode: Episode, param: int) -> bool:
    """Whether the user set the weight in place of its update."""
    return any(
        isinstance(edit, SetWeight)
        and (edit.episode, edit.param, edit.in_update) == (episode.index + 1, param, True)
        for edit in episode.edits
    )


def formulas(episode: Episode, param: int) -> list[Formula]:
    """The assignments that lead to the weight's new value. The weight's own comes last."""
    update = episode.update
    assert update
    working = dict(update.working(param)) if update.working else {}
    new = float(update.data[param])
    if is_overruled(episode, param):
        new = working.get("data", new)
    assignments = _assignments(update.source, update.site.line - update.lines.start + 1)
    if not assignments:
        return [Formula("data", result=new)]
    weight = _key(assignments[-1].target)
    remaining = Counter(_key(assignment.target) for assignment in assignments)
    known = {
        _key(variable): working[word(variable)]
        for assignment in assignments
        for variable in _variables(assignment.value)
        if _key(variable) not in remaining and word(variable) in working
    } | {weight: float(episode.graph.data[param])}
    state = [(float(a[param]), float(b[param])) for a, b in optimizer_state(episode).values()]
    if episode.backward and (grad := gradient_used(episode, param)) is not None:
        state.append((float(episode.backward.grad[param]), grad))  # it may be clipped in the loop

    found: list[tuple[Formula, bool]] = []
    for target, value, formula, _, conditional in assignments:
        key = _key(target)
        remaining[key] -= 1
        recorded = None
        if not remaining[key]:  # only a variable's last value is recorded
            recorded = new if key == weight else working.get(getattr(target, "id", ""))
        if key not in known and key in map(_key, _variables(value)):
            for before, after in state:  # it is whichever state the line gets right
                if _agree(_try(value, known | {key: before}), after):
                    known[key], recorded = before, after if recorded is None else recorded
                    break
        computed = _try(value, known)
        checked = _agree(computed, recorded)
        if checked or (recorded is None and computed is not None and not conditional):
            assert computed is not None
            formula = formula._replace(worked=_in_numbers(value, known, computed))
            recorded = computed if recorded is None else recorded
        elif conditional and (key != weight or remaining[key]):
            formula = formula._replace(comment="if this line ran")
        known.pop(key, None)
        if recorded is not None:
            known[key] = recorded
        if key == weight or not isinstance(value, VARIABLES):
            found.append((formula._replace(result=recorded), checked or not formula.worked))
    borne_out = bool(found[-1][0].worked)
    return [f if sure or borne_out else f._replace(worked="", result=None) for f, sure in found]


@lru_cache(maxsize=8)
def _assignments(source: str, line: int) -> list[_Assignment]:
    """Up to the last that writes the weight. `line`, from 1, is where it is first written."""
    source = textwrap.dedent(source)
    found = list(_walk(parsed(source).body, source, False))
    targets = [assignment.target for assignment in found if line in assignment.lines]
    if not targets:
        return []
    weight = _key(next((t for t in targets if isinstance(t, ast.Attribute)), targets[0]))
    return found[: max(i for i, a in enumerate(found) if _key(a.target) == weight) + 1]


def _walk(statements: list[ast.stmt], source: str, conditional: bool) -> Iterator[_Assignment]:
    def text(node: ast.expr) -> str:
        written = " ".join((ast.get_source_segment(source, node) or "").split())
        return re.sub(r"\b(self|settings)\.(?=\w)", "", written)

    for statement in statements:
        if isinstance(statement, ast.Assign):
            parts = [(target, value, text(value)) for target, value in sides([statement])]
        elif isinstance(statement, ast.AugAssign):
            value: ast.expr = ast.BinOp(statement.target, statement.op, statement.value)
            left, right = text(statement.target), text(statement.value)
            symbol, _, rest = ast.unparse(value)[len(_key(statement.target)) + 1 :].partition(" ")
            right = right if rest == _key(statement.value) else f"({right})"
            parts = [(statement.target, value, f"{left} {symbol} {right}")]
        else:
            inner = [*getattr(statement, "body", ()), *getattr(statement, "orelse", ())]
            yield from _walk(inner, source, True)
            continue
        lines = range(statement.lineno, (statement.end_lineno or 0) + 1)
        after = source.split("\n")[lines[-1] - 1].encode()[statement.end_col_offset :].decode()
        for target, value, written in parts:
            formula = Formula(text(target), written, after.partition("#")[2].strip())
            yield _Assignment(target, value, formula, lines, conditional)


_key = lru_cache(maxsize=512)(ast.unparse)


def _variables(node: ast.AST) -> Iterator[ast.expr]:
    if isinstance(node, VARIABLES):
        yield node
    else:
        for child in node.args if isinstance(node, ast.Call) else ast.iter_child_nodes(node):
            yield from _variables(child)


def _agree(computed: float | None, recorded: float | None) -> bool:
    if computed is None or recorded is None:
        return False
    return math.isclose(computed, recorded, rel_tol=1e-14)


def _try(node: ast.expr, known: Mapping[str, float]) -> float | None:
    try:
        return _evaluate(node, known)
    except (KeyError, TypeError, ValueError, ArithmeticError):
        return None


def _evaluate(node: ast.expr, known: Mapping[str, float]) -> float:
    match node:
        case ast.Constant(int() | float() as value):
            return float(value)
        case ast.UnaryOp(ast.USub(), operand):
            return -_evaluate(operand, known)
        case ast.BinOp(left, op, right):
            return OPERATORS[type(op)][2](_evaluate(left, known), _evaluate(right, known))
        case ast.Call(function, arguments, []):
            return float(FUNCTIONS[word(function)](*(_evaluate(a, known) for a in arguments)))
    return known[_key(node)]


def _in_numbers(node: ast.expr, known: Mapping[str, float], result: float) -> str:
    keys = {*map(_key, _variables(node))}
    whole = {key: number(known[key], 15) for key in keys if float(known[key]).is_integer()}
    rest = sorted(keys - whole.keys())

    def compute(*rounded: float) -> float:
        return _evaluate(node, {**known, **dict(zip(rest, rounded))})

    shown = figures(compute, result, *(known[key] for key in rest))
    return _typeset(node, whole | dict(zip(rest, shown)), 0)


def _typeset(node: ast.expr, shown: Mapping[str, str], context: int) -> str:
    """In brackets if it binds less tightly than `context`."""
    match node:
        case ast.BinOp(left, ast.Pow(), ast.Constant(0.5)):
            text, binds = f"√{_typeset(left, shown, 4)}", 3
        case ast.BinOp(left, ast.Pow(), ast.Constant(2)):
            text, binds = f"{_typeset(left, shown, 4)}²", 3
        case ast.BinOp(left, op, right):
            symbol, binds, _ = OPERATORS[type(op)]
            first = _typeset(left, shown, binds + isinstance(op, ast.Pow))
            text = first + symbol + _typeset(right, shown, binds + 1)
        case ast.UnaryOp(_, operand):
            text, binds = f"−{_typeset(operand, shown, 3)}", 1
        case ast.Call(function, arguments):
            listed = ", ".join(_typeset(argument, shown, 0) for argument in arguments)
            text, binds = f"{word(function)}({listed})", 4
        case _:
            text = shown.get(_key(node)) or number(_evaluate(node, {}), 15)
            binds = 1 if text.startswith("−") else 4
    return f"({text})" if binds < context else text
