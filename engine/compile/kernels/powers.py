"""Squares and roots with the bits that Python gives, at the speed of a product.

Python's `g ** 2` and `v ** 0.5` call the C library's pow, which is slow, and which now and then
differs from g · g and √v in the last bit. glibc's is within 0.518 of a unit in the last place
over the range used here, so the two can differ only when the exact answer is within 0.018 of
a tie. The quick forms run on vectors and give NaN near a tie; the exact forms redo those few.
"""

import math
import os
import platform

from ...compiler import inner
from .machine import c_pow, fma

GLIBC = "CS_GNU_LIBC_VERSION" in getattr(os, "confstr_names", ())
BOUNDED = GLIBC and tuple(map(int, platform.libc_ver()[1].split(".")[:2] or "0")) >= (2, 28)
STRETCH = 0.5 / (0.5 - 0.018)
TINY, HUGE = 1e-60, 1e60


@inner
def _unless_near_tie(rounded: float, error: float) -> float:
    safe = BOUNDED & (rounded + error * STRETCH == rounded) & (rounded > TINY) & (rounded < HUGE)
    return rounded if safe else math.nan


@inner
def quick_square(x: float) -> float:
    return 0.0 if x == 0 else _unless_near_tie(x * x, fma(x, x, -(x * x)))


@inner
def quick_root(x: float) -> float:
    root = math.sqrt(x)
    return 0.0 if x == 0 else _unless_near_tie(root, fma(-root, root, x) / (2 * root))


@inner
def exact_square(x: float) -> float:
    return float(c_pow(x, 2.0))


@inner
def exact_root(x: float) -> float:
    return float(c_pow(x, 0.5))
