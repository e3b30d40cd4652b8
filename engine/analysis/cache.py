"""What the KV cache holds, what it spares, and the gradient that flows back into it."""

from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Ints, Mask
from ..recording.episode import Episode, Phase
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


def head_slice(episode: Episode, cache: Ints, layer: int, head: int, position: int) -> range:
    """The dimensions of one layer's values that a head reads, if they lie side by side."""
    anatomy, graph = episode.anatomy, episode.graph
    if anatomy.attention is None or anatomy.head_out is None:
        return range(0)
    weights = anatomy.attention[layer, :, position, position]
    last = np.array_split(anatomy.head_out[layer, position], len(weights))[head].max()
    edges = graph.start[weights[head]] + np.flatnonzero(
        graph.operands[graph.start[weights[head]] : graph.start[last + 1]] == weights[head]
    )
    factors = graph.operands[graph.start[graph.users(edges)][:, None] + [0, 1]]
    read = np.flatnonzero(np.isin(cache[1, position], factors))
    return range(read[0], read[-1] + 1) if len(read) and np.ptp(read) < len(read) else range(0)


def savings(moment: Moment, cache: Ints) -> Savings:
    anatomy, graph = moment.episode.anatomy, moment.episode.graph
    starts = np.array(anatomy.position_starts)
    ends = np.append(starts[1:], len(graph))
    if anatomy.logits is not None:
        ends = anatomy.logits.max(axis=1) + 1
    bounds = np.minimum([starts, cache.max(axis=(0, 1, 3)) + 1, ends], moment.frontier)
    first, filled, last = np.searchsorted(graph.operations, bounds.astype(np.int32))
    run, refill = last - first, filled - first
    columns = moment.exists(cache).sum(axis=(0, 1, 3)), run, _before(run), _before(refill)
    return Savings(*(column[starts < moment.frontier] for column in columns))


def _before(counts: Ints) -> Ints:
    return np.cumsum(counts) - counts


def reads(episode: Episode, layer: int, cache: Ints) -> Reads:
    """`cache` is that layer's. Only each position's stretch of attention is searched."""
    anatomy, graph = episode.anatomy, episode.graph
    firsts, ends = cache.max(axis=(0, 2)) + 1, np.append(anatomy.position_starts[1:], len(graph))
    if anatomy.head_out is not None and layer < len(anatomy.head_out):
        ends = anatomy.head_out[layer].max(axis=1) + 1
    spans = [np.arange(graph.start[first], graph.start[end]) for first, end in zip(firsts, ends)]
    edges, readers = np.concatenate(spans), np.repeat(range(len(spans)), list(map(len, spans)))
    flat, operands = cache.ravel(), graph.operands[edges]
    order = np.argsort(flat)
    slots = order[np.minimum(np.searchsorted(flat[order], operands), len(flat) - 1)]
    hit = flat[slots] == operands
    return Reads(edges[hit], readers[hit], slots[hit])


def delivered(moment: Moment, edges: Ints) -> tuple[Mask, Floats]:
    """Which edges have passed their gradient on, and how much each of those added."""
    backward = None if moment.phase is moment.episode.first_phase else moment.episode.backward
    if backward is None:
        return np.zeros(len(edges), bool), np.zeros(0)
    when, previous, _ = backward.chains
    step = moment.event if moment.phase is Phase.BACKWARD else len(backward.order)
    done = (when[edges] > 0) & (when[edges] <= step)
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
