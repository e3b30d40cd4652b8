"""Interval arithmetic: what an expression could be, anywhere in an iteration.

Where a part has no value, any interval will do: giving it one never makes a true condition false.
Even an empty one will, whose low is above its high.
"""

import ast
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from ...arrays import Floats, Ints, Mask
from ...compile.tape import SELECT
from ...errors import CommandError
from ...recording.nodes import Nodes
from ...recording.trace import Marks
from ..expressions.interpreter import FUNCTIONS, Interpreter
from ..expressions.operations import ARITHMETIC, REDUCTIONS
from ..expressions.syntax import Expression, names_in
from ..expressions.values import Reference
from .bindings import bindings, holds_parameters
from .cases import evaluated, tried
from .outline import AXES, KIND_OPS, KNOWN_NAMES, SLACK, Cells, Outline

CONSTANTS = {"BOS", *FUNCTIONS}
FLEETING = {"loss", "token", "position"}
"""An outline knows their values, but some events don't have them."""
TINY = np.finfo(float).tiny
HELD_BY = {"attention": "attn_weights", "keys": "k", "values": "v"}


class Bounds(NamedTuple):
    """Arrays with an outline's axes. A truth is a number: 0 or 1."""

    low: Floats
    high: Floats
    sure: Mask
    """It has a value at every event."""

    @property
    def truth(self) -> "Bounds":
        return _truth((self.low > 0) | (self.high < 0), (self.low < 0) | (self.high > 0), self.sure)


def _truth(must: Mask, may: Mask, sure: Mask) -> Bounds:
    return Bounds(must.astype(float), may.astype(float), sure)


NEVER = np.zeros((1, 1, 1, 1), bool)
ANYTHING = Bounds(np.full(NEVER.shape, -np.inf), np.full(NEVER.shape, np.inf), NEVER)


def bounds(
    expression: Expression, outline: Outline, closely: bool, watching: bool = False
) -> Bounds:
    """`closely` also tries each part on every value that its names take, which takes longer."""
    with np.errstate(all="ignore"):
        return _Bounder(expression, outline, closely, watching).bounds(expression.tree)


@dataclass(frozen=True)
class _Bounder:
    expression: Expression
    outline: Outline
    closely: bool
    watching: bool

    def bounds(self, tree: ast.expr) -> Bounds:
        worth_trying = self.closely and names_in(tree) - CONSTANTS
        if not (worth_trying and (found := tried(self.expression, tree, self.outline))):
            return self._from_parts(tree)
        low, high, sure = replace(self, closely=False)._from_parts(tree)
        return Bounds(np.maximum(low, found.low), np.minimum(high, found.high), sure)

    def _from_parts(self, tree: ast.expr) -> Bounds:
        match tree:
            case ast.BoolOp(joint, items):
                return _joined(isinstance(joint, ast.And), [self.bounds(x).truth for x in items])
            case ast.UnaryOp(ast.Not(), operand):
                return _negated(self.bounds(operand).truth)
            case _ if names_in(tree) <= KNOWN_NAMES | CONSTANTS and not _has_fields(tree):
                return self._exact(tree)
            case ast.Name("data" | "grad" as field):
                return Bounds(*self.outline.of_events(field), NEVER | (field == "data"))
            case ast.Name("event"):
                return Bounds(NEVER + 1.0, _by_step(self.outline.most_events), ~NEVER)
            case ast.Call(
                ast.Name("len"), [ast.Subscript(ast.Name("keys" | "values"), ast.Constant())]
            ):
                return Bounds(NEVER + 0.0, _by_step(self.outline.lengths), NEVER)
            case ast.Name() | ast.Attribute() | ast.Subscript():
                return self._parameters(tree) or self._variable(tree)
            case ast.UnaryOp(ast.USub(), operand):
                low, high, sure = self.bounds(operand)
                return Bounds(-high, -low, sure)
            case ast.BinOp(a, ast.Add() | ast.Sub() | ast.Mult() | ast.Div() as op, b):
                return _arithmetic(type(op), self.bounds(a), self.bounds(b))
            case ast.BinOp(base, ast.Pow(), ast.Constant(2)):
                low, high, _ = _absolute(self.bounds(base))
                return Bounds(low * low / SLACK - TINY, high * high * SLACK + TINY, NEVER)
            case ast.Compare(first, signs, rest):
                sides = [self.bounds(side) for side in (first, *rest)]
                return _joined(True, list(map(_compared, signs, sides, sides[1:])))
            case ast.Call(ast.Name("abs"), [operand]):
                return _absolute(self.bounds(operand))
            case ast.Call(ast.Name("sum"), [operand]) if terms := self._parameters(operand):
                return _summed(terms)
            case ast.Call(ast.Name("sum"), [operand]) if most := self._most_items(operand):
                low, high, _ = self.bounds(operand)
                times = most * SLACK
                return Bounds(np.minimum(low, 0) * times, np.maximum(high, 0) * times, NEVER)
            case ast.Call(ast.Name("min" | "max" as name), [_, *_] as items):
                return _extreme(REDUCTIONS[name], [self.bounds(item) for item in items])
        return ANYTHING

    def _exact(self, tree: ast.expr) -> Bounds:
        names, outline = names_in(tree), self.outline
        sizes = len(outline.steps), len(KIND_OPS), outline.run.job.training_tape().positions
        shape = [size if names & varying else 1 for size, varying in zip(sizes, AXES)]
        cells = np.indices(shape).reshape(len(shape), -1)
        found = evaluated(self.expression, tree, Cells(outline, cells), cells.shape[1])
        if found is None:
            return ANYTHING
        values, known = found[0].reshape(*shape, 1), found[1].reshape(*shape, 1)
        return Bounds(values, values, known & names.isdisjoint(FLEETING))

    def _parameters(self, tree: ast.expr) -> Bounds | None:
        if names_in(tree) & KNOWN_NAMES:
            return None
        with suppress(CommandError):
            scope = Cells(self.outline, np.zeros((len(AXES), 1), int))
            value = Interpreter(self.expression, scope).value(tree)
            if isinstance(value, Reference) and len(params := value.nodes.flat):
                sure = NEVER | (self.watching or value.field != "grad")
                return Bounds(*self.outline.of_slots(params, value.field or "data"), sure)
        return None

    def _most_items(self, tree: ast.expr) -> int | None:
        """A list worked out from variables is no longer than the longest that they hold."""
        tape, names = self.outline.run.job.training_tape(), names_in(tree) - CONSTANTS
        if not names <= tape.trace.history.keys() - HELD_BY.keys():
            return None
        if not (held := [bindings(tape, name) for name in names]) or not all(held):
            return None
        return max(int(alike.held.shape[1]) for each in held for alike in each)

    def _variable(self, tree: ast.expr) -> Bounds:
        """Any part of a variable lies within the range of all the nodes that it ever holds."""
        if isinstance(tree, ast.Name) and tree.id == "v":  # Adam has a plain v of its own
            return ANYTHING
        field = "data"
        while isinstance(tree, ast.Attribute | ast.Subscript):
            field, tree = tree.attr if isinstance(tree, ast.Attribute) else field, tree.value
        if not isinstance(tree, ast.Name) or field in ("m", "v"):
            return ANYTHING
        job = self.outline.run.job
        tape = job.training_tape()
        held = [b.value for _, b in tape.trace.history.get(HELD_BY.get(tree.id, tree.id), [])]
        nodes = [Nodes(value.nested).flat for value in held if isinstance(value, Marks)]
        if not held or len(nodes) < len(held):
            return ANYTHING
        slots = np.unique(np.concatenate(nodes))
        if holds_parameters(tape, slots):
            slots = np.union1d(slots, np.arange(job.parameters.count))
        elif field == "grad" and (tape.program.code[slots, 0] == SELECT).any():
            return ANYTHING
        low, high = self.outline.of_slots(slots, field)
        return Bounds(low.min(axis=3, keepdims=True), high.max(axis=3, keepdims=True), NEVER)


