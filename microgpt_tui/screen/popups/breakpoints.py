"""The breakpoints and watchpoints, with how often each has stopped the run."""

from collections.abc import Callable, Sequence

from ...canvas.canvas import Span, fit
from ...engine.debugger.breakpoints.kinds import Breakpoint
from ...engine.text import counted
from .base import Popup

NONE_YET = "None yet. b stops on this line, w watches the selection; or try  :break if loss < 2"
STEPS = {"up": -1, "k": -1, "down": 1, "j": 1}


class BreakpointsPopup(Popup):
    closed_by = (*Popup.closed_by, "B")
    cursor: int = 0

    def __init__(
        self, points: Callable[[], Sequence[Breakpoint]], run: Callable[[str], None]
    ) -> None:
        super().__init__("Breakpoints", NONE_YET, "dim")
        self._points, self._run = points, run

    def lines(self, width: int) -> list[list[Span]]:
        points = self._points()
        self.cursor = max(0, min(self.cursor, len(points) - 1))
        self.hint = "space on/off · x deletes · esc closes" if points else Popup.hint
        return [
            [
                ("▸ " if i == self.cursor else "  ", "accent bold"),
                ("● on  ", "bad") if point.enabled else ("○ off ", "dim"),
                (f"{point.number:3}", "bold"),
                (f"{counted(point.hits, 'hit'):>11}  ", "dim"),
                (fit(point.command, width - 24), "" if point.enabled else "dim"),
            ]
            for i, point in enumerate(points)
        ] or super().lines(width)

    def press(self, key: str) -> bool:
        if not (points := self._points()):
            return False
        self.cursor = max(0, min(self.cursor + STEPS.get(key, 0), len(points) - 1))
        point = points[self.cursor]
        if key in ("space", "enter"):
            self._run(f"{'disable' if point.enabled else 'enable'} {point.number}")
        elif key in ("x", "delete", "backspace"):
            self._run(f"delete {point.number}")
        else:
            return key in STEPS
        return True
