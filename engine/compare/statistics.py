"""Whether a difference between two sets of losses, paired by seed, is more than luck."""

import math
from collections.abc import Sequence
from enum import StrEnum
from functools import cache
from statistics import fmean, stdev
from typing import NamedTuple

RISK = 0.05
"""The most often that luck alone may get any verdict of a comparison but "unclear"."""


class Judgement(StrEnum):
    BETTER = "better"
    WORSE = "worse"
    UNCLEAR = "unclear"


class PairedDifference(NamedTuple):
    """The mean of later − first, and its confidence interval; None where there isn't one."""

    difference: float | None = None
    low: float | None = None
    high: float | None = None
    verdict: Judgement = Judgement.UNCLEAR


def judge(first: Sequence[float], later: Sequence[float], comparisons: int = 1) -> PairedDifference:
    """Student's paired t, with the risk shared out among the comparisons (Bonferroni).

    A fault is an infinite loss. There is then no mean, and only who won each seed counts.
    """
    risk, pairs = RISK / comparisons, list(zip(first, later, strict=True))
    if not all(map(math.isfinite, [*first, *later])):
        return PairedDifference(verdict=_sign_test(pairs, risk))
    changes = [b - a for a, b in pairs]
    if len(changes) < 2 or (len(set(changes)) == 1 and changes[0]):  # luck hasn't been measured
        return PairedDifference(fmean(changes) if changes else None)
    mean = fmean(changes)
    margin = critical_t(risk, len(changes) - 1) * stdev(changes) / math.sqrt(len(changes))
    low, high = mean - margin, mean + margin
    verdict = Judgement.BETTER if high < 0 else Judgement.WORSE if low > 0 else Judgement.UNCLEAR
    return PairedDifference(mean, low, high, verdict)


def _sign_test(pairs: Sequence[tuple[float, float]], risk: float) -> Judgement:
    wins, losses = sum(b < a for a, b in pairs), sum(b > a for a, b in pairs)
    as_lopsided = sum(math.comb(wins + losses, k) for k in range(min(wins, losses) + 1))
    if 2 * as_lopsided / 2 ** (wins + losses) > risk:
        return Judgement.UNCLEAR
    return Judgement.BETTER if wins > losses else Judgement.WORSE


@cache
def critical_t(risk: float, freedom: int) -> float:
    """The size that Student's t exceeds with this chance."""
    low, high = 0.0, math.pi / 2
    for _ in range(60):
        middle = (low + high) / 2
        low, high = (middle, high) if _within(middle, freedom) < 1 - risk else (low, middle)
    return math.sqrt(freedom) * math.tan(high)


def _within(angle: float, freedom: int) -> float:
    """The chance that |t| < √freedom · tan(angle), which is a finite series."""
    odd, cos = freedom % 2, math.cos(angle)
    term, total = cos**odd, 0.0
    for power in range(odd, freedom - 1, 2):
        total += term
        term *= cos * cos * (power + 1) / (power + 2)
    return (angle + math.sin(angle) * total) * 2 / math.pi if odd else math.sin(angle) * total