def _by_step(counts: Ints) -> Floats:
    return counts.reshape(-1, 1, 1, 1).astype(float)


def _has_fields(tree: ast.expr) -> bool:
    return any(isinstance(part, ast.Attribute) for part in ast.walk(tree))


def _absolute(a: Bounds) -> Bounds:
    return Bounds(np.maximum(np.maximum(a.low, -a.high), 0), np.maximum(-a.low, a.high), a.sure)


def _negated(a: Bounds) -> Bounds:
    return Bounds(1 - a.high, 1 - a.low, a.sure)


def _joined(every: bool, truths: list[Bounds]) -> Bounds:
    """`and` or `or`. One item that surely settles it makes it sure."""
    if every:
        return _negated(_joined(False, list(map(_negated, truths))))
    low, high, sure = _extreme(np.maximum, truths)
    settled = reduce(np.logical_or, [truth.sure & (truth.low > 0) for truth in truths])
    return Bounds(low, high, sure | settled)


def _extreme(pick: np.ufunc, items: list[Bounds]) -> Bounds:
    def over(join: Any, arrays: Any) -> Any:
        return reduce(join, [join.reduce(array, axis=3, keepdims=True) for array in arrays])

    return Bounds(*map(over, (pick, pick, np.logical_and), zip(*items)))


def _summed(a: Bounds) -> Bounds:
    """From left to right, as the items themselves are: rounding keeps order."""
    return Bounds(a.low.cumsum(axis=3)[..., -1:], a.high.cumsum(axis=3)[..., -1:], a.sure)


def _arithmetic(op: type, a: Bounds, b: Bounds) -> Bounds:
    """Rounding keeps order, so the results at the corners bound all the others."""
    if len({a.low.shape[3], b.low.shape[3], 1}) > 2:
        return ANYTHING
    apply: Callable[..., Floats] = ARITHMETIC[op]
    corners = [apply(x, y) for x in (a.low, a.high) for y in (b.low, b.high)]
    low, high = reduce(np.minimum, corners), reduce(np.maximum, corners)
    tame = np.isfinite(low) & np.isfinite(high)
    if op is ast.Div:
        tame &= (b.low > 0) | (b.high < 0)
    return Bounds(
        np.where(tame, low, -np.inf), np.where(tame, high, np.inf), a.sure & b.sure & tame
    )


def _compared(sign: ast.cmpop, a: Bounds, b: Bounds) -> Bounds:
    sure = a.sure & b.sure
    match sign:
        case ast.Lt():
            return _truth(a.high < b.low, a.low < b.high, sure)
        case ast.Gt():
            return _compared(ast.Lt(), b, a)
        case ast.GtE():
            return _negated(_compared(ast.Lt(), a, b))
        case ast.LtE():
            return _negated(_compared(ast.Lt(), b, a))
        case ast.Eq():
            return _joined(True, [_compared(ast.LtE(), a, b), _compared(ast.GtE(), a, b)])
        case ast.NotEq():
            return _negated(_compared(ast.Eq(), a, b))
    return ANYTHING.truth
