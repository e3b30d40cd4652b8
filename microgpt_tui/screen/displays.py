"""The expressions that `display` keeps in sight, under every view."""

from ..canvas.canvas import Span, fit, width_of
from ..engine.debugger.pins import brief
from ..widgets.scene import Scene

NUMBER = 11
"""Cells kept for a value, so that those after it hold still."""
MOST_LINES = 3


def display_lines(scene: Scene, width: int) -> list[list[Span]]:
    """The number of lines depends only on the expressions, so the view above never jumps."""
    displays = scene.displays
    widest = max((width_of(each.expression) for each in displays), default=0) + 6 + NUMBER
    across = max(1, width // widest, -(-len(displays) // MOST_LINES))
    across = min(across, len(displays))
    lines: list[list[Span]] = []
    for index, each in enumerate(displays):
        lines += [[]] * (index % across == 0)
        name, room = f"{index + 1} ", width // across - 1
        text = fit(each.expression, min(width_of(each.expression), max(1, room - 5 - NUMBER)))
        value = fit(f" = {brief(each.value)}", max(0, room - len(name) - width_of(text)))
        lines[-1] += (name, "accent"), (text, "bold"), (f"{value} ", "data")
    return lines
