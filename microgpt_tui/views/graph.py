"""The graph view: a node among its neighbours, over a map of the whole model."""

from typing import TYPE_CHECKING

from ..drawing.canvas import Rect
from ..panels.architecture import ArchitecturePanel
from ..panels.graph import GraphPanel
from ..ui.panel import Key, Layout, View
from ..ui.scene import Scene

if TYPE_CHECKING:
    from ..ui.workbench import Workbench


class GraphView(View):
    def __init__(self) -> None:
        self.graph, self.map = GraphPanel(), ArchitecturePanel()
        self.panels = [self.graph, self.map]
        self.keys = [
            Key(("o",), "open Σ", "open each Σ term by term, or fold it", self._toggle, footer=2),
            Key(("i",), "inspect", "open the selection in the inspector", _inspect, footer=5),
        ]

    def layout(self, area: Rect, scene: Scene) -> Layout:
        if area.height < 15:
            return [(self.focused, area)]
        anatomy = scene.episode.anatomy
        rows = 8 if scene.episode.is_sample else anatomy.positions
        low = min(6 + max(8, rows), area.height // 3) if area.height >= 26 and rows else 5
        top, bottom = area.rows(None, low)
        return [(self.graph, top), (self.map, bottom)]

    def _toggle(self, bench: "Workbench") -> None:
        self.graph.opened = not self.graph.opened


def _inspect(bench: "Workbench") -> None:
    if bench.picked is not None:
        bench.inspect(bench.picked)


def make() -> View:
    return GraphView()
