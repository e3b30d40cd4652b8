"""What a user's script had printed by the cursor."""

from rich.text import Text

from ...canvas.canvas import Canvas, fit
from ...engine.capture.run import ScriptRun
from ...engine.debugger.moves import last_moment
from ...engine.text import visible
from ...widgets.panel import Panel, scrolled
from ...widgets.scene import Scene


class OutputPanel(Panel):
    def draw(self, canvas: Canvas, scene: Scene) -> None:
        timeline, episode = scene.timeline, scene.episode
        assert isinstance(timeline, ScriptRun)
        self.title = f"Output · of {timeline.title}"
        printed = timeline.output(episode.index, scene.moment == last_moment(episode))
        if not printed.strip():
            canvas.notice("Nothing printed yet.")
            return
        lines = printed.rstrip("\r\n").split("\n")
        shown = self.row.window(len(lines), canvas.height, len(lines) - 1)
        for y, row in enumerate(shown):
            canvas.put(0, y, fit(_as_shown(lines[row]), canvas.width))
            if row == self.row.index:
                self.highlight(canvas, y)
        self.note = scrolled(shown, len(lines), "lines")


def _as_shown(line: str) -> str:
    """A progress line leaves only what follows its last carriage return. Colours are dropped."""
    last = line.rstrip("\r").rpartition("\r")[2]
    return visible(Text.from_ansi(last.expandtabs()).plain)
