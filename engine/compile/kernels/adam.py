"""The model's `adam`, over every parameter, with the bits that Python would give.

The formula is compiled twice: with the quick square and root, and with the exact ones.
"""

import ast
import inspect
from collections.abc import Callable
from typing import Any

from ...arrays import Floats, Ints
from ...compiler import inner, kernel
from ...model import gpt
from ...model.settings import Settings
from .powers import exact_root, exact_square, quick_root, quick_square


class _SpellPowers(ast.NodeTransformer):
    """`x ** 2` becomes square(x), and `x ** 0.5` root(x). Other exponents become floats, since
    Numba would multiply a whole one out."""

    def visit_BinOp(self, node: ast.BinOp) -> ast.expr:
        self.generic_visit(node)
        if not isinstance(node.op, ast.Pow):
            return node
        base, exponent = ast.unparse(node.left), ast.unparse(node.right)
        forms = {"2": f"square({base})", "0.5": f"root({base})"}
        return ast.parse(forms.get(exponent, f"({base}) ** float({exponent})"), mode="eval").body


def _formula(name: str, square: object, root: object) -> Callable[..., Any]:
    names: dict[str, Any] = vars(gpt) | {"square": square, "root": root}
    exec(ast.unparse(_SpellPowers().visit(ast.parse(inspect.getsource(gpt.adam)))), names)
    names["adam"].__qualname__ = name
    formula: Callable[..., Any] = inner(names["adam"])
    return formula


_quick = _formula("quick", quick_square, quick_root)
_exact = _formula("exact", exact_square, exact_root)


@kernel
def update(
    data: Floats, grad: Floats, m: Floats, v: Floats, step: int, settings: Settings, redo: Ints
) -> bool:
    """Update in place; say whether every result is finite. `redo` is scratch space."""
    for i in range(len(m)):
        new = _quick(data[i], grad[i], m[i], v[i], step, settings)
        done = new[0] - new[0] == 0
        data[i] = new[0] if done else data[i]
        m[i] = new[1] if done else m[i]
        v[i] = new[2] if done else v[i]
        redo[i] = not done
    count = 0
    for i in range(len(m)):
        wanted = redo[i]
        redo[count] = i
        count += wanted
    check = 0.0
    for k in range(count):
        i = redo[k]
        new = _exact(data[i], grad[i], m[i], v[i], step, settings)
        data[i], m[i], v[i] = new[0], new[1], new[2]
        check += new[0] * 0 + new[2] * 0
    return check == 0
