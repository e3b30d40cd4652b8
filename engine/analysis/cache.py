"""What the KV cache holds, what it spares, and the gradient that flows back into it."""

from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Ints, Mask
from ..recording.anatomy import HeadNodes
from ..recording.episode import Episode
from ..recording.moment import Moment


class Savings(NamedTuple):
    """One entry for each position begun. Operations are counted in the graph."""

    stored: Ints
    """Numbers that it has put in the cache, in all layers."""
    run: Ints
    """Operations from reading its token to its logits."""
    saved: Ints
    """Those of the positions before it, which a model with no cache would run again."""
    refill: Ints
    """The part of `saved` that comes before each position's last value is made."""


class Reads(NamedTuple):
    """Every use of one layer's cached numbers."""

    edges: Ints
    readers: Ints
    """The position that each use belongs to."""
    slots: Ints
    """What it uses, as a flat index into that layer of `cache_nodes`."""


def cache_nodes(episode: Episode, layer: int | slice = slice(None)) -> Ints | None:
    """[keys or values, layer, position, dimension], without the layer's axis if one is given."""
    keys, values = episode.anatomy.keys, episode.anatomy.values
    if keys is None or values is None or keys.shape != values.shape:
        return None
    return np.stack([keys[layer], values[layer]])


def head_slice(head: HeadNodes, values: Ints) -> range:
    """The columns of one layer's `values` that a head reads, if they lie side by side."""
    read = np.flatnonzero(np.isin(values, head.values[head.values >= 0]).any(axis=0))
    return range(read[0], read[-1] + 1) if len(read) and np.ptp(read) < len(read) else range(0)


def savings(moment: Moment, cache: Ints, document: Episode | None = None) -> Savings:
    """`cache` is the document's, which is the cursor's unless another is given."""
    anatomy, operations = (document or moment.document).anatomy, moment.episode.graph.operations
    done = operations[: np.searchsorted(operations, np.int32(moment.frontier))]
    positions = anatomy.positions_of(done)

    def count(last: Ints) -> Ints:
        """Each position's operations so far, up to its node in `last`."""
        counted = (positions >= 0) & (done <= last[positions])
        return np.bincount(positions[counted], minlength=anatomy.positions)

    ends = np.full(anatomy.positions, moment.frontier)
    run = count(ends if anatomy.logits is None else anatomy.logits.max(axis=1))
    refill = count(cache.max(axis=(0, 1, 3)))
    columns = moment.exists(cache).sum(axis=(0, 1, 3)), run, _before(run), _before(refill)
    begun = np.array(anatomy.position_starts) < moment.frontier
    return Savings(*(column[begun] for column in columns))


def _before(counts: Ints) -> Ints:
    return np.cumsum(counts) - counts


def reads(episode: Episode, cache: Ints) -> Reads:
    """`cache` is one layer's."""
    graph, flat = episode.graph, cache.ravel()
    slot_of = np.full(len(graph), -1, np.int32)
    slot_of[flat[flat >= 0]] = np.flatnonzero(flat >= 0)
    edges = np.flatnonzero((slot_of >= 0)[graph.operands])
    readers = episode.anatomy.positions_of(graph.users(edges))
    edges, readers = edges[readers >= 0], readers[readers >= 0]
    return Reads(edges, readers, slot_of[graph.operands[edges]])


def delivered(moment: Moment, edges: Ints) -> tuple[Mask, Floats]:
    """Which edges have passed their gradient on, and how much each of those added."""
    if (backward := moment.backward) is None:
        return np.zeros(len(edges), bool), np.zeros(0)
    when, previous, _ = backward.chains
    done = (when[edges] > 0) & (when[edges] <= moment.steps_done)
    earlier = previous[edges[done]]
    with np.errstate(all="ignore"):
        return done, backward.after[edges[done]] - np.where(earlier < 0, 0, backward.after[earlier])


def flow(moment: Moment, found: Reads, shape: tuple[int, ...]) -> Floats:
    """[keys or values, reader, row]: the length of the gradient vector that each position has
    sent into each row of the cache so far; NaN where it has sent nothing."""
    _, size, width = shape
    done, added = delivered(moment, found.edges)
    side, rest = np.divmod(found.slots[done], size * width)
    where = (side * size + found.readers[done]) * size * width + rest
    sums = np.bincount(where, added, 2 * size * size * width).reshape(2, size, size, width)
    arrived = np.bincount(where // width, minlength=2 * size * size).reshape(2, size, size)
    with np.errstate(all="ignore"):
        return np.where(arrived > 0, np.linalg.norm(sums, axis=3), np.nan)
