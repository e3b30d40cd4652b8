"""The Sampling view: from logits, through the temperature and the draw, to the samples."""

from functools import partial

from ...canvas.canvas import Rect
from ...widgets.controls import typing
from ...widgets.panel import Key, Layout, Panel, View
from ...widgets.scene import Scene
from ..loss.compared import SamplesComparedPanel
from .logits import LogitsPanel
from .presets import CutPanel, TemperaturePanel
from .sample import SamplePanel
from .samples import SamplesPanel
from .sweep import TEMPERATURES, SweepPanel

SWEEP_ROWS = len(TEMPERATURES) + 3
TOP_K = 0, 20, 10, 5, 3, 2, 1
TOP_P = 1, 0.99, 0.95, 0.9, 0.8, 0.7, 0.5


def _has_temperature(scene: Scene) -> bool:
    return scene.temperature is not None


class SamplingView(View):
    def __init__(self) -> None:
        self.live, self.drawn = SamplesPanel(live=True), SamplesPanel(live=False)
        self.sample, self.temperature = SamplePanel(self.live), TemperaturePanel()
        self.logits, self.compared = LogitsPanel(self.sample), SamplesComparedPanel()
        self.sweep = SweepPanel(self.sample)
        self.top_k = CutPanel(
            "top-k", "K", TOP_K, "Only this many of the likeliest tokens can be drawn."
        )
        self.top_p = CutPanel(
            "top-p", "P", TOP_P, "Only the likeliest tokens that hold this share stay."
        )
        self._dials: list[Panel] = [self.temperature, self.top_k, self.top_p]
        self.panels, turn = [self.sample], self.temperature.turn
        self.keys = [
            Key(("<",), "cooler", "lower the temperature", partial(turn, -1), 1, _has_temperature),
            Key((">",), "hotter", "raise the temperature", partial(turn, 1), 1, _has_temperature),
            Key(
                ("r",), "", "back to the run's own temperature", "temperature", 0, _has_temperature
            ),
            Key(("i",), "prompt", "type a text for the model to complete", typing("prompt "), 1),
            Key(("o",), "run's samples", "go to the end, for the run's own samples", "goto end", 5),
            Key(("K",), "top-k", "draw from fewer tokens, by count", self.top_k.tighten, 6),
            Key(("P",), "top-p", "draw from fewer tokens, by share", self.top_p.tighten, 6),
        ]

    def layout(self, area: Rect, scene: Scene) -> Layout:
        run, own = scene.run, scene.episode.is_sample and scene.timeline is scene.run
        drawn = own or bool(scene.timeline.samples_before(scene.episode.index))
        lists: list[Panel] = [self.drawn] * drawn
        lists += [self.compared] * bool(run.edits) + [self.live]
        self.offer(
            [self.sample, self.logits, *lists, *self._dials[1:], self.sweep, self.temperature]
        )
        if area.width >= 120 and area.height >= 30:
            return self._roomy(area, scene, lists)
        supposing = own and (scene.temperature != run.temperature or bool(scene.cut))
        return self._tight(area, self.live if supposing else lists[0], 6 + 2 * supposing)

    def _presets(self, area: Rect) -> Layout:
        side = 39 if area.width >= 150 else min(32, area.width // 4 - 1)
        return list(zip(self._dials, area.columns(None, side, side)))

    def _roomy(self, area: Rect, scene: Scene, lists: list[Panel]) -> Layout:
        presets, rest = area.rows(3, None)
        left, right = rest.columns(None, max(52, area.width * 3 // 10))
        sample, logits = left.rows(10, None)
        layout: Layout = [*self._presets(presets), (self.sample, sample)]
        spare = logits.height - 3 - len(scene.episode.vocabulary or ())
        if spare >= SWEEP_ROWS:
            logits, sweep = logits.rows(None, SWEEP_ROWS)
            layout.append((self.sweep, sweep))
        elif len(lists) == 1 or self.focused is self.sweep:
            right, sweep = right.rows(None, SWEEP_ROWS)
            layout.append((self.sweep, sweep))
        return [*layout, (self.logits, logits), *zip(lists, right.rows(*[None] * len(lists)))]

    def _tight(self, area: Rect, samples: Panel, draw_height: int) -> Layout:
        with_presets = area.height >= 16 or self.focused in self._dials
        presets, sample, bottom = area.rows(
            3 * with_presets, min(draw_height, area.height // 2), None
        )
        layout: Layout = self._presets(presets) * with_presets
        layout.append((self.sample, sample))
        if self.focused is self.sweep:
            return [*layout, (self.sweep, bottom)]
        if self.focused in (self.live, self.drawn, self.compared):
            samples = self.focused
        logits, side = bottom.columns(None, max(24, area.width - max(44, area.width // 2)))
        return [*layout, (self.logits, logits), (samples, side)]
