"""From the line where a mistake shows to the line to change.

Source text only ever says where to point. Whether there is a mistake is decided from numbers.
"""

import ast
import linecache
import warnings
from collections.abc import Iterator, Sequence
from functools import lru_cache

from ..capture.messages import SourceLine
from ..recording.trace import Site

SCOPES = ast.FunctionDef, ast.AsyncFunctionDef, ast.Module


def tree(file: str) -> ast.Module:
    return _parsed("".join(linecache.getlines(file)))


@lru_cache(64)
def _parsed(source: str) -> ast.Module:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(source)
    except (SyntaxError, ValueError):
        return ast.Module([], [])


def around(at: SourceLine) -> list[ast.AST]:
    """The module and the statements that hold a line, outermost first."""
    inside = [
        part
        for part in ast.walk(tree(at.file))
        if isinstance(part, ast.stmt) and part.lineno <= at.line <= (part.end_lineno or 0)
    ]
    return [tree(at.file), *inside]


def loops_around(at: SourceLine) -> list[ast.For | ast.While]:
    return [part for part in around(at) if isinstance(part, ast.For | ast.While)]


def _own_parts(scope: ast.AST) -> Iterator[ast.AST]:
    for part in ast.iter_child_nodes(scope):
        yield part
        if not isinstance(part, SCOPES):
            yield from _own_parts(part)


def assignments(scope: ast.AST) -> Iterator[tuple[ast.expr, ast.expr]]:
    """Each target and what it is given, with tuples and `zip` taken apart."""
    for part in _own_parts(scope):
        if isinstance(part, ast.Assign):
            pairs = [(target, part.value) for target in part.targets]
        elif isinstance(part, ast.AugAssign | ast.AnnAssign | ast.NamedExpr) and part.value:
            pairs = [(part.target, part.value)]
        elif isinstance(part, ast.For | ast.comprehension):
            pairs = [(part.target, part.iter)]
        else:
            continue
        for target, value in pairs:
            if not isinstance(target, ast.Tuple):
                yield target, value
                continue
            values = getattr(value, "elts", None) or getattr(value, "args", [])
            if len(values) != len(target.elts):
                values = [value] * len(target.elts)
            pairs += zip(target.elts, values)


def definition(at: SourceLine, name: str) -> ast.expr | None:
    """What a name was last given, up to a line, in the functions that hold that line."""
    scopes = [part for part in around(at) if isinstance(part, SCOPES)]
    for scope in reversed(scopes[1:] or scopes):
        given = [
            value
            for target, value in assignments(scope)
            if isinstance(target, ast.Name) and target.id == name and target.lineno <= at.line
        ]
        if given:
            return max(given, key=lambda value: value.lineno)
    return None


def source_of(file: str, value: ast.expr) -> SourceLine:
    """Where an expression is worked out: a bare name leads back to its definition."""
    for _ in range(4):
        if not isinstance(value, ast.Name):
            break
        value = definition(SourceLine(file, value.lineno), value.id) or value
    return SourceLine(file, value.lineno)


def slope_line(site: Site, operand: int) -> SourceLine:
    """`site` makes a node, or is a closure's write to a gradient."""
    at = SourceLine(site.file, site.line)
    statement = around(at)[-1]
    calls = [
        part
        for part in ast.walk(statement)
        if isinstance(part, ast.Call)
        and (part.end_lineno, part.end_col_offset) == (site.end_line, site.end_column)
    ]
    if calls:
        given = [*calls[0].args, *(keyword.value for keyword in calls[0].keywords)]
        given = [x for x in given if not (isinstance(x, ast.Constant) and type(x.value) is str)]
        if len(given) < 2:
            return at
        slope = given[-1]
        while isinstance(slope, ast.Call) and getattr(slope.func, "id", "") == "tuple":
            slope = slope.args[0] if slope.args else slope.func
        if isinstance(slope, ast.Tuple | ast.List) and slope.elts:
            slope = slope.elts[min(operand, len(slope.elts) - 1)]
        return source_of(site.file, slope)
    if isinstance(product := getattr(statement, "value", None), ast.BinOp):
        sides = product.left, product.right
        if {*map(type, sides)} == {ast.Name, ast.Attribute}:  # slope * out.grad
            return source_of(site.file, next(x for x in sides if isinstance(x, ast.Name)))
    return at


def target_line(at: SourceLine) -> SourceLine:
    """`at` takes the loss, by an index or by a call's last argument."""
    parts = [*ast.walk(around(at)[-1])]
    indices = [part.slice for part in parts if isinstance(part, ast.Subscript)]
    indices += [part.args[-1] for part in parts if isinstance(part, ast.Call) and part.args[1:]]
    if not indices:
        return at
    index = indices[0]
    if isinstance(index, ast.Name):
        index = definition(at, index.id) or index
    if isinstance(index, ast.Subscript) and isinstance(index.value, ast.Name):
        whole = definition(at, index.value.id)  # targets[t], where targets = tokens[1:]
        if isinstance(whole, ast.Subscript) and isinstance(index.slice, ast.Name):
            index = whole
    return source_of(at.file, index)


def repeated_list(files: Sequence[str], lines: Sequence[SourceLine] = ()) -> SourceLine | None:
    """A `[x] * n`: on one of `lines` or, given none, any whose x is a list."""
    for file in files:
        for part in ast.walk(tree(file)):
            if isinstance(part, ast.BinOp) and isinstance(part.op, ast.Mult):
                for side in part.left, part.right:
                    if isinstance(side, ast.List) and side.elts:
                        at = SourceLine(file, part.lineno)
                        if at in lines if lines else isinstance(side.elts[0], ast.List):
                            return at
    return None


def stored_line(file: str, name: str, lines: range) -> SourceLine | None:
    """The last of some lines that stores to `name`, `name[i]` or `self.name[i]`."""
    found = []
    for part in ast.walk(tree(file)):
        if isinstance(getattr(part, "ctx", None), ast.Store):
            held = part.value if isinstance(part, ast.Subscript) else part
            if name in (getattr(held, "id", None), getattr(held, "attr", None)):
                found.append(part.lineno)  # type: ignore[attr-defined]
    line = max(filter(lines.__contains__, found), default=0)
    return SourceLine(file, line) if line else None


def share_a_function(outer: Site, inner: Site) -> bool:
    functions = [x for x in around(SourceLine(*outer[:2])) if isinstance(x, ast.FunctionDef)]
    return bool(functions) and functions[-1] in around(SourceLine(*inner[:2]))


def result_line(start: SourceLine, name: str) -> SourceLine:
    """Where the method that starts on a line gets its result, or else is given its second name."""
    method = around(start)[-1]
    if not isinstance(method, ast.FunctionDef) or method.name != name:
        outer = next((x for x in around(start) if isinstance(x, ast.FunctionDef)), method)
        if getattr(outer, "name", None) != name:
            return stored_line(start.file, name, range(10**9)) or start
        method = outer
    results = [x.value for x in _own_parts(method) if isinstance(x, ast.Return) and x.value]
    return source_of(start.file, results[-1]) if results else start
