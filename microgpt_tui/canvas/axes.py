"""Labels and keys for heatmaps that have little room."""

from ..engine.text import number
from .canvas import Canvas, fit, width_of
from .shades import legend


def squeezed(label: str, width: int) -> str:
    """A token's label in exactly this width, at the right."""
    return fit("•" if label == "BOS" and width < 3 else label, width, right=True)


def key_line(
    canvas: Canvas,
    y: int,
    axes: tuple[str, str],
    scale: float,
    ramp: str,
    signed: bool = True,
    unit: float = 1.0,
) -> str:
    """Name the axes and give the legend. If only the legend fits, returns the rest, for a note."""
    names = "↓ {}  → {}  ".format(*axes)
    needs = width_of(names) + (13 + 2 * len(number(scale, 2)) if scale else 25) + 18 * (unit != 1)
    if needs <= canvas.width:
        legend(canvas, canvas.put(0, y, names, "dim"), y, scale, ramp, signed, unit)
        return ""
    crowded = unit != 1 and needs - width_of(names) > canvas.width
    legend(canvas, 0, y, scale, ramp, signed, 1 if crowded else unit)
    return f"figures × {number(unit)} · " * crowded + "↓{} →{}".format(*axes)
