"""One layer's KV cache: a row for each position, keys beside values."""

import numpy as np

from ..drawing.canvas import Canvas, fit
from ..drawing.shades import heat, largest, legend, mark_cell
from ..engine.recording.labels import place
from ..ui.panel import Axis, Panel, scrolled
from ..ui.scene import Scene
from .wording import not_found

LEFT = 6


class CachePanel(Panel):
    """`column` runs through the key's dimensions and then the value's."""

    title = "KV cache"

    def __init__(self, widest_cell: int = 2) -> None:
        super().__init__()
        self.layer, self._dimension, self._widest = Axis(), Axis(), widest_cell
        self.gradients: bool | None = None
        """None shows them during the backward pass."""

    def release(self) -> None:
        super().release()
        self.layer.held = False

    def draw(self, canvas: Canvas, scene: Scene) -> None:
        moment, anatomy = scene.moment, scene.episode.anatomy
        if (
            anatomy.keys is None
            or anatomy.values is None
            or anatomy.keys.shape != anatomy.values.shape
        ):
            canvas.notice(not_found("keys", "values"))
            return
        position, working, head = place(scene.episode, moment.node or 0)
        layer = self.layer.clamp(len(anatomy.keys), working)
        size, width = max(1, scene.positions), anatomy.keys.shape[2]
        nodes = np.stack([anatomy.keys[layer, :size], anatomy.values[layer, :size]])
        stored = int(moment.exists(nodes).all(axis=(0, 2)).sum())
        gradients = moment.phase == "backward" if self.gradients is None else self.gradients
        ramp = "grad" if gradients else "data"
        values = moment.grad_values(nodes) if gradients else moment.data(nodes)
        scale = largest(values)
        facts = [f"layer {layer}"] * (len(anatomy.keys) > 1) + ["gradients"] * gradients
        self.title = " · ".join(
            ["KV cache", f"{stored} {'row' if stored == 1 else 'rows'}", *facts]
        )

        room = max(1, (canvas.width - LEFT - 1) // 2)
        cell = max(1, min(self._widest, room // width))
        rows = self.row.window(size, canvas.height - 2, size - 1 if position is None else position)
        half, picked = divmod(self.column.clamp(2 * width), width)
        self._dimension.move_to(picked)
        columns = self._dimension.window(width, room // cell)
        read = range(0)
        if head is not None and layer == working and anatomy.attention is not None:
            head_dim = width // anatomy.attention.shape[1]
            read = range(
                max(columns.start, head * head_dim), min(columns.stop, (head + 1) * head_dim)
            )
        writing = position == stored and layer == working and moment.exists(nodes[:, stored:]).any()

        for y, row in enumerate(rows, 1):
            new = writing and row == position
            style = "accent bold" if row == position else "dim" if row < stored else "faint"
            canvas.put(
                0,
                y,
                f"{'▶' if new else ' '} {fit(scene.position_label(row), 3, right=True)}",
                style,
            )
        for side, name in enumerate(("keys", "values")):
            x = LEFT + side * (len(columns) * cell + 1)
            canvas.put(x, 0, name, "bold")
            part = values[side, rows.start : rows.stop, columns.start : columns.stop]
            heat(canvas, x, 1, part, scale, ramp, cell)
            if read:
                canvas.put(
                    x + (read.start - columns.start) * cell,
                    len(rows) + 1,
                    "▔" * len(read) * cell,
                    "accent",
                )
            offset = range(columns.start + side * width, columns.stop + side * width)
            self.pickable(canvas, x, 1, rows, offset, cell)
            if self.focused and side == half and rows:
                mark_cell(
                    canvas, x + columns.index(picked) * cell, 1 + rows.index(self.row.index), cell
                )
        y = len(rows) + 2
        if y + 1 < canvas.height:
            canvas.put(0, y, "↓ position  → dimension", "dim")
            legend(canvas, 0, y + 1, scale, ramp)
        elif y < canvas.height or not read:
            y = min(y, canvas.height - 1)
            legend(canvas, canvas.put(0, y, "↓ pos → dim ", "dim"), y, scale, ramp)
        doing = "▶ being written" if writing else f"▔ head {head} reads" if read else ""
        self.note = doing or scrolled(rows, size) or scrolled(columns, width, "dims")
        self.node = int(nodes[half, self.row.index, picked])
