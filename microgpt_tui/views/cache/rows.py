"""One layer's KV cache: a row for each position, keys beside values."""

from typing import NamedTuple

import numpy as np

from ...canvas.axes import key_line, squeezed
from ...canvas.canvas import Canvas, Span
from ...canvas.shades import heat, largest, mark_cell, unit_for
from ...engine.analysis.cache import Reads, cache_nodes, head_slice, reads
from ...engine.arrays import Ints
from ...engine.recording.backward import Status
from ...engine.recording.episode import Episode, Phase
from ...engine.text import counted
from ...widgets.heatmap import Side, column_labels
from ...widgets.panel import Axis, Panel, dotted, scrolled
from ...widgets.scene import Scene, need
from ...widgets.wording import document_note, not_found, when_gradients

SIDES = "keys", "values"
STATUS = 17
"""Cells for the words beside a row."""
ABOUT = "Each token adds a key for later ones to match, and a value for them to take."


class CacheEntry(NamedTuple):
    side: int
    """0 for a key, 1 for a value."""
    row: int
    dimension: int


class Activity(NamedTuple):
    """What the event is doing to the layer on show."""

    writing: int | None = None
    """The row."""
    head: int | None = None
    dimensions: range = range(0)
    """The slice that the head reads."""
    touched: CacheEntry | None = None
    """The number being read, or being given its gradient."""


def activity(scene: Scene, layer: int, nodes: Ints) -> Activity:
    moment, episode, node = scene.moment, scene.episode, scene.moment.node or 0
    position, current, head = scene.place
    if position is None or current != layer or position >= nodes.shape[1]:
        return Activity()
    if head is None:
        queries, row = episode.anatomy.queries, nodes[:, position]
        begins = row.min() - 1 if queries is None else queries[layer, position].max()
        writing = moment.phase is episode.first_phase and begins < node <= row.max()
        return Activity(position if writing else None)
    graph, touched = episode.graph, None
    # Look two nodes back too, so that the mark stays on while a product is added to its sum.
    for operand in graph.operands[graph.start[max(0, node - 2)] : graph.start[node + 1]].tolist():
        for found in np.argwhere(nodes == operand).tolist():
            touched = CacheEntry(*found)
    if moment.phase is Phase.BACKWARD and touched and nodes[touched] not in graph.operands_of(node):
        touched = None
    read = head_slice(episode.anatomy.heads[layer, head, position], nodes[1])
    return Activity(None, head, read, touched)


