"""The attention view: every head, and the steps behind the selected weight."""

from collections.abc import Mapping
from typing import Any

from ...canvas.canvas import Rect
from ...widgets.batch import NEXT_DOCUMENT
from ...widgets.controls import typing
from ...widgets.panel import Key, Layout, View
from ...widgets.scene import Scene
from .habits import HabitHistoryPanel, HabitsPanel
from .heads import AttentionPanel
from .pinned import PinnedPanel
from .steps import MixPanel, ScorePanel, SoftmaxPanel, SummaryPanel


class AttentionView(View):
    def __init__(self) -> None:
        self.heads = heads = AttentionPanel(widest_cell=7, primary=True)
        self.steps = ScorePanel(heads), SoftmaxPanel(heads), MixPanel(heads)
        self.score, self.softmax, self.mix = self.steps
        self.summary = SummaryPanel(heads)
        self.habits, self.pinned = HabitsPanel(), PinnedPanel()
        self.history = HabitHistoryPanel(self.habits)
        self.learned = self.habits, self.pinned, self.history
        """They have a page of their own, since they are about the weights and not this document."""
        self.panels = [heads, *self.steps, *self.learned]

        def drawn(scene: Scene) -> bool:
            return scene.episode.anatomy.attention is not None and self.focused not in self.learned

        self.keys = [
            Key(("v",), "weights/grads", "weights or their gradients", self._switch, 1, drawn),
            Key((">",), "head", "next head", lambda _: heads.turn(1), 5, drawn),
            Key(("<",), "", "previous head", lambda _: heads.turn(-1), 0, drawn),
            Key(("a",), "habits", "each head's habits, or this document", self._turn_page, 1),
            Key(
                ("i",),
                "pin",
                "pin a text, and watch training change how it is read",
                typing("pin "),
                4,
            ),
            NEXT_DOCUMENT,
        ]

    def _switch(self, controller: object) -> None:
        self.heads.gradients = not self.heads.gradients

    def _turn_page(self, controller: object) -> None:
        self.focus_on(self.heads if self.focused in self.learned else self.habits)

    def answer(self, scene: Scene, command: str, data: Mapping[str, Any]) -> None:
        self.bring_forward(self.pinned if command == "pin" else self.habits)

    def _learned_layout(self, area: Rect, scene: Scene) -> Layout:
        attention, reading = scene.episode.anatomy.attention, self.pinned.reading(scene).value
        heads = 1 if attention is None else attention[..., 0, 0].size
        table = min(heads + 3, max(5, area.height * 2 // 5))
        pinned = min(area.height - table, 4 + (len(reading[1].probs) if reading else 5))
        if area.height - table - pinned >= 8:
            return list(
                zip((self.pinned, self.habits, self.history), area.rows(pinned, table, None))
            )
        if self.focused is self.history:
            return list(zip((self.habits, self.history), area.rows(table, None)))
        return list(zip((self.pinned, self.habits), area.rows(None, table)))

    def layout(self, area: Rect, scene: Scene) -> Layout:
        if self.focused in self.learned:
            return self._learned_layout(area, scene)
        if area.width >= 120 and area.height >= 26:
            left, right = area.columns(None, max(64, area.width * 2 // 5))
            spare = area.height - 2 * (scene.positions + 7)
            cell = self.heads.cell(scene)
            head = cell and scene.episode.anatomy.heads.get(cell[:3])
            needed = len(head.q) + 7 if head else 0
            first = max(min(13, max(9, area.height // 3)), min(needed, spare))
            return [(self.heads, left), *zip(self.steps, right.rows(first, None, None))]
        if self.focused is self.heads:
            top, bottom = area.rows(None, 6 if area.height >= 16 else 5)
            return [(self.heads, top), (self.summary, bottom)]
        if area.height >= 24:
            return list(zip((self.heads, self.focused), area.rows(None, None)))
        return list(zip((self.focused, self.summary), area.rows(None, 6)))
