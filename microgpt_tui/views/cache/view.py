"""The cache view: the keys and values, who reads them, and what keeping them saves."""

from functools import partial

from ...canvas.canvas import Rect
from ...widgets.batch import NEXT_DOCUMENT
from ...widgets.controls import Controls
from ...widgets.panel import Key, Layout, Panel, View
from ...widgets.scene import Scene
from .flow import FlowPanel, ReadersPanel
from .rows import CachePanel
from .savings import SavingsPanel


class CacheView(View):
    def __init__(self) -> None:
        self.cache = CachePanel(widest_cell=6, primary=True)
        self.flow, self.readers = FlowPanel(self.cache), ReadersPanel(self.cache)
        self.savings = SavingsPanel()
        self.panels = [self.cache, self.flow, self.readers, self.savings]
        self.keys = [
            Key(
                ("v",), "data/grads", "the numbers or their gradients", self._switch, 1, _has_cache
            ),
            Key((">",), "layer", "next layer", partial(self._turn, 1), 7, _has_layers),
            Key(("<",), "", "previous layer", partial(self._turn, -1), 0, _has_layers),
            NEXT_DOCUMENT,
        ]

    def _switch(self, controller: Controls) -> None:
        self.cache.gradients = not self.cache.shows_gradients(controller.scene)

    def _turn(self, way: int, controller: Controls) -> None:
        layer = self.cache.layer
        layer.move_to((layer.index + way) % controller.scene.episode.anatomy.layers)

    def layout(self, area: Rect, scene: Scene) -> Layout:
        if area.width >= 120 and area.height >= 27:
            top, bottom = area.rows(area.height * 10 // 21, None)
            if scene.episode.is_sample and self.focused is not self.flow:
                panels = self.cache, self.readers, self.savings
                return list(zip(panels, (top, *bottom.columns(None, None))))
            left, right = bottom.columns(None, max(60, area.width * 2 // 5))
            return list(zip(self.panels, (top, left, *right.rows(None, None))))
        if self.focused is self.cache:
            backward = scene.moment.phase is not scene.episode.first_phase
            other: Panel = self.readers if backward and area.height >= 24 else self.savings
            spare = 0 if scene.episode.is_sample else area.height - scene.positions - 7
            below = max(4, area.height // 2 - 5, spare)
            return list(zip((self.cache, other), area.rows(None, below)))
        if area.height >= (18 if self.focused is self.readers else 24):
            return list(zip((self.cache, self.focused), area.rows(None, None)))
        return [(self.focused, area)]


def _has_cache(scene: Scene) -> bool:
    return scene.episode.anatomy.keys is not None


def _has_layers(scene: Scene) -> bool:
    return _has_cache(scene) and scene.episode.anatomy.layers > 1
