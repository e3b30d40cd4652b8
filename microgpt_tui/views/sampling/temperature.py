"""The temperature, as a row of presets."""

from bisect import bisect_left, bisect_right

from ...canvas.canvas import Canvas
from ...widgets.controls import Controls
from ...widgets.panel import Panel
from ...widgets.scene import Scene

PRESETS = 0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1, 1.2, 1.5, 2, 3, 5


def turn(way: int, controller: Controls) -> None:
    """To the next preset up or down, if there is one."""
    now = (controller.scene.temperature if controller.scene else None) or 0
    index = bisect_right(PRESETS, now) if way > 0 else bisect_left(PRESETS, now) - 1
    if 0 <= index < len(PRESETS):
        controller.run(f"temperature {PRESETS[index]}")


class TemperaturePanel(Panel):
    """`column` is a preset."""

    title = "Temperature"
    instant = True

    def enter(self, controller: Controls) -> None:
        controller.run(f"temperature {PRESETS[self.column.clamp(len(PRESETS))]}")
        self.release()

    def draw(self, canvas: Canvas, scene: Scene) -> None:
        if (now := scene.temperature) is None:
            self.title = "Temperature"
            drawn = [
                draw.temperature for draw in scene.moment.draws if draw.temperature is not None
            ]
            canvas.notice(f"This sample's is {drawn[-1]:g}." if drawn else "Not known here.")
            return
        self.title = f"Temperature {now:g}" + f" · {_effect(now)}" * (canvas.width >= 46)
        own = scene.run.temperature
        self.note = "< cooler  > hotter"
        if own not in (None, now):
            self.note += f" · the run keeps {own:g}"
        self.detail = "The logits are divided by it before softmax. :temperature sets any number."
        nearest = min(range(len(PRESETS)), key=lambda i: abs(PRESETS[i] - now))
        cell = max(4, canvas.width // len(PRESETS))
        shown = self.column.window(len(PRESETS), canvas.width // cell, nearest)
        for x, i in zip(range(0, canvas.width, cell), shown):
            text = f"{PRESETS[i]:g}"
            style = "data-" if PRESETS[i] < 1 else "data+" if PRESETS[i] > 1 else ""
            canvas.put(x, 0, text.center(cell), style + " bold reverse" * (PRESETS[i] == now))
        self.pickable(canvas, 0, 0, range(1), shown, cell)


def _effect(temperature: float) -> str:
    if temperature == 0:
        return "always the likeliest token"
    if temperature == 1:
        return "the model's own chances"
    return "likely tokens get likelier" if temperature < 1 else "the chances even out"
