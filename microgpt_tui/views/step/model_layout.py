"""Fitting the picture of the model to the screen, and drawing its boxes and wires."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from ...canvas.canvas import Canvas, Rect, width_of
from ...canvas.wires import outline
from ...engine.recording.anatomy import StageKind
from .model_rows import Detail, Row, Section

WIRES = 5
"""Cells at the left for the residual stream, and the ways in and out of each stage."""


class Placed(NamedTuple):
    section: Section
    top: int
    bottom: int
    """The line after its box."""
    end: int
    """The line before the next section's first."""


class ModelLayout:
    """As much detail as fits, the most telling first. Lines count from the top of the picture."""

    def __init__(self, sections: Sequence[Section], width: int, height: int, top: int) -> None:
        self.details = _details(sections, height - top)
        self.titled, self.boxed = Detail.TITLES in self.details, Detail.BOXES in self.details
        self.label, self.end = WIRES + 1 + self.boxed, width - 2 * self.boxed
        loose = (row for each in sections if each.kind is None for row in each.rows)
        longest = min(width // 3, max((width_of(row.label) + 3 for row in loose), default=0))
        self.strip = self.label + max(longest, 11 + (width >= 100))
        self.note = self.strip + 2 + max(16, min(96, (self.end - self.strip - 22) // 16 * 16))
        self.lines: dict[Row, range] = {}
        self.placed: list[Placed] = []
        margin = Detail.MARGINS in self.details
        self.top = y = top + margin
        for section in sections:
            first, y = y, y + self.titled
            for row in section.rows:
                y = self._add(row, y)
            bottom = y + self.boxed
            y = self._add(section.output, bottom) + (margin and section is not sections[-1])
            self.placed.append(Placed(section, first, bottom, y))

    def _add(self, row: Row | None, y: int) -> int:
        if not (row and row.detail in self.details):
            return y
        self.lines[row] = range(y, y + sum(line in self.details for line in row.lines))
        return self.lines[row].stop

    def draw_box(self, canvas: Canvas, placed: Placed, shift: int, style: str, lit: bool) -> None:
        """Its box or, with less room, the line that holds its title."""
        section, y, x = placed.section, placed.top - shift, WIRES
        edge, height = style if lit else "faint", placed.bottom - placed.top
        if self.boxed:
            outline(canvas, Rect(x, y, canvas.width - x, height), "heavy" if lit else "plain", edge)
            x += 1
        elif self.titled:
            canvas.put(x, y, "─━"[lit] * (canvas.width - x), edge)
        else:
            return
        ink = f"{style} bold reverse" if lit else "dim bold" if style == "faint" else "bold"
        x = canvas.put(x, y, f" {section.title} ", ink)
        x = max(x, self.strip - 1)
        if section.purpose and x + len(section.purpose) + 4 <= canvas.width:
            x = canvas.put(x, y, f" {section.purpose} ", "" if lit else "dim")
        if self.boxed and section.weights and x + width_of(section.weights) + 8 < canvas.width:
            canvas.right(canvas.width - 2, y, f" {section.weights} ", "dim")

    def draw_wires(self, canvas: Canvas, placed: Placed, shift: int, style: str, way: int) -> None:
        """The residual stream, with the way into the stage and the way out. `way` is 1 or −1."""
        top, out = placed.top - shift, placed.bottom - shift - self.boxed
        block = placed.section.kind in (StageKind.ATTENTION, StageKind.MLP)
        into, out_of = ("━━▶", "◀━━")[::way]
        if placed is self.placed[-1] or out <= top:
            canvas.put(1, top, ("┗" if placed is self.placed[-1] else "┣") + into, style)
            return
        for y in range(top if block else out, placed.end - shift):
            canvas.put(1, y, "┃", style)
        canvas.put(1, top, ("┣" if block else "┗") + into, style)
        if block:
            canvas.put(0, out, "(+)" + ("◀━" if way > 0 else "━▶"), f"{style} bold")
        else:
            canvas.put(1, out, "┏" + ("━━━" if way > 0 else out_of), style)
        if self.boxed and placed.section.output:
            canvas.put(1, out + 1, "┠╌╌╌╌", style)


def _details(sections: Sequence[Section], room: int) -> set[Detail]:
    rows = [row for each in sections for row in (*each.rows, each.output) if row]
    costs = Counter(detail for row in rows for detail in row.lines)
    costs[Detail.KEY] += 1
    costs.update(dict.fromkeys((Detail.TITLES, Detail.BOXES, Detail.MARGINS), len(sections)))
    chosen: set[Detail] = set()
    for detail in Detail:
        allowed = detail < Detail.BOXES or Detail.TITLES in chosen
        if detail is Detail.ALWAYS or (costs[detail] <= room and allowed):
            chosen.add(detail)
            room -= costs[detail]
    return chosen