class CachePanel(Panel):
    """`column` runs through the key's dimensions and then the value's."""

    switches = ("gradients",)
    title = "KV cache"

    def __init__(self, widest_cell: int = 2, primary: bool = False) -> None:
        """Other panels show the selected cell of a `primary` one, so it is always marked."""
        super().__init__()
        self.layer, self._dimension = self.new_cursor(), Axis()
        self._widest, self._primary = widest_cell, primary
        self.gradients: bool | None = None
        """None shows them during the backward pass."""

    def release(self) -> None:
        super().release()
        self.gradients = None

    def shows_gradients(self, scene: Scene) -> bool:
        return scene.moment.phase is Phase.BACKWARD if self.gradients is None else self.gradients

    def reads(self, episode: Episode, nodes: Ints) -> Reads:
        """Every use of the layer on show, found once an episode."""
        return self.kept("reads", (episode, self.layer.index), lambda: reads(episode, nodes))

    def selection(self, scene: Scene) -> tuple[Ints, CacheEntry, Activity]:
        """The whole of the layer on show, the selected number, and what is happening there."""
        episode = scene.episode
        position, current, _ = scene.place
        keys = episode.anatomy.keys
        layer = self.layer.clamp(1 if keys is None else len(keys), current)
        found = self.kept("nodes", (episode, layer), lambda: cache_nodes(episode, layer))
        nodes = need(found, not_found(*SIDES))
        doing, width = activity(scene, layer, nodes), nodes.shape[2]
        row, column = position or 0, None
        if doing.touched:
            row, column = doing.touched.row, doing.touched.side * width + doing.touched.dimension
        elif doing.writing is not None:
            column = int(np.argmax(nodes[:, row].ravel() >= (scene.moment.node or 0)))
        elif doing.dimensions and self.column.index % width not in doing.dimensions:
            column = doing.dimensions.start
        side, dimension = divmod(self.column.clamp(2 * width, column), width)
        row = self.row.clamp(max(1, scene.positions), row)
        return nodes, CacheEntry(side, row, dimension), doing

    def draw(self, canvas: Canvas, scene: Scene) -> None:
        moment, (nodes, entry, doing) = scene.moment, self.selection(scene)
        nodes = nodes[:, : max(1, scene.positions)]
        _, size, width = nodes.shape
        gradients = self.shows_gradients(scene)
        ramp, values = "grad" if gradients else "data", scene.numbers(nodes, gradients)
        scale, stored = largest(values), int(moment.exists(nodes).all(axis=(0, 2)).sum())

        left = 6 if canvas.width > 40 else 4
        room = max(1, (canvas.width - left - 1) // 2)
        cell = max(1, min(self._widest, room // width))
        cell = 2 if cell == 1 and self._primary and room < width else cell
        unit = unit_for(scale, cell)
        top = 2 if canvas.height > min(size, 8) + 3 else 1
        spare = canvas.height - top - 1
        rows = self.row.window(size, spare - (spare > 2))
        tall = 2 if self._primary and canvas.theme.shades and spare >= 2 * size + 1 else 1
        self._dimension.move_to(entry.dimension)
        columns = self._dimension.window(width, room // cell)
        bottom, pitch = top + len(rows) * tall, len(columns) * cell + 1

        for side, name in enumerate(SIDES):
            x = left + side * pitch
            heading = canvas.part(x, 0, pitch - 1, top)
            heading.put(0, 0, name, "bold")
            column_labels(
                heading.part(0, 1), columns, cell, Side("", marked=doing.dimensions), None
            )
            part = values[side, rows.start : rows.stop, columns.start : columns.stop]
            heat(canvas, x, top, part, scale, ramp, cell, tall, unit=unit)
            read = [i for i in columns if i in doing.dimensions]
            if read and not (doing.touched and doing.touched.side != side):
                at = x + (read[0] - columns.start) * cell
                canvas.put(at, bottom, "▔" * (len(read) * cell), "accent")
            self.pickable(canvas, x, top, rows, [side * width + i for i in columns], cell, tall)
            if (self.focused or self._primary) and side == entry.side and rows:
                at = x + columns.index(entry.dimension) * cell
                mark_cell(canvas, at, top + rows.index(entry.row) * tall, cell)
        for y, row in zip(range(top, bottom, tall), rows):
            mark, style, words = self._state(scene, nodes[:, row], row, doing)
            canvas.put(0, y, mark + squeezed(scene.position_label(row), left - 2), style)
            if canvas.width >= left + 2 * pitch + STATUS:
                canvas.spans(left + 2 * pitch, y, words or self._status(scene, nodes[:, row]))

        y = min(bottom + 1, canvas.height - 1)
        canvas.put(0, y, " " * canvas.width)
        axes = ("position", "dimension") if canvas.width > 40 else ("pos", "dim")
        notes = [key_line(canvas, y, axes, scale, ramp, unit=unit)]
        if self._primary and canvas.width >= len(ABOUT) + 72:
            canvas.right(canvas.width, y, ABOUT, "dim")
        elif self._primary and y + 1 + (canvas.width < len(ABOUT)) < canvas.height:
            canvas.paragraph(y + 1 + (y + 3 < canvas.height), ABOUT)
        if doing.writing is not None:
            notes.append("▶ being written" if canvas.width > 40 else "▶ writing")
        elif doing.dimensions:
            verb = "sends gradient into" if moment.phase is Phase.BACKWARD else "reads"
            notes.append(f"▔ head {doing.head}" + f" {verb} this slice" * (canvas.width > 40))
        if canvas.width > 40:
            notes += scrolled(rows, size), scrolled(columns, width, "dimensions")
        elif len(notes) == 1 and len(columns) < width:
            notes.append(f"{len(columns)} of {width}")
        self.note = dotted(*notes)
        facts = ["KV cache" + document_note(scene), counted(stored, "row")]
        facts += [f"layer {self.layer.index}"] * (scene.episode.anatomy.layers > 1)
        facts += ["gradients" if canvas.width > 40 else "grad"] * gradients
        if canvas.width > 60 and not np.isfinite(values).any():
            facts.append(when_gradients(moment) if gradients else ". runs a token, and adds one")
        self.title = " · ".join(facts)
        self.point_at(nodes[entry])

    def _state(
        self, scene: Scene, nodes: Ints, row: int, doing: Activity
    ) -> tuple[str, str, Span | None]:
        """A row's mark and its style, and words for it if the event is about that row."""
        if row == doing.writing:
            return "▶", "accent bold", ("being written", "accent bold")
        if doing.touched and row == doing.touched.row:
            backward = scene.moment.phase is Phase.BACKWARD
            words = "◂ grad arriving" if backward else "◂ being read"
            return "▹", "accent bold", (words, "accent bold")
        if row == scene.position:
            return " ", "accent bold", None
        return " ", "dim" if nodes.max() < scene.moment.frontier else "faint", None

    def _status(self, scene: Scene, nodes: Ints) -> Span:
        moment = scene.moment
        if nodes.max() < 0:
            return "never read", "faint"
        if moment.phase is not Phase.BACKWARD:
            return ("stored", "dim") if nodes.max() < moment.frontier else ("to come", "faint")
        grads = moment.grads(nodes)
        if (grads.status == Status.FINAL).all():
            return "grad final", "good"
        return f"grad {grads.arrived.sum() / max(1, grads.uses.sum()):.0%} in", "dim"
