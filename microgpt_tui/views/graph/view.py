"""The graph view: a node among its neighbours."""

from ...canvas.canvas import Rect
from ...widgets.controls import Controls
from ...widgets.panel import Key, Layout, View
from ...widgets.scene import Scene
from ..step.inspector import InspectorPanel
from ..step.source import SourcePanel
from .graph import GraphPanel


class GraphView(View):
    def __init__(self) -> None:
        self.graph = GraphPanel()
        self.source, self.inspector = SourcePanel(), InspectorPanel()
        self.panels = [self.graph]
        self.keys = [
            Key(("o",), "open Σ", "open each Σ term by term, or fold it", self._toggle, footer=2),
            Key(("i",), "inspect", "open the selection in the inspector", _inspect, footer=5),
        ]

    def layout(self, area: Rect, scene: Scene) -> Layout:
        """A large screen has room for the source and the inspector as well."""
        large = area.height >= 36 and area.width >= 140
        self.offer([self.graph, *[self.source, self.inspector] * large])
        graph, foot = area.rows(None, 12 * large)
        return list(zip(self.panels, [graph, *foot.columns(None, None)]))

    def _toggle(self, controller: Controls) -> None:
        self.graph.opened = not self.graph.opened


def _inspect(controller: Controls) -> None:
    if controller.selection.node is not None:
        controller.selection.inspect(controller.selection.node)
