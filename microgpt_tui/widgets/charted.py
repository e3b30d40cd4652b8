"""What the panels that plot a whole run have in common: a cursor that picks an iteration."""

from collections.abc import Callable, Hashable, Sequence
from functools import partial

from ..canvas.canvas import Canvas
from ..canvas.chart import Chart, Plot
from ..canvas.plot import column_of, index_at
from .controls import Controls
from .panel import Panel
from .scene import Scene


class ChartedPanel(Panel):
    """`column` is a point of the curves. What lies after the debugger's cursor is faded."""

    enter_does = "goes there"
    stride = 1
    """Iterations from one point to the next."""
    _leap = 1

    @property
    def iteration(self) -> int:
        """The picked one, from 1."""
        return self.column.index * self.stride + 1

    def move(self, across: int, down: int) -> None:
        """Left and right go by a column of the plot, up and down by one point."""
        self.pick(0, self.column.index + across * self._leap + down)

    def enter(self, controller: Controls) -> None:
        controller.visit(f"{self.iteration} forward end", self.release)

    def chart(
        self,
        canvas: Canvas,
        scene: Scene,
        iterations: int,
        key: Hashable,
        plots: Callable[[], Sequence[Plot]],
    ) -> Chart:
        """Fill the canvas. `plots` is called again only when `key` changes."""
        count, key = -(-iterations // self.stride), (key, iterations, canvas.rect, canvas.theme)
        chart = self.kept("chart", key, lambda: Chart(canvas, plots(), count, self.stride))
        now = min(scene.step // self.stride, count - 1)
        chart.show(canvas, now, str(scene.run_moment.phase))
        picked = self.column.clamp(count, now)
        for area, _, _ in chart.frames:
            self._leap, self.row.room = max(1, count // area.width), max(1, count // 10)
            canvas.on_click(*area, partial(self._click, count, area.width))
            if self.held:
                x = area.x + column_of(picked, count, area.width)
                canvas.restyle(x, area.y, 1, "reverse", area.height)
        return chart

    def _click(self, count: int, width: int, x: int, y: int) -> None:
        self.pick(0, index_at(x, count, width))
