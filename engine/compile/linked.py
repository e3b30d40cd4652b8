"""One iteration or sample of a script, as a tape that grows as the script goes."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ..arrays import Floats, Ints
from .kernels.link import relocate
from .kernels.order import mute, order
from .kernels.passes import forward
from .tape import NODE, SKIP, UNSETTLED, WIDTH, Tape

NO_CHOICES = np.zeros(0, np.int32)


class NodeArrays(NamedTuple):
    """Nodes that Python made, laid out as a Graph's are."""

    slots: Sequence[int]
    counts: Sequence[int]
    operands: Sequence[int]
    slopes: Sequence[float]
    operators: Sequence[int]


class Linked:
    """The weights come first. Then, in the order that they came, whole tapes and single nodes."""

    def __init__(self, weights: Floats, room: int = 4096) -> None:
        self.inputs = self.size = len(weights)
        self.code = np.empty((self.size + room, WIDTH), np.int32)
        self.data, self.grad = np.empty(self.size + room), np.zeros(self.size + room)
        self.data[: self.size], self.code[: self.size, 0] = weights, SKIP
        self.pool, self.filled = np.empty(4 * room, np.int32), 0

    def link(
        self,
        tape: Tape,
        slot_of: Ints,
        choices: Ints,
        drawn: Sequence[float],
        muted: Sequence[int],
        has_run: bool = False,
    ) -> bool:
        """Add a tape and run it. False, with nothing added, if Python might raise an error there,
        which it can't if the call `has_run` before.

        `slot_of` has room for each of the tape's slots, and begins with the inputs'. Whatever
        it multiplies by a `muted` weight is cut to 0.
        """
        base, first, end, slots = self.size, tape.inputs, tape.end, len(slot_of)
        size, stop = base + slots - first, base + end - first
        if size > len(self.data) or self.filled + tape.most_pool > len(self.pool):
            self._grow(slots - first, tape.most_pool)
        code, pool, data, rows = self.code, self.pool, self.data, self.code[base:]
        where = tape.code, tape.pool, first, slots, slot_of, choices, rows, base, pool, self.filled
        if (filled := relocate(*where, UNSETTLED)) < 0:
            return False
        data[stop:size] = tape.constants
        if drawn:
            data[base + tape.drawn] = drawn
        if muted:
            self._mute(base, stop, muted)
        if not (forward(code, pool, base, stop, choices, data) or has_run):
            return False
        if tape.needs_settling:
            filled = relocate(*where, data)
            if muted:
                self._mute(base, stop, muted)
        self.size, self.filled = size, filled
        return True

    def _mute(self, first: int, end: int, weights: Sequence[int]) -> None:
        is_muted = np.zeros(self.inputs, bool)
        is_muted[weights] = True
        mute(self.code, self.pool, first, end, is_muted, self.data)

    def reserve(self, data: float) -> int:
        """A slot for a node that Python made. `connect` must follow before anything is walked."""
        if (slot := self.size) == len(self.data):
            self._grow(1, 0)
        self.data[slot], self.code[slot, 0], self.size = data, NODE, slot + 1
        return slot

    def connect(self, nodes: NodeArrays) -> None:
        edges = len(nodes.operands)
        self._grow(edges, 2 * edges)
        slots, counts = np.array(nodes.slots, np.int32), np.array(nodes.counts, np.int32)
        rows = np.empty((len(slots), WIDTH), np.int32)
        rows[:, 0], rows[:, 1] = self.code[slots, 0], self.filled + 2 * (counts.cumsum() - counts)
        rows[:, 2], rows[:, 3], rows[:, 4] = slots, counts, nodes.operators
        self.code[slots] = rows
        slopes = slice(self.size, self.size + edges)
        self.data[slopes], self.code[slopes] = nodes.slopes, SKIP
        pairs = self.pool[self.filled : self.filled + 2 * edges]
        pairs[::2], pairs[1::2] = nodes.operands, np.arange(slopes.start, slopes.stop)
        self.size, self.filled = slopes.stop, self.filled + 2 * edges

    def order(self, root: int, mirrored: bool) -> tuple[Ints, int]:
        """What `root` depends on, and how deep its graph is."""
        seen = np.zeros(self.size, bool)
        seen[: self.inputs] = True
        made = self.size - self.inputs
        path, listed = np.empty((made, 4), np.int32), np.empty((3 * made, 3), np.int32)
        count, depth = order(self.code, self.pool, NO_CHOICES, root, mirrored, seen, path, listed)
        return listed[:count], depth

    def _grow(self, slots: int, pool: int) -> None:
        if self.size + slots > len(self.data):
            room = 2 * (self.size + slots)
            self.code, self.data, self.grad = (
                _longer(array, room) for array in (self.code, self.data, self.grad)
            )
        if self.filled + pool > len(self.pool):
            self.pool = _longer(self.pool, 2 * (self.filled + pool))


def _longer(array: Any, length: int) -> Any:
    longer = np.zeros((length, *array.shape[1:]), array.dtype)
    longer[: len(array)] = array
    return longer
