"""The training curves of many runs, each with a band that spans its seeds."""

import numpy as np

from ...canvas.canvas import Canvas
from ...canvas.chart import Chart, Plot, PlotArea
from ...canvas.plot import Curve, index_at
from ...engine.arrays import Floats
from ...engine.compare.figure import loss_range
from ...engine.compare.results import Band
from ...widgets.panel import Panel
from ...widgets.scene import NothingToShow, Scene
from .runs import HUES, RunsPanel

MOST_POINTS = 2000


class BandsPanel(Panel):
    """The run that is picked in the table is drawn on top."""

    def __init__(self, runs: RunsPanel) -> None:
        super().__init__()
        self._runs = runs

    def draw(self, canvas: Canvas, scene: Scene) -> None:
        runs, picked = self._runs, self._runs.row.index
        self.title = "Training loss · smoothed"
        self.title += "; a band spans the seeds" * bool(runs.results and canvas.theme.shades)
        order = sorted(range(len(runs.entries)), key=lambda i: (i == picked, runs.entries[i].seeds))
        if runs.results:  # one seed's curve would only hide the bands
            order = [i for i in order if runs.entries[i].seeds or i == picked]
        if not any(runs.entries[i].standing.iterations for i in order):
            raise NothingToShow("No run has finished an iteration yet.")

        def make() -> tuple[Chart, int, list[Band]]:
            last = max(2, *(runs.entries[i].standing.iterations for i in order))
            stride = -(-last // MOST_POINTS)
            iterations = np.arange(1.0, last + 1, stride)
            bands = [entry.standing.band(iterations) for entry in runs.entries]
            low, high = loss_range([np.append(bands[i].low, bands[i].mean) for i in order])
            curves = [Curve(np.array([low, high]), "ground", joined=False)]  # for the scale
            if not canvas.theme.shades:
                curves += [Curve(edge.clip(low, high), "dim") for edge in bands[picked][1:]]
            curves += [Curve(_known(bands[i].mean).clip(low, high), runs.colour(i)) for i in order]
            return Chart(canvas, [Plot(curves)], len(iterations), stride), len(iterations), bands

        key = runs.key, picked, canvas.rect, canvas.theme
        chart, count, bands = self.kept("chart", key, make)
        chart.show(canvas, count - 1, "ground")
        banded = [i for i in order if runs.entries[i].seeds > 1 and canvas.theme.shades]
        for i in banded if len(banded) <= len(HUES) else [i for i in banded if i in (0, picked)]:
            _shade(canvas, chart.frames[0], bands[i], f"on:{runs.colour(i)}{1 + (i == picked)}")


def _known(values: Floats) -> Floats:
    return values[: np.isfinite(values).cumprod().sum()]


def _shade(canvas: Canvas, frame: PlotArea, band: Band, style: str) -> None:
    area = canvas.part(*frame.area)
    points = [index_at(x, len(band.low), area.width) for x in range(area.width)]
    middles = frame.high - (np.arange(area.height) + 0.5) / area.height * (frame.high - frame.low)
    half = (frame.high - frame.low) / area.height / 2  # a thin band still fills its mean's cell
    low, high = np.fmin(band.low, band.mean - half), np.fmax(band.high, band.mean + half)
    inside = (low[points] <= middles[:, None]) & (middles[:, None] <= high[points])
    for y, row in enumerate(inside):
        for start, end in np.flatnonzero(np.diff(row, prepend=False, append=False)).reshape(-1, 2):
            area.restyle(int(start), y, int(end - start), style)
