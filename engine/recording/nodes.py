"""A variable's worth of nodes."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from ..arrays import Ints
from .trace import Nested


@dataclass(frozen=True, eq=False)
class Nodes:
    """One node, or lists of them nested to any depth. Lists may differ in length."""

    nested: "Nested | Ints"
    node_of: Ints | None = None
    """Turns marks into node ids, where `nested` holds marks."""

    @property
    def is_single(self) -> bool:
        return isinstance(self.nested, int | np.integer)

    @property
    def node(self) -> int:
        """The id of a single node."""
        return int(self.flat[0])

    @property
    def flat(self) -> Ints:
        """Every id, in order."""
        nested = self.nested
        if isinstance(nested, tuple) and tuple in map(type, nested):
            ids = _leaves(nested).copy()
        else:
            ids = np.asarray(nested, np.int32).ravel()
        return ids if self.node_of is None else self.node_of[ids]

    @property
    def shape(self) -> tuple[int, ...]:
        """The lengths along the first item of each list."""
        if self.is_single:
            return ()
        return (len(self), *self[0].shape) if len(self) else (0,)

    def __len__(self) -> int:
        assert not isinstance(self.nested, int), "a single node has no length"
        return len(self.nested)

    def __getitem__(self, index: int | slice) -> "Nodes":
        assert not isinstance(self.nested, int), "a single node has no items"
        return Nodes(self.nested[index], self.node_of)

    def __iter__(self) -> Iterator["Nodes"]:
        return (self[i] for i in range(len(self)))


@lru_cache(maxsize=64)
def _leaves(nested: tuple[Nested, ...]) -> Ints:
    return np.concatenate([Nodes(part).flat for part in nested])
