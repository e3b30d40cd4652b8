"""From the line where a mistake shows to the line to change.

Source text only ever says where to point. Whether there is a mistake is decided from numbers.
"""

import ast
import linecache
from collections.abc import Sequence

from ..analysis import source
from ..analysis.source import argument_line, definition, origin
from ..capture.messages import SourceLine
from ..recording.trace import Site

Where = SourceLine | Site


def tree(file: str) -> ast.Module:
    return source.parsed("".join(linecache.getlines(file)))


def around(at: Where) -> list[ast.AST]:
    return source.around(tree(at.file), at.line)


def outer_loop(at: Where) -> ast.For | ast.While | None:
    return next((part for part in around(at) if isinstance(part, ast.For | ast.While)), None)


def functions_around(at: Where) -> list[ast.FunctionDef]:
    return [part for part in around(at) if isinstance(part, ast.FunctionDef)]


def _origin_line(file: str, value: ast.expr) -> SourceLine:
    return SourceLine(file, origin(tree(file), value).lineno)


def slope_line(site: Site, operand: int) -> SourceLine:
    """`site` makes a node, or is a closure's write to a gradient."""
    statement = around(site)[-1]
    for part in ast.walk(statement):
        if isinstance(part, ast.Call) and (part.end_lineno, part.end_col_offset) == site[2::2]:
            return SourceLine(site.file, argument_line(tree(site.file), part, operand))
    if isinstance(product := getattr(statement, "value", None), ast.BinOp):
        sides = product.left, product.right
        if {*map(type, sides)} == {ast.Name, ast.Attribute}:  # slope * out.grad
            return _origin_line(site.file, next(x for x in sides if isinstance(x, ast.Name)))
    return SourceLine(site.file, site.line)


def result_line(start: SourceLine, name: str) -> SourceLine:
    """Where the method that starts on a line gets its result, or else is given its second name."""
    for method in functions_around(start):
        if method.name == name:
            found = [argument_line(tree(start.file), x, None) for x in source.results_of(method)]
            return start._replace(line=found[-1]) if found else start
    return stored_line(start.file, name, range(10**9)) or start


def target_line(at: SourceLine) -> SourceLine:
    """`at` takes the loss, by an index or by a call's last argument."""
    parts = [*ast.walk(around(at)[-1])]
    indices = [part.slice for part in parts if isinstance(part, ast.Subscript)]
    indices += [part.args[-1] for part in parts if isinstance(part, ast.Call) and part.args[1:]]
    if not indices:
        return at
    index = definition(tree(at.file), indices[0])
    if isinstance(index, ast.Subscript) and isinstance(index.slice, ast.Name):
        whole = definition(tree(at.file), index.value)  # targets[t], where targets = tokens[1:]
        index = whole if isinstance(whole, ast.Subscript) else index
    return _origin_line(at.file, index)


def shift_line(at: SourceLine) -> SourceLine:
    """`at` takes the exponentials of a softmax. This is where their shift comes from."""
    for part in ast.walk(around(at)[-1]):
        if isinstance(part, ast.BinOp) and isinstance(part.op, ast.Sub):
            return _origin_line(at.file, part.right)
    return at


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
    stores = (x.lineno for x, _ in source.sides(ast.walk(tree(file))) if source.holder(x) == name)
    line = max(filter(lines.__contains__, stores), default=0)
    return SourceLine(file, line) if line else None
