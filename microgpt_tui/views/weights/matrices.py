"""The parameters: one matrix as a heatmap, and a table of them all."""

from functools import partial

import numpy as np

from ...canvas.canvas import Canvas, fit, width_of
from ...canvas.histogram import histogram
from ...engine.analysis.fields import Field, Fields, Past, past
from ...engine.progress import Progress
from ...engine.recording.episode import Phase
from ...engine.recording.moment import Moment
from ...engine.recording.names import Weight
from ...engine.text import exact, number
from ...widgets.heatmap import Side, heatmap
from ...widgets.panel import Panel, scrolled
from ...widgets.scene import Later, NothingToShow, Scene
from ...widgets.wording import fit_label, when_gradients
from .grid import GridPanel

FIELDS = list(Field)
MEANINGS = {
    Field.DATA: "the weights",
    Field.GRAD: "the gradients",
    Field.M: "Adam's average of the gradient",
    Field.V: "Adam's average of the gradient²",
    Field.UPDATE: "the last update",
    Field.CHANGE: "change since the start",
}
ROLES = {
    Weight.TOKEN_EMBEDDING: ("token", "dimension", "Each row is what reading a token starts from."),
    Weight.POSITION_EMBEDDING: ("position", "dimension", "Each row is added to the token's own."),
    Weight.OUTPUT: ("next token", "dimension", "Each row scores one token as the next."),
    Weight.QUERY: ("query", "input", "Makes the query: what a token seeks among the others."),
    Weight.KEY: ("key", "input", "Makes the key: what a token offers to the others."),
    Weight.VALUE: ("value", "input", "Makes the value: what a token hands to those that read it."),
    Weight.ATTENTION_OUT: ("output", "heads' output", "Mixes the heads' outputs."),
    Weight.MLP_IN: ("hidden unit", "input", "Each row is the pattern that one unit responds to."),
    Weight.MLP_OUT: ("output", "hidden unit", "Each column is what one unit adds to the output."),
}
"""What each matrix's rows and columns stand for, and what it does."""
LOOK_BACK = 20_000
"""How many edges to search for the parameter used last."""


def _fields(scene: Scene) -> tuple[Fields, Later[Past]]:
    episode = scene.run_moment.episode
    found = scene.later("past weights", episode, partial(past, scene.run, episode))
    known = found.current or Past()
    return Fields(scene.timeline, scene.moment, known), found


def _followed(scene: Scene) -> int | None:
    """The pinned parameter, the one being updated, the event's first, or the one used last."""
    graph, count = scene.episode.graph, scene.episode.parameters.count
    for node in scene.selected, scene.moment.node:
        if node is not None and node < count:
            return node
    last = scene.moment.node or scene.moment.frontier - 1
    end = graph.start[last + 1]
    own = graph.operands[graph.start[last] : end]
    operands = np.concatenate([own, graph.operands[max(0, end - LOOK_BACK) : end][::-1]])
    used = operands[operands < count]
    return int(used[0]) if len(used) else None


class MatrixPanel(GridPanel):
    """`page` is the matrix."""

    switches = ("field",)
    field = Field.DATA

    def follow(self, scene: Scene) -> tuple[int, ...]:
        """Settle which matrix is on show. Returns the place in it that the debugger is at."""
        parameters, node = scene.episode.parameters, _followed(scene)
        self.pages = max(1, len(parameters))
        name, path = ("", ()) if node is None else parameters.locate(node)
        index = list(parameters).index(name) if name else None
        return path if self.page.clamp(self.pages, index) == index else ()

    @property
    def shows_gradients(self) -> bool:
        return self.field is Field.GRAD

    def next_field(self, way: int) -> None:
        self.field = FIELDS[(FIELDS.index(self.field) + way) % len(FIELDS)]

    def draw(self, canvas: Canvas, scene: Scene) -> None:
        parameters, field, path = scene.episode.parameters, self.field, self.follow(scene)
        if not parameters.count:
            self.title = "Weights"
            raise NothingToShow("No parameters were found in this script.")
        name = list(parameters)[self.page.index]
        nodes = parameters.grid(name)
        fields, replayed = _fields(scene)
        self.values = values = fields.values(field, nodes)
        self.title = f"{name} · {nodes.shape[0]}×{nodes.shape[1]} · {MEANINGS[field]}"

        anatomy = scene.episode.anatomy
        role = anatomy.roles.get(name)
        down, across, about = ROLES[role.weight] if role else ("row", "column", "")
        at = (0, *path)[-2:] if 0 < len(path) <= 2 else (None, None)
        rows = Side(down, scene.token if name in anatomy.by_token else str, at[0])
        ramp = "grad" if field in (Field.GRAD, Field.M, Field.V) else "data"
        columns = Side(across, follow=at[1])
        body = canvas.part(0, 1)
        signed = field is not Field.V
        cell = heatmap(body, self, values, rows, columns, ramp, nodes, signed, colour_first=True)

        x = 0
        for each in FIELDS:
            style = "accent bold reverse" if each is field else "dim"
            start, x = x, canvas.put(x, 0, f" {each} ", style)
            canvas.button(start, 0, x - start, partial(setattr, self, "field", each))
        if np.isnan(values).all():
            self.why_blank = _why_empty(scene.moment, field)
            self.note = self.why_blank if replayed.fresh else replayed.status
        elif not np.isnan(value := values[cell]):
            text = f"{field} = {exact(value)}"
            if x + len(text) < canvas.width:
                canvas.right(canvas.width, 0, text, ramp)
        below = body.part(0, len(nodes) + 3)
        if about and below.height:
            below = below.part(0, below.paragraph(0, about) + 1)
        if below.height >= 4:
            histogram(below.part(0, 0, height=9), values, ramp, str(field), signed)


