"""What a user's script had printed by the cursor."""

from rich.text import Text

from ...canvas.canvas import Canvas, fit
from ...engine.debugger.moves import last_moment
from ...engine.text import visible
from ...widgets.panel import Panel
from ...widgets.scene import NothingToShow, Scene


def printed_so_far(scene: Scene) -> str | None:
    """None for the built-in model, which prints nothing."""
    moment = scene.run_moment
    return scene.run.output(moment.episode.index, moment == last_moment(moment.episode))


class OutputPanel(Panel):
    def draw(self, canvas: Canvas, scene: Scene) -> None:
        self.title = f"Output · of {scene.run.title}"
        printed = printed_so_far(scene) or ""
        if not printed.strip():
            raise NothingToShow("Nothing printed yet.")
        lines = printed.rstrip("\r\n").split("\n")
        for row, y in self.rows(canvas, 0, len(lines), len(lines) - 1, "lines"):
            canvas.put(0, y, fit(_as_shown(lines[row]), canvas.width))


def _as_shown(line: str) -> str:
    """A progress line leaves only what follows its last carriage return. Colours are dropped."""
    last = line.rstrip("\r").rpartition("\r")[2]
    return visible(Text.from_ansi(last.expandtabs()).plain)
