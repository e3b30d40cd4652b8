"""The graph's edges: a local derivative on each, and the gradient's arrival along it."""

from typing import NamedTuple

from ...canvas.canvas import Span
from ...canvas.wires import fan
from ...engine.analysis.neighbours import Bundle, Link, derivative, flow, share
from ...engine.recording.moment import Moment
from ...widgets.wording import fit_number
from .layout import OPERANDS, USERS, Item
from .painter import NodePainter


class Wire(NamedTuple):
    line: str
    style: str
    local: str
    """Written on the line."""
    under: str
    arrived: bool


def draw_wires(
    painter: NodePainter,
    gap: int,
    items: dict[int, Item],
    way: int,
    edge: int,
    trunk: int,
    roomy: bool,
) -> None:
    """Data runs to the right. An arrow to the left is a gradient that has arrived."""
    canvas, length = painter.canvas, gap - 2
    wires = {y: _wire(painter.moment, item.what, length - 1) for y, item in items.items()}
    x = edge + 3 if way == USERS else edge - gap
    for y, wire in wires.items():
        text = wire.local.center(length - 1, wire.line)
        if way == OPERANDS:
            text = ("◀" if wire.arrived else wire.line) + text
        elif wire.arrived:
            text = ("◀" if len(wires) > 1 else wire.line) + text
        else:
            text += "▶"
        canvas.put(x, y, text, wire.style)
        if wire.local:
            ink = "bold" if "bold" in wire.style else ""
            canvas.put(x + text.index(wire.local), y, wire.local, ink)
        if roomy and wire.under:
            canvas.put(x + 1, y + 1, wire.under.center(length - 1), wire.style)
    style = fan(canvas, edge + 2 * way, trunk, {y: wire.style for y, wire in wires.items()}, way)
    arrived = any(wire.arrived for wire in wires.values())
    head = ("◀" if arrived else "─") if way == USERS else ("─" if arrived else "▶")
    canvas.put(edge + way, trunk, head, style)


def _wire(moment: Moment, what: Link | Bundle, width: int) -> Wire:
    """`width` is the room for a number."""
    graph, edges = moment.episode.graph, what.edges
    arrived, expected, now = flow(moment, edges)
    made = edges < graph.start[moment.frontier]
    local = under = ""
    if isinstance(what, Bundle):
        under = f"{arrived}/{expected} in" if moment.backward else ""
    elif (slope := derivative(moment, what)) is not None:
        local, passed = "×" + fit_number(slope, width - 1), share(moment, what)
        under = "" if passed is None else fit_number(passed, width)
    if isinstance(what, Link) and len(edges) > 1:
        under = under or f"{len(edges)} edges"
    if arrived:
        return Wire("━" if now else "─", "grad bold" if now else "grad", local, under, True)
    if moment.backward and not expected:
        return Wire("╌", "faint", local, "dead end", False)
    if not made.any():
        return Wire("╌", "faint", local, under, False)
    fresh = not moment.backward and moment.node in graph.users(edges)
    return Wire("─", moment.phase if fresh else "dim", local, under, False)


def wire_key(moment: Moment, width: int) -> list[Span]:
    """What the wires mean: as many entries as fit whole."""
    entries = [("×0.5", "", "local derivative")]
    if moment.backward:
        entries += (
            ("◀──", "grad", "gradient arrived, its share below"),
            ("◀━━", "grad bold", "arriving now"),
        )
        entries += ("2/5", "grad", "uses in"), ("✓", "grad", "final")
    else:
        entries.append(("╌╌╌", "dim", "not computed yet"))
        brings = "runs the backward pass" + ", to bring gradients" * (width >= 90)
        entries += [("E", "accent bold", brings)] * (not moment.episode.is_sample)
    spans: list[Span] = []
    for sign, style, meaning in entries:
        if (width := width - len(f"{sign} {meaning}   ")) >= -3:
            spans += ("   " * bool(spans) + sign, style), (f" {meaning}", "dim")
    return spans
