"""Top-k and top-p, each as a row of presets."""

from collections.abc import Sequence

from ...canvas.canvas import Canvas
from ...widgets.controls import Controls
from ...widgets.panel import Panel
from ...widgets.scene import Scene

TOP_K = 0, 20, 10, 5, 3, 2, 1
TOP_P = 1, 0.99, 0.95, 0.9, 0.8, 0.7, 0.5


class CutPanel(Panel):
    """`column` is a preset. They go from cutting nothing to cutting most."""

    instant = True

    def __init__(self, name: str, key: str, presets: Sequence[float], meaning: str) -> None:
        super().__init__()
        self._name, self._key, self._presets, self._meaning = name, key, presets, meaning

    def now(self, scene: Scene) -> float:
        return float(getattr(scene.cut, self._name.replace("-", "_")))

    def tighten(self, controller: Controls) -> None:
        """To the next preset, and from the last one back to none."""
        if scene := controller.scene:
            off, *others = self._presets
            now = self.now(scene)
            self._set(controller, next((x for x in others if now == off or x < now), off))

    def enter(self, controller: Controls) -> None:
        self._set(controller, self._presets[self.column.clamp(len(self._presets))])
        self.release()

    def _set(self, controller: Controls, value: float) -> None:
        controller.run(self._name if value == self._presets[0] else f"{self._name} {value}")

    def draw(self, canvas: Canvas, scene: Scene) -> None:
        now, presets = self.now(scene), self._presets
        self.title = self._name.capitalize() + f" {now:g}" * (now != presets[0])
        self.note = f"{self._key} cuts more"
        self.detail = f"{self._meaning} :{self._name} sets any number."
        nearest = min(range(len(presets)), key=lambda i: abs(presets[i] - now))
        texts = ["off", *(f"{x:g}".lstrip("0") for x in presets[1:])]
        cell = max(4, canvas.width // len(presets))
        shown = self.column.window(len(presets), canvas.width // cell, nearest)
        for x, i in zip(range(0, canvas.width, cell), shown):
            style = ("violet" if i else "dim") + " bold reverse" * (presets[i] == now)
            canvas.put(x, 0, texts[i].center(cell), style)
        self.pickable(canvas, 0, 0, range(1), shown, cell)


def cut_panels() -> tuple[CutPanel, CutPanel]:
    return (
        CutPanel("top-k", "K", TOP_K, "Only this many of the likeliest tokens can be drawn."),
        CutPanel("top-p", "P", TOP_P, "Only the likeliest tokens that hold this share stay."),
    )