def _why_empty(moment: Moment, field: Field) -> str:
    if field is Field.GRAD:
        return when_gradients(moment)
    if field is Field.UPDATE and moment.episode.index == 0 and not moment.episode.is_sample:
        later = "n runs a matrix" if moment.phase is Phase.ADAM else "} runs an iteration"
        return f"no update yet: {later}"
    if field in (Field.M, Field.V):
        return "not found in this script: looked for Adam's m and v"
    return "that part of the run wasn't recorded"


class MatricesPanel(Panel):
    """Its cursor is the matrix panel's choice of matrix and field."""

    title = "Matrices · the largest size in each"

    def __init__(self, matrix: MatrixPanel) -> None:
        super().__init__()
        self._matrix = matrix

    def pick(self, row: int, column: int = 0) -> None:
        super().pick(row, column)
        self._matrix.page.move_to(row)
        self._matrix.field = FIELDS[max(0, min(column, len(FIELDS) - 1))]

    def draw(self, canvas: Canvas, scene: Scene) -> None:
        matrix, parameters = self._matrix, scene.episode.parameters
        if not parameters.count:
            return
        matrix.follow(scene)
        self.row.index, self.column.index = matrix.page.index, FIELDS.index(matrix.field)
        names = list(parameters)
        shown = self.row.window(len(names), canvas.height - 1)
        fields, replayed = _fields(scene)

        def work(progress: Progress) -> list[list[tuple[float, int] | None]]:
            return [[fields.largest(each, parameters[names[i]]) for each in FIELDS] for i in shown]

        found = scene.later("largest weights", (scene.moment, replayed.fresh, shown), work)

        cell = 9 if canvas.width >= 66 else 8
        left = min(max(map(width_of, names)) + 3, canvas.width - cell * len(FIELDS))
        shape = 8 if canvas.width - left - cell * len(FIELDS) >= 8 else 0
        start = left + shape
        canvas.put(2, 0, "matrix", "dim")
        canvas.put(left, 0, fit("shape", shape, right=True), "dim")
        canvas.put(start, 0, "".join(field.rjust(cell) for field in FIELDS), "dim")
        for y, i in enumerate(shown, 1):
            picked, ids = i == self.row.index, parameters[names[i]]
            label = ("▸ " if picked else "  ") + fit_label(names[i], left - 2)
            canvas.put(0, y, label, "accent bold" if picked else "")
            canvas.put(left, y, fit("×".join(map(str, ids.shape)), shape, right=True), "dim")
            if not found.current:
                continue
            for j, entry in enumerate(found.current[y - 1]):
                size, node = entry or (None, None)
                style = "faint" if size is None else "grad" if 1 <= j <= 3 else "data"
                if picked and j == self.column.index:
                    style, self.node = f"{style} reverse", node
                canvas.put(start + j * cell, y, number(size, 2).rjust(cell), style)
        self.pickable(canvas, 0, 1, shown, [self.column.index], start)
        self.pickable(canvas, start, 1, shown, range(len(FIELDS)), cell)
        self.note = scrolled(shown, len(names))
