"""Every head's attention weights, or their gradients, as triangles."""

import numpy as np

from ..drawing.canvas import Canvas, cells_of, fit, width_of
from ..drawing.shades import heat, largest, legend, mark_cell
from ..engine.recording.labels import place
from ..ui.panel import Axis, Panel
from ..ui.scene import Scene
from .wording import not_found

GAP = 2


class AttentionPanel(Panel):
    """`row` is the query, `column` the key, and `head` counts on through the layers."""

    title = "Attention"

    def __init__(self, widest_cell: int = 4) -> None:
        super().__init__()
        self.head, self.gradients, self._widest = Axis(), False, widest_cell
        self._page = Axis()
        self._across = self._count = self._size = 1

    def move(self, across: int, down: int) -> None:
        """Arrows run off one triangle into the next."""
        head, query, key = self.head.index, self.row.index + down, self.column.index + across
        if across and key > query and head + 1 < self._count:
            head, key = head + 1, 0
        elif key < 0 < head:
            head, key = head - 1, query
        elif query >= self._size and down == 1 and head + self._across < self._count:
            head, query = head + self._across, 0
        elif query < 0 and down == -1 and head >= self._across:
            head, query = head - self._across, self._size - 1
        self._pick(head, query, key)

    def _pick(self, head: int, query: int, key: int) -> None:
        self.head.move_to(head)
        self.pick(query, key)

    def release(self) -> None:
        super().release()
        self.head.held = False

    def draw(self, canvas: Canvas, scene: Scene) -> None:
        moment, found = scene.moment, scene.episode.anatomy.attention
        if found is None:
            canvas.notice(not_found("attn_weights"))
            return
        size, heads = max(1, scene.positions), found.shape[1]
        nodes = found[:, :, :size, :size].reshape(-1, size, size)
        ramp = "grad" if self.gradients else "data"
        values = moment.grad_values(nodes) if self.gradients else moment.data(nodes)
        scale = largest(values) if self.gradients else 1.0
        self.title = "Attention · " + ("gradients" if self.gradients else "where each token looks")

        position, layer, head = place(scene.episode, moment.node or 0)
        position = size - 1 if position is None else position
        working = None if layer is None or head is None else layer * heads + head
        self._count, self._size = len(nodes), size
        self.head.clamp(len(nodes), working)
        labels = [scene.position_label(i) for i in range(size)]
        left = max(map(width_of, labels)) + 1 if canvas.width > 40 else 3
        cell, self._across, down, side = self._arrange(canvas.width, canvas.height - 1, left)
        queries = self.row.window(size, side, position)
        self.column.clamp(self.row.index + 1, self.row.index)
        keys = self.column.window(
            size, (canvas.width - left) // cell if self._across == 1 else size
        )
        keys = range(keys.start, max(keys.start, min(keys.stop, queries.stop)))
        self._page.move_to(self.head.index // self._across)
        page = self._page.window(-(-len(nodes) // self._across), down)
        shown = range(page.start * self._across, min(len(nodes), page.stop * self._across))

        for slot, index in enumerate(shown):
            x, y = (
                slot % self._across * (left + size * cell + GAP),
                slot // self._across * (side + 2),
            )
            tile = canvas.part(x, y, left + len(keys) * cell + GAP, side + 2)
            name = f"head {index % heads}"
            if len(nodes) > heads:
                name = (
                    f"layer {index // heads} {name}"
                    if tile.width > 15
                    else f"L{index // heads} H{index % heads}"
                )
            canvas.put(x, y, name, "accent bold" if index == working else "bold")
            for dx, key in enumerate(keys):
                tile.put(left + dx * cell, 1, _squeezed(labels[key], cell), "dim")
            heat(
                tile,
                left,
                2,
                values[index, queries.start : queries.stop, keys.start : keys.stop],
                scale,
                ramp,
                cell,
            )
            for dy, query in enumerate(queries, 2):
                style = "accent bold" if (index, query) == (working, position) else "dim"
                tile.put(0, dy, _squeezed(labels[query], left - 1), style)
                future = max(0, query + 1 - keys.start)
                tile.put(left + future * cell, dy, " " * ((len(keys) - future) * cell))
            tile.on_click(
                left, 2, len(keys) * cell, len(queries),
                lambda dx, dy, index=index: self._pick(index, queries[dy], keys[dx // cell]),  # type: ignore[misc]
            )  # fmt: skip
            if self.focused and index == self.head.index and self.column.index in keys:
                mark_cell(
                    tile,
                    left + keys.index(self.column.index) * cell,
                    2 + self.row.index - queries.start,
                    cell,
                )

        y = min(canvas.height - 1, len(page) * (side + 2))
        x = canvas.put(0, y, "↓ query  → key  " if canvas.width > 36 else "↓q →k ", "dim")
        legend(canvas, x, y, scale, ramp, signed=self.gradients)
        if len(shown) < len(nodes):
            self.note = f"heads {shown.start + 1}–{shown.stop} of {len(nodes)}"
        elif not np.isfinite(values).any():
            self.note = "nothing computed yet"
        if (node := int(nodes[self.head.index, self.row.index, self.column.index])) >= 0:
            self.node = node

    def _arrange(self, width: int, height: int, left: int) -> tuple[int, int, int, int]:
        """Cell width, tiles across and down, and rows in a tile: all heads, as large as fits."""
        side = max(1, min(self._size, height - 2))
        down = max(1, height // (side + 2))
        for cell in range(self._widest, 0, -1):
            across = max(1, min(self._count, (width + GAP) // (left + self._size * cell + GAP)))
            if across * down >= self._count and left + self._size * cell <= width:
                break
        return cell, -(-self._count // -(-self._count // across)), down, side


def _squeezed(label: str, width: int) -> str:
    if label == "BOS" and width < 3:
        label = "•"
    return fit(label, width, right=True) if len(cells_of(label)) <= width else "…".rjust(width)
