"""How the flat list of parameters divides into named matrices."""

from bisect import bisect_right
from collections.abc import Iterator, Mapping
from itertools import accumulate
from math import prod

import numpy as np

from ..arrays import Ints


class Parameters(Mapping[str, Ints]):
    """Maps each matrix's name to its node ids, in its shape."""

    def __init__(self, shapes: Mapping[str, tuple[int, ...]]) -> None:
        self._names = list(shapes)
        self.layout = tuple(shapes.items())
        self._starts = [0, *accumulate(map(prod, shapes.values()))]
        self.count = self._starts[-1]
        self._ids = {
            name: np.arange(first, first + prod(shape), dtype=np.int32).reshape(shape)
            for (name, shape), first in zip(shapes.items(), self._starts)
        }

    def __getitem__(self, name: str) -> Ints:
        return self._ids[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)

    def grid(self, name: str) -> Ints:
        """A matrix's ids as rows and columns, whatever shape the script gave it."""
        ids = self[name]
        return ids.reshape(-1, ids.shape[-1] if ids.ndim else 1)

    def locate(self, node: int) -> tuple[str, tuple[int, ...]]:
        """A parameter's matrix, and its indices there."""
        which = bisect_right(self._starts, node) - 1
        name = self._names[which]
        indices = np.unravel_index(node - self._starts[which], self[name].shape)
        return name, tuple(map(int, indices))

    def matrix_of(self, nodes: Ints) -> Ints:
        """For each parameter, its matrix's place in this mapping."""
        return np.searchsorted(self._starts, nodes, "right") - 1
