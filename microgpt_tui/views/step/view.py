"""The step view: the source and the node, and beside them the panels of the phase."""

from ...canvas.canvas import Rect
from ...engine.recording.episode import Phase
from ...widgets.panel import Layout, Panel, View
from ...widgets.scene import Scene
from ..adam.formula import AdamPanel
from ..attention.heads import AttentionPanel
from ..cache.rows import CachePanel
from ..loss.curve import LossCurvePanel
from ..sampling.draw import DrawPanel
from ..sampling.samples import SamplesPanel
from .inspector import InspectorPanel
from .output import OutputPanel, printed_so_far
from .source import SourcePanel
from .variables import VariablesPanel


class StepView(View):
    def __init__(self) -> None:
        self.inspector, self.source = InspectorPanel(), SourcePanel()
        self.attention, self.cache = AttentionPanel(), CachePanel()
        self.adam, self.draw = AdamPanel(), DrawPanel()
        self.loss, self.samples = LossCurvePanel(), SamplesPanel()
        self.variables, self.output = VariablesPanel(), OutputPanel()
        self.panels = [self.inspector]

    def layout(self, area: Rect, scene: Scene) -> Layout:
        phase = scene.moment.phase
        of_phase: list[Panel] = [self.attention, self.cache]
        if phase is Phase.ADAM:
            of_phase = [self.adam]
        elif phase is Phase.SAMPLE:
            of_phase = [self.draw, self.attention, self.cache]
        always = [self.source, self.variables, self.loss, self.samples]
        always += [self.output] * (printed_so_far(scene) is not None)
        self.offer([self.inspector, *of_phase, *always])
        if area.width >= 120 and area.height >= 30:
            return self._roomy(area, of_phase)
        return self._tight(area, scene, of_phase[0])

    def _roomy(self, area: Rect, of_phase: list[Panel]) -> Layout:
        left, right = area.columns(min(86, area.width // 2), None)
        low = 9 if area.height >= 40 else 7
        source, variables, loss = left.rows(None, (area.height - low) * 4 // 9, low)
        layout: Layout = [(self.source, source), (self.variables, variables), (self.loss, loss)]
        inspector, middle, samples = right.rows(area.height * 3 // 10, None, 6)
        shows_output = self.output in self.panels and self.focused is not self.samples
        last = self.output if shows_output else self.samples
        layout += (self.inspector, inspector), (last, samples)
        if len(of_phase) == 3:
            top, bottom = middle.rows(None, None)
            return [
                *layout,
                (self.draw, top),
                (self.cache if self.focused is self.cache else self.attention, bottom),
            ]
        return [
            *layout,
            *zip(of_phase, middle.rows(*[middle.height // 2 + 1] * (len(of_phase) - 1), None)),
        ]

    def _tight(self, area: Rect, scene: Scene, of_phase: Panel) -> Layout:
        """The source, the inspector, and whichever other panel matters most."""
        top, bottom = area.rows(max(3, min(area.height - 11, area.height * 2 // 5)), None)
        other = of_phase if self.focused in (self.inspector, self.source) else self.focused
        if self.focused is other or (
            scene.selected is None and (other is self.adam or scene.moment.draw)
        ):
            return [(self.source, top), (other, bottom)]
        if other is self.adam:
            return [(self.source, top), (self.inspector, bottom)]
        inspector, side = bottom.columns(None, max(24, bottom.width * 3 // 8))
        return [(self.source, top), (self.inspector, inspector), (other, side)]


def make() -> View:
    return StepView()
