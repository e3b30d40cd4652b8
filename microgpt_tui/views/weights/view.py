"""The weights view: the matrices on the left, and what flows through them on the right."""

from ...canvas.canvas import Rect
from ...widgets.controls import Controls
from ...widgets.panel import Key, Layout, View
from ...widgets.scene import Scene
from ...widgets.wording import mid_backward
from .activations import ActivationPanel, HiddenUnitsPanel, StreamPanel
from .grid import GridPanel
from .lens import LensPanel
from .matrices import MatricesPanel, MatrixPanel


class WeightsView(View):
    def __init__(self) -> None:
        self.matrix = MatrixPanel()
        self.matrices = MatricesPanel(self.matrix)
        self.stream, self.hidden, self.lens = StreamPanel(), HiddenUnitsPanel(), LensPanel()
        self.panels = [self.matrix, self.stream, self.hidden, self.lens, self.matrices]
        self.keys = [
            Key((">",), "matrix", "next matrix, stage or layer", lambda _: self.grid.turn(1), 1),
            Key(("<",), "", "previous matrix, stage or layer", lambda _: self.grid.turn(-1)),
            Key(("v",), "field", "next field: data, grad, m, v …", lambda _: self._field(1), 1),
            Key(("V",), "", "previous field", lambda _: self._field(-1)),
            Key(("x",), "largest", "the cell of largest size; again, the next", self._largest, 2),
        ]

    @property
    def grid(self) -> GridPanel:
        """The panel that the view's keys act on."""
        return self.focused if isinstance(self.focused, GridPanel) else self.matrix

    def _field(self, way: int) -> None:
        (self.grid if isinstance(self.grid, ActivationPanel) else self.matrix).next_field(way)

    def _largest(self, controller: Controls) -> None:
        self.focus_on(self.grid)
        controller.refresh()  # the matrix may have been out of sight
        if (rank := self.grid.find_largest()) is None:
            controller.say(self.grid.why_blank[0].upper() + self.grid.why_blank[1:])
            return
        which = "The largest in size" if rank == 1 else f"Number {rank} by size"
        if self.grid.shows_gradients and mid_backward(controller.scene.moment):
            controller.say(f"{which} so far. E runs backward to its end; then x looks again.")
        else:
            controller.say(f"{which}. x goes to the next, y says why, and 2 opens its ledger.")

    def layout(self, area: Rect, scene: Scene) -> Layout:
        table = min(len(scene.episode.parameters), 9) + 3
        if area.width >= 140 and area.height >= 27:
            left, right = area.columns(None, area.width * 9 // 20)
            top, bottom = left.rows(min(table, area.height // 3), None)
            return list(zip(self.panels, (bottom, *right.rows(None, None, None), top)))
        if self.focused is self.matrices and area.height < 22:
            return [(self.matrices, area)]
        if self.focused is self.matrices or (self.focused is self.matrix and area.height >= 27):
            rects = area.rows(min(table, area.height * 2 // 5), None)
            return list(zip((self.matrices, self.matrix), rects))
        needed = scene.positions + 5
        if self.focused is self.matrix or area.height - needed < 6:
            return [(self.focused, area)]
        other = self.stream if self.focused is self.lens else self.lens
        return list(zip((self.focused, other), area.rows(max(needed, area.height // 2), None)))
