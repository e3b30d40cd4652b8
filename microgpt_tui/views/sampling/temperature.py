"""The temperature, as a row of notches."""

from bisect import bisect_left, bisect_right
from typing import TYPE_CHECKING

from ...canvas.canvas import Canvas
from ...widgets.panel import Panel
from ...widgets.scene import Scene

if TYPE_CHECKING:
    from ...screen.controller import Controller

NOTCHES = 0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1, 1.2, 1.5, 2, 3, 5


def turn(controller: "Controller", way: int) -> None:
    """To the next notch up or down, if there is one."""
    now = (controller.scene.temperature if controller.scene else None) or 0
    index = bisect_right(NOTCHES, now) if way > 0 else bisect_left(NOTCHES, now) - 1
    if 0 <= index < len(NOTCHES):
        controller.run(f"temperature {NOTCHES[index]}")


class TemperaturePanel(Panel):
    """`column` is a notch."""

    title = "Temperature"
    instant = True

    def enter(self, controller: "Controller") -> None:
        controller.run(f"temperature {NOTCHES[self.column.clamp(len(NOTCHES))]}")
        self.release()

    def draw(self, canvas: Canvas, scene: Scene) -> None:
        if scene.run is None or (now := scene.temperature) is None:
            canvas.notice("A script keeps its own temperature.")
            return
        self.title = f"Temperature {now:g} · {_effect(now)}"
        own = scene.run.job.settings.temperature
        self.note = "< cooler  > hotter" + f" · the run keeps {own:g}" * (now != own)
        self.detail = "The logits are divided by it before softmax. :temperature sets any number."
        nearest = min(range(len(NOTCHES)), key=lambda i: abs(NOTCHES[i] - now))
        cell = max(4, canvas.width // len(NOTCHES))
        shown = self.column.window(len(NOTCHES), canvas.width // cell, nearest)
        for x, i in zip(range(0, canvas.width, cell), shown):
            text = f"{NOTCHES[i]:g}"
            style = "data-" if NOTCHES[i] < 1 else "data+" if NOTCHES[i] > 1 else ""
            canvas.put(x, 0, text.center(cell), style + " bold reverse" * (NOTCHES[i] == now))
        self.pickable(canvas, 0, 0, range(1), shown, cell)


def _effect(temperature: float) -> str:
    if temperature == 0:
        return "always the likeliest token"
    if temperature == 1:
        return "the model's own chances"
    return "likely tokens get likelier" if temperature < 1 else "the chances even out"
