"""What `plot` drew: an expression, or a figure for each matrix, over the whole run."""

from functools import partial

import numpy as np

from ...canvas.canvas import Canvas, fit, width_of
from ...canvas.chart import Plot
from ...canvas.plot import Curve, column_of, index_at, smoothed
from ...engine.arrays import Floats
from ...engine.debugger.series import READY_MADE, Series, series, sparklines
from ...engine.recording.episode import Phase
from ...engine.text import exact, number
from ...widgets.charted import ChartedPanel
from ...widgets.controls import Controls
from ...widgets.panel import Axis, scrolled
from ...widgets.scene import Scene
from ...widgets.wording import fit_label

WIDE_RANGE = 100
"""Sizes that differ by more than this factor are charted by their logarithms."""


class PlotPanel(ChartedPanel):
    """Several curves are listed, each with a strip of bars, above a chart of the chosen one."""

    title = "Plot"

    def __init__(self) -> None:
        super().__init__()
        self.curve = Axis()
        self._phase, self._several = Phase.FORWARD, False
        self._shown = 1
        """The picked iteration, or else the latest whose value the cursor has passed."""

    def move(self, across: int, down: int) -> None:
        if self._several and down:
            self.curve.move_to(self.curve.index + down)
        else:
            super().move(across, down)

    def enter(self, controller: Controls) -> None:
        controller.visit(f"{self._shown} {self._phase} end", self.release)

    def draw(self, canvas: Canvas, scene: Scene) -> None:
        run, text = scene.run, scene.pins.plot or ""
        self.title = f"Plot · {READY_MADE[text][0] if text in READY_MADE else text}"
        found = scene.later("plot", (run, text), partial(series, run, text)).needed()
        self._phase, self._several, self.stride = found.phase, bool(found.names), found.stride
        iterations = max(run.num_iterations or 0, int(found.iterations[-1]))
        point = self.column.clamp(-(-iterations // self.stride), scene.step // self.stride)
        if not self.held and not _reached(scene, self.iteration, found.phase):
            point -= 1
        row = found.values[point] if 0 <= point < len(found.values) else found.values[0] * np.nan
        self._shown = max(0, point) * self.stride + 1
        listed = min(len(found.names), max(1, canvas.height - 5), max(9, canvas.height // 2))
        chosen = self.curve.clamp(len(row))
        name, values = found.names[chosen] if found.names else text, found.values[:, chosen]
        if found.names:
            self._draw_list(canvas.part(0, 0, height=listed), scene, found, row)
        key = run, text, chosen
        plot, remark = self.kept("plot", key, lambda: _plot_of(values, text in READY_MADE))
        self.chart(canvas.part(0, listed + 1), scene, iterations, key, lambda: [plot])
        known = row[chosen] == row[chosen]
        figure = number(row[chosen] if known else None)
        canvas.spans(0, listed, (f"{name} ", "data bold"), (figure, ""), (remark, "dim"))
        value = f"= {exact(row[chosen])}" if known else "has no value"
        self.detail = f"iteration {self._shown:,}  {name} {value}"
        if point < 0:
            self.detail = f"Nothing is plotted yet: iteration 1 is read at {found.phase} end"
        self.add_note("← → pick an iteration")
        self.hint("enter", "goes there")

    def _draw_list(self, canvas: Canvas, scene: Scene, found: Series, row: Floats) -> None:
        """The strips share one scale, which for sizes is logarithmic."""
        names, count = found.names, len(found.values)
        left = min(max(map(width_of, names)), canvas.width // 3) + 11
        width = max(1, min(canvas.width - left, count))
        scaled = _logarithms if found.text in READY_MADE else np.asarray
        key = scene.run, found.text, width
        strips = self.kept("strips", key, lambda: sparklines(scaled(found.values), width))
        shown = self.curve.window(len(names), canvas.height)
        now = column_of(min(scene.step // self.stride, count - 1), count, width) + 1
        for y, index in enumerate(shown):
            chosen, strip = index == self.curve.index, strips[index]
            canvas.spans(
                0,
                y,
                (fit_label(names[index], left - 11), "data bold" if chosen else ""),
                (fit(number(row[index] if row[index] == row[index] else None, 3), 10, True), ""),
                (f" {strip[:now]}", "data" if chosen else "accent"),
                (strip[now:], "faint"),
            )

        def click(x: int, y: int) -> None:
            self.curve.move_to(shown[y])
            if x >= left:
                self.pick(0, index_at(x - left, count, width))

        canvas.on_click(0, 0, canvas.width, len(shown), click)
        self.note = scrolled(shown, len(names), "curves") or "↑ ↓ a curve"


def _logarithms(values: Floats) -> Floats:
    return np.log10(np.where(values > 0, values, np.nan))


def _plot_of(values: Floats, is_size: bool) -> tuple[Plot, str]:
    """With a remark on how it is drawn. Joined up, values that jump about would be a smear."""
    remark, known = "", values[np.isfinite(values)]
    if not len(known):
        return Plot([Curve(values, "data")]), "  never has a value"
    level = 0.0 if known.min() < 0 < known.max() else None
    if is_size and known.max() > WIDE_RANGE * known.min() > 0:
        values, known = _logarithms(values), _logarithms(known)
        remark = "  chart: log₁₀, so −3 is a thousandth"
    with np.errstate(all="ignore"):
        jumpy = len(known) >= 200 and np.abs(np.diff(known)).mean() > np.ptp(known) / 25
        if not jumpy:
            return Plot([Curve(values, "data", joined=len(known) > len(values) / 2)], level), remark
        window, mean = len(known) // 40, values.copy()
        mean[np.isfinite(values)] = smoothed(known, window)
    curves = Curve(values, "dim", joined=False), Curve(mean, "data")
    return Plot(curves, level), f"{remark}  line: mean of the last {window}"


def _reached(scene: Scene, iteration: int, phase: Phase) -> bool:
    """Whether the cursor has come to where this iteration's value is read."""
    moment, phases = scene.run_moment, list(Phase)
    done = phases.index(moment.phase) + (moment.event == moment.events)
    return iteration <= scene.trained or done > phases.index(phase)
