"""The whole model on one screen: a token goes down it, and the gradient comes back up."""

from collections import Counter
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from ...canvas.canvas import Canvas, Rect, fit, width_of
from ...canvas.wires import outline
from ...engine.analysis.grains import outline_of
from ...engine.analysis.operations import VectorOp
from ...engine.explain.stages import TITLES
from ...engine.recording.anatomy import StageKind
from ...engine.recording.episode import Phase
from ...widgets.panel import Axis, Panel, scrolled
from ...widgets.scene import Scene
from ...widgets.wording import document_note
from .model_painter import Columns, RowPainter
from .model_rows import Detail, Row, Section, position_sections, update_sections
from .strips import draw_key

PURPOSES: dict[StageKind | None, str] = {
    StageKind.EMBEDDING: "turns the token into a vector",
    StageKind.ATTENTION: "gathers from the tokens so far",
    StageKind.MLP: "works on what this position holds",
    StageKind.HEAD: "gives every token a chance of coming next",
    None: "each vector that the script makes",
}
DOING = {
    Phase.FORWARD: "a token goes down, and a prediction comes out",
    Phase.SAMPLE: "a token goes down, and the next is drawn",
    Phase.BACKWARD: "the gradient flows back up",
    Phase.ADAM: "how far the update moves each matrix",
}


class Placed(NamedTuple):
    """A section's lines. Without a title or a foot, `top` and `bottom` are its rows' own."""

    section: Section
    top: int
    bottom: int
    """The line after its box."""
    end: int
    """The line after its output."""


class ModelPanel(Panel):
    title = "Model"
    enter_does = "down to its scalar"

    def __init__(self) -> None:
        super().__init__()
        self._scroll = Axis()

    def draw(self, canvas: Canvas, scene: Scene) -> None:
        moment = scene.moment
        sections, current, op = _sections(scene)
        self.title = f"Model · {DOING[moment.phase]}{document_note(scene)}"
        painter = RowPainter(scene, sections, op)
        reads = painter.position is not None
        details = _details(sections, canvas.height - reads)
        top = reads + (Detail.MARGINS in details)
        placed, spans = _place(sections, details, top)
        rows = list(spans)
        columns = Columns.of(canvas.width, Detail.BOXES in details)

        here = [row for row in rows if op in row.ops or painter.is_updating(row)]
        here = here or [
            row for row in (*sections[current].rows, sections[current].output) if row in spans
        ]
        picked = rows[self.row.clamp(len(rows), rows.index(here[-1]) if here else 0)]
        room, total = canvas.height - (Detail.KEY in details), placed[-1].end
        shown = self._scroll.window(total, room, spans[picked].stop - 1, margin=3)
        self.row.room, self.note = len(rows), scrolled(shown, total, "lines")
        page, shift = canvas.part(0, 0, None, room), shown.start

        if reads and not shift:
            painter.tokens(page, columns, top)
        for index, each in enumerate(placed):
            way = -1 if moment.phase is Phase.BACKWARD else 1
            reached = (current - index) * way >= 0 or moment.phase is Phase.ADAM
            style = str(moment.phase) if reached else "faint"
            lit = index == current and (op is None or op in each.section.ops)
            _draw_section(page, each, shift, details, style, lit, scene)
            if moment.phase is not Phase.ADAM and reads:
                _draw_wires(page, each, shift, details, style, way, index == len(placed) - 1)
            for row in *each.section.rows, each.section.output:
                if row and row in spans and (y := spans[row].start - shift) >= 0 and y < room:
                    area = page.part(0, y, None, len(spans[row]))
                    label = row.label
                    if Detail.TITLES not in details and spans[row].start == each.top:
                        label = _title(each.section, scene, brief=True)
                    cursor = self.column.clamp(len(row.nodes)) if row is picked else None
                    marked = cursor if self.focused and self.held else None
                    pick = partial(self.pick, rows.index(row))
                    ink = f"{style} bold" if lit else ""
                    nodes = painter.row(area, columns, row, (label, ink), marked, pick)
                    if cursor is not None and nodes[cursor] >= 0:
                        self.node = int(nodes[cursor])
        if Detail.KEY in details:
            _draw_legend(canvas.part(0, canvas.height - 1), scene, reads)


def _sections(scene: Scene) -> tuple[list[Section], int, VectorOp | None]:
    """What to draw, which of them the cursor is in, and its operation."""
    moment = scene.moment
    found = outline_of(moment.episode)
    if moment.phase is Phase.ADAM:
        sections = update_sections(moment, found)
        owner = found.owners[moment.episode.parameters.locate(moment.node or 0)[0]]
        return sections, [(each.kind, each.layer) for each in sections].index(owner), None
    op = found.op_at(moment)
    work = found.stage_of[op]
    key = work.document, work.position
    if work.position is None:  # such as the mean loss, which is shown under the last position
        key = max((other for other in found.positions if other[1] is not None), default=key)
    sections = position_sections(moment, found.positions[key], op)
    return (
        sections,
        next((i for i, each in enumerate(sections) if op in each.ops), len(sections) - 1),
        op,
    )


