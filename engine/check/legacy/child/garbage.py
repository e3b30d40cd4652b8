"""Collecting garbage only when there is some.

Left alone, Python searches the whole graph for cycles many times while it grows, and finds none.
"""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager

SLACK = 1_500_000
"""How many blocks of memory may pile up, beyond double what is in use, before a full search."""


class Collector:
    def __init__(self) -> None:
        gc.set_threshold(SLACK, 1, 1)  # for long stretches with no backward pass
        self._in_use = 0

    @contextmanager
    def around_backward(self) -> Iterator[None]:
        """A recursive sort leaves one small cycle that holds the whole graph: search just that."""
        if sys.getallocatedblocks() > 2 * self._in_use + SLACK:
            gc.collect()
            self._in_use = sys.getallocatedblocks()
        gc.freeze()
        try:
            yield
        finally:
            gc.collect(0)
            gc.unfreeze()
