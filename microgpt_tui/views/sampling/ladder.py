"""One draw, tried at a range of temperatures with the same u."""

from typing import TYPE_CHECKING

from ...canvas.canvas import Canvas
from ...engine.analysis.temperature import redrawn
from ...engine.text import exact
from ...widgets.listing import ListPanel
from ...widgets.scene import Scene
from .draw import cell_of, draw_shares
from .spelling import SpellingPanel

if TYPE_CHECKING:
    from ...screen.controller import Controller

RUNGS = 0, 0.2, 0.3, 0.5, 0.7, 1, 1.5, 2, 5
LEFT, RIGHT = 6, 6


class LadderPanel(ListPanel):
    title = "The same u · at other temperatures"
    instant = True

    def __init__(self, spelling: SpellingPanel) -> None:
        super().__init__()
        self._spelling = spelling

    def enter(self, controller: "Controller") -> None:
        controller.run(f"temperature {RUNGS[self.row.clamp(len(RUNGS))]}")
        self.release()

    def draw(self, canvas: Canvas, scene: Scene) -> None:
        choice = self._spelling.choice(scene)
        if not (choice and (draw := choice.draw)) or (logits := choice.logits) is None:
            canvas.notice("After a draw, this shows what other temperatures would have picked.")
            return
        if draw.given:
            canvas.notice("This token was given, so no temperature would change it.")
            return
        draws = scene.later(
            "ladder",
            (logits.tobytes(), draw.u),
            lambda _: [redrawn(draw, logits, rung) for rung in RUNGS],
        ).value
        if not draws:
            return
        now, width = scene.temperature or 0, canvas.width - LEFT - RIGHT
        canvas.put(LEFT + cell_of(draws[0].u, width), 0, "▼ u", "good bold")
        canvas.right(canvas.width, 0, "picks", "dim")
        nearest = min(range(len(RUNGS)), key=lambda i: abs(RUNGS[i] - now))
        for i, y in self.rows(canvas, 1, len(RUNGS), nearest):
            here = RUNGS[i] == now
            canvas.put(
                0, y, f"{'▸' if here else ' '}{RUNGS[i]:4g}", "accent bold" if here else "dim"
            )
            draw_shares(canvas.part(LEFT, y, width, 1), scene, draws[i], "good")
            canvas.right(canvas.width, y, scene.token(draws[i].token), "good bold")
        picked = draws[self.row.index]
        self.detail = (
            f"at temperature {picked.temperature:g}, u picks {scene.token(picked.token)}, "
            f"whose chance is {exact(picked.probs[picked.token])}"
        )

    def highlight(self, canvas: Canvas, y: int) -> None:
        """Only the label: the colours of the shares mean something."""
        super().highlight(canvas.part(0, 0, LEFT - 1), y)
