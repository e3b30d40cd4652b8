"""One parameter over the whole run, and the parts of Adam that all parameters share."""

from typing import TYPE_CHECKING

import numpy as np

from ...canvas.canvas import Canvas, Span
from ...canvas.chart import Chart, Graph
from ...canvas.plot import Curve
from ...engine.analysis.history import History, histories, stride
from ...engine.analysis.schedule import schedule
from ...engine.recording.backward import Status
from ...engine.recording.labels import label
from ...engine.run.builtin import BuiltinRun
from ...engine.text import exact, number
from ...widgets.charted import ChartedPanel
from ...widgets.scene import Scene
from .formula import Chooser

if TYPE_CHECKING:
    from ...screen.controller import Controller

MOST_POINTS = 450_000
"""One replay follows the parameter's neighbours too, up to this many iterations of them all."""
SERIES = {"value": "data", "gradient": "grad", "m": "good", "v": "accent"}
BUILT_IN_ONLY = (
    "These plots replay the whole run, which only the built-in model can do. "
    "} and { follow the parameter from iteration to iteration."
)


class UpdatesPanel(ChartedPanel):
    """Enter goes to the chosen parameter's update in the picked iteration."""

    def __init__(self, choose: Chooser) -> None:
        super().__init__()
        self._choose = choose

    def enter(self, controller: "Controller") -> None:
        if (
            controller.scene
            and controller.scene.run
            and (param := self._choose(controller.scene)) is not None
        ):
            controller.visit(f"{self.iteration} adam {param + 1}", self.release)

    def draw(self, canvas: Canvas, scene: Scene) -> None:
        param = self._choose(scene)
        if scene.run is None or param is None:
            canvas.notice(BUILT_IN_ONLY)
        elif not scene.run.num_iterations:
            canvas.notice("This run has no iterations.")
        else:
            self.stride = stride(scene.run.num_iterations)
            self.draw_run(canvas, scene, scene.run, param)

    def draw_run(self, canvas: Canvas, scene: Scene, run: BuiltinRun, param: int) -> None:
        raise NotImplementedError


def _name_graphs(canvas: Canvas, chart: Chart, names: list[list[Span]]) -> None:
    for (area, _, _), spans in zip(chart.frames, names):
        canvas.part(area.x, area.y - 1, area.width).spans(0, 0, *spans)


class HistoryPanel(UpdatesPanel):
    title = "History"

    def draw_run(self, canvas: Canvas, scene: Scene, run: BuiltinRun, param: int) -> None:
        self.title, self.node = f"History · {label(scene.episode, param)}", param
        size = max(1, MOST_POINTS * self.stride // run.num_iterations)
        block = range(run.job.parameters.count)[param - param % size :][:size]
        found = scene.later("history", (run, block), lambda meter: histories(run, block, meter))
        if not (found.fresh and found.value):
            canvas.notice(f"Replaying the run: {found.status}")
            return
        series = _series(found.value[param - block.start])[: 4 if canvas.width >= 50 else 2]

        def graphs() -> list[Graph]:
            levels = None, 0.0, 0.0, None
            return [Graph([curve], level) for curve, level in zip(series, levels)]

        chart = self.chart(canvas, scene, run.num_iterations, (run, param), graphs)
        now, index = _now(scene, param), self.column.index
        self.note = "← → pick an iteration · enter goes there" if self.focused else ""
        if self.held:
            now = [float(c.values[index]) if index < len(c.values) else None for c in series]
            self.note = f"after iteration {self.iteration:,} · enter goes there"
            self.detail = f"iteration {self.iteration:,}  " + "  ".join(
                f"{name} = {exact(value)}" for name, value in zip(SERIES, now) if value is not None
            )
        names = [
            [(f"{name} ", f"{style} bold"), (number(value), "")]
            for (name, style), value in zip(SERIES.items(), now)
        ]
        _name_graphs(canvas, chart, names)


def _series(history: History) -> list[Curve]:
    return list(map(Curve, (history.updated, history.grad, history.m, history.v), SERIES.values()))


def _now(scene: Scene, param: int) -> list[float | None]:
    """The four numbers as of the cursor."""
    moment = scene.run_moment
    grad = moment.grad(param, cleared=False)
    m, v = (float(average[param]) for average in moment.moments) if moment.moments else (None,) * 2
    return [moment.value(param), None if grad.status is Status.UNREACHED else grad.value, m, v]


class SchedulePanel(UpdatesPanel):
    title = "Schedule · the same for every parameter"

    def draw_run(self, canvas: Canvas, scene: Scene, run: BuiltinRun, param: int) -> None:
        settings = run.job.settings

        def graphs() -> list[Graph]:
            whole = schedule(settings, np.arange(0, settings.num_steps, self.stride))
            shares = Curve(whole.m_share, "good"), Curve(whole.v_share, "accent")
            return [Graph([Curve(whole.lr_t, "data")], 0.0), Graph(shares, 0.0)]

        chart = self.chart(canvas, scene, settings.num_steps, settings, graphs)
        lr_t, m_share, v_share = (x[0] for x in schedule(settings, np.array([self.iteration - 1])))
        rate = [("learning rate lr_t ", "data bold"), (number(lr_t), "")]
        bias = [("bias correction  ", "bold"), ("m ÷ ", "good bold"), (number(m_share), "")]
        _name_graphs(
            canvas, chart, [rate, [*bias, ("  v ÷ ", "accent bold"), (number(v_share), "")]]
        )
        self.detail = (
            f"iteration {self.iteration:,}  lr_t = {exact(lr_t)}  "
            f"1 − β₁^t = {number(m_share, 12)}  1 − β₂^t = {number(v_share, 12)}"
        )
