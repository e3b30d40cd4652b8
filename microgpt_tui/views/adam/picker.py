"""Choosing one parameter: a matrix, and a cell of it."""

from ...canvas.canvas import Canvas, fit, width_of
from ...engine.recording.names import Weight
from ...engine.recording.parameters import Parameters
from ...widgets.heatmap import Side, heatmap
from ...widgets.panel import Axis, Panel, dotted
from ...widgets.scene import Scene, need
from ...widgets.wording import not_found


class ParameterPicker(Panel):
    """Until the user picks one, it follows Adam from parameter to parameter."""

    switches = ("matrix",)
    title = "Parameter"

    def __init__(self) -> None:
        super().__init__()
        self.matrix, self._names = 0, Axis()
        self._selected: int | None = None

    def chosen(self, scene: Scene) -> int | None:
        parameters = scene.episode.parameters
        if not parameters.count:
            return None
        arrived, self._selected = scene.selected != self._selected, scene.selected
        if arrived and scene.selected is not None and scene.selected < parameters.count:
            self.choose(parameters, scene.selected)
        elif not self.held:
            self.choose(parameters, _default(scene))
            self.release()
        self.matrix %= len(parameters)
        ids = parameters.grid(list(parameters)[self.matrix])
        return int(ids[self.row.clamp(len(ids)), self.column.clamp(ids.shape[1])])

    def choose(self, parameters: Parameters, param: int) -> None:
        name, _ = parameters.locate(param)
        self.matrix, ids = list(parameters).index(name), parameters.grid(name)
        self.pick(*divmod(param - int(ids[0, 0]), ids.shape[1]))

    def show(self, matrix: int) -> None:
        self.matrix = matrix
        self.move(0, 0)

    def draw(self, canvas: Canvas, scene: Scene) -> None:
        need(self.chosen(scene), not_found("Values that last from one iteration to the next"))
        parameters = scene.episode.parameters
        names = list(parameters)
        name = names[self.matrix]
        ids = parameters.grid(name)
        self.title = f"Parameter · {name}"
        left = min(20, max(map(width_of, names)) + 3) if canvas.width >= 60 else 0
        if left:
            self._draw_names(canvas.part(0, 0, left - 1), names)
        rows, columns = (
            Side("row", marked=[self.row.index]),
            Side("column", marked=[self.column.index]),
        )
        if name in scene.episode.anatomy.by_token:
            rows = rows._replace(name="token", label=scene.token)
        heatmap(canvas.part(left, 0), self, scene.moment.data(ids), rows, columns, nodes=ids)
        self.note = dotted(self.note * bool(left), "< > matrix · / by name")

    def _draw_names(self, canvas: Canvas, names: list[str]) -> None:
        canvas.put(1, 0, "matrix", "dim")
        shown = self._names.window(len(names), canvas.height - 1, self.matrix, margin=2)
        for y, i in enumerate(shown, 1):
            style = "adam bold reverse" if i == self.matrix else ""
            canvas.put(0, y, fit(f" {names[i]}", canvas.width), style)
        canvas.on_click(0, 1, canvas.width, len(shown), lambda x, y: self.show(shown[y]))


def _default(scene: Scene) -> int:
    """The one being updated or else one that every document uses: the first of BOS's embedding."""
    parameters, vocabulary = scene.episode.parameters, scene.episode.vocabulary
    if scene.moment.node is not None and scene.moment.node < parameters.count:
        return scene.moment.node
    embedding = scene.episode.anatomy.matrix(Weight.TOKEN_EMBEDDING)
    if vocabulary and embedding is not None and len(embedding) == len(vocabulary):
        return int(embedding[vocabulary.bos].min())
    return 0
