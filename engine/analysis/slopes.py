"""Finite differences. Standard library only, so that a script's own process can import it."""

import math
from collections.abc import Callable, Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple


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


def measure(
    f: Callable[[float], float], x: float, nudges: Iterable[float], rounding: float
) -> Measurement | None:
    """The slope of f at x, by whichever of the shrinking nudges gives the steadiest answer.

    A large nudge jumps a kink or leaves the domain, and a small one is lost in `rounding`, the
    error in f itself. None unless f is finite on both sides for two of them.
    """
    best: Measurement | None = None
    for coarse, fine in pairwise(_slopes(f, x, nudges)):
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


def _slopes(f: Callable[[float], float], x: float, nudges: Iterable[float]) -> Iterator[Slope]:
    middle = f(x)
    for nudge in nudges:
        below, above = x - nudge, x + nudge
        if below < x < above:
            left, right = (middle - f(below)) / (x - below), (f(above) - middle) / (above - x)
            if math.isfinite(left + right):
                yield Slope(nudge, left, right)
