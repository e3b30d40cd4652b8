"""A node among its neighbours: operands to the left, users to the right."""

from typing import NamedTuple

from ...canvas.canvas import Canvas, Span
from ...engine.analysis.neighbours import Bundle, Link, Neighbours, derivative, share
from ...engine.recording.graph import CONST, PARAM
from ...engine.recording.labels import place
from ...engine.text import counted, exact
from ...widgets.controls import Controls
from ...widgets.panel import Axis, Panel, dotted, scrolled
from ...widgets.scene import Scene, need
from ...widgets.wording import NO_NODE, fit_label
from .edges import draw_wires, wire_key
from .layout import OPERANDS, TALL, USERS, GraphSide, Item, arrange
from .painter import NodePainter
from .stage_names import qualifiers

CENTRE = 2
"""The centre's column. Those of its neighbours count outwards from it."""


class BoxWidths(NamedTuple):
    centre: int
    box: int
    gap: int
    deep: bool
    """There is room for the neighbours' neighbours."""

    @classmethod
    def of(cls, width: int) -> "BoxWidths":
        gap = 14 if width >= 180 else 12 if width >= 72 else 9
        sides = 4 if width >= 133 else 2
        box = min(28, (width - sides * gap - 6 * (width >= 150)) // (sides + 1))
        return cls(min(box + 10, width - sides * (box + gap)), box, gap, sides == 4)


class GraphPanel(Panel):
    switches = ("opened",)
    title = "Graph"
    enter_does = "re-centre · i inspect"

    def __init__(self) -> None:
        super().__init__()
        self.opened = False
        """Show a Σ term by term."""
        self._scrolls = {OPERANDS: Axis(), USERS: Axis()}
        self._heights: dict[int, dict[int, int]] = {}
        """By column and row: where each thing in view is."""
        self._picked: Item | None = None

    def move(self, across: int, down: int) -> None:
        """Left and right pick the box nearest in height in the next column."""
        column, row = self.column.index, self.row.index
        if across and (rows := self._heights.get(column + across)):
            y = self._heights[column].get(row, 0)
            self.pick(min(rows, key=lambda other: abs(rows[other] - y)), column + across)
        elif down:
            self.pick(row + down, column)

    def enter(self, controller: Controls) -> None:
        item = self._picked
        if item and isinstance(item.what, Bundle) and item.parent == controller.scene.node:
            self.opened = True
            self.pick(0, self.column.index)
        elif self.node is not None and not item:
            controller.selection.inspect(self.node)
        elif self.node is not None:
            controller.selection.select(self.node)

    def draw(self, canvas: Canvas, scene: Scene) -> None:
        self._picked, self._heights = None, {}
        self.centre_on(scene.node)
        node = need(scene.node, NO_NODE)
        neighbours = self.kept("neighbours", scene.episode, lambda: Neighbours(scene.episode))
        headed, captioned = canvas.height >= 9, canvas.height >= 16
        area = canvas.part(0, headed, None, canvas.height - headed - 2 * captioned)
        painter, size = NodePainter(area, scene, neighbours), BoxWidths.of(canvas.width)
        where = str(place(scene.episode, node))
        self.title = dotted(f"Graph of {painter.title(node)}", where)

        fold = {
            OPERANDS: not self.opened,
            USERS: not (self.opened or neighbours.is_inside_sum(node)),
        }
        sides = [GraphSide(neighbours, scene.moment, node, way, fold[way]) for way in fold]
        boxed = {
            side.way: arrange(side, area.height, size.deep)
            for side in sides
            if side.count <= area.height // TALL
        }
        self._clamp_cursor(sides, boxed)
        items = [each for side in boxed.values() for item in side for each in (item, *item.beyond)]
        linked = (item.what.node for item in items if isinstance(item.what, Link))
        painter.qualifiers = qualifiers(scene.episode, [node, *linked])
        x, y = (area.width - size.centre) // 2, (area.height - TALL) // 2
        self._place(area, x, y, size.centre, TALL, CENTRE, 0)
        painter.node_box(x, y, size.centre, node, True, self._is_picked(CENTRE, 0))
        self.node, notes = node, []
        for side in sides:
            edge = x if side.way == OPERANDS else x + size.centre - 1
            if not side.count:
                _draw_nothing(painter, side, edge, y + 1)
            elif side.way in boxed:
                self._draw_boxes(painter, size, boxed[side.way], side.way, 1, edge, y + 1, 0)
            else:
                notes.append(self._draw_rows(painter, size, side, edge, y + 1))
            if headed and side.count:
                _draw_heading(canvas, size, side, edge, side.way not in boxed)
        notes += ["o folds each Σ" if self.opened else "o opens each Σ"]
        if scene.selected is not None:
            notes.append("pinned")
            self.hint("esc", "lets go")
        self.note = dotted(*notes)
        self._describe(painter)
        if captioned:
            canvas.spans(0, canvas.height - 2, *self._edge_caption(painter))
            canvas.spans(0, canvas.height - 1, *wire_key(scene.moment, canvas.width))

    def _clamp_cursor(self, sides: list[GraphSide], boxed: dict[int, list[Item]]) -> None:
        """Bring the cursor on to something that will be drawn."""
        counts = {CENTRE: 1} | {CENTRE + side.way: side.count for side in sides}
        for way, items in boxed.items():
            counts[CENTRE + 2 * way] = sum(len(item.beyond) for item in items)
        if not (self.held and counts.get(self.column.index)):
            self.column.index = CENTRE
        self.row.clamp(counts[self.column.index])

    def _is_picked(self, column: int, row: int) -> bool:
        return self.focused and self.held and (column, row) == (self.column.index, self.row.index)

    def _place(
        self, canvas: Canvas, x: int, y: int, width: int, height: int, column: int, row: int
    ) -> None:
        self._heights.setdefault(column, {})[row] = y + (height > 1)
        self.pickable(canvas, x, y, [row], [column], width, height)

    def _draw_boxes(
        self,
        painter: NodePainter,
        size: BoxWidths,
        items: list[Item],
        way: int,
        level: int,
        edge: int,
        trunk: int,
        first_row: int,
    ) -> None:
        """`edge` is the x of the side of the box that they join, and `trunk` the y."""
        column, outer_row = CENTRE + way * level, 0
        x = edge + size.gap + 1 if way == USERS else edge - size.gap - size.box
        for row, item in enumerate(items, first_row):
            picked = self._is_picked(column, row)
            self._picked = item if picked else self._picked
            self._place(painter.canvas, x, item.y, size.box, TALL, column, row)
            if isinstance(item.what, Bundle):
                painter.bundle_box(x, size.box, item, way, picked)
            else:
                painter.node_box(x, item.y, size.box, item.what.node, False, picked)
            if item.beyond:
                far = x + (size.box - 1) * (way == USERS)
                self._draw_boxes(painter, size, item.beyond, way, 2, far, item.y + 1, outer_row)
                outer_row += len(item.beyond)
        draw_wires(painter, size.gap, {item.y + 1: item for item in items}, way, edge, trunk, True)

    def _draw_rows(
        self, painter: NodePainter, size: BoxWidths, side: GraphSide, edge: int, trunk: int
    ) -> str:
        """Too many for boxes: a line each, which scroll. Returns a note of what is in view."""
        canvas, column, scroll = painter.canvas, CENTRE + side.way, self._scrolls[side.way]
        inside = self.held and self.column.index == column
        follow = self.row.index if inside else side.latest()
        shown = scroll.window(side.count, canvas.height, follow, 0 if inside else canvas.height)
        self.row.room = canvas.height
        x, width = _list_span(canvas, size, side.way, edge)
        items = {}
        pitch = min(3, (canvas.height + 1) // (len(shown) + 1)) or 1
        top = (canvas.height - 1 - pitch * (len(shown) - 1)) // 2
        for y, row in zip(range(top, canvas.height, pitch), shown):
            item = items[y] = side.item(row)
            if isinstance(item.what, Link):
                painter.row(x, y, width, item.what.node)
            else:
                canvas.put(x, y, fit_label(painter.bundle_title(item, side.way), width))
            self._place(canvas, x, y, width, 1, column, row)
            if self._is_picked(column, row):
                self._picked = item
                canvas.restyle(x, y, width, "accent on:ground bold reverse")
        draw_wires(painter, size.gap, items, side.way, edge, trunk, pitch > 1)
        return scrolled(shown, side.count, "users" if side.way == USERS else "operands")

    def _describe(self, painter: NodePainter) -> None:
        if (item := self._picked) is None:
            return
        if isinstance(item.what, Link):
            self.node = item.what.node
            return
        way = USERS if self.column.index > CENTRE else OPERANDS
        near = abs(self.column.index - CENTRE) == 1
        self.node = item.parent
        self.detail = f"{painter.bundle_title(item, way)}: a bar for each node's data and grad"
        self.enter_does = "opens the Σ" if near else f"centres on {painter.title(item.parent)}"

    def _edge_caption(self, painter: NodePainter) -> list[Span]:
        """The selected edge's exact numbers."""
        item = self._picked
        if not (item and isinstance(item.what, Link)):
            enter = "" if self.muted else " Enter moves it to the centre."
            return [(f"Arrows pick a neighbour.{enter}", "dim")]
        names = [painter.title(item.parent), painter.title(item.what.node)]
        user, operand = names[::-1] if self.column.index > CENTRE else names
        if (slope := derivative(painter.moment, item.what)) is None:
            return [(f"{user} will use {operand}, but hasn't yet.", "dim")]
        spans = [(f"∂({user}) / ∂({operand}) = ", "dim"), (exact(slope), "")]
        if (passed := share(painter.moment, item.what)) is not None:
            spans += (", and this way came a gradient of ", "dim"), (exact(passed), "grad")
        return spans


def _list_span(canvas: Canvas, size: BoxWidths, way: int, edge: int) -> tuple[int, int]:
    """The x and width of a side's lines."""
    if way == USERS:
        return edge + size.gap + 2, min(64, canvas.width - edge - size.gap - 2)
    width = min(64, edge - size.gap - 1)
    return edge - size.gap - 1 - width, width


def _draw_heading(
    canvas: Canvas, size: BoxWidths, side: GraphSide, edge: int, listed: bool
) -> None:
    x, width = _list_span(canvas, size, side.way, edge)
    if side.way == USERS:
        text = counted(side.count, "user")
    elif side.neighbours.is_sum(side.node):
        text = "Σ of " + counted(len(side.neighbours.operands(side.node)), "term")
    else:
        text = counted(side.count, "operand")
    canvas.put(x if listed or side.way == USERS else edge - size.gap - size.box + 1, 0, text, "dim")
    if listed and width >= 40:
        canvas.right(x + width, 0, f"{'pos' * (width >= 48):<7}{'data':>11}{'grad':>11}", "dim")


def _draw_nothing(painter: NodePainter, side: GraphSide, edge: int, y: int) -> None:
    op, episode = painter.graph.op[side.node], painter.episode
    if side.way == OPERANDS:
        kind = {PARAM: "a parameter", CONST: "a constant"}.get(int(op), "an input")
        painter.canvas.right(edge - 2, y, kind, "dim")
        painter.canvas.right(edge - 2, y + 1, "has no operands", "dim")
    else:
        text = "backward starts here" if side.node == episode.loss else "nothing uses it"
        painter.canvas.put(edge + 3, y, text, "dim")
