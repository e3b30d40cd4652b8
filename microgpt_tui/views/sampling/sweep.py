"""One draw, tried at a range of temperatures with the same u."""

from ...canvas.canvas import Canvas
from ...engine.analysis.temperature import redrawn
from ...engine.text import exact
from ...widgets.controls import Controls
from ...widgets.panel import Panel
from ...widgets.scene import NothingToShow, Scene
from .draw import cell_of, draw_shares
from .presets import nearest
from .sample import SamplePanel

TEMPERATURES = 0, 0.2, 0.3, 0.5, 0.7, 1, 1.5, 2, 5
LEFT, RIGHT = 6, 6


class SweepPanel(Panel):
    title = "The same u · at other temperatures"
    instant = True

    def __init__(self, sample: SamplePanel) -> None:
        super().__init__()
        self._sample = sample

    def enter(self, controller: Controls) -> None:
        controller.run(f"temperature {TEMPERATURES[self.row.clamp(len(TEMPERATURES))]}")
        self.release()

    def draw(self, canvas: Canvas, scene: Scene) -> None:
        choice = self._sample.choice(scene)
        if not (choice and (draw := choice.draw)) or (logits := choice.logits) is None:
            raise NothingToShow(
                "After a draw, this shows what other temperatures would have picked."
            )
        if not choice.can_retry:
            raise NothingToShow("Not known, since this script draws in a way of its own.")
        if draw.given:
            raise NothingToShow("This token was given, so no temperature would change it.")
        draws = scene.later(
            "sweep",
            (logits.tobytes(), draw.u, scene.cut),
            lambda _: [redrawn(draw, logits, each, scene.cut) for each in TEMPERATURES],
        ).value
        if not draws:
            return
        now, width = scene.temperature or 0, canvas.width - LEFT - RIGHT
        canvas.put(LEFT + cell_of(draws[0].u, width), 0, "▼ u", "good bold")
        canvas.right(canvas.width, 0, "picks", "dim")
        for i, y in self.rows(canvas, 1, len(TEMPERATURES), nearest(TEMPERATURES, now)):
            mark, style = ("▸", "accent bold") if TEMPERATURES[i] == now else (" ", "dim")
            canvas.put(0, y, f"{mark}{TEMPERATURES[i]:4g}", style)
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
