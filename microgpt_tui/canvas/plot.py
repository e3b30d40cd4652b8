"""Curves, in Braille dots: two across and four down to a cell."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..engine.arrays import Floats
from .canvas import Canvas

DOT_BITS = np.array([[1, 8], [2, 16], [4, 32], [64, 128]])
BRAILLE = [" ", *(chr(0x2800 + bits) for bits in range(1, 256))]


class Curve(NamedTuple):
    values: Floats
    """At 0, 1, 2 …; it may stop short of the plot's right edge."""
    style: str
    joined: bool = True
    """Otherwise each value is a dot of its own."""


def smoothed(values: Floats, window: int) -> Floats:
    """The mean of each value and those just before it."""
    sums = np.cumsum(values)
    sums[window:] = sums[window:] - sums[:-window]
    return sums / np.minimum(np.arange(1, len(values) + 1), window)


def column_of(index: int, count: int, width: int) -> int:
    """The cell column in which point `index` of `count` is drawn."""
    return index * (2 * width - 1) // max(1, count - 1) // 2


def index_at(column: int, count: int, width: int) -> int:
    """The point nearest the middle of a cell column."""
    return max(0, min(count - 1, round((2 * column + 0.5) * (count - 1) / max(1, 2 * width - 1))))


def row_of(value: float, low: float, high: float, height: int) -> int:
    """The cell row in which a value is drawn. `low` and `high` are the outer edges."""
    return int(_dot_rows(np.array(value), low, high, 4 * height)) // 4


def _dot_rows(values: Floats, low: float, high: float, rows: int) -> Floats:
    with np.errstate(all="ignore"):
        found: Floats = np.floor((high - values) / (high - low) * rows).clip(0, rows - 1)
    return found


def draw_curves(
    canvas: Canvas, curves: Sequence[Curve], count: int, low: float, high: float
) -> None:
    """Fill the canvas with curves of up to `count` points. Later ones are drawn on top."""
    height, width = canvas.height, canvas.width
    if not (height and width):
        return
    bits, owner = np.zeros((height, width), int), np.zeros((height, width), int)
    for number, curve in enumerate(curves):
        if len(curve.values):
            draw = _line if curve.joined else _scatter
            dots = draw(curve.values, count, low, high, 4 * height, 2 * width)
            own = (dots.reshape(height, 4, width, 2) * DOT_BITS[:, None]).sum(axis=(1, 3))
            bits, owner = np.where(own, own, bits), np.where(own, number, owner)
    styles = [curve.style for curve in curves] or [""]
    for y, (cells, owners) in enumerate(zip(bits.tolist(), owner.tolist())):
        canvas.cells(0, y, [BRAILLE[cell] for cell in cells], [styles[i] for i in owners])


def _scatter(
    values: Floats, count: int, low: float, high: float, rows: int, columns: int
) -> Floats:
    (places,) = np.nonzero((low <= values) & (values <= high))
    heights = _dot_rows(values[places], low, high, rows)
    dots = np.zeros((rows, columns), int)
    dots[heights.astype(int), places * (columns - 1) // max(1, count - 1)] = 1
    return dots


def _line(values: Floats, count: int, low: float, high: float, rows: int, columns: int) -> Floats:
    """Each dot column is filled from the least to the greatest of the points that fall in it."""
    if count < columns:
        places = np.arange((len(values) - 1) * (columns - 1) // max(1, count - 1) + 1)
        values = np.interp(places * (count - 1) / (columns - 1), np.arange(len(values)), values)
        count = columns
    starts = -(-np.arange(columns) * (count - 1) // (columns - 1))
    starts = starts[starts < len(values)]
    previous = values[np.maximum(starts - 1, 0)]
    ends = (join(join.reduceat(values, starts), previous) for join in (np.fmax, np.fmin))
    top, bottom = (_dot_rows(end, low, high, rows) for end in ends)
    dots, row = np.zeros((rows, columns)), np.arange(rows)[:, None]
    dots[:, : len(starts)] = (row >= top) & (row <= bottom)
    return dots.astype(int)
