"""The model's `adam`, over every parameter, with the bits that Python would give.

Python's `g ** 2` and `v ** 0.5` call the C library's pow, which is slow, and which now and then
differs from g · g and √v in the last bit. glibc's is within 0.518 of a unit in the last place
over the range used here, so the two can differ only when the exact answer is within 0.018 of
a tie. The formula is therefore compiled twice. The quick form runs on vectors and gives NaN near
a tie; the exact form redoes those few.
"""

import ast
import inspect
import math
import os
import platform
from collections.abc import Callable
from typing import Any

from ...arrays import Floats, Ints
from ...compiler import inner, kernel
from ...model import gpt
from ...model.settings import Settings
from .machine import c_pow, fma

GLIBC = "CS_GNU_LIBC_VERSION" in getattr(os, "confstr_names", ())
BOUNDED = GLIBC and tuple(map(int, platform.libc_ver()[1].split(".")[:2] or "0")) >= (2, 28)
STRETCH = 0.5 / (0.5 - 0.018)
TINY, HUGE = 1e-60, 1e60


@inner
def _unless_near_tie(rounded: float, error: float) -> float:
    safe = BOUNDED & (rounded + error * STRETCH == rounded) & (rounded > TINY) & (rounded < HUGE)
    return rounded if safe else math.nan


@inner
def _quick_square(x: float) -> float:
    return 0.0 if x == 0 else _unless_near_tie(x * x, fma(x, x, -(x * x)))


@inner
def _quick_root(x: float) -> float:
    root = math.sqrt(x)
    return 0.0 if x == 0 else _unless_near_tie(root, fma(-root, root, x) / (2 * root))


@inner
def _exact_square(x: float) -> float:
    return float(c_pow(x, 2.0))


@inner
def _exact_root(x: float) -> float:
    return float(c_pow(x, 0.5))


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


_quick = _formula("quick", _quick_square, _quick_root)
_exact = _formula("exact", _exact_square, _exact_root)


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
