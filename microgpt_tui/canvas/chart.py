"""Plots over the iterations of a run: several at once, with shared, labelled axes."""

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ..engine.text import number
from .canvas import Canvas, CellGrid, Rect, width_of
from .plot import BRAILLE, Curve, column_of, draw_curves, row_of

FADED = {"accent": "data-6", "dim": "faint", "data": "data+5", "grad": "grad+5", "good": "grad-5"}
"""The colours of what lies after the cursor."""
BACKDROP = "dim", "faint"
"""Curves in these styles give way to the cursor and to a level."""
STEPS = 1, 1.25, 1.5, 2, 2.5, 3, 4, 5, 6, 7.5
"""A row is one of these high, times a power of ten."""


class Plot(NamedTuple):
    curves: Sequence[Curve]
    level: float | None = None
    """A dashed line is drawn at this height, with this name."""
    level_name: str = ""


class PlotArea(NamedTuple):
    """Where a plot's curves went, and the values at its bottom and top edges."""

    area: Rect
    low: float
    high: float


class Scale(NamedTuple):
    """A vertical axis. The middle of each row is a round number, so labels are exact."""

    top: float
    """The middle of the first row, in steps."""
    step: float
    height: int

    @classmethod
    def fitting(cls, plot: Plot, height: int) -> "Scale":
        level = [] if plot.level is None else [plot.level]
        values = np.concatenate([*(curve.values for curve in plot.curves), level])
        values = values[np.isfinite(values)].clip(-1e300, 1e300)
        low, high = (float(values.min()), float(values.max())) if len(values) else (0, 1)
        height, size = max(1, height), max(abs(low), abs(high))
        span = max(high - low or size / 10 or 1, size * 1e-9, 1e-290)
        straddles = height < 4 and low < 0 < high  # then 0 may lie between two rows
        steps = _round_numbers(
            span / (height if height > 3 or straddles else height - 1 or 1), STEPS
        )
        return next(
            cls(bottom + shift + height - 1, step, height)
            for step in steps
            for shift in (0, 0.5)[: 1 + straddles]
            for bottom in [round(low / step - shift)]
            if round(high / step - shift) - bottom < height
        )

    @property
    def edges(self) -> tuple[float, float]:
        return (self.top - self.height + 0.5) * self.step, (self.top + 0.5) * self.step

    @property
    def labels(self) -> dict[int, str]:
        """By row: every other one, where there are many."""
        rows = [y for y in range(self.height) if self.height < 8 or (self.top - y) % 2 == 0]
        return {y: number((self.top - y) * self.step, 14) for y in rows}


class Chart:
    """Drawn once, then copied to the screen each frame. Each of several plots has a free line
    above it for its name."""

    def __init__(self, canvas: Canvas, plots: Sequence[Plot], count: int, stride: int) -> None:
        """Each curve has up to `count` points, `stride` iterations apart."""
        self._cells = CellGrid(canvas.width, canvas.height, canvas.theme)
        whole, named = Canvas(self._cells), len(plots) > 1
        across = 2 if len(plots) > 2 and canvas.height <= 3 * len(plots) else 1
        down = -(-len(plots) // across)
        self.frames: list[PlotArea] = []
        for side, column in enumerate(whole.rect.columns(*[None] * across)):
            own = plots[side * down : (side + 1) * down]
            *boxes, axis = column.rows(*[None] * down, 1)
            scales = [Scale.fitting(plot, box.height - named) for plot, box in zip(own, boxes)]
            widest = max(width_of(text) for scale in scales for text in scale.labels.values())
            left = 1 + side + max(widest, 8 * named)
            for plot, box, scale in zip(own, boxes, scales):
                area = Rect(box.x + left, box.y + named, box.width - left, box.height - named)
                self.frames.append(PlotArea(area, *scale.edges))
                _draw_plot(whole.part(*area), plot, count, *scale.edges)
                for y, text in scale.labels.items():
                    whole.right(area.x - 1, area.y + y, text, "dim")
            _draw_axis(whole.part(axis.x + left, axis.y, axis.width - left), count, stride)
        faded = FADED if canvas.theme.shades else dict.fromkeys(FADED, "dim") | {"dim": "faint"}
        self._faded = [[faded.get(style, style) for style in row] for row in self._cells.styles]
        self._count = count

    def show(self, canvas: Canvas, now: int, style: str) -> None:
        """With a line, in this style, at point `now`."""
        chars, styles = self._cells.chars, self._cells.styles
        for y in range(canvas.height):
            canvas.cells(0, y, chars[y], styles[y])
        for area, _, _ in self.frames:
            x, end = area.x + column_of(now, self._count, area.width), area.x + area.width
            for y in range(area.y, area.y + area.height):
                canvas.cells(x + 1, y, chars[y][x + 1 : end], self._faded[y][x + 1 : end])
                if chars[y][x] in " ╌" or (chars[y][x] in BRAILLE and styles[y][x] in BACKDROP):
                    canvas.cells(x, y, "│", [style])


def _round_numbers(least: float, leading: Sequence[float]) -> Iterator[float]:
    """Each of `leading` times each power of ten, in order, from `least` up."""
    for power in itertools.count(math.floor(math.log10(least))):
        yield from (size for digits in leading if (size := float(f"{digits}e{power}")) >= least)


def _draw_plot(canvas: Canvas, plot: Plot, count: int, low: float, high: float) -> None:
    draw_curves(canvas, plot.curves, count, low, high)
    if plot.level is not None and canvas.height > 2:
        y = row_of(plot.level, low, high, canvas.height)
        if y == canvas.height - 1 and not plot.level_name:
            return
        styles, chars = canvas.grid.styles[canvas.top + y], canvas.grid.chars[canvas.top + y]
        for x in range(canvas.width):
            if chars[canvas.left + x] == " " or styles[canvas.left + x] in BACKDROP:
                canvas.put(x, y, "╌", "dim" if plot.level_name else "faint")
        if plot.level_name:
            canvas.right(canvas.width, y, f" {plot.level_name}", "text")


def _draw_axis(canvas: Canvas, count: int, stride: int) -> None:
    last = (count - 1) * stride + 1
    end = canvas.right(canvas.width, 0, f"{last:,}", "dim")
    free = canvas.put(0, 0, "iteration 1" if end > 11 else "1", "dim")
    step = max(1, round(next(_round_numbers(last * 14 / max(1, canvas.width), (1, 2, 5)))))
    for iteration in range(step, last, step):
        text = f"{iteration:,}"
        x = column_of((iteration - 1) // stride, count, canvas.width) - len(text) // 2
        if free + 1 < x < end - len(text) - 1:
            free = canvas.put(x, 0, text, "dim")
