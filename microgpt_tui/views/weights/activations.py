"""What flows through the model at each position: the residual stream, and the hidden units."""

from functools import partial

import numpy as np

from ...canvas.canvas import Canvas
from ...canvas.shades import BLANK, heat_cells, largest, levels
from ...canvas.theme import LEVELS
from ...engine.arrays import Floats, Ints, Mask
from ...engine.recording.labels import place
from ...widgets.heatmap import Side, heatmap
from ...widgets.scene import NothingToShow, Scene
from ...widgets.wording import not_found, when_gradients
from .grid import GridPanel


class ActivationPanel(GridPanel):
    switches = ("gradients",)
    gradients = False

    def next_field(self, way: int) -> None:
        self.gradients = not self.gradients

    def read(self, scene: Scene, nodes: Ints) -> str:
        """Sets `values`, and returns their ramp."""
        self.values = scene.numbers(nodes, self.gradients)
        return "grad" if self.gradients else "data"

    @property
    def shows_gradients(self) -> bool:
        return self.gradients

    def explain_blank(self, scene: Scene) -> None:
        if np.isnan(self.values).all():
            self.why_blank = when_gradients(scene.moment) if self.gradients else NONE_YET
            self.note = self.why_blank


NONE_YET = "none yet: . runs a token"


def positions(scene: Scene) -> Side:
    at = scene.moment.position
    return Side("position", scene.position_label, at, [] if at is None else [at])


class StreamPanel(ActivationPanel):
    """`page` is the stage."""

    def draw(self, canvas: Canvas, scene: Scene) -> None:
        moment, anatomy = scene.moment, scene.episode.anatomy
        self.title, self.pages = "Residual stream", max(1, len(anatomy.stream))
        if not anatomy.stream:
            raise NothingToShow(not_found("a residual stream"))
        latest = self.pages - 1
        if moment.position is not None and moment.node is not None:
            latest = anatomy.stage_of(moment.position, moment.node) - 1
        stage, nodes = list(anatomy.stream.items())[self.page.clamp(self.pages, latest)]
        nodes = nodes[: max(1, scene.positions)]
        ramp = self.read(scene, nodes)
        self.title += " · gradients" * self.gradients
        self.title += f" · after {stage} · stage {self.page.index + 1} of {self.pages}"
        sides = positions(scene), Side("dimension")
        heatmap(canvas, self, self.values, *sides, ramp, nodes, colour_first=True)
        self.explain_blank(scene)
        if canvas.height >= len(nodes) + 5 and self.pages == 2 * anatomy.layers + 1:
            about = "Each token's running summary: attention and the MLP each add to it."
            canvas.paragraph(len(nodes) + 3, about)


class HiddenUnitsPanel(ActivationPanel):
    """`page` is the layer. Only a ReLU is said to be on or off."""

    def draw(self, canvas: Canvas, scene: Scene) -> None:
        moment, anatomy = scene.moment, scene.episode.anatomy
        is_relu = anatomy.relu is not None
        self.title = "ReLU units" if is_relu else "Hidden units"
        if anatomy.hidden is None:
            raise NothingToShow(not_found("an MLP"))
        self.pages = len(anatomy.hidden)
        layer = self.page.clamp(self.pages, place(scene.episode, moment.node or 0).layer)
        nodes = anatomy.hidden[layer, : max(1, scene.positions)]
        ramp, data = self.read(scene, nodes), moment.data(nodes)
        known, active = int(moment.exists(nodes).sum()), data > 0
        off = moment.exists(nodes[0]) & (active.sum(axis=0) == 0)
        self.title += " · gradients" * self.gradients + f" · layer {layer}" * (self.pages > 1)
        if known and is_relu:
            self.title += f" · {active.sum() / known:.0%} on"
            self.title += f" · {off.sum()} of {len(off)} off in this text"
        paint = partial(_paint_units, data, off) if is_relu and not self.gradients else None
        body = canvas.part(0, 0, height=canvas.height - (canvas.height > 5))
        rows, columns = positions(scene), Side("hidden unit")
        heatmap(body, self, self.values, rows, columns, ramp, nodes, not paint, paint)
        self.explain_blank(scene)
        if paint:
            legend = "Blank: off.  ×: off at every position of this text so far."
            canvas.put(0, min(len(nodes) + 2, body.height), legend, "dim")


def _paint_units(
    data: Floats, off: Mask, canvas: Canvas, rows: range, columns: range, cell: int
) -> None:
    """On or off matters more here than size, so a unit that is barely on still has a shade."""
    texts, styles = heat_cells(canvas.theme, "data", cell)
    texts, styles = [*texts, " " * cell, "×".center(cell)], [*styles, "", "faint"]
    part = data[rows.start : rows.stop, columns.start : columns.stop]
    kinds = np.maximum(levels(part, largest(data) or 1), LEVELS + 1)
    kinds = np.where(part == 0, BLANK + 1 + off[columns.start : columns.stop], kinds)
    for y, row in enumerate(kinds.tolist()):
        if cell < 4:
            chars = "".join([texts[kind] for kind in row])
            canvas.cells(0, y, chars, [styles[kind] for kind in row for _ in range(cell)])
        else:  # cells this wide already hold their numbers
            for x in np.flatnonzero(part[y] == 0).tolist():
                canvas.put(x * cell, y, texts[row[x]], styles[row[x]])
