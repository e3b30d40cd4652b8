"""What `diff` finds, and what counts as more than rounding."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Ints, Mask
from ..capture.episodes import ScriptEpisode
from ..capture.messages import SourceLine
from ..errors import InputError
from ..recording.episode import Episode
from ..recording.moment import Moment
from ..recording.trace import Site
from ..text import number

ROUNDING = 1e-10
"""As a share of a vector's largest number. Another order of sums costs about 1e-15."""
NOISE = 1e-13
"""What may be left where numbers near 1 cancel."""


class Incomparable(InputError):
    """Its message says why."""


class Pair(NamedTuple):
    """The same iteration or sample of two models."""

    expected: Episode
    got: ScriptEpisode
    to_script: Ints
    """For each weight of `expected`, the script's, or −1."""
    rounding: float = ROUNDING


class Difference(NamedTuple):
    moment: Moment
    """The script's event at which the number can be seen."""
    line: SourceLine | Site | None
    name: str
    """What the script calls the number."""
    what: str
    """What the number is, in the words of the field."""
    expected: float
    got: float
    pattern: str = ""
    node: int | None = None


@dataclass
class Findings:
    """Filled in as a comparison goes along."""

    difference: Difference | None = None
    iterations: int = 0
    samples: int = 0
    """How many were found to be the same."""
    settings: dict[str, float] = field(default_factory=dict)
    """Those that were taken from the script."""
    unchecked: list[str] = field(default_factory=list)


def apart(expected: Floats, got: Floats, rounding: float = ROUNDING, noise: float = NOISE) -> Mask:
    with np.errstate(all="ignore"):
        scale = np.abs(expected[np.isfinite(expected)]).max(initial=0)
        close = (np.abs(got - expected) <= rounding * scale + noise) | (got == expected)
    return np.asarray(~(close | (np.isnan(got) & np.isnan(expected))))


def common_ratio(expected: Floats, got: Floats) -> float | None:
    """The one factor that takes every expected number to the script's, if there is one."""
    with np.errstate(all="ignore"):
        largest = np.abs(expected).argmax()
        ratio = float(got[largest] / expected[largest])
        is_common = np.isfinite(ratio) and not apart(expected * ratio, got, 1e-7, 0).any()
    return ratio if is_common else None


def ratio_text(ratio: float) -> str:
    return number(ratio, 4 + int(min(8, max(0, -np.log10(abs(ratio - 1) or 1)))))


def figures_at(expected: Floats, got: Floats, place: int) -> tuple[float, float, str]:
    """A `Difference`'s `expected`, `got` and `pattern`."""
    return float(expected[place]), float(got[place]), pattern(expected, got)


def pattern(expected: Floats, got: Floats) -> str:
    """What the differences in a vector have in common."""
    if len(expected) != len(got):
        return f"there are {len(got):,} numbers, not {len(expected):,}"
    wrong, size = apart(expected, got, noise=0), len(expected)
    every = "every one is" if size > 1 else "it is"
    if not np.isfinite(got).all():
        return f"{np.count_nonzero(~np.isfinite(got)):,} of {size:,} are not finite"
    if not got.any():
        return f"{every} 0"
    if (ratio := common_ratio(expected, got)) is not None:
        if abs(ratio + 1) < 1e-7:
            return f"{every} right but for the sign"
        return f"{every} {ratio_text(ratio)} times what is expected"
    if not apart(expected + (offset := got[0] - expected[0]), got, noise=0).any():
        return f"{every} off by {number(offset)}"
    if not apart(np.sort(expected), np.sort(got), noise=0).any():
        return "the numbers are right, but in another order"
    some, kept = f"{wrong.sum():,} of {size:,} differ", wrong & (got != 0)
    if not expected[wrong].any():
        return f"{some}, each where 0 is expected"
    if not kept.any():
        return f"{some}, and each of those is 0"
    if kept.sum() > 1 and (ratio := common_ratio(expected[kept], got[kept])) is not None:
        zero = "0 or " * bool(kept.sum() < wrong.sum())
        return f"{some}, and each of those is {zero}{ratio_text(ratio)} times what is expected"
    if len(ratios := got[wrong & (expected != 0)] / expected[wrong & (expected != 0)]) > 8:
        low, middle, high = np.quantile(ratios, [0.1, 0.5, 0.9])
        if high - low < 0.05 * abs(middle - 1):
            return f"{some}, and most are about {number(middle, 3)} times what is expected"
    return f"{some}, by up to {number(np.abs(got - expected).max())}"
