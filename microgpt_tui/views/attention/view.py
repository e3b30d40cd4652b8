"""The attention view: every head, and the steps behind the selected weight."""

from ...canvas.canvas import Rect
from ...widgets.batch import NEXT_DOCUMENT
from ...widgets.panel import Key, Layout, View
from ...widgets.scene import Scene
from .heads import AttentionPanel
from .steps import MixPanel, ScorePanel, SoftmaxPanel, SummaryPanel


class AttentionView(View):
    def __init__(self) -> None:
        self.heads = heads = AttentionPanel(widest_cell=7, primary=True)
        self.steps = ScorePanel(heads), SoftmaxPanel(heads), MixPanel(heads)
        self.summary = SummaryPanel(heads)
        self.panels = [heads, *self.steps]
        self.keys = [
            Key(("v",), "weights/grads", "weights or their gradients", self._switch, 1, _has_heads),
            Key((">",), "head", "next head", lambda _: heads.turn(1), 5, _has_heads),
            Key(("<",), "", "previous head", lambda _: heads.turn(-1), 0, _has_heads),
            NEXT_DOCUMENT,
        ]

    def _switch(self, controller: object) -> None:
        self.heads.gradients = not self.heads.gradients

    def layout(self, area: Rect, scene: Scene) -> Layout:
        if area.width >= 120 and area.height >= 27:
            left, right = area.columns(None, max(64, area.width * 2 // 5))
            spare = area.height - 2 * (scene.positions + 7)
            selected = self.heads.selected(scene)
            needed = len(selected[1].q) + 7 if selected else 0
            first = max(min(13, area.height // 3), min(needed, spare))
            return [(self.heads, left), *zip(self.steps, right.rows(first, None, None))]
        if self.focused is self.heads:
            top, bottom = area.rows(None, 6 if area.height >= 16 else 5)
            return [(self.heads, top), (self.summary, bottom)]
        if area.height >= 24:
            return list(zip((self.heads, self.focused), area.rows(None, None)))
        return list(zip((self.focused, self.summary), area.rows(None, 6)))


def _has_heads(scene: Scene) -> bool:
    return scene.episode.anatomy.attention is not None


def make() -> View:
    return AttentionView()
