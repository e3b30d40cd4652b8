"""A map of the model: where the cursor is, and the size of the gradient after each stage."""

from math import isnan

import numpy as np

from ...canvas.canvas import Canvas, Rect, fit
from ...canvas.shades import largest
from ...canvas.wires import outline
from ...engine.analysis.stages import Sizes, Stage, sizes, stage_at, stages_of
from ...engine.recording.episode import Episode
from ...engine.recording.graph import ADD
from ...engine.recording.labels import label
from ...engine.text import exact, number
from ...widgets.controls import Controls
from ...widgets.panel import Panel, scrolled
from ...widgets.scene import Scene
from ...widgets.wording import fit_number, not_found, position_name
from .stage_names import stage_name

MARGIN = 7
"""Cells for the names of the positions."""
NARROWEST = 12


class MapPanel(Panel):
    title = "Map"
    enter_does = "re-centre · i inspect"

    def enter(self, controller: Controls) -> None:
        if self.node is not None:
            controller.selection.select(self.node)

    def draw(self, canvas: Canvas, scene: Scene) -> None:
        moment, episode = scene.moment, scene.episode
        if not (stages := stages_of(episode)):
            self.title = "Map"
            canvas.notice(not_found("a residual stream", "logits"))
            return
        ramp = "grad" if moment.backward else "data"
        what = "gradient at" if moment.backward else "data after"
        here = len(stages) - 1 if moment.node is None else stage_at(episode, stages, moment.node)
        here = here if episode is moment.document else None
        pinned = None if scene.selected is None else stage_at(episode, stages, scene.selected)
        marks = "▼ cursor" + "  ◆ pinned node" * (pinned is not None)
        self.title = f"Map · the size of the {what} each stage  {marks}"
        top = 4 if canvas.height >= 6 else 2
        rows = self.row.window(scene.positions, canvas.height - top, scene.position, margin=1)
        room = (canvas.width - MARGIN) // NARROWEST
        columns = self.column.window(len(stages), room, here, margin=1)
        width = min(36, (canvas.width - MARGIN) // len(columns))
        found = [sizes(moment, stages[i].output[rows.start : rows.stop]) for i in columns]
        scale = largest(np.array([each.size for each in found]))
        canvas.put(0, top - 1, "↓ pos", "dim")
        for y, position in enumerate(rows, top):
            style = f"{moment.phase} bold" if position == scene.position else "dim"
            canvas.put(0, y, fit(position_name(scene, position), MARGIN - 1), style)
        for x, column, each in zip(range(MARGIN, canvas.width, width), columns, found):
            part = canvas.part(x, 0, width)
            style = f"{moment.phase} bold" if column == here else ""
            _draw_stage(part, episode, stages, column, top == 4, style, bool(moment.backward))
            if column == pinned:
                part.put(3 if top == 4 else 1, top // 2 - 1, "◆", "accent bold")
            _draw_sizes(part.part(0, top), each, scale, ramp)
            if column == self.column.index:
                self._select(part, top, scene, stages[column], each, self.row.index - rows.start)
        self.pickable(canvas, MARGIN, top, rows, columns, width)
        partial = any((~each.complete & ~np.isnan(each.size)).any() for each in found)
        notes = [
            scrolled(columns, len(stages), "stages"),
            scrolled(rows, scene.positions) if len(rows) > 1 else "",
            "~ so far" * partial,
            f"size is √Σ{ramp}², a full bar {number(scale, 3)}" if scale else ". runs a token",
        ]
        self.note = " · ".join(filter(None, notes))

    def _select(
        self, canvas: Canvas, top: int, scene: Scene, stage: Stage, found: Sizes, row: int
    ) -> None:
        if not (0 <= row < len(found.size) and found.largest[row] >= 0):
            return
        self.node, size = int(found.largest[row]), found.size[row]
        if self.focused:
            canvas.restyle(0, top + row, 9, "accent bold reverse")
        if not isnan(size):
            kind = "gradient" if scene.moment.backward else "data"
            where = f"{stage_name(scene.episode, stage, 30)}, position {self.row.index}"
            most = label(scene.episode, self.node)
            self.detail = f"{where}: {kind} of size {exact(size)}. Its largest is {most}."


def _has_residual(episode: Episode, stages: list[Stage], index: int) -> bool:
    """Whether the stage ends by adding its input to its result."""
    if not index or (node := int(stages[index].output[0, 0])) < 0:
        return False
    graph, before = episode.graph, stages[index - 1].output[0, 0]
    return bool(graph.op[node] == ADD and before in graph.operands_of(node))


def _draw_stage(
    canvas: Canvas,
    episode: Episode,
    stages: list[Stage],
    index: int,
    boxed: bool,
    style: str,
    backward: bool,
) -> None:
    """A stage and the line on to the next. A block's residual path arches over it."""
    stage, width, y = stages[index], canvas.width, 2 if boxed else 1
    residual, last = _has_residual(episode, stages, index), index == len(stages) - 1
    left, right = (2 if residual else 0), width - (6 if width >= 20 else 4 if residual else 3)
    right += width < 15
    text = stage_name(episode, stage, right - left - 2)
    canvas.put(0, y, "─" * (left if last else width), "dim")
    if not last:
        canvas.put(width - 1, y, "◀" if backward else "▶", "grad" if backward else "dim")
    if boxed:
        outline(
            canvas, Rect(left, 1, right - left, 3), "heavy" if style else "plain", style or "dim"
        )
        canvas.put(left + 1, y, text.center(right - left - 2), style or "bold")
    else:
        text = f"[ {text} ]" if len(text) + 4 <= right - left else f"[{text}]"
        x = (left + right - len(text) + 1) // 2 if residual else left
        canvas.put(x, y, text, f"{style} reverse" if style else "bold")
    if residual:
        join = right + (width >= 15)
        arch = (" residual " if join >= 14 else "resid") * (boxed or not style)
        canvas.put(0, 0, f"╭{arch.center(join - 1, '─')}╮", "good")
        if boxed:
            canvas.put(0, 1, "│", "good")
            canvas.put(join, 1, "│", "good")
        canvas.put(0, y, "┴", "good")
        canvas.put(join, y, "+", "good bold")
    if style:
        canvas.put(
            (left + right) // 2 if boxed or residual else left + len(text) // 2, y - 1, "▼", style
        )


def _draw_sizes(canvas: Canvas, found: Sizes, scale: float, ramp: str) -> None:
    for y, (size, complete) in enumerate(zip(found.size.tolist(), found.complete.tolist())):
        if isnan(size):
            canvas.right(8, y, "·", "faint")
            continue
        canvas.right(
            8, y, "~" * (not complete) + fit_number(size, 7, 3), ramp if complete else "dim"
        )
        halves = round(min(1, size / (scale or 1)) * 2 * (canvas.width - 10))
        canvas.put(9, y, "━" * (halves // 2) + "╸" * (halves % 2), ramp if complete else "dim")
