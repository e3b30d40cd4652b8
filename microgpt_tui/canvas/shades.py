"""Numbers as coloured cells and little bars. `ramp` is "data" or "grad"; NaN is "not yet"."""

from functools import cache, lru_cache

import numpy as np

from ..engine.arrays import Floats
from ..engine.text import number
from .canvas import Canvas
from .theme import LEVELS, Theme

RISING, HANGING = "_▁▂▃▄▅▆▆▇", "_⠁⠉⠋⠛⠟⠿⡿⣿"
"""Where colour can't carry the sign, positive numbers rise and negative ones hang."""
BLANK = 2 * LEVELS + 1
EIGHTHS, BLOCKS = " ▏▎▍▌▋▊▉", " ▁▂▃▄▅▆▇█"
"""A cell filled from the left, and from the bottom."""


def largest(values: Floats) -> float:
    """The greatest finite size among some values, for use as a scale."""
    return float(np.abs(values).max(initial=0, where=np.isfinite(values)))


def levels(values: Floats, scale: float | Floats) -> list[list[int]]:
    """For a 2-D array: LEVELS for zero, 0 and 2 · LEVELS for ∓scale, and BLANK for NaN."""
    with np.errstate(all="ignore"):
        size = np.ceil(np.fmin(np.abs(values) / scale, 1) * LEVELS - 0.25)
        steps = np.where(values == values, np.sign(values) * size + LEVELS, BLANK)
    found: list[list[int]] = steps.astype(np.int8).tolist()
    return found


@cache
def _bar_cells(theme: Theme, ramp: str) -> tuple[list[str], list[str]]:
    steps = range(-LEVELS, LEVELS + 1)
    chars = [(HANGING if i < 0 and theme.depth == "none" else RISING)[abs(i)] for i in steps]
    return [*chars, "·"], [*(f"{ramp}{'+-'[i < 0]}" if i else "dim" for i in steps), "faint"]


@cache
def heat_cells(theme: Theme, ramp: str, width: int) -> tuple[list[str], list[str]]:
    """By level: the text and style of a heatmap cell."""
    texts, styles = [], []
    for i in range(-LEVELS, LEVELS + 1):
        colour, size = f"{ramp}{'+-'[i < 0]}", abs(i)
        if theme.shades:
            ink = "ground " if size > 4 and not theme.light else ""
            texts.append(" " * width)
            styles.append(f"{ink}on:{colour}{size}")
        else:
            texts.append((HANGING if i < 0 else RISING)[size] * width)
            styles.append(colour if i else "dim")
    return [*texts, "·".center(width)], [*styles, "faint"]


def bars(canvas: Canvas, x: int, y: int, row: list[int], ramp: str) -> int:
    """One row of `levels` as a strip of bars, a cell each. Returns the x after it."""
    chars, styles = _bar_cells(canvas.theme, ramp)
    canvas.cells(x, y, [chars[level] for level in row], [styles[level] for level in row])
    return x + len(row)


def heat(
    canvas: Canvas,
    x: int,
    y: int,
    values: Floats,
    scale: float,
    ramp: str,
    width: int = 2,
    height: int = 1,
    margin: int = 0,
    unit: float = 1.0,
    digits: bool = True,
) -> None:
    """A 2-D array as cells of this size. From width 4, and with `digits`, each has its number in
    it, as a multiple of `unit`, with `margin` spaces after it."""
    texts, styles = heat_cells(canvas.theme, ramp, width)
    for dy, row in enumerate(levels(values, scale)):
        if width >= 4 and digits:
            numbers, room = zip((values[dy] / unit).tolist(), row), width - margin
            chars = "".join(
                ("·" if i == BLANK else short(v, room - 1)).rjust(room).ljust(width)
                for v, i in numbers
            )
        else:
            chars = "".join([texts[level] for level in row])
        colours = [""] * len(chars)
        for x_in_cell in range(width):
            colours[x_in_cell::width] = map(styles.__getitem__, row)
        for line in range(height):
            text = chars if line == (height - 1) // 2 else " " * len(chars)
            canvas.cells(x, y + dy * height + line, text, colours)


def unit_for(scale: float, width: int) -> float:
    """A power of ten in which numbers too small for cells of this width would show their digits."""
    if width < 4 or not 1e-300 < scale < (1 if width == 4 else 0.1):
        return 1.0
    return float(10 ** (np.floor(np.log10(scale)) - 1))


def mark_cell(canvas: Canvas, x: int, y: int, width: int, digits: bool = True) -> None:
    """Show that a heatmap cell or a tile is the selected one."""
    if width >= 4 and digits:
        canvas.restyle(x, y, width, "text on:ground bold reverse")
    else:
        canvas.put(x, y, f"[{' ' * (width - 2)}]" if width > 1 else "◆", "bold reverse")


def legend(
    canvas: Canvas, x: int, y: int, scale: float, ramp: str, signed: bool = True, unit: float = 1.0
) -> int:
    """The key to a heatmap with this scale. Returns the x after it."""
    if not scale:
        return canvas.put(x, y, "all 0 or not computed yet", "dim")
    x = canvas.put(x, y, f"{number(-scale, 2) if signed else 0} ", "dim")
    steps = range(0, BLANK, 2) if signed else range(LEVELS, BLANK)
    canvas.cells(x, y, *([cells[i] for i in steps] for cells in heat_cells(canvas.theme, ramp, 1)))
    x = canvas.put(x + len(steps), y, f" {number(scale, 2)}", "dim")
    return x if unit == 1 else canvas.put(x, y, f"  figures × {number(unit)}", "dim")


def bar(fraction: float, width: int) -> str:
    """A horizontal bar, to an eighth of a cell."""
    eighths = round(max(0.0, min(1.0, fraction)) * width * 8) if fraction == fraction else 0
    return ("█" * (eighths // 8) + EIGHTHS[eighths % 8].strip()).ljust(width)


def thin_bar(fraction: float, width: int) -> str:
    """For a long list, where full bars would merge. To half a cell, and not padded."""
    halves = round(max(0.0, min(1.0, fraction)) * width * 2) if fraction == fraction else 0
    return "━" * (halves // 2) + "╸" * (halves % 2)


@lru_cache(maxsize=8192)
def short(value: float, width: int) -> str:
    """As many digits of a number as fit, without a leading zero. Too small to show is "~0"."""
    if value == 0:
        return "0"
    for places in range(width - 1, -1, -1):
        text = f"{value:.{places}f}"
        text = text.replace("0.", ".", 1) if abs(float(text)) < 1 else text
        if len(text) <= width and float(text):
            return text.replace("-", "−")
    powers = (text for digits in (3, 2, 1) if len(text := number(value, digits)) <= width)
    return next(powers, "~0" if abs(value) < 1 else "big")
