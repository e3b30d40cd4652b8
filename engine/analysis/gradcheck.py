"""Checking a backpropagated gradient the slow way: nudge the number, and watch the loss."""

import math
import sys
from collections.abc import Callable, Iterator
from enum import StrEnum
from functools import cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ..errors import CommandError
from ..progress import Progress, silent
from ..recording.edits import set_nodes
from ..recording.episode import Episode
from ..recording.graph import RELU
from ..recording.timeline import Timeline

TOLERANCE = 1e-5
"""Relative. The measurement's own error is allowed on top."""
ROUNDING = 32 * sys.float_info.epsilon
"""How far rounding may move a loss of size 1."""
NUDGES = (1e-4, 1e-5, 1e-6, 1e-7, 1e-8, 1e-9)


class Agreement(StrEnum):
    AGREES = "agrees"
    KINK = "kink"
    """The loss has a corner here, so it has no one slope."""
    PINNED = "pinned"
    """A later node has been set: it ignores the nudge, but backward still passes through it."""
    DIFFERS = "differs"


class Slope(NamedTuple):
    nudge: float
    left: float
    right: float

    @property
    def central(self) -> float:
        return (self.left + self.right) / 2

    @property
    def gap(self) -> float:
        return self.right - self.left


class Measurement(NamedTuple):
    slope: Slope
    error: float
    """How far the central slope may be from the truth, judged without the analytic gradient."""
    has_corner: bool


class Check(NamedTuple):
    analytic: float
    slope: Slope
    error: float
    verdict: Agreement
    culprit: int | None = None
    """The ReLU at its kink, or the node that was set."""

    @property
    def numeric(self) -> float:
        return self.slope.central

    @property
    def ok(self) -> bool:
        return self.verdict is not Agreement.DIFFERS


def gradcheck(
    timeline: Timeline, episode: Episode, node: int, progress: Progress = silent
) -> Check:
    """Against what the episode's backward pass adds to the node's gradient."""
    if episode.is_sample:
        raise CommandError("a sample has no loss, so no gradient to check: go to an iteration")
    if episode.backward is None or episode.loss is None:
        raise CommandError("this iteration has no backward pass, so no gradient to check")

    @cache
    def loss_at(data: float) -> float:
        progress("nudging", 0, 0)
        return timeline.run.loss_with(episode, node, data)

    initial = episode.backward.initial
    carried = 0.0 if initial is None or node == episode.loss else float(initial[node])
    analytic = float(episode.backward.grad[node]) - carried
    if not math.isfinite(analytic):
        raise CommandError(f"this gradient is {analytic}, so there is no slope to set beside it")
    slope, error, has_corner = _measure(loss_at, float(episode.graph.data[node]))
    error += ROUNDING * abs(carried)
    if has_corner:
        return Check(analytic, slope, error, Agreement.KINK, _relu_at_kink(episode, node, slope))
    if abs(analytic - slope.central) <= TOLERANCE * abs(slope.central) + 4 * error:
        return Check(analytic, slope, error, Agreement.AGREES)
    if later := [other for other in set_nodes(episode.edits, episode.index) if other > node]:
        return Check(analytic, slope, error, Agreement.PINNED, min(later))
    return Check(analytic, slope, error, Agreement.DIFFERS)


def _measure(loss_at: Callable[[float], float], x: float) -> Measurement:
    """A tiny number, such as a probability, is also tried with nudges of its own size."""
    scales = (1.0, abs(x)) if 0 < abs(x) < 1e-3 else (max(1.0, abs(x)),)
    tried = (_steadiest(loss_at, x, scale) for scale in scales)
    if not (found := [measurement for measurement in tried if measurement]):
        raise CommandError("the loss isn't finite on both sides of this number, so it has no slope")
    return min(found, key=lambda measurement: measurement.error)


def _steadiest(f: Callable[[float], float], x: float, scale: float) -> Measurement | None:
    """The slope of f at x, by whichever of the shrinking nudges gives the steadiest answer.

    A large nudge jumps a kink or leaves the domain, and a small one is lost in the rounding of f
    itself. None unless f is finite on both sides for two of them.
    """
    best: Measurement | None = None
    rounding = ROUNDING * max(1.0, abs(f(x)))
    for coarse, fine in pairwise(_slopes(f, x, scale)):
        noise = rounding / fine.nudge
        if best and best.error < noise:
            break
        # On a smooth curve, the gap between the two sides shrinks with the nudge.
        bend = abs(fine.gap - coarse.gap * fine.nudge / coarse.nudge)
        error = abs(fine.central - coarse.central) + bend + noise
        persists = math.isclose(fine.gap, coarse.gap, rel_tol=0.1)
        if best is None or error < best.error:
            best = Measurement(fine, error, persists and bend > 10 * noise)
    return best


def _slopes(f: Callable[[float], float], x: float, scale: float) -> Iterator[Slope]:
    middle = f(x)
    for nudge in (size * scale for size in NUDGES):
        below, above = x - nudge, x + nudge
        if below < x < above:
            left, right = (middle - f(below)) / (x - below), (f(above) - middle) / (above - x)
            if math.isfinite(left + right):
                yield Slope(nudge, left, right)


def _relu_at_kink(episode: Episode, node: int, slope: Slope) -> int | None:
    """The first later ReLU whose input is as good as zero."""
    graph = episode.graph
    relus = np.flatnonzero(graph.op[node + 1 :] == RELU) + node + 1
    at_kink = relus[np.abs(graph.data[graph.operands[graph.start[relus]]]) <= slope.nudge]
    return int(at_kink[0]) if len(at_kink) else None
