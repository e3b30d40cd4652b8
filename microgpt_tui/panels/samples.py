"""What the model writes: from the weights at the cursor, or the run's own samples so far."""

from itertools import islice

from ..drawing.canvas import Canvas, fit, width_of
from ..engine.recording.episode import Phase
from ..ui.panel import Panel
from ..ui.scene import Scene

LIVE = 20
"""How many samples are drawn from the weights at the cursor."""


def samples_now(scene: Scene, most: int = LIVE) -> tuple[str, list[str]]:
    """A title, and the samples. One still being written ends in an underscore."""
    moment, run = scene.moment, scene.run
    if scene.episode.is_sample:
        finished = list(scene.timeline.samples_before(scene.episode.index)[-most:])
        growing = moment.event < moment.events
        return "samples", [*finished, (moment.text or "") + "_" * growing][-most:]
    if run is None:
        return "samples", []
    updates = moment.event if moment.phase is Phase.ADAM else 0
    temperature = scene.temperature
    key = run, scene.episode.index, updates, temperature
    drawn = scene.later(
        "samples", key, lambda progress: list(islice(run.previews(moment, temperature), LIVE))
    )
    return "samples now", (drawn.value or [])[:most]


class SamplesPanel(Panel):
    title = "Samples"

    def draw(self, canvas: Canvas, scene: Scene) -> None:
        title, samples = samples_now(scene, 10_000)
        live = title == "samples now"
        self.title = "Samples" + (
            " · what these weights would write" if live else " · drawn so far"
        )
        if not samples:
            canvas.notice("Drawing…" if live else "The script hasn't drawn any yet.")
            return
        width = min(max(map(width_of, samples)) + 2, canvas.width + 2)
        columns = max(1, (canvas.width + 2) // max(width, 10))
        width = (canvas.width + 2) // columns
        rows = -(-len(samples) // columns)
        for y, row in enumerate(self.row.window(rows, canvas.height, 0 if live else rows - 1)):
            for x, text in enumerate(samples[row * columns : (row + 1) * columns]):
                newest = not live and row * columns + x == len(samples) - 1
                style = "good bold reverse" if newest else "good" if text else "dim"
                canvas.put(x * width, y, fit(text or "(empty)", width - 2).rstrip(), style)
