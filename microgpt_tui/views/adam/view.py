"""The Adam view: any one parameter, its update, and its whole history."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ...canvas.canvas import Rect
from ...engine.debugger.series import READY_MADE
from ...engine.errors import CommandError, MicrogptError
from ...engine.recording.labels import label
from ...widgets.controls import Controls, visit_update
from ...widgets.panel import Key, Layout, View
from ...widgets.scene import Scene
from .formula import AdamPanel
from .history import HistoryPanel, SchedulePanel
from .picker import ParameterPicker
from .plot import PlotPanel


class AdamView(View):
    def __init__(self) -> None:
        self.picker = picker = ParameterPicker()
        self.update = AdamPanel(picker.chosen, "a goes to its update")
        self.history, self.schedule = HistoryPanel(picker.chosen), SchedulePanel(picker.chosen)
        self.plot = PlotPanel()
        self.panels = [picker, self.update, self.history, self.schedule]
        self.keys = [
            Key(("a",), "its update", "go to this parameter's update", self._go_to_update, 1),
            Key(("/",), "find", "choose a parameter by name", self._ask, 1),
            Key((">",), "matrix", "next matrix", lambda _: picker.show(picker.matrix + 1), 4),
            Key(("<",), "", "previous matrix", lambda _: picker.show(picker.matrix - 1)),
            Key(("x",), "steepest", "choose the one with the largest gradient", self._steepest, 6),
            Key(("v",), "matrices", "plot gradient sizes, then update ratios", self._next_plot, 2),
        ]

    def answer(self, scene: Scene, command: str, data: Mapping[str, Any]) -> None:
        self.bring_forward(self.plot)
        self.plot.curve.move_to(0)

    def _next_plot(self, controller: Controls) -> None:
        """Each ready-made one in turn, then back to the parameter."""
        showing = self.focused is self.plot and controller.scene.pins.plot
        names = list(READY_MADE)
        if showing == names[-1]:
            self.focus = 0
        else:
            controller.run(f"plot {names[names.index(showing) + 1 if showing in names else 0]}")

    def layout(self, area: Rect, scene: Scene) -> Layout:
        roomy = area.width >= 120 and area.height >= 30
        scheduled = scene.run.settings is not None
        extra = [self.schedule] * scheduled + [self.plot] * bool(scene.pins.plot)
        self.offer([self.picker, self.update, self.history, *extra])
        if self.focused is self.plot:
            return [(self.plot, area)]
        if roomy:
            left, right = area.columns(min(84, max(72, area.width * 12 // 25)), None)
            picker, update = left.rows(None, 22 if area.height >= 48 else 16)
            charts = right.rows(None, max(9, area.height * 3 // 10)) if scheduled else [right]
            return list(zip(self.panels, (picker, update, *charts)))
        if self.focused in (self.history, self.schedule):
            return [(self.focused, area)]
        top, update = area.rows(None, min(9, area.height // 2))
        if self.focused is self.update:
            return [(self.history, top), (self.update, update)]
        if area.width < 76 or area.height < 16:
            return [(self.picker, top), (self.update, update)]
        picker, history = top.columns(max(area.width // 2, 44), None)
        return [(self.picker, picker), (self.update, update), (self.history, history)]

    def _go_to_update(self, controller: Controls) -> None:
        if (param := self.picker.chosen(controller.scene)) is not None:
            visit_update(controller, controller.scene.step + 1, param)

    def _steepest(self, controller: Controls) -> None:
        moment, parameters = controller.scene.moment, controller.scene.episode.parameters
        sizes = np.abs(moment.grads(np.arange(parameters.count), cleared=False).value)
        if sizes.any():
            self.picker.choose(parameters, int(sizes.argmax()))
        else:
            controller.say("No parameter has a gradient here. E runs backward to its end.")

    def _ask(self, controller: Controls) -> None:
        parameters = controller.scene.episode.parameters

        def choose(text: str) -> None:
            try:
                whole = parameters.get(text.strip())
                node = controller.node_named(text) if whole is None else int(whole.min())
                if node >= parameters.count:
                    raise CommandError(f"{text:.40} is not a parameter")
            except MicrogptError as error:
                controller.say(str(error), "bad")
            else:
                self.picker.choose(parameters, node)

        if parameters.count:
            question = f"parameter, such as {label(controller.scene.episode, 0)}: "
            controller.ask(question, choose, words=lambda before: () if before else parameters)
