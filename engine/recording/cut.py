"""Top-k and top-p: leaving the unlikely tokens out of a draw."""

from typing import NamedTuple

import numpy as np

from ..arrays import Floats


class Cut(NamedTuple):
    """By default nothing is cut."""

    top_k: int = 0
    """Keep this many of the likeliest tokens; 0 keeps them all."""
    top_p: float = 1.0
    """Of those, keep the fewest that hold this share of their chance."""

    def __bool__(self) -> bool:
        return bool(self.top_k) or self.top_p < 1

    def __str__(self) -> str:
        parts = [f"top-k {self.top_k}"] * bool(self.top_k)
        return ", ".join(parts + [f"top-p {self.top_p:g}"] * (self.top_p < 1))

    @property
    def is_possible(self) -> bool:
        return 0 <= self.top_k < 2**31 and 0 < self.top_p <= 1

    def apply(self, probs: Floats) -> Floats:
        """What is kept is scaled to add up to 1. Of equal chances, the earlier token's stays."""
        if not self:
            return probs
        kept = np.argsort(-probs, kind="stable")[: self.top_k or None]
        if self.top_p < 1:
            sums = np.cumsum(probs[kept])
            kept = kept[: np.searchsorted(sums, self.top_p * sums[-1]) + 1]
        left = np.zeros_like(probs)
        left[kept] = probs[kept] / probs[kept].sum()
        return left


NO_CUT = Cut()
