"""The graph view: a node among its neighbours, over a map of the whole model."""

from ...canvas.canvas import Rect
from ...widgets.controls import Controls
from ...widgets.panel import Key, Layout, View
from ...widgets.scene import Scene
from ..step.inspector import InspectorPanel
from ..step.source import SourcePanel
from .graph import GraphPanel
from .map import MapPanel


class GraphView(View):
    def __init__(self) -> None:
        self.graph, self.map = GraphPanel(), MapPanel()
        self.source, self.inspector = SourcePanel(), InspectorPanel()
        self.panels = [self.graph, self.map]
        self.keys = [
            Key(("o",), "open Σ", "open each Σ term by term, or fold it", self._toggle, footer=2),
            Key(("i",), "inspect", "open the selection in the inspector", _inspect, footer=5),
        ]

    def layout(self, area: Rect, scene: Scene) -> Layout:
        """A tall screen has room for the source and the inspector as well."""
        tall = area.height >= 52 and area.width >= 140
        self.offer([self.graph, self.map, *[self.source, self.inspector] * tall])
        if area.height < 15:
            return [(self.focused, area)]
        positions = 8 if scene.episode.is_sample else scene.episode.anatomy.positions
        roomy = area.height >= 26 and positions
        low = (
            min(6 + max(8, positions), max(14, area.height // 4), area.height // 3) if roomy else 5
        )
        graph, stages, foot = area.rows(None, low, 12 * tall)
        return list(zip(self.panels, [graph, stages, *foot.columns(None, None)]))

    def _toggle(self, controller: Controls) -> None:
        self.graph.opened = not self.graph.opened


def _inspect(controller: Controls) -> None:
    if controller.selection.node is not None:
        controller.selection.inspect(controller.selection.node)


def make() -> View:
    return GraphView()
