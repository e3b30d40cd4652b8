"""Every head's attention weights, or their gradients, as triangles."""

import numpy as np

from ...canvas.canvas import Canvas
from ...canvas.shades import largest
from ...engine.analysis.attention import Cell
from ...engine.arrays import Floats, Ints
from ...engine.recording.anatomy import HeadNodes
from ...engine.recording.edits import ablated_heads
from ...engine.text import number
from ...widgets.scene import NothingToShow, Scene, need
from ...widgets.triangles import Tiles, TrianglesPanel
from ...widgets.wording import document_note, not_found, when_gradients
from .head_rows import HeadRowsPanel


class AttentionPanel(TrianglesPanel):
    """`row` is the query, `column` the key, and `tile` counts heads on through the layers."""

    switches = ("gradients",)
    title = "Attention"

    def __init__(self, widest_cell: int = 4, primary: bool = False) -> None:
        """Other panels show the selected cell of a `primary` one, so it is always marked."""
        super().__init__(widest_cell)
        self.gradients, self._primary = False, primary
        self._head_rows = HeadRowsPanel(self.pick_in)

    @property
    def ramp(self) -> str:
        return "grad" if self.gradients else "data"

    def numbers(self, scene: Scene, nodes: Ints) -> Floats:
        return scene.numbers(nodes, self.gradients)

    def selected(self, scene: Scene) -> tuple[Cell, HeadNodes]:
        """The selected weight, and the nodes behind its row."""
        cell = need(self.cell(scene), NOT_FOUND)
        return cell, need(scene.episode.anatomy.heads.get(cell[:3]), NOT_FOUND)

    def cell(self, scene: Scene) -> Cell | None:
        """The selected weight. Until the user picks one, it is the one being worked on, or else
        the largest of the latest row."""
        moment, anatomy = scene.moment, scene.episode.anatomy
        if (found := anatomy.attention) is None:
            return None
        size, (layers, heads) = max(1, scene.positions), found.shape[:2]
        position, layer, head = scene.place
        shown = self.tile.index % heads if head is None else head
        tile = self.tile.clamp(layers * heads, None if layer is None else layer * heads + shown)
        square = found[tile // heads, tile % heads, :size, :size]
        if head is None:
            done = int(moment.exists(square.diagonal()).sum()) - 1
            position = done if position is None else min(position, done)
        query = self.row.clamp(size, position)
        seen = max(query, *np.flatnonzero(square[query] >= 0).tolist(), 0) + 1
        weights = square[query, :seen]
        if head is not None and moment.node is not None and moment.node <= weights[-1]:
            ends = (
                weights if anatomy.attn_logits is None else anatomy.attn_logits[layer, head, query]
            )
            ends = ends if moment.node <= ends.max() else weights
            key = int(np.argmax(ends >= moment.node))
        else:
            key = int(np.nan_to_num(moment.data(weights)).argmax())
        return Cell(tile // heads, tile % heads, query, self.column.clamp(seen, key))

    def draw(self, canvas: Canvas, scene: Scene) -> None:
        moment, episode, cell = scene.moment, scene.episode, self.cell(scene)
        if cell is None or (found := episode.anatomy.attention) is None:
            raise NothingToShow(NOT_FOUND)
        size, (layers, heads) = max(1, scene.positions), found.shape[:2]
        nodes = found[:, :, :size, :size].reshape(-1, size, size)
        values = self.numbers(scene, nodes)
        shares, ahead = self.kept("form", (episode, size), lambda: _form(episode.graph.data, nodes))
        position, layer, head = scene.place
        scale = 1.0 if shares and not self.gradients else largest(values)
        if clipped := not self.gradients and size > LONG and 0 < largest(values[:, LONG:]) < 0.5:
            scale = largest(values[:, LONG:])
        cut = ablated_heads(episode.edits, episode.index)

        def names(tile: int) -> tuple[str, ...]:
            layer, head = divmod(tile, heads)
            long, short = f"layer {layer} head {head}", f"L{layer} H{head}"
            if layers == 1:
                long, short = f"head {head}", f"H{head}"
            if (layer, head) in cut:
                return f"{long}, ablated", f"{short} ablated", f"{short}✗"
            return long, short

        about = (GRADIENTS if self.gradients else WEIGHTS) if shares else NOT_SHARES
        tiles = Tiles(
            values=values,
            names=names,
            noun="heads",
            labels=tuple(map(scene.position_label, range(size))),
            axes=("query", "key"),
            scale=scale,
            ramp=self.ramp,
            signed=self.gradients or not shares,
            about=(LOOKS_AHEAD if ahead else about) * self._primary,
            square=ahead,
            busy=(None if layer is None or head is None else layer * heads + head, position),
        )
        self.title = name = "Attention" + document_note(scene)
        if canvas.width <= NARROW and not (self.focused or self._primary):
            self._head_rows.draw_row(canvas, tiles, cell, heads)
            self.title += f" · {tiles.labels[cell.query]} looks at"
            self.note = self._head_rows.note if np.isfinite(values).any() else ". runs a token"
            return
        self.draw_tiles(canvas, tiles, self.focused or self._primary)
        if canvas.width > 36:
            self.title += " · gradients" if self.gradients else " · where each token looks"
        if clipped and canvas.width > 60:
            self.title += f" · full colour from {number(scale, 2)} up"
        if not np.isfinite(values).any() and canvas.width > 36:
            none_yet = NONE_YET + ", ] the whole document" * (canvas.width >= 66)
            self.title = f"{name} · {when_gradients(moment) if self.gradients else none_yet}"
        self.point_at(found[cell])


def _form(data: Floats, nodes: Ints) -> tuple[bool, bool]:
    """Whether every row of weights is shares of 1, and whether any token reads a later one."""
    weights = np.where(nodes >= 0, data[nodes], 0)
    shares = not (weights < 0).any() and not (abs(weights.sum(axis=2) - 1) > 1e-6).any()
    return shares, bool(np.triu(nodes >= 0, 1).any())


NOT_FOUND = not_found("attention weights")
NARROW = 40
"""Up to this width, one row of every head says more than a part of one triangle."""
LONG = 16
"""Past this many tokens, weights may be spread too thin to see on a scale up to 1."""
NONE_YET = "no weights yet: . runs a token"
WEIGHTS = (
    "Each row is one token sharing out its attention among itself and the tokens before it, "
    "so each row adds up to 1. The upper half is empty because later tokens aren't read yet."
)
LOOKS_AHEAD = "The upper half is not empty: in this script, tokens read the tokens after them."
NOT_SHARES = "Each row is how much one token takes from each. These are not shares of 1."
GRADIENTS = (
    "How the loss would change if one weight rose. Where the gradient is below the rest of its "
    "row, looking there more would have helped."
)
