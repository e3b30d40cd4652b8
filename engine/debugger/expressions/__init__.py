"""Expressions: they look like Python, and can only read."""

import ast
from typing import Any, NamedTuple, Protocol

import numpy as np

from ...recording.moment import Moment
from .events import EventScope
from .interpreter import FUNCTIONS, Interpreter, over_rows
from .names import KnownNames
from .syntax import Expression
from .values import Numbers, Reference


class Cursor(Protocol):
    """What an expression needs of a debugger."""

    moment: Moment
    depth: int

    @property
    def names(self) -> KnownNames: ...


class Target(NamedTuple):
    node: int
    field: str | None
    """One of data, grad, m and v; None where the expression doesn't say."""


def evaluate(debugger: Cursor, text: str) -> Any:
    """A number, string, bool or nested list; None for what is not computed yet."""
    return read(Expression(text), _at_cursor(debugger))


def target(debugger: Cursor, text: str) -> Target:
    """The one node that an expression names, computed yet or not."""
    expression, node = Expression(text), debugger.moment.node
    if expression.text in ("data", "grad") and node is not None:
        return Target(node, expression.text)
    with np.errstate(all="ignore"):
        value = Interpreter(expression, _at_cursor(debugger, ahead=True)).value(expression.tree)
    if isinstance(value, Reference) and not value.nodes.is_single:
        problem = "this is a list: pick one item, as in [0]"
    elif isinstance(value, Reference) and value.nodes.node >= 0:
        return Target(value.nodes.node, value.field)
    elif value is None or isinstance(value, Reference):
        problem = f"this {'sample' if debugger.moment.episode.is_sample else 'iteration'} has none"
    else:
        problem = "this is not a node: name one, such as wte[4][0] or logits[2]"
    raise expression.error(expression.tree, problem)


def names(debugger: Cursor) -> list[str]:
    """What an expression can mention, for completion."""
    return sorted({*debugger.names, *FUNCTIONS})


def read(
    expression: Expression, scope: EventScope, as_truth: bool = False, tree: ast.expr | None = None
) -> Any:
    """The value of an expression, or of a part of it, in a scope of one event."""
    ((_, value),) = over_rows(expression, tree or expression.tree, scope, as_truth)
    return value.plain() if isinstance(value, Numbers) else value


def _at_cursor(debugger: Cursor, ahead: bool = False) -> EventScope:
    scope = EventScope.at(debugger.moment, debugger.names, strict=True, ahead=ahead)
    scope.depth = lambda moment: debugger.depth
    return scope
