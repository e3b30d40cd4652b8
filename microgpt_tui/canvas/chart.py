"""Plots over the iterations of a run: several at once, with shared, labelled axes."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..engine.text import number
from .canvas import Canvas, CellGrid, Rect, width_of
from .plot import BRAILLE, Curve, column_of, plot, row_of

FADED = {"accent": "data-6", "dim": "faint", "data": "data+5", "grad": "grad+5", "good": "grad-5"}
"""The colours of what lies after the cursor."""
BACKDROP = "dim", "faint"
"""Curves in these styles give way to the cursor and to a level."""


class Graph(NamedTuple):
    curves: Sequence[Curve]
    level: float | None = None
    """A dashed line is drawn at this height, with this name."""
    level_name: str = ""


class Frame(NamedTuple):
    """Where a graph's curves went, and the values at its bottom and top."""

    area: Rect
    low: float
    high: float


class Chart:
    """Drawn once, then copied to the screen each frame. Each of several graphs has a free line
    above it for its name."""

    def __init__(self, canvas: Canvas, graphs: Sequence[Graph], count: int, stride: int) -> None:
        """Each curve has up to `count` points, `stride` iterations apart."""
        self._sheet = CellGrid(canvas.width, canvas.height, canvas.theme)
        whole, named = Canvas(self._sheet), len(graphs) > 1
        across = 2 if len(graphs) > 2 and canvas.height <= 3 * len(graphs) else 1
        down = -(-len(graphs) // across)
        self.frames: list[Frame] = []
        for side, column in enumerate(whole.rect.columns(*[None] * across)):
            own = graphs[side * down : (side + 1) * down]
            *boxes, axis = column.rows(*[None] * down, 1)
            ranges = [_range(graph) for graph in own]
            ticks = [_ticks(*ends, box.height - named) for ends, box in zip(ranges, boxes)]
            widest = max(width_of(text) for each in ticks for text in each.values())
            left = 1 + side + max(widest, 8 * named)
            for graph, box, ends, labels in zip(own, boxes, ranges, ticks):
                area = Rect(box.x + left, box.y + named, box.width - left, box.height - named)
                self.frames.append(Frame(area, *ends))
                _draw_graph(whole.part(*area), graph, count, *ends)
                for y, text in labels.items():
                    whole.right(area.x - 1, area.y + y, text, "dim")
            _draw_axis(whole.part(axis.x + left, axis.y, axis.width - left), count, stride)
        faded = FADED if canvas.theme.shades else dict.fromkeys(FADED, "dim") | {"dim": "faint"}
        self._faded = [[faded.get(style, style) for style in row] for row in self._sheet.styles]
        self._count = count

    def show(self, canvas: Canvas, now: int, style: str) -> None:
        """With a line, in this style, at point `now`."""
        chars, styles = self._sheet.chars, self._sheet.styles
        for y in range(canvas.height):
            canvas.cells(0, y, chars[y], styles[y])
        for area, _, _ in self.frames:
            x, end = area.x + column_of(now, self._count, area.width), area.x + area.width
            for y in range(area.y, area.y + area.height):
                canvas.cells(x + 1, y, chars[y][x + 1 : end], self._faded[y][x + 1 : end])
                if chars[y][x] in " ╌" or (chars[y][x] in BRAILLE and styles[y][x] in BACKDROP):
                    canvas.cells(x, y, "│", [style])


def _range(graph: Graph) -> tuple[float, float]:
    level = [] if graph.level is None else [graph.level]
    every = np.concatenate([*(curve.values for curve in graph.curves), level])
    every = every[np.isfinite(every)]
    return (float(every.min()), float(every.max())) if len(every) else (0, 1)


def _round_step(rough: float) -> float:
    """1, 2 or 5 times a power of ten, and no less than `rough`."""
    power = 10.0 ** math.floor(math.log10(rough))
    return next(power * times for times in (1, 2, 5, 10, 20) if power * times >= rough)


def _ticks(low: float, high: float, height: int) -> dict[int, str]:
    """Labels by row: round numbers where there is room, and otherwise the two ends."""
    if height < 12 or not 1e-300 < high - low < 1e300:
        return {max(0, height - 1): number(low, 3), 0: number(high, 3)}
    step = _round_step((high - low) * 2 / height)
    values = [i * step for i in range(math.ceil(low / step), math.floor(high / step) + 1)]
    return {row_of(value, low, high, height): number(value, 5) for value in values}


def _draw_graph(canvas: Canvas, graph: Graph, count: int, low: float, high: float) -> None:
    plot(canvas, graph.curves, count, low, high)
    if graph.level is not None and canvas.height > 2 and (graph.level_name or low < graph.level):
        y = row_of(graph.level, low, high, canvas.height)
        styles, chars = canvas.sheet.styles[canvas.top + y], canvas.sheet.chars[canvas.top + y]
        for x in range(canvas.width):
            if chars[canvas.left + x] == " " or styles[canvas.left + x] in BACKDROP:
                canvas.put(x, y, "╌", "dim" if graph.level_name else "faint")
        if graph.level_name:
            canvas.right(canvas.width, y, f" {graph.level_name}", "text")


def _draw_axis(canvas: Canvas, count: int, stride: int) -> None:
    last = (count - 1) * stride + 1
    end = canvas.right(canvas.width, 0, f"{last:,}", "dim")
    free = canvas.put(0, 0, "iteration 1" if end > 11 else "1", "dim")
    step = max(1, round(_round_step(last * 14 / max(1, canvas.width))))
    for iteration in range(step, last, step):
        text = f"{iteration:,}"
        x = column_of((iteration - 1) // stride, count, canvas.width) - len(text) // 2
        if free + 1 < x < end - len(text) - 1:
            free = canvas.put(x, 0, text, "dim")
