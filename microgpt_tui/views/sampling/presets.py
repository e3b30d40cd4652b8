"""The temperature, top-k and top-p, each as a row of presets."""

from collections.abc import Sequence

from ...canvas.canvas import Canvas, Span
from ...widgets.controls import Controls
from ...widgets.panel import Panel
from ...widgets.scene import NothingToShow, Scene


class PresetsPanel(Panel):
    """`column` is a preset."""

    instant = True
    presets: Sequence[float]

    def command(self, value: float) -> str:
        raise NotImplementedError

    def look(self, value: float) -> Span:
        raise NotImplementedError

    def enter(self, controller: Controls) -> None:
        controller.run(self.command(self.presets[self.column.clamp(len(self.presets))]))
        self.release()

    def draw_presets(self, canvas: Canvas, now: float) -> None:
        presets, cell = self.presets, max(4, canvas.width // len(self.presets))
        shown = self.column.window(len(presets), canvas.width // cell, nearest(presets, now))
        for x, i in zip(range(0, canvas.width, cell), shown):
            text, style = self.look(presets[i])
            canvas.put(x, 0, text.center(cell), style + " bold reverse" * (presets[i] == now))
        self.pickable(canvas, 0, 0, [0], shown, cell)


class TemperaturePanel(PresetsPanel):
    title = "Temperature"
    presets = 0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1, 1.2, 1.5, 2, 3, 5

    def command(self, value: float) -> str:
        return f"temperature {value}"

    def look(self, value: float) -> Span:
        return f"{value:g}", "data-" if value < 1 else "data+" if value > 1 else ""

    def turn(self, way: int, controller: Controls) -> None:
        """To the next preset up or down, if there is one."""
        now = controller.scene.temperature or 0
        if beyond := [value for value in self.presets[::way] if (value - now) * way > 0]:
            controller.run(self.command(beyond[0]))

    def draw(self, canvas: Canvas, scene: Scene) -> None:
        if (now := scene.temperature) is None:
            drawn = [
                each.temperature for each in scene.moment.draws if each.temperature is not None
            ]
            raise NothingToShow(f"This sample's is {drawn[-1]:g}." if drawn else "Not known here.")
        self.title += f" {now:g}" + f" · {_effect(now)}" * (canvas.width >= 46)
        self.note = "< cooler  > hotter"
        if (own := scene.run.temperature) not in (None, now):
            self.add_note(f"the run keeps {own:g}")
        self.detail = "The logits are divided by it before softmax. :temperature sets any number."
        self.draw_presets(canvas, now)


class CutPanel(PresetsPanel):
    """Its presets go from cutting nothing to cutting most."""

    def __init__(self, name: str, key: str, presets: Sequence[float], meaning: str) -> None:
        super().__init__()
        self._name, self._key, self.presets, self._meaning = name, key, presets, meaning

    def command(self, value: float) -> str:
        return self._name if value == self.presets[0] else f"{self._name} {value}"

    def look(self, value: float) -> Span:
        return ("off", "dim") if value == self.presets[0] else (f"{value:g}".lstrip("0"), "violet")

    def now(self, scene: Scene) -> float:
        return float(getattr(scene.cut, self._name.replace("-", "_")))

    def tighten(self, controller: Controls) -> None:
        """To the next preset, and from the last one back to none."""
        (off, *others), now = self.presets, self.now(controller.scene)
        controller.run(self.command(next((x for x in others if now == off or x < now), off)))

    def draw(self, canvas: Canvas, scene: Scene) -> None:
        now = self.now(scene)
        self.title = self._name.capitalize() + f" {now:g}" * (now != self.presets[0])
        self.note = f"{self._key} cuts more"
        self.detail = f"{self._meaning} :{self._name} sets any number."
        self.draw_presets(canvas, now)


def nearest(presets: Sequence[float], value: float) -> int:
    return min(range(len(presets)), key=lambda i: abs(presets[i] - value))


def _effect(temperature: float) -> str:
    if temperature == 0:
        return "always the likeliest token"
    if temperature == 1:
        return "the model's own chances"
    return "likely tokens get likelier" if temperature < 1 else "the chances even out"
