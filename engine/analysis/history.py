"""One parameter through a whole run, whatever the optimizer."""

from itertools import chain, islice
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Ints
from ..progress import Progress, silent
from ..recording.timeline import Run

MOST_POINTS = 100_000
"""A longer history keeps this many iterations, evenly spaced."""


class History(NamedTuple):
    """One entry an iteration. It stops short of an iteration that faults."""

    iterations: Ints
    """From 1."""
    data: Floats
    """The value that the iteration ran with."""
    grad: Floats
    updated: Floats
    """The value that the update left."""
    state: dict[str, Floats]
    """What the optimizer keeps, by its own names, as the update left it."""

    @property
    def m(self) -> Floats:
        """NaN for an optimizer that has none, as with `v`."""
        return self.state.get("m", self.data * np.nan)

    @property
    def v(self) -> Floats:
        return self.state.get("v", self.data * np.nan)


def history(run: Run, param: int, progress: Progress = silent, end: int | None = None) -> History:
    """The first `end` iterations, or all of them. Safe to call from any thread."""
    return histories(run, range(param, param + 1), progress, end)[0]


def histories(
    run: Run, params: range, progress: Progress = silent, end: int | None = None
) -> list[History]:
    """Several neighbouring parameters, for the price of one replay."""
    end = count_iterations(run, progress) if end is None else end
    steps = islice(run.steps(0, end, progress), 0, None, stride(end))
    first, part = list(islice(steps, 1)), slice(params.start, params.stop)
    names, unknown = [name for step in first for name in step.state], np.full(params.stop, np.nan)
    rows = []
    for step in chain(first, steps):
        progress("following the weight", step.number, end)
        state = [step.state.get(name, unknown) for name in names]
        rows.append(np.array([row[part] for row in (step.data, step.grad, step.updated, *state)]))
    iterations = 1 + stride(end) * np.arange(len(rows))
    tables = np.reshape(rows, (len(rows), 3 + len(names), len(params))).T
    return [
        History(iterations, data, grad, updated, dict(zip(names, state)))
        for data, grad, updated, *state in tables
    ]


def count_iterations(run: Run, progress: Progress = silent) -> int:
    """A script that doesn't say how many it plans has to be run to its end."""
    if run.num_iterations is not None:
        return run.num_iterations
    run.last_index(progress)
    return len(run.losses)


def stride(iterations: int) -> int:
    """How many iterations lie between the entries of a history this long."""
    return max(1, -(-iterations // MOST_POINTS))
