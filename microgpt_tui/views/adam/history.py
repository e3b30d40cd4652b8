"""One parameter over the whole run, and the parts of Adam that all parameters share."""

import numpy as np

from ...canvas.canvas import Canvas, Span
from ...canvas.chart import Chart, Plot
from ...canvas.plot import Curve
from ...engine.analysis.history import History, histories, stride
from ...engine.analysis.schedule import schedule
from ...engine.analysis.update import optimizer_state
from ...engine.recording.backward import Status
from ...engine.recording.labels import label
from ...engine.text import exact, number, visible
from ...widgets.charted import ChartedPanel
from ...widgets.controls import Controls, visit_update
from ...widgets.scene import NothingToShow, Scene, need
from .formula import Chooser

MOST_POINTS = 450_000
"""One replay follows the parameter's neighbours too, up to this many iterations of them all."""
STYLES = "data", "grad", "good", "accent"
"""Of the value, the gradient, and as much of the optimizer's state as is shown."""


class UpdatesPanel(ChartedPanel):
    """Enter goes to the chosen parameter's update in the picked iteration."""

    def __init__(self, choose: Chooser) -> None:
        super().__init__()
        self._choose = choose

    def enter(self, controller: Controls) -> None:
        if (param := self._choose(controller.scene)) is not None:
            visit_update(controller, self.iteration, param, self.release)


def _name_graphs(canvas: Canvas, chart: Chart, names: list[list[Span]]) -> None:
    for (area, _, _), spans in zip(chart.frames, names):
        canvas.part(area.x, area.y - 1, area.width).spans(0, 0, *spans)


class HistoryPanel(UpdatesPanel):
    title = "History"

    def draw(self, canvas: Canvas, scene: Scene) -> None:
        run, param = scene.run, self._choose(scene)
        if param is None or run.num_iterations == 0:
            raise NothingToShow("This run updates no weights.")
        self.title, self.node = f"History · {label(scene.episode, param)}", param
        size = max(1, MOST_POINTS // min(run.num_iterations or 1000, MOST_POINTS // 4))
        block = range(scene.episode.parameters.count)[param - param % size :][:size]
        found = scene.later("history", (run, block), lambda meter: histories(run, block, meter))
        history = need(found.current, f"Replaying the run: {found.status}")[param - block.start]
        iterations = run.num_iterations or max(1, len(run.losses))
        self.stride = stride(iterations)
        values = [("value", history.updated), ("gradient", history.grad), *history.state.items()]
        values = values[: len(STYLES) if canvas.width >= 50 else 2]

        def graphs() -> list[Plot]:
            return [
                Plot([Curve(series, style)], 0.0 if i in (1, 2) else None)
                for i, ((_, series), style) in enumerate(zip(values, STYLES))
            ]

        chart = self.chart(canvas, scene, iterations, (run, param), graphs)
        now, index = _at_cursor(scene, param, history), self.column.index
        self.note = "← → pick an iteration" * self.focused
        if self.held:
            now = [float(series[index]) if index < len(series) else None for _, series in values]
            self.note = f"after iteration {self.iteration:,}"
            self.detail = f"iteration {self.iteration:,}  " + "  ".join(
                f"{name} = {exact(x)}" for (name, _), x in zip(values, now) if x is not None
            )
        if self.held or self.focused:
            self.hint("enter", "goes there")
        names = [
            [(f"{visible(name)} ", f"{style} bold"), (number(value), "")]
            for (name, _), style, value in zip(values, STYLES, now)
        ]
        _name_graphs(canvas, chart, names)


def _at_cursor(scene: Scene, param: int, history: History) -> list[float | None]:
    """The value, the gradient and the optimizer's state."""
    moment = scene.run_moment
    grad, done = moment.grad(param, cleared=False), moment.is_updated(param)
    state = {name: pair[done] for name, pair in optimizer_state(moment.episode).items()}
    state = state or (moment.moments._asdict() if moment.moments else {})
    return [
        moment.value(param),
        None if grad.status is Status.UNREACHED else grad.value,
        *(float(state[name][param]) if name in state else None for name in history.state),
    ]


class SchedulePanel(UpdatesPanel):
    """For the built-in model, whose schedule follows from its settings."""

    title = "Schedule · the same for every parameter"

    def draw(self, canvas: Canvas, scene: Scene) -> None:
        run = scene.run
        if not ((settings := run.settings) and run.recipe):
            raise NothingToShow("This run has no iterations.")
        self.stride, first = stride(settings.num_steps), run.recipe.settings

        def graphs() -> list[Plot]:
            whole = schedule(first, run.edits, np.arange(0, settings.num_steps, self.stride))
            shares = Curve(whole.m_share, "good"), Curve(whole.v_share, "accent")
            return [Plot([Curve(whole.lr_t, "data")], 0.0), Plot(shares, 0.0)]

        chart = self.chart(canvas, scene, settings.num_steps, run, graphs)
        now = schedule(first, run.edits, np.array([self.iteration - 1]))
        lr_t, m_share, v_share = (x[0] for x in now)
        rate = [("learning rate lr_t ", "data bold"), (number(lr_t), "")]
        bias = [("bias correction  ", "bold"), ("m ÷ ", "good bold"), (number(m_share), "")]
        bias += ("  v ÷ ", "accent bold"), (number(v_share), "")
        _name_graphs(canvas, chart, [rate, bias])
        self.detail = (
            f"iteration {self.iteration:,}  lr_t = {exact(lr_t)}  "
            f"1 − β₁^t = {number(m_share, 12)}  1 − β₂^t = {number(v_share, 12)}"
        )
