"""The Loss view: the whole run's curve, and what makes up this document's loss."""

from collections.abc import Mapping
from typing import Any

from ...canvas.canvas import Rect
from ...widgets.controls import Controls, typing
from ...widgets.panel import Key, Layout, Panel, View
from ...widgets.scene import Scene
from .bands import BandsPanel
from .compared import LossesComparedPanel
from .curve import DifferencePanel, LossCurvePanel
from .hits import HitsPanel, marked
from .predictions import PredictionsPanel
from .runs import RunsPanel, SideBySidePanel
from .unseen import UnseenPanel
from .worst import WorstPanel, go_to_worst


class LossView(View):
    def __init__(self) -> None:
        self.unseen, self.worst = UnseenPanel(), WorstPanel()
        self.curve = LossCurvePanel(raw=True, tested=self.unseen.tested)
        self.runs = RunsPanel(lambda: self.bring_forward(self.curve))
        self.bands, self.samples = BandsPanel(self.runs), SideBySidePanel(self.runs)
        self.predictions, self.hits = PredictionsPanel(), HitsPanel()
        self.compared, self.difference = LossesComparedPanel(), DifferencePanel()
        self.panels = [self.curve, self.predictions, self.worst, self.unseen]
        self.keys = [
            Key(("x",), "worst", "go to the run's worst document, then the next", go_to_worst, 1),
            Key(("v",), "unseen", "test on documents that the run never trains on", self._test, 1),
            Key(("a",), "all runs", "set all the runs side by side, or go back", self._turn, 1),
            Key(
                ("i",),
                "compare",
                "judge settings or scripts over many seeds",
                typing("compare "),
                1,
            ),
        ]

    def _test(self, controller: Controls) -> None:
        self.bring_forward(self.unseen)
        self.unseen.enter(controller)

    @property
    def _shows_runs(self) -> bool:
        return self.focused in (self.runs, self.samples)

    def _turn(self, controller: Controls) -> None:
        self.bring_forward(self.curve if self._shows_runs else self.runs)

    def prepare(self, scene: Scene) -> None:
        if self._shows_runs:
            self.runs.prepare(scene)

    def answer(self, scene: Scene, command: str, data: Mapping[str, Any]) -> None:
        self.bring_forward({"hits": self.hits, "held-out": self.unseen}.get(command, self.runs))

    def _runs_layout(self, area: Rect) -> Layout:
        self.offer([self.runs, self.samples])
        top, table = area.rows(None, min(self.runs.height, area.height // 2))
        if area.width < 110:
            above = self.bands if self.focused is self.runs else self.samples
            return [(self.runs, table), (above, top)]
        wanted = 4 + 14 * len(self.runs.entries)
        bands, samples = top.columns(None, max(42, min(wanted, area.width * 2 // 5)))
        return [(self.runs, table), (self.bands, bands), (self.samples, samples)]

    def layout(self, area: Rect, scene: Scene) -> Layout:
        if self._shows_runs:
            return self._runs_layout(area)
        edited = bool(scene.run.edits)
        extra: list[Panel] = [self.compared, self.difference] if edited else []
        hits = [self.hits] * bool(marked(scene))
        self.offer([self.curve, self.predictions, *extra, self.worst, self.unseen, *hits])
        if area.width < 120 or area.height < 30:
            top, bottom = area.rows(None, area.height // 2)
            usual = self.compared if edited else self.predictions
            below = usual if self.focused is self.curve else self.focused
            return [(self.curve, top), (below, bottom)]
        top, bottom = area.rows(None, max(14, min(21, area.height * 9 // 20)))
        side = max(46, area.width * 3 // 10)
        predictions, right = bottom.columns(None, side)
        worst, unseen = right.rows(None, 7)
        layout: Layout = [
            (self.hits if self.focused is self.hits else self.predictions, predictions),
            (self.worst, worst),
            (self.unseen, unseen),
        ]
        if edited:
            top, right = top.columns(None, side)
            layout += zip(extra, right.rows(min(9, right.height // 2), None))
        return [*layout, (self.curve, top)]
