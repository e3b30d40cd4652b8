"""Results as an SVG figure: the training curves with their bands, over a table."""

from collections.abc import Iterator
from html import escape

import numpy as np

from ..arrays import Floats
from ..text import number, visible
from .report import HEADINGS, cells, heading, remarks, to_beat
from .results import Results
from .trial import POINTS

WIDTH, LEFT, RIGHT, TOP, BOTTOM, LINE = 960, 70, 930, 50, 380, 22
COLUMNS = 400, 490, 660, 745, 845, RIGHT
COLOURS = "#0a69c2", "#c96a00", "#14793a", "#bd1d74", "#6b3fd1", "#0aa791"


def loss_range(curves: list[Floats]) -> tuple[float, float]:
    """Of a plot. A run that blows up goes off the top, and doesn't flatten the others."""
    known = [curve[np.isfinite(curve)] for curve in curves]
    if not (known := [curve for curve in known if len(curve)]):
        return 0, 1
    low, high = min(curve.min() for curve in known), max(curve.max() for curve in known)
    calmest = min(curve.max() for curve in known)
    high = min(high, calmest + (calmest - low) / 2) if calmest > low else high
    return float(low), float(high if high > low else low + 1)


def as_svg(results: Results) -> bytes:
    top, notes = BOTTOM + 100, to_beat(results) + remarks(results)
    if results.unfinished:
        notes.append(f"Unfinished runs: {results.unfinished:,}")
    parts = [*_plot(results), _text(LEFT, top - 26, heading(results), bold=True)]
    parts += [_text(x, top, name, "end", "#666") for x, name in zip(COLUMNS, HEADINGS)]
    for i, each in enumerate(results.standings):
        top += LINE
        parts.append(_text(LEFT, top, f"━ {each.label:.40}", colour=COLOURS[i % len(COLOURS)]))
        parts += [_text(x, top, cell, "end") for x, cell in zip(COLUMNS, cells(each))]
    parts += [_text(LEFT, top + LINE * i, note, colour="#666") for i, note in enumerate(notes, 2)]
    height = top + LINE * (len(notes) + 2)
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {height}" '
        'font-family="sans-serif" font-size="14">\n'
        f'<rect width="{WIDTH}" height="{height}" fill="white"/>\n'
        + "\n".join(parts)
        + "\n</svg>\n"
    ).encode()


def _plot(results: Results) -> Iterator[str]:
    last = max(2, *(each.iterations for each in results.standings))
    iterations, xs = np.linspace(1, last, POINTS), np.linspace(LEFT, RIGHT, POINTS)
    bands = [each.band(iterations) for each in results.standings]
    low, high = loss_range([np.append(band.low, band.high) for band in bands])

    def points(losses: Floats) -> list[str]:
        ys = BOTTOM - (losses.clip(low, high) - low) / (high - low) * (BOTTOM - TOP)
        return [f"{x:.1f},{y:.1f}" for x, y in zip(xs, ys) if np.isfinite(y)]

    title = "Training loss, smoothed: the mean of the seeds, and their range"
    yield _text(LEFT, TOP - 20, title, bold=True)
    for share in np.linspace(0, 1, 5):
        x, y = LEFT + share * (RIGHT - LEFT), BOTTOM - share * (BOTTOM - TOP)
        yield f'<path d="M{LEFT},{y}H{RIGHT}" stroke="#ddd"/>'
        yield _text(LEFT - 8, y + 5, number(low + share * (high - low), 3), "end", "#666")
        label = f"{round(share * last):,}" if share else "iteration 1"
        yield _text(x, BOTTOM + 22, label, "middle", "#666")
    for i, band in enumerate(bands):
        outline, colour = points(band.low) + points(band.high)[::-1], COLOURS[i % len(COLOURS)]
        yield f'<polygon points="{" ".join(outline)}" fill="{colour}" opacity="0.15"/>'
        line = " ".join(points(band.mean))
        yield f'<polyline points="{line}" fill="none" stroke="{colour}" stroke-width="2"/>'


def _text(
    x: float, y: float, text: str, anchor: str = "start", colour: str = "#222", bold: bool = False
) -> str:
    style = f'text-anchor="{anchor}" fill="{colour}"' + ' font-weight="bold"' * bold
    return f'<text x="{x}" y="{y}" {style}>{escape(visible(text))}</text>'
