"""The event explained in full. It stays open, and keeps up, while the cursor moves."""

from collections.abc import Callable, Collection

from ...canvas.canvas import Span, wrap
from ...engine.explain import explain
from ...widgets.scene import Scene
from .base import Popup

WIDEST = 110
"""Longer lines are hard to read."""


class ExplanationPopup(Popup):
    hint = "moves keep it open · e closes"
    closed_by = (*Popup.closed_by, "e")

    def __init__(self, scene: Callable[[], Scene], move_keys: Collection[str]) -> None:
        super().__init__("What happened")
        self._scene, self.stays_for = scene, move_keys

    def lines(self, width: int) -> list[list[Span]]:
        scene = self._scene()
        explained = explain(scene.moment, scene.grain)
        paragraphs = ["", *explained.paragraph.split("\n")]
        return [
            *([(f"  {line}", "data")] for line in explained.formula),
            *([(line, "")] for text in paragraphs for line in wrap(text, min(width, WIDEST))),
        ]