def _details(sections: Sequence[Section], room: int) -> set[Detail]:
    """As much as fits, the most telling first."""
    rows = [row for each in sections for row in (*each.rows, each.output) if row]
    costs = Counter(detail for row in rows for detail in row.lines)
    costs.update({Detail.KEY: 1, Detail.MARGINS: 2})
    costs.update(dict.fromkeys((Detail.TITLES, Detail.BOXES), len(sections)))
    chosen: set[Detail] = set()
    for detail in Detail:
        needs_titles = detail is Detail.BOXES and Detail.TITLES not in chosen
        if detail is Detail.ALWAYS or (costs[detail] <= room and not needs_titles):
            chosen.add(detail)
            room -= costs[detail]
    return chosen


def _place(
    sections: Sequence[Section], details: set[Detail], y: int
) -> tuple[list[Placed], dict[Row, range]]:
    placed, spans = [], dict[Row, range]()

    def add(row: Row | None, y: int) -> int:
        if row and row.detail in details:
            spans[row] = range(y, y + sum(line in details for line in row.lines))
            return spans[row].stop
        return y

    for section in sections:
        top, y = y, y + (Detail.TITLES in details)
        for row in section.rows:
            y = add(row, y)
        bottom = y + (Detail.BOXES in details)
        y = add(section.output, bottom)
        placed.append(Placed(section, top, bottom, y))
    return placed, spans


def _title(section: Section, scene: Scene, brief: bool = False) -> str:
    updating = scene.moment.phase is Phase.ADAM
    title = "weights" if updating and section.kind is None else TITLES[section.kind]
    if section.layer is not None and scene.episode.anatomy.layers > 1:
        title += f" {section.layer}" if brief else f" · layer {section.layer}"
    return title.upper()


def _draw_section(
    canvas: Canvas,
    placed: Placed,
    shift: int,
    details: set[Detail],
    style: str,
    lit: bool,
    scene: Scene,
) -> None:
    """Its box or, with less room, the line that holds its title."""
    if Detail.TITLES not in details:
        return
    section, y, left = placed.section, placed.top - shift, Columns.BOX
    edge = style if lit else "faint"
    if Detail.BOXES in details:
        rect = Rect(left, y, canvas.width - left, placed.bottom - placed.top)
        outline(canvas, rect, "heavy" if lit else "plain", edge)
        left += 2
    else:
        canvas.put(left, y, "━─"[not lit] * (canvas.width - left), edge)
    ink = f"{style} bold reverse" if lit else "dim bold" if style == "faint" else "bold"
    x = canvas.put(left, y, f" {_title(section, scene)} ", ink)
    if scene.moment.phase is not Phase.ADAM:
        purpose = f" {PURPOSES[section.kind]} "
        canvas.put(
            x, y, fit(purpose, min(width_of(purpose), canvas.width - x - 2)), "" if lit else "dim"
        )


def _draw_wires(
    canvas: Canvas,
    placed: Placed,
    shift: int,
    details: set[Detail],
    style: str,
    way: int,
    last: bool,
) -> None:
    """The residual stream down the left, with the way into the stage and the way out."""
    kind, top, end = placed.section.kind, placed.top - shift, placed.end - shift
    out = placed.bottom - shift - (Detail.BOXES in details)
    block = kind in (StageKind.ATTENTION, StageKind.MLP)
    into, out_of = ("━━▶", "◀━━") if way > 0 else ("◀━━", "━━▶")
    for y in range(top, end):
        if not last and (block or y > out):
            canvas.put(0, y, "┃", style)
    canvas.put(0, top, ("┣" if block else "┗") + into, style)
    if not last and out > top:
        canvas.spans(
            0, out, ("+", f"{style} bold reverse") if block else ("┏", style), (out_of, style)
        )
    elif not last:
        canvas.put(0, top, "┣", style)


def _draw_legend(canvas: Canvas, scene: Scene, reads: bool) -> None:
    phase = scene.moment.phase
    if phase is Phase.ADAM:
        canvas.put(0, 0, "A bar for each row of a matrix, all on one scale.   · not yet", "dim")
        return
    x = draw_key(canvas, 0, 0, "data", "value") + 3
    if phase is Phase.BACKWARD:
        x = draw_key(canvas, x, 0, "grad", "∂ gradient") + 3
    notes = ["· not yet"] * (phase is not Phase.BACKWARD)
    notes += ["• BOS: start or end"] * reads
    for note in *notes, "a tile is a number", "each row has its own scale":
        if x + len(note) <= canvas.width:
            x = canvas.put(x, 0, note, "dim") + 3
