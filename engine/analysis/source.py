"""Reading assignments in a script's source, to show them or to point at them. It is never run."""

import ast
import warnings
from collections.abc import Iterable, Iterator
from functools import lru_cache

FUNCTIONS = ast.FunctionDef, ast.AsyncFunctionDef
ASSIGNMENTS = ast.Assign, ast.AugAssign, ast.AnnAssign


@lru_cache(64)
def parsed(source: str) -> ast.Module:
    """Empty if it isn't Python."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(source)
    except (SyntaxError, ValueError):
        return ast.Module([], [])


def word(node: ast.AST) -> str:
    """`m` of `m` or `self.m`. Anything else, such as an item of a list, has none."""
    return getattr(node, "id", "") or getattr(node, "attr", "")


def holder(node: ast.AST) -> str:
    """`m` of `m`, `m[i]` or `self.m[i][j]`."""
    return holder(node.value) if isinstance(node, ast.Subscript) else word(node)


@lru_cache(1024)
def around(tree: ast.AST, line: int) -> list[ast.AST]:
    """The tree and the statements in it that hold a line, outermost first."""
    inside = (x for x in ast.walk(tree) if isinstance(x, ast.stmt))
    return [tree, *(x for x in inside if x.lineno <= line <= (x.end_lineno or 0))]


def own_parts(scope: ast.AST) -> Iterator[ast.AST]:
    """Less those inside a function that it defines."""
    for part in ast.iter_child_nodes(scope):
        yield part
        if not isinstance(part, FUNCTIONS):
            yield from own_parts(part)


def sides(parts: Iterable[ast.AST]) -> Iterator[tuple[ast.expr, ast.expr]]:
    """Each target of an assignment or a loop, and its value, with tuples and `zip` taken apart."""
    for part in parts:
        if isinstance(part, ast.Assign):
            pairs = [(target, part.value) for target in part.targets]
        elif isinstance(part, ast.AugAssign | ast.AnnAssign | ast.NamedExpr) and part.value:
            pairs = [(part.target, part.value)]
        elif isinstance(part, ast.For | ast.comprehension):
            pairs = [(part.target, part.iter)]
        else:
            continue
        for target, value in pairs:
            if not isinstance(target, ast.Tuple | ast.List):
                yield target, value
                continue
            is_zip = isinstance(value, ast.Call) and word(value.func) == "zip"
            values = getattr(value, "args" if is_zip else "elts", [])
            is_paired = len(values) == len(target.elts)
            pairs += zip(target.elts, values if is_paired else [value] * len(target.elts))


def definition(tree: ast.AST, value: ast.expr) -> ast.expr:
    """What a bare name was last given, in the functions that hold it. Anything else stays."""
    if not isinstance(value, ast.Name):
        return value
    scopes: list[ast.AST] = [x for x in around(tree, value.lineno) if isinstance(x, FUNCTIONS)]
    for scope in scopes[::-1] or [tree]:
        given = [
            (target, source)
            for target, source in sides(own_parts(scope))
            if getattr(target, "id", "") == value.id and target.lineno <= value.lineno
        ]
        if given:
            target, source = max(given, key=lambda pair: pair[1].lineno)
            return _unpacked(tree, target, source)
    return value


def _unpacked(tree: ast.AST, target: ast.expr, value: ast.expr) -> ast.expr:
    """In `result, slope = power(a, k)`, each target is given a part of what `power` returns."""
    tuples = (part.elts for part in ast.walk(tree) if isinstance(part, ast.Tuple))
    targets = next((parts for parts in tuples if target in parts), [])
    called = word(value.func) if isinstance(value, ast.Call) and targets else None
    helpers = (x for x in ast.walk(tree) if isinstance(x, FUNCTIONS) and x.name == called)
    for result in (result for helper in helpers for result in results_of(helper)):
        for part in ast.walk(result):
            if isinstance(part, ast.Tuple) and len(part.elts) == len(targets):
                return part.elts[targets.index(target)]
    return value


def results_of(function: ast.AST) -> list[ast.expr]:
    return [x.value for x in own_parts(function) if isinstance(x, ast.Return) and x.value]


def origin(tree: ast.AST, value: ast.expr) -> ast.expr:
    """Where an expression is worked out: a bare name leads back to its definition."""
    for _ in range(4):
        value = definition(tree, value)
    return value


def argument_line(tree: ast.AST, making: ast.expr, operand: int | None) -> int:
    """Given `Value(result, operands, slopes)`: where the slope for an operand is worked out or,
    given None, the result."""
    call = origin(tree, making)
    given = [*call.args, *(x.value for x in call.keywords)] if isinstance(call, ast.Call) else []
    given = [x for x in given if not (isinstance(x, ast.Constant) and type(x.value) is str)]
    if len(given) < 2:
        return call.lineno
    if operand is None:
        return origin(tree, given[0]).lineno
    slope = given[-1]
    while isinstance(slope, ast.Call) and word(slope.func) == "tuple" and slope.args:
        slope = slope.args[0]
    if isinstance(slope, ast.Tuple | ast.List) and slope.elts:
        slope = slope.elts[min(operand, len(slope.elts) - 1)]
    return origin(tree, slope).lineno
