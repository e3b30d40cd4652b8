"""The step view: the node, the vector operation or the whole model, as the grain has it."""

from ...canvas.canvas import Rect
from ...engine.analysis.grains import Grain
from ...engine.recording.episode import Phase
from ...widgets.panel import Layout, Panel, View
from ...widgets.scene import Scene
from ..adam.formula import AdamPanel
from ..attention.heads import AttentionPanel
from ..cache.rows import CachePanel
from ..data.token_map import TokenMapPanel
from ..loss.curve import LossCurvePanel
from ..sampling.draw import DrawPanel
from ..sampling.samples import SamplesPanel
from .inspector import InspectorPanel
from .model import ModelPanel
from .operation import OperationPanel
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
        self.operation, self.model = OperationPanel(), ModelPanel()
        self.map = TokenMapPanel()
        self.panels = [self.inspector]
        self._was = Grain.SCALAR, False
        """The grain at the last frame, and whether a node was pinned."""

    def prepare(self, scene: Scene) -> None:
        """The inspector is always first. At a coarser grain, its picture comes next."""
        grain, pinned = scene.grain, scene.selected is not None
        others = {
            Grain.SCALAR: [*self._of_phase(scene), self.source, self.variables],
            Grain.VECTOR: [self.operation, self.source, self.model],
            Grain.STAGE: [self.model, self.operation, self.map],
        }[grain]
        printed = [self.output] * (printed_so_far(scene) is not None)
        self.offer([self.inspector, *others, self.loss, self.samples, *printed])
        if grain is not self._was[0] or (self._was[1] and not pinned and self.focus == 0):
            self.focus = int(grain is not Grain.SCALAR)
        self._was = grain, pinned
        for panel in self.panels:
            panel.focused = panel is self.focused

    def _of_phase(self, scene: Scene) -> list[Panel]:
        if scene.moment.phase is Phase.ADAM:
            return [self.adam]
        return [*[self.draw] * (scene.moment.phase is Phase.SAMPLE), self.attention, self.cache]

    def layout(self, area: Rect, scene: Scene) -> Layout:
        if scene.grain is not Grain.SCALAR:
            layout = self._coarse(area, scene.grain)
            return layout if self.focused in dict(layout) else [(self.focused, area)]
        of_phase = self._of_phase(scene)
        if area.width >= 120 and area.height >= 30:
            return self._roomy(area, of_phase)
        if area.width >= 110 and area.height >= 22:
            return self._middling(area, of_phase)
        return self._tight(area, scene, of_phase[0])

    def _coarse(self, area: Rect, grain: Grain) -> Layout:
        wide, tall = area.width >= 150, area.height >= 24
        if self.focused is self.inspector:  # a cell, opened: its scalar under its operation
            model, rest = area.columns(area.width // 2 * (wide and tall), None)
            if not tall:
                return [(self.inspector, area)]
            operation, inspector = rest.rows(None, max(10, area.height // 3))
            opened: Layout = [(self.operation, operation), (self.inspector, inspector)]
            return [(self.model, model), *opened] if wide else opened
        if grain is Grain.STAGE:
            if not (wide and tall):
                return [(self.model, area)]
            model, side = area.columns(None, max(40, area.width - 140))
            last = self.output if self.focused is self.output else self.samples
            places = side.rows(None, side.height * 2 // 7, side.height // 4)
            return [(self.model, model), *zip([self.map, self.loss, last], places)]
        if not (wide and tall):
            source, operation = area.rows(5 if tall else 3, None)
            return [(self.source, source), (self.operation, operation)]
        left, operation = area.columns(min(90, area.width // 2 - 1), None)
        source, model = left.rows(None, min(26, area.height * 2 // 3))
        return [(self.source, source), (self.model, model), (self.operation, operation)]

    def _middling(self, area: Rect, of_phase: list[Panel]) -> Layout:
        """Two columns. A panel that has no place of its own takes that of the phase's."""
        left, right = area.columns(area.width * 11 // 20, None)
        source, variables = left.rows(None, None)
        layout: Layout = [(self.source, source), (self.variables, variables)]
        placed = self.inspector, self.source, self.variables, self.loss
        other = of_phase[0] if self.focused in placed else self.focused
        low = 7 * (other is self.attention or self.focused is self.loss)
        inspector, middle, loss = right.rows(10, None, low)
        layout += (self.inspector, inspector), (other, middle)
        return [*layout, (self.loss, loss)] if low else layout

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
            below = self.cache if self.focused is self.cache else self.attention
            return [*layout, (self.draw, top), (below, bottom)]
        upper = [middle.height // 2 + 1] * (len(of_phase) - 1)
        return [*layout, *zip(of_phase, middle.rows(*upper, None))]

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
