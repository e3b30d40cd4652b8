"""Expressions: they look like Python, and can only read."""

import ast
from contextlib import suppress
from typing import Any, NamedTuple, Protocol

import numpy as np

from ...errors import CommandError
from ...recording.labels import label
from ...recording.moment import Moment
from .events import EventScope
from .interpreter import FUNCTIONS, Interpreter, over_rows
from .names import KnownNames
from .scope import NameScope
from .syntax import Expression
from .values import Numbers, Reference


class DebuggerState(Protocol):
    """What an expression needs of a debugger."""

    moment: Moment
    depth: int

    @property
    def names(self) -> KnownNames: ...


class Target(NamedTuple):
    node: int
    field: str | None
    """One of data, grad, m and v; None where the expression doesn't say."""


def evaluate(debugger: DebuggerState, text: str) -> Any:
    """A number, string, bool or nested list; None for what has no value here."""
    return read(Expression(text), _at_cursor(debugger))


def target(debugger: DebuggerState, text: str) -> Target:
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
        problem = f"this {debugger.moment.episode.kind} has none"
    else:
        problem = f"this is not a node: name one, such as {label(debugger.moment.episode, 0)}"
    raise expression.error(expression.tree, problem)


def why_no_value(debugger: DebuggerState, text: str) -> str:
    """For an expression that has none at the cursor. "Not computed yet" only if it will be."""
    moment, expression = debugger.moment, Expression(text)
    episode, anatomy = moment.episode, moment.document.anatomy
    for phase, last in episode.phases.items():
        later = Moment(episode, phase, last)
        with suppress(CommandError):
            scope = EventScope.at(later, debugger.names)
            if later.key > moment.key and read(expression, scope) is not None:
                return "not computed yet"
    with suppress(CommandError):
        node, field = target(debugger, text)
        if field in (None, "data") and node >= moment.frontier and not episode.fault:
            return "not computed yet"
    found = {
        "attention": anatomy.attention is not None,
        "keys": anatomy.keys is not None,
        "values": anatomy.values is not None,
        "position": anatomy.positions > 0,
        "token": len(moment.document.tokens) > 0,
        "doc": episode.is_sample or moment.document.doc is not None,
    }
    if missing := sorted(name for name in expression.names if not found.get(name, True)):
        return f"unknown: found no {missing[0]} in this {episode.kind}"
    return f"no value at this event of the {episode.kind}"


def names(debugger: DebuggerState) -> list[str]:
    """What an expression can mention, for completion."""
    return sorted({*debugger.names, *FUNCTIONS})


def read(
    expression: Expression, scope: NameScope, as_truth: bool = False, tree: ast.expr | None = None
) -> Any:
    """The value of an expression, or of a part of it, in a scope of one event."""
    ((_, value),) = over_rows(expression, tree or expression.tree, scope, as_truth)
    return value.plain() if isinstance(value, Numbers) else value


def _at_cursor(debugger: DebuggerState, ahead: bool = False) -> EventScope:
    moment, depth = debugger.moment, debugger.depth
    frames = np.array([moment.stack[-1 - depth].call]) if depth else None
    return EventScope.at(moment, debugger.names, frames=frames, strict=True, ahead=ahead)
