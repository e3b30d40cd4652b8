"""The event explained in full. It stays open, and keeps up, while the cursor moves."""

from typing import TYPE_CHECKING

from ...canvas.canvas import Span
from ...engine.explain import explain
from ...widgets.scene import Scene
from ..keys import GROUPS
from .popup import TextPopup

if TYPE_CHECKING:
    from ..controller import Controller


class ExplanationPopup(TextPopup):
    hint = "moves keep it open · e closes"

    def __init__(self) -> None:
        super().__init__("What happened")

    def lines(self, width: int, scene: Scene) -> list[Span]:
        explained = explain(scene.moment)
        formula = [(f"  {line}", "data") for line in explained.formula]
        self.paragraphs = [*formula, ("", ""), (explained.paragraph, "")]
        return super().lines(min(width, 110), scene)

    def press(self, key: str, controller: "Controller") -> bool:
        for move in GROUPS["Move"]:
            if key in move.keys:
                controller.do(move)
                return True
        return super().press("escape" if key == "e" else key, controller)
