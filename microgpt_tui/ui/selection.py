"""The node that the user is looking at, and the way back to those before it."""

from typing import TYPE_CHECKING, NamedTuple

from ..engine.debugger.debugger import Debugger

if TYPE_CHECKING:
    from .workbench import Workbench


class Spot(NamedTuple):
    """Somewhere that Backspace can return to."""

    view: str
    focus: int
    selected: int | None
    row: int
    column: int


class Selection:
    def __init__(self, bench: "Workbench") -> None:
        self._bench = bench
        self._trail: list[Spot] = []

    @property
    def node(self) -> int | None:
        """The node that keys such as `w` act on: the focused panel's, or else the inspector's."""
        bench, panel = self._bench, self._bench.panel
        if panel.node is not None and (panel.held or bench.view_name != "step"):
            return panel.node
        return bench.scene.node if bench.scene else None

    def pin(self, node: int | None) -> None:
        if scene := self._bench.scene:
            scene.debugger.selected = node
            self._bench.scene = scene.selecting(node)

    def select(self, node: int | None) -> None:
        """Pin a node, remembering where we were."""
        bench, panel = self._bench, self._bench.panel
        if bench.scene:
            spot = bench.view_name, bench.view.focus, bench.scene.selected
            self._trail.append(Spot(*spot, panel.row.index, panel.column.index))
            self.pin(node)

    def inspect(self, node: int) -> None:
        bench = self._bench
        self.select(node)
        zoomed = bench.zoomed and (bench.view_name, bench.view.focus) == ("step", 0)
        bench.show("step")
        bench.view.focus, bench.zoomed = 0, zoomed
        bench.panel.release()

    def go_back(self) -> None:
        if self._trail:
            bench, spot = self._bench, self._trail.pop()
            bench.view_name = spot.view
            bench.view.focus = min(spot.focus, len(bench.view.panels) - 1)
            bench.panel.pick(spot.row, spot.column)
            self.pin(spot.selected)

    def let_go(self) -> bool:
        """Follow the cursor again. False if nothing was held."""
        scene, panels = self._bench.scene, self._bench.view.panels
        held = any(panel.held for panel in panels) or bool(scene and scene.selected is not None)
        for panel in panels:
            panel.release()
        self._trail.clear()
        self.pin(None)
        return held

    def follow(self, debugger: Debugger) -> None:
        """After a command. Only a parameter is the same node in another iteration."""
        scene, now = self._bench.scene, debugger.moment.episode
        if scene and (scene.episode.index, scene.episode.is_sample) != (now.index, now.is_sample):
            count = now.parameters.count
            self._trail = [spot for spot in self._trail if (spot.selected or 0) < count]
            if debugger.selected == scene.selected and (scene.selected or 0) >= count:
                debugger.selected = None
