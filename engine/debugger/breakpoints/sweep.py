"""An expression's value at many events, worked out only where it can change."""

from collections.abc import Callable
from dataclasses import replace
from hashlib import sha256
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...arrays import Ints, Mask
from ..expressions.events import Events
from ..expressions.interpreter import Read, over_rows
from ..expressions.syntax import Expression, names_in
from ..expressions.values import Numbers

FEW_EVENTS = 64
MOST_EVENTS = 2**16
"""Evaluated at once."""
RESTLESS = {"op", "data", "grad", "event"}
"""Names that change at nearly every event."""
Tick = Callable[[], None]
"""Reports progress, and may raise `Interrupted`."""


def holds(expression: Expression, scope: Events, tick: Tick) -> Mask:
    """By row of the scope: whether a condition is true."""
    rows, true = _sweep(expression, scope, tick, as_truth=True)
    if len(rows) == len(scope.events):
        return true
    return np.repeat(true, np.diff(rows, append=len(scope.events)))


def states(expression: Expression, scope: Events, tick: Tick) -> tuple[Ints, list[object]]:
    """The events at which a value may change, the first included, and its fingerprint there.

    That is None where nothing of the value is computed.
    """
    rows, fingerprints = _sweep(expression, scope, tick, as_truth=False)
    return scope.events[rows], fingerprints.tolist()


def _sweep(
    expression: Expression, scope: Events, tick: Tick, as_truth: bool
) -> tuple[Ints, NDArray[Any]]:
    """Begin with one event. Add those where anything that was read changes, until none is new."""
    count = len(scope.events)
    if count <= FEW_EVENTS or names_in(expression.tree) & RESTLESS:
        rows, changes = np.arange(count), None
    else:
        rows, changes = np.zeros(1, int), np.zeros(len(scope.stretch), bool)
    while True:
        found = np.empty(len(rows), bool if as_truth else object)
        for first in range(0, len(rows), MOST_EVENTS):
            places = np.arange(first, min(first + MOST_EVENTS, len(rows)))
            some = replace(scope, events=scope.events[rows[places]], changes=changes)
            for group, value in over_rows(expression, expression.tree, some, places, as_truth):
                tick()
                found[group] = _summary(value, as_truth)
        if changes is None:
            return rows, found
        more = np.union1d(0, np.searchsorted(scope.events, np.flatnonzero(changes) + 1))
        if len(more := more[more < count]) == len(rows):
            return rows, found
        rows = more


def _summary(value: Read, as_truth: bool) -> NDArray[Any]:
    if not isinstance(value, Numbers):
        return np.array([repr(value)], object)
    if as_truth:
        return value.true[:, 0]
    table = np.ascontiguousarray(np.where(value.known, value.values + 0.0, np.nan))
    counts = value.known.sum(axis=1).tolist()
    return np.array([sha256(row).digest() if n else None for row, n in zip(table, counts)], object)
