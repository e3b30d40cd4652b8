"""Expressions: they look like Python, and can only read."""

import ast
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from .catalogue import Catalogue
from .events import Events
from .interpreter import FUNCTIONS, Interpreter, over_rows
from .syntax import Expression
from .values import Numbers, Reference

if TYPE_CHECKING:
    from ..debugger import Debugger


class Target(NamedTuple):
    node: int
    field: str | None
    """One of data, grad, m and v; None where the expression doesn't say."""


def evaluate(debugger: "Debugger", text: str) -> Any:
    """A number, string, bool or nested list; None for what is not computed yet."""
    return read(Expression(text), _at_cursor(debugger))


def target(debugger: "Debugger", text: str) -> Target:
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


def names(debugger: "Debugger") -> list[str]:
    """What an expression can mention, for completion."""
    return sorted({*Catalogue(debugger), *FUNCTIONS})


def read(
    expression: Expression, scope: Events, as_truth: bool = False, tree: ast.expr | None = None
) -> Any:
    """The value of an expression, or of a part of it, in a scope of one event."""
    ((_, value),) = over_rows(expression, tree or expression.tree, scope, scope.events, as_truth)
    return value.plain() if isinstance(value, Numbers) else value


def _at_cursor(debugger: "Debugger", ahead: bool = False) -> Events:
    scope = Events.at(debugger.moment, Catalogue(debugger), strict=True, ahead=ahead)
    scope.depth = lambda moment: debugger.depth
    return scope
