"""How a set of numbers is spread, in the colours of its heatmap."""

import numpy as np

from ..engine.arrays import Floats
from ..engine.text import number
from .canvas import Canvas
from .shades import BLOCKS, largest

LEFT = 7


def histogram(canvas: Canvas, values: Floats, ramp: str, name: str, signed: bool = True) -> None:
    """Fill the canvas. Draws nothing if no value is finite and other than 0."""
    scale, height, bins = largest(values), canvas.height - 1, (canvas.width - LEFT - 2) // 2 | 1
    if not scale or bins < 9:
        return
    low = -1 if signed else 0
    places = (values[np.isfinite(values)] / scale - low) / (1 - low) * bins
    counts = np.bincount(np.clip(places.astype(int), 0, bins - 1), minlength=bins)
    eighths = np.ceil(counts / counts.max() * height * 8).astype(int).repeat(2)
    styles = [ramp + "+-"[signed and x < bins - 1] for x in range(2 * bins)]
    blocks = np.clip(eighths - 8 * np.arange(height)[::-1, None], 0, 8)
    for y, row in enumerate(blocks.tolist()):
        canvas.cells(LEFT, y, [BLOCKS[size] for size in row], styles)
    canvas.right(LEFT - 1, 0, f"{counts.max():,}", "dim")
    canvas.right(LEFT - 1, height // 2, "count", "dim")
    canvas.put(LEFT, height, number(low * scale, 2), "dim")
    canvas.put(LEFT + bins - len(name) // 2, height, name, "dim")
    canvas.right(LEFT + 2 * bins, height, number(scale, 2), "dim")
