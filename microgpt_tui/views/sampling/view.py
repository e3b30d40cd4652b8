"""The Sampling view: from logits, through the temperature and the draw, to the samples."""

from ...canvas.canvas import Rect
from ...widgets.panel import Key, Layout, Panel, View
from ...widgets.scene import Scene, built_in
from ..loss.compared import SamplesComparedPanel
from .distribution import DistributionPanel
from .ladder import RUNGS, LadderPanel
from .samples import SamplesPanel
from .spelling import SpellingPanel
from .temperature import TemperaturePanel, turn

LADDER = len(RUNGS) + 3


class SamplingView(View):
    keys = (
        Key(
            ("<",),
            "cooler",
            "lower the temperature",
            lambda controller: turn(controller, -1),
            1,
            built_in,
        ),
        Key(
            (">",),
            "hotter",
            "raise the temperature",
            lambda controller: turn(controller, 1),
            1,
            built_in,
        ),
        Key(("r",), "", "back to the run's own temperature", "temperature", 0, built_in),
        Key(
            ("i",),
            "prompt",
            "type a text for the model to complete",
            lambda controller: controller.open_prompt("prompt "),
            1,
            built_in,
        ),
        Key(
            ("o",),
            "run's samples",
            "go to the end, for the run's own samples",
            lambda controller: controller.visit("end"),
            5,
        ),
    )

    def __init__(self) -> None:
        self.live, self.drawn = SamplesPanel(live=True), SamplesPanel(live=False)
        self.spelling, self.temperature = SpellingPanel(self.live), TemperaturePanel()
        self.distribution, self.compared = DistributionPanel(self.spelling), SamplesComparedPanel()
        self.ladder = LadderPanel(self.spelling)
        self.panels = [self.spelling]

    def layout(self, area: Rect, scene: Scene) -> Layout:
        run, own = scene.run, scene.episode.is_sample and scene.timeline is scene.run
        lists: list[Panel] = [self.drawn] * (own or not run)
        lists += [self.compared] * bool(run and run.edits) + [self.live] * bool(run)
        dials = [self.ladder, self.temperature] if run else []
        self.offer([self.spelling, self.distribution, *lists, *dials])
        if area.width >= 120 and area.height >= 30:
            return self._roomy(area, scene, lists)
        supposing = bool(own and run and scene.temperature != run.job.settings.temperature)
        return self._tight(area, self.live if supposing else lists[0], 6 + 2 * supposing)

    def _roomy(self, area: Rect, scene: Scene, lists: list[Panel]) -> Layout:
        left, right = area.columns(None, max(52, area.width * 3 // 10))
        dial, spelling, logits = left.rows(3, 10, None)
        layout: Layout = [(self.temperature, dial), (self.spelling, spelling)]
        spare = logits.height - 3 - len(scene.episode.vocabulary or ())
        if scene.run and spare >= LADDER:
            logits, ladder = logits.rows(None, LADDER)
            layout.append((self.ladder, ladder))
        elif scene.run and (len(lists) == 1 or self.focused is self.ladder):
            right, ladder = right.rows(None, LADDER)
            layout.append((self.ladder, ladder))
        return [*layout, (self.distribution, logits), *zip(lists, right.rows(*[None] * len(lists)))]

    def _tight(self, area: Rect, samples: Panel, draw_height: int) -> Layout:
        with_dial = area.height >= 16 or self.focused is self.temperature
        dial, spelling, bottom = area.rows(3 * with_dial, min(draw_height, area.height // 2), None)
        layout: Layout = [(self.temperature, dial)] * with_dial
        layout.append((self.spelling, spelling))
        if self.focused is self.ladder:
            return [*layout, (self.ladder, bottom)]
        if self.focused in (self.live, self.drawn, self.compared):
            samples = self.focused
        logits, side = bottom.columns(None, max(24, area.width - max(44, area.width // 2)))
        return [*layout, (self.distribution, logits), (samples, side)]


def make() -> View:
    return SamplingView()
