"""Arithmetic, comparisons, logic and indexing. What isn't computed yet makes its result so too."""

import ast
import operator
from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any

import numpy as np

from ...arrays import Mask
from .values import SINGLE, UNKNOWN, Absent, NoValue, Numbers, Reference, Value, numbers, shaped

ARITHMETIC: dict[type, Callable[..., Any]] = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.FloorDiv: np.floor_divide,
    ast.Mod: np.mod,
    ast.Pow: np.float_power,
}
COMPARISONS: dict[type, Callable[..., Any]] = {
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}
REDUCTIONS: dict[str, np.ufunc] = {"min": np.minimum, "max": np.maximum, "sum": np.add}


def arithmetic(op: type, a: Numbers, b: Numbers, strict: bool) -> Numbers:
    """Lists go item by item. Every number is a float, so none can grow without end."""
    if not (a.layout.is_single or b.layout.is_single) and (
        a.layout.shape != b.layout.shape or a.values.shape[1] != b.values.shape[1]
    ):
        raise NoValue("these lists differ in length")
    values, known = ARITHMETIC[op](a.values, b.values, dtype=float), _all(a.known, b.known)
    if (failed := ~np.isfinite(values)).any():
        failed &= known & np.isfinite(a.values) & np.isfinite(b.values)
    if strict and failed.any():
        if (failed & ((a.values == 0) | (b.values == 0))).any():
            raise NoValue("division by zero")
        raise NoValue("the result is " + ("not real" if np.isnan(values).any() else "too large"))
    whole = float not in (a.kind, b.kind) and op is not ast.Div
    whole = whole and not (op is ast.Pow and (b.values < 0).any())
    layout = b.layout if a.layout.is_single else a.layout
    return shaped(values, _all(known, ~failed), layout, int if whole else float)


def each(function: Callable[..., Any], a: Numbers) -> Numbers:
    return Numbers(
        function(a.values, dtype=float), a.known, a.layout, float if a.kind is float else int
    )


def reduced(name: str, a: Numbers) -> Numbers:
    """Over every number in a list, however it is nested. A sum goes from left to right."""
    if not a.values.shape[1]:
        return numbers(0, kind=int) if name == "sum" else UNKNOWN
    columns, known = np.ascontiguousarray(a.values.T, float), np.ascontiguousarray(a.known.T)
    if name == "sum" and len(a.values) == 1:  # along one row, `reduce` would add in pairs
        values = np.cumsum(columns)[-1]
    else:
        values = REDUCTIONS[name].reduce(columns)
    return numbers(values, known.all(axis=0), float if a.kind is float else int)


def dot(a: Numbers, b: Numbers, strict: bool) -> Numbers:
    """Added up from left to right, as the model does it."""
    if not (a.known.any() and b.known.any()):
        return UNKNOWN
    if a.layout.is_single != b.layout.is_single:
        raise NoValue("dot takes two lists of the same length")
    return reduced("sum", arithmetic(ast.Mult, a, b, strict))


def norm(a: Numbers) -> Numbers:
    """The root of the sum of squares, over every number in a list."""
    squares = reduced("sum", each(np.square, a))
    return numbers(np.sqrt(squares.values), squares.known)


def compared(op: type, a: Numbers, b: Numbers) -> Numbers:
    return shaped(COMPARISONS[op](a.values, b.values), _all(a.known, b.known), SINGLE, bool)


def negated(a: Numbers) -> Numbers:
    return shaped(~a.true, a.known, SINGLE, bool)


def either(items: Sequence[Numbers]) -> Numbers:
    """One true item settles it, even where the others aren't computed yet."""
    return negated(both([*map(negated, items)]))


def both(items: Sequence[Numbers]) -> Numbers:
    """One false item settles it."""
    holds = _all(*(~item.known | item.true for item in items))
    return shaped(holds, ~_all(holds, ~_all(*(item.known for item in items))), SINGLE, bool)


def _all(*masks: Mask) -> Mask:
    """NumPy is slow to spread one bool over many, so those that change nothing are left out."""
    needed = [mask for mask in masks if mask.size != 1 or not mask]
    return reduce(operator.and_, needed or [np.ones((1, 1), bool)])


def length(value: Numbers | Reference | str | list[str]) -> int:
    if isinstance(value, str | list):
        return len(value)
    nodes = value.layout if isinstance(value, Numbers) else value.nodes
    if nodes.is_single:
        raise Absent("this is one number, not a list")
    return len(nodes)


def item(value: Numbers | Reference | str | list[str], index: int | slice) -> Value:
    size = length(value)
    later = value.eventually if isinstance(value, Reference) else None
    if isinstance(index, int) and not -size <= index < size:
        if later is not None and -len(later) <= index < len(later):
            return None
        most = size if later is None else len(later)
        raise Absent(f"the index must be from 0 to {most - 1}, not {index}" if most else "no items")
    if isinstance(value, str | list):
        return value[index]
    if isinstance(value, Numbers):
        return value.part(value.layout[index])
    if later is not None:
        later = later[index % size] if isinstance(index, int) else None
    return Reference(value.nodes[index], value.field, later, value.choice)
