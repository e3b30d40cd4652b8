"""An expression's value through a phase, worked out only at the events where it can change."""

from collections.abc import Callable
from functools import reduce
from hashlib import sha256
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...arrays import Ints, Mask
from ..expressions.events import EventScope
from ..expressions.interpreter import Read, over_rows
from ..expressions.syntax import Expression
from ..expressions.values import Numbers

FEW_EVENTS = 256
MOST_EVENTS = 2**17
"""Evaluated at once."""
PER_EVENT = {"op", "data", "grad", "event"}
"""Names that change at nearly every event."""
Tick = Callable[[], None]
"""Reports progress, and may raise `Interrupted`."""


def sweep(
    expression: Expression, scope: EventScope, tick: Tick, as_truth: bool, whole_phase: bool = False
) -> tuple[Ints, NDArray[Any]]:
    """Among the scope's events, or the whole phase's: the first, and those where the value may
    change. With them, its truth there, or else a fingerprint (None where nothing is computed).

    It begins with one event, and adds those where anything that was read changes, until none is
    new. So a phase in which nothing that is read changes need not be worked out at all.
    """
    phase, among = scope.phase, None if whole_phase else scope.events
    if expression.names & PER_EVENT or (among is not None and len(among) <= FEW_EVENTS):
        every = scope.among(phase.events if among is None else among)
        return every.events, _evaluate(expression, every, tick, as_truth)
    events = scope.events[:1]
    while True:
        changes: list[Mask] = []
        found = _evaluate(expression, scope.among(events, changes), tick, as_truth)
        if not (changes := [mask for mask in changes if mask.any()]):
            return events, found
        chosen = reduce(np.logical_or, changes, np.zeros(len(phase), bool))
        chosen[events - 1] = True
        more = np.flatnonzero(chosen) + 1
        if among is not None:
            more = np.unique(among.take(np.searchsorted(among, more), mode="clip"))
        if len(more) == len(events):
            return events, found
        events = more


def _evaluate(
    expression: Expression, scope: EventScope, tick: Tick, as_truth: bool
) -> NDArray[Any]:
    found = np.empty(len(scope.events), bool if as_truth else object)
    for first in range(0, len(found), MOST_EVENTS):
        part = slice(first, first + MOST_EVENTS)
        for rows, value in over_rows(expression, expression.tree, scope.only(part), as_truth):
            tick()
            found[part][rows] = _summary(value, as_truth)
    return found


def _summary(value: Read, as_truth: bool) -> NDArray[Any]:
    if not isinstance(value, Numbers):
        return np.array([repr(value)], object)
    if as_truth:
        return value.true[:, 0]
    table = np.ascontiguousarray(np.where(value.known, value.values + 0.0, np.nan))
    counts = value.known.sum(axis=1).tolist()
    return np.array([sha256(row).digest() if n else None for row, n in zip(table, counts)], object)
