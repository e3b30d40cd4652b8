"""A grid as SVG. Rich's exporter always adds a dark window frame, and squeezes wide characters."""

import re
from html import escape

from rich.color import Color

from ..engine.text import visible
from .canvas import CellGrid, width_of
from .theme import Theme

WIDE, HIGH, BASELINE = 12.04, 23, 18
"""A cell of a 20-pixel monospace font."""
FONTS = "DejaVu Sans Mono, Menlo, Consolas, monospace"
PIECES = re.compile(r"[^ \u2700-\U0010ffff]+(?: [^ \u2700-\U0010ffff]+)*|\S[\u0300-\u036f]*")
"""Words, and alone each character that may come from a font of another width."""


def grid_svg(grid: CellGrid, title: str) -> str:
    theme = Theme(grid.theme.light)  # a file has every colour, whatever the terminal has
    ground, size = _hex(theme.colour("ground")), (f"{grid.width * WIDE:g}", grid.height * HIGH)
    papers: list[str] = []
    inks: list[str] = []
    for y, x, text, words in ((i, *run) for i in range(grid.height) for run in grid.runs(i)):
        style = theme[words]
        ink, paper = (_hex(colour) for colour in (style.color, style.bgcolor))
        ink, paper = (paper, ink) if style.reverse else (ink, paper)
        if paper != ground:
            papers.append(
                f'<rect x="{x * WIDE:g}" y="{y * HIGH}" width="{width_of(text) * WIDE:g}" '
                f'height="{HIGH}" fill="{paper}"/>'
            )
        look = ' font-weight="bold"' * bool(style.bold)
        look += ' text-decoration="underline"' * bool(style.underline)
        inks += (
            f'<text x="{(x + width_of(text[: piece.start()])) * WIDE:g}" y="{y * HIGH + BASELINE}" '
            f'textLength="{width_of(piece[0]) * WIDE:g}" fill="{ink}"{look}>'
            f"{escape(piece[0], quote=False)}</text>"
            for piece in PIECES.finditer(text)
        )
    return "\n".join(
        [
            '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {} {}" '.format(*size)
            + f'font-family="{FONTS}" font-size="20" style="font-variant-ligatures: none">',
            f"<title>{escape(visible(f'microgpt-tui · {title}'))}</title>",
            f'<g shape-rendering="crispEdges"><rect width="100%" height="100%" fill="{ground}"/>',
            *papers,
            "</g>",
            *inks,
            "</svg>\n",
        ]
    )


def _hex(colour: Color | None) -> str:
    assert colour
    return colour.get_truecolor().hex
