"""The breakpoints and watchpoints, with how often each has stopped the run."""

from typing import TYPE_CHECKING

from ...canvas.canvas import Canvas
from ...engine.text import counted
from ...widgets.scene import Scene
from .popup import Popup

if TYPE_CHECKING:
    from ..controller import Controller

NONE_YET = "None yet. b stops on this line, w watches the selection; or try  :break if loss < 2"


class BreakpointsPopup(Popup):
    title = "Breakpoints"

    def height(self, width: int, scene: Scene) -> int:
        return max(2, len(list(scene.debugger.breakpoints)))

    def draw(self, canvas: Canvas, scene: Scene) -> None:
        found = list(scene.debugger.breakpoints)
        self.note = "space on/off · x deletes · esc closes"
        if not found:
            canvas.paragraph(0, NONE_YET)
        shown = self.row.window(len(found), canvas.height)
        for y, i in enumerate(shown):
            stop = found[i]
            canvas.spans(
                0,
                y,
                ("● on  " if stop.enabled else "○ off ", "bad" if stop.enabled else "dim"),
                (f"{stop.number:3}", "bold"),
                (f"{counted(stop.hits, 'hit'):>11}  ", "dim"),
                (stop.command, "" if stop.enabled else "dim"),
            )
            if i == self.row.index:
                self.highlight(canvas, y)
        self.pickable(canvas, 0, 0, shown)

    def press(self, key: str, controller: "Controller") -> bool:
        found = list(controller.scene.debugger.breakpoints) if controller.scene else []
        if not found or key not in ("space", "enter", "x", "delete", "backspace"):
            return super().press("escape" if key == "B" else key, controller)
        stop = found[self.row.clamp(len(found))]
        verb = ("disable" if stop.enabled else "enable") if key in ("space", "enter") else "delete"
        controller.run(f"{verb} {stop.number}")
        return True
