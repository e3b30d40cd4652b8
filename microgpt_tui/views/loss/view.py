"""The Loss view: the whole run's curve, and what makes up this document's loss."""

from collections.abc import Mapping
from typing import Any

from ...canvas.canvas import Rect
from ...widgets.controls import Controls
from ...widgets.panel import Key, Layout, Panel, View
from ...widgets.scene import Scene
from .compared import LossesComparedPanel
from .curve import DifferencePanel, LossCurvePanel
from .hits import HitsPanel, marked
from .predictions import PredictionsPanel
from .unseen import UnseenPanel
from .worst import WorstPanel, go_to_worst


class LossView(View):
    def __init__(self) -> None:
        self.unseen, self.worst = UnseenPanel(), WorstPanel()
        self.curve = LossCurvePanel(raw=True, points=self.unseen.points)
        self.predictions, self.hits = PredictionsPanel(), HitsPanel()
        self.compared, self.difference = LossesComparedPanel(), DifferencePanel()
        self.panels = [self.curve, self.predictions, self.worst, self.unseen]
        self.keys = [
            Key(("x",), "worst", "go to the run's worst document, then the next", go_to_worst, 1),
            Key(("v",), "unseen", "test on documents that the run never trains on", self._test, 1),
        ]

    def _test(self, controller: Controls) -> None:
        self.focus = self.panels.index(self.unseen)
        self.unseen.enter(controller)

    def answer(self, scene: Scene, command: str, data: Mapping[str, Any]) -> None:
        self.bring_forward(self.hits)

    def layout(self, area: Rect, scene: Scene) -> Layout:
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


def make() -> View:
    return LossView()
