"""The whole model on one screen: a token goes down it, and the gradient comes back up."""

from functools import partial

from ...canvas.canvas import Canvas
from ...engine.recording.episode import Phase
from ...widgets.panel import Axis, Panel, scrolled
from ...widgets.scene import Scene
from ...widgets.wording import document_note
from .model_layout import ModelLayout, Placed
from .model_painter import RowPainter
from .model_rows import Detail, Row, RowKind, picture_at
from .strips import draw_key

DOING = {
    Phase.FORWARD: "a token goes in, and a prediction comes out",
    Phase.SAMPLE: "a token goes in, and the next is drawn",
    Phase.BACKWARD: "the gradient flows back up",
    Phase.ADAM: "how far the update moves each matrix",
}


class ModelPanel(Panel):
    """`row` counts the vectors on show, and `column` is an entry of one."""

    title = "Model"
    enter_does = "down to its scalar"

    def __init__(self) -> None:
        super().__init__()
        self._scroll = Axis()

    def draw(self, canvas: Canvas, scene: Scene) -> None:
        phase, picture = scene.moment.phase, picture_at(scene.moment)
        reads = picture.position is not None
        headed = reads or phase is Phase.ADAM
        doing = DOING[phase] if headed else "the script's vectors, in order"
        self.title = f"Model · {doing}{document_note(scene)}"
        layout = ModelLayout(picture.sections, canvas.width, canvas.height, headed)
        painter, rows = RowPainter(scene, picture, layout), list(layout.lines)

        current = picture.sections[picture.current]
        here = [row for row in rows if painter.is_running(row)]
        here += [row for row in (current.output, *current.rows) if row in layout.lines]
        picked = rows[self.row.clamp(len(rows), rows.index(here[0]) if here else 0)]
        follow = {RowKind.CHANCES: painter.following, RowKind.LOSSES: picture.position}
        self.column.clamp(len(picked.nodes), follow.get(picked.kind))
        keyed, total = Detail.KEY in layout.details, layout.placed[-1].end
        shown = self._scroll.window(total, canvas.height - keyed, layout.lines[picked][-1], 3)
        self.row.room, self.note = len(rows), scrolled(shown, total, "lines")

        page = canvas.part(0, 0, None, canvas.height - keyed)
        if headed and not shown.start:
            painter.heading(page)
        way = -1 if phase is Phase.BACKWARD else 1
        for index, placed in enumerate(layout.placed):
            reached = (picture.current - index) * way >= 0 or phase is Phase.ADAM
            style, lit = str(phase) if reached else "faint", placed.section is current
            layout.draw_box(page, placed, shown.start, style, lit)
            if reads:
                layout.draw_wires(page, placed, shown.start, style, way)
            self._draw_rows(page, painter, placed, shown, picked, f"{style} bold" * lit)
        if keyed:
            _draw_legend(canvas.part(0, canvas.height - 1), phase, painter.shows_bos)

    def _draw_rows(
        self,
        canvas: Canvas,
        painter: RowPainter,
        placed: Placed,
        shown: range,
        picked: Row,
        style: str,
    ) -> None:
        for index, (row, lines) in enumerate(painter.layout.lines.items()):
            if not (placed.top <= lines.start < placed.end and lines.start in shown):
                continue
            area = canvas.part(0, lines.start - shown.start, None, len(lines))
            stands_for_title = lines.start == placed.top and bool(row.ops)
            title = placed.section.brief * (stands_for_title and placed.section.kind is not None)
            marked = self.column.index if row is picked and self.held else None
            ink = style if placed.section.kind or painter.is_running(row) else ""
            nodes = painter.row(area, row, title, ink, marked, partial(self.pick, index))
            if row is picked:
                self.point_at(nodes[self.column.index])


def _draw_legend(canvas: Canvas, phase: Phase, bos: bool) -> None:
    x, notes = 0, ["· not yet"] * (phase is not Phase.BACKWARD)
    if phase is Phase.ADAM:
        notes += "the rows' bars share one scale", "a move is a root mean square"
    else:
        x = draw_key(canvas, 0, 0, "data", "value") + 3
        if phase is Phase.BACKWARD:
            x = draw_key(canvas, x, 0, "grad", "∂ gradient") + 3
        notes += ["• start or end (BOS)"] * bos
        notes += "a tile is one number", "each row has its own scale"
    for note in notes:
        if x + len(note) <= canvas.width:
            x = canvas.put(x, 0, note, "dim") + 3
