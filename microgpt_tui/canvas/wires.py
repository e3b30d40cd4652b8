"""Boxes, and the lines that join them."""

from collections.abc import Mapping

from .canvas import Canvas, Rect

BORDERS = {"plain": "╭╮╰╯─│", "dashed": "╭╮╰╯╌╎", "double": "╔╗╚╝═║", "heavy": "┏┓┗┛━┃"}
UP, DOWN, LEFT, RIGHT = 1, 2, 4, 8
JOINTS = " │││─╯╮┤─╰╭├─┴┬┼"
"""By the directions that meet."""


def outline(canvas: Canvas, rect: Rect, border: str, style: str) -> None:
    x, y, width, height = rect
    top_left, top_right, bottom_left, bottom_right, across, down = tuple(BORDERS[border])
    line, styles = across * (width - 2), [style] * width
    canvas.cells(x, y, top_left + line + top_right, styles)
    for row in range(y + 1, y + height - 1):
        canvas.cells(x, row, down + " " * (width - 2) + down, styles)
    canvas.cells(x, y + height - 1, bottom_left + line + bottom_right, styles)


def fan(canvas: Canvas, x: int, trunk: int, branches: Mapping[int, str], way: int) -> str:
    """A vertical line at x that joins the row `trunk` to branches which lead left (−1) or right.

    `branches` gives each row's style. A stretch takes the brightest of those beyond it, so a lit
    branch is lit all the way to the trunk. Returns the trunk's style.
    """
    outward, inward = (LEFT, RIGHT) if way < 0 else (RIGHT, LEFT)
    top, bottom = min(trunk, *branches), max(trunk, *branches)
    middle = branches.get(trunk, "faint")
    for rows in range(top, trunk), range(bottom, trunk, -1), range(trunk, trunk + 1):
        style = middle if trunk in rows else "faint"
        for y in rows:
            style = _brighter(style, branches.get(y, "faint"))
            joint = UP * (y > top) | DOWN * (y < bottom)
            joint |= outward * (y in branches) | inward * (y == trunk)
            canvas.cells(x, y, JOINTS[joint], [style])
        middle = _brighter(middle, style)
    return middle


def _brighter(one: str, other: str) -> str:
    return max(one, other, key=lambda style: (style != "faint", style != "dim", "bold" in style))
