"""Every stop of the breakpoints that `hits` was asked about, as a list and as marks on a chart."""

from bisect import bisect_left
from functools import lru_cache

from ...canvas.canvas import Canvas
from ...canvas.plot import column_of
from ...engine.debugger.breakpoints.hits import Hits, find_hits
from ...engine.debugger.breakpoints.kinds import Breakpoint
from ...engine.recording.episode import Phase
from ...engine.text import counted
from ...widgets.panel import Panel
from ...widgets.scene import NothingToShow, Scene

MARK = "▴"


def marked(scene: Scene) -> list[Breakpoint]:
    """Deleting a breakpoint takes its marks away."""
    return [point for point in scene.breakpoints if point.number in scene.pins.hits]


def hits_of(scene: Scene) -> tuple[Hits | None, str]:
    run, points = scene.run, marked(scene)
    if not points:
        return None, ""
    key = run, *((point.number, point.command) for point in points)
    found = scene.later("hits", key, lambda progress: find_hits(run, points, progress))
    return found.current, found.status


def mark_hits(canvas: Canvas, hits: Hits, iterations: int) -> None:
    """Along the bottom row of a plot of this many iterations."""
    for x in _columns(hits, iterations, canvas.width):
        canvas.put(x, canvas.height - 1, MARK, "bad bold")


@lru_cache(maxsize=2)
def _columns(hits: Hits, iterations: int, width: int) -> set[int]:
    return {column_of(number - 1, iterations, width) for number in hits.by_iteration}


class HitsPanel(Panel):
    title = "Hits"
    enter_does = "goes there"

    def draw(self, canvas: Canvas, scene: Scene) -> None:
        (found, status), points = hits_of(scene), marked(scene)
        what = points[0].command if len(points) == 1 else counted(len(points), "breakpoint")
        self.title = f"Hits · {counted(found.total, 'stop')} of {what}" if found else "Hits"
        if not (found and found.listed):
            raise NothingToShow(status or "It never stops in this run.")
        listed, here = found.listed, scene.run_moment.key
        following = bisect_left(listed, here, key=lambda hit: hit.key)
        canvas.put(0, 0, f"{'iteration':>10}  {'phase':9}{'event':>8}  document", "dim")
        for index, y in self.rows(canvas, 1, len(listed), following):
            hit = listed[index]
            doc = "" if hit.phase is Phase.SAMPLE else scene.run.doc(hit.number - 1) or ""
            marks = " ".join(f"#{point.number}" for point in hit.breakpoints)
            numbers = f"  {marks}" * (len(points) > 1)
            canvas.spans(
                0,
                y,
                ("▶" if hit.key == here else " ", "accent bold"),
                (f"{hit.number:9,}  ", "bold"),
                (f"{hit.phase:9}", str(hit.phase)),
                (f"{hit.event:8,}  {doc[:40]}", ""),
                (numbers, "dim"),
            )
        self.destination = listed[self.row.index].place
        self.detail = f"goto {self.destination}"
        self.add_note(f"the first {len(listed):,}" * (len(listed) < found.total))
        self.hint("enter", "goes there")
