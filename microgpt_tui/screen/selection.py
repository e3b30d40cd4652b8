"""The node that the user is looking at, and the way back to those before it."""

from typing import TYPE_CHECKING, NamedTuple

from ..engine.debugger.debugger import Debugger

if TYPE_CHECKING:
    from .controller import Controller


class Spot(NamedTuple):
    """Somewhere that Backspace can return to."""

    view: str
    focus: int
    selected: int | None
    row: int
    column: int


class Selection:
    def __init__(self, controller: "Controller") -> None:
        self._controller = controller
        self._trail: list[Spot] = []

    @property
    def node(self) -> int | None:
        """The node that keys such as `w` act on: the focused panel's, or else the inspector's."""
        controller, panel = self._controller, self._controller.panel
        if panel.node is not None and (panel.held or controller.view_name != "step"):
            return panel.node
        return controller.scene.node if controller.scene else None

    def pin(self, node: int | None) -> None:
        if scene := self._controller.scene:
            scene.debugger.selected = node
            self._controller.scene = scene.selecting(node)

    def select(self, node: int | None) -> None:
        """Pin a node, remembering where we were."""
        controller, panel = self._controller, self._controller.panel
        if controller.scene:
            spot = controller.view_name, controller.view.focus, controller.scene.selected
            self._trail.append(Spot(*spot, panel.row.index, panel.column.index))
            self.pin(node)

    def inspect(self, node: int) -> None:
        controller = self._controller
        self.select(node)
        zoomed = controller.zoomed and (controller.view_name, controller.view.focus) == ("step", 0)
        controller.show("step")
        controller.view.focus, controller.zoomed = 0, zoomed
        controller.panel.release()

    def go_back(self) -> None:
        if self._trail:
            controller, spot = self._controller, self._trail.pop()
            controller.view_name = spot.view
            controller.view.focus = min(spot.focus, len(controller.view.panels) - 1)
            controller.panel.pick(spot.row, spot.column)
            self.pin(spot.selected)

    def let_go(self) -> bool:
        """Follow the cursor again. False if nothing was held."""
        scene, panels = self._controller.scene, self._controller.view.panels
        held = any(panel.held for panel in panels) or bool(scene and scene.selected is not None)
        for panel in panels:
            panel.release()
        self._trail.clear()
        self.pin(None)
        return held

    def follow(self, debugger: Debugger) -> None:
        """After a command. Only a parameter is the same node in another iteration."""
        scene, now = self._controller.scene, debugger.moment.episode
        if scene and (scene.episode.index, scene.episode.is_sample) != (now.index, now.is_sample):
            count = now.parameters.count
            self._trail = [spot for spot in self._trail if (spot.selected or 0) < count]
            if debugger.selected == scene.selected and (scene.selected or 0) >= count:
                debugger.selected = None
