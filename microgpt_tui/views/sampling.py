"""The Sampling view: from logits, through the temperature and the draw, to the samples."""

from ..drawing.canvas import Rect
from ..panels.compared import SamplesComparedPanel
from ..panels.distribution import DistributionPanel
from ..panels.samples import SamplesPanel
from ..panels.spelling import SpellingPanel
from ..panels.temperature import TemperaturePanel, turn
from ..ui.panel import Key, Layout, Panel, View
from ..ui.scene import Scene


class SamplingView(View):
    keys = (
        Key(("<",), "cooler", "lower the temperature", lambda bench: turn(bench, -1), 1),
        Key((">",), "hotter", "raise the temperature", lambda bench: turn(bench, 1), 1),
        Key(("r",), "", "back to the run's own temperature", "temperature"),
        Key(
            ("i",),
            "prompt",
            "type a text for the model to complete",
            lambda bench: bench.open_prompt("prompt "),
            1,
        ),
        Key(
            ("o",),
            "run's samples",
            "go to the end, for the run's own samples",
            lambda bench: bench.visit("end"),
            5,
        ),
    )

    def __init__(self) -> None:
        self.live, self.drawn = SamplesPanel(live=True), SamplesPanel(live=False)
        self.spelling, self.temperature = SpellingPanel(self.live), TemperaturePanel()
        self.distribution, self.compared = DistributionPanel(self.spelling), SamplesComparedPanel()
        self.panels = [self.spelling]

    def layout(self, area: Rect, scene: Scene) -> Layout:
        run, own = scene.run, scene.episode.is_sample and scene.timeline is scene.run
        edited, roomy = bool(run and run.edits), area.width >= 120 and area.height >= 30
        lists: list[Panel] = [self.drawn]
        if run:
            lists = [self.drawn, self.live] if own else [self.live]
            if edited:
                lists.insert(own, self.compared)
            elif roomy and not scene.episode.is_sample:
                lists.append(self.drawn)
        self.offer([self.spelling, self.distribution, *lists, self.temperature])
        supposing = bool(own and run and scene.temperature != run.job.settings.temperature)
        if roomy:
            left, right = area.columns(None, max(52, area.width * 3 // 10))
            dial, spelling, logits = left.rows(3, 10, None)
            sides = list(zip(lists, right.rows(*[None] * len(lists))))
        else:
            dial, spelling, bottom = area.rows(3, 6 + 2 * (supposing and area.height > 16), None)
            logits, side = bottom.columns(None, max(24, bottom.width - max(44, area.width // 2)))
            first = self.live if supposing else lists[0]
            sides = [(self.focused if self.focused in lists else first, side)]
        main = zip((self.temperature, self.spelling, self.distribution), (dial, spelling, logits))
        return [*sides, *main]


def make() -> View:
    return SamplingView()
