"""An expression's value at many events, worked out only where it can change."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ...arrays import Ints, Mask
from ..expressions.events import Events
from ..expressions.interpreter import Read, over_rows
from ..expressions.syntax import Expression, names_in
from ..expressions.values import Numbers

FEW_EVENTS = 64
RESTLESS = {"op", "data", "grad", "event"}
"""Names that change at nearly every event."""
Tick = Callable[[], None]
"""Reports progress, and may raise `Interrupted`."""


def holds(expression: Expression, scope: Events, tick: Tick) -> Mask:
    """By row of the scope: whether a condition is true."""
    rows, results = _sweep(expression, scope, tick, as_truth=True)
    true = np.zeros(len(rows), bool)
    for places, value in results:
        assert isinstance(value, Numbers)
        true[places] = value.true[:, 0]
    if len(rows) == len(scope.events):
        return true
    return np.repeat(true, np.diff(rows, append=len(scope.events)))


def states(expression: Expression, scope: Events, tick: Tick) -> tuple[Ints, list[object]]:
    """The events at which a value may change, the first included, and something to compare it by.

    That is None where nothing of the value is computed.
    """
    rows, results = _sweep(expression, scope, tick, as_truth=False)
    found: list[object] = [None] * len(rows)
    for places, value in results:
        each: list[object] = [value]
        if isinstance(value, Numbers):
            table = np.where(value.known, value.values + 0.0, np.nan)
            counts = value.known.sum(axis=1).tolist()
            each = [row.tobytes() if count else None for row, count in zip(table, counts)]
        for i, place in enumerate(places.tolist()):
            found[place] = each[i % len(each)]
    return scope.events[rows], found


def _sweep(
    expression: Expression, scope: Events, tick: Tick, as_truth: bool
) -> tuple[Ints, list[tuple[Ints, Read]]]:
    """Begin with one event. Add those where anything that was read changes, until none is new."""
    count = len(scope.events)
    if count <= FEW_EVENTS or names_in(expression.tree) & RESTLESS:
        rows, changes = np.arange(count), None
    else:
        rows, changes = np.zeros(1, int), np.zeros(len(scope.stretch), bool)
    while True:
        results, some = [], replace(scope, events=scope.events[rows], changes=changes)
        for result in over_rows(expression, expression.tree, some, np.arange(len(rows)), as_truth):
            tick()
            results.append(result)
        if changes is None:
            return rows, results
        more = np.union1d(0, np.searchsorted(scope.events, np.flatnonzero(changes) + 1))
        if len(more := more[more < count]) == len(rows):
            return rows, results
        rows = more
