"""What the model writes: from the weights at the cursor, or the run's own samples so far."""

from collections import Counter
from collections.abc import Hashable
from itertools import islice

from ...canvas.canvas import Canvas, fit, width_of
from ...engine.analysis.corpus import Origin
from ...engine.recording.episode import Phase
from ...widgets.controls import Controls
from ...widgets.corpus import corpus_of, is_whole
from ...widgets.panel import Axis, Panel
from ...widgets.scene import Later, NothingToShow, Scene

LIVE = 20
"""How many samples are drawn from the weights at the cursor."""
MARKS = {
    Origin.NEW: ("+", "good"),
    Origin.IN_DATA: ("○", "accent"),
    Origin.TRAINED: ("●", "data"),
}
BRIEFLY = {Origin.NEW: "new", Origin.IN_DATA: "data", Origin.TRAINED: "trained"}
Origins = list[Origin | None]


def weights_key(scene: Scene) -> Hashable:
    """Changes when the weights at the cursor or the way of drawing may have."""
    moment = scene.run_moment
    updates = moment.event if moment.phase is Phase.ADAM else 0
    return scene.run, moment.episode.index, updates, scene.temperature, scene.cut


def live_samples(scene: Scene) -> Later[list[str]]:
    """From the weights at the cursor; in a prompt, they complete its text."""
    run, moment, text = scene.run, scene.run_moment, scene.timeline.prompt or ""
    tokens = run.vocabulary.encode(text)[1:-1] if run.vocabulary else []
    return scene.later(
        "samples",
        (weights_key(scene), text),
        lambda progress: list(
            islice(run.previews(moment, scene.temperature, tokens, scene.cut, progress), LIVE)
        ),
    )


def drawn_samples(scene: Scene) -> list[str]:
    """The timeline's own. One still being written ends in an underscore."""
    moment, finished = scene.moment, scene.timeline.samples_before(scene.episode.index)
    if not scene.episode.is_sample:
        return list(finished)
    return [*finished, (moment.text or "") + "_" * (moment.event < moment.events)]


def samples_now(scene: Scene, most: int) -> tuple[str, list[str]]:
    """A title, and the samples that matter most here."""
    if scene.episode.is_sample:
        return "samples", drawn_samples(scene)[-most:]
    return "samples now", (live_samples(scene).value or [])[:most]


def open_as_prompt(scene: Scene, text: str) -> str:
    """The command that runs as much of a text as leaves room for a draw."""
    size = scene.run.block_size
    return f'prompt "{text[: size - 1] if size else text}"'


class SamplesPanel(Panel):
    """`row` is a sample."""

    title = "Samples"

    def __init__(self, live: bool | None = None) -> None:
        """By default it shows live samples in training, and then the run's own."""
        super().__init__()
        self._live, self._across, self._lines = live, 1, Axis()
        self._picked: str | None = None

    def is_live(self, scene: Scene) -> bool:
        return not scene.episode.is_sample if self._live is None else self._live

    def move(self, across: int, down: int) -> None:
        self.pick(self.row.index + across + down * self._across)

    def enter(self, controller: Controls) -> None:
        if self._picked is not None:
            if self.is_live(controller.scene):
                controller.run(open_as_prompt(controller.scene, self._picked), self.release)
            else:
                controller.run(f"goto sample {self.row.index + 1} end", self.release)

    def draw(self, canvas: Canvas, scene: Scene) -> None:
        live, self._picked = self.is_live(scene), None
        self.title = "Samples · the run's own, so far"
        if live:
            samples, fresh, status = live_samples(scene)
            empty = "These weights meet a fault." if fresh else status or "Drawing…"
            about = ["from these weights"] * (canvas.width >= 44 or scene.temperature is None)
            about += [] if scene.temperature is None else [f"at {scene.temperature:g}"]
            about = [*about[-1:], str(scene.cut)] if scene.cut else about
            what = "Live samples" if scene.timeline.prompt is None else "Completions"
            self.title = f"{what} · {', '.join(about)}"
        else:
            samples, empty = drawn_samples(scene), "None has been drawn yet."
        if not samples:
            raise NothingToShow(empty)
        growing = not live and scene.episode.is_sample and scene.moment.event < scene.moment.events
        origins = _origins(scene, samples[: len(samples) - growing]) + [None] * growing
        picked = self.row.clamp(len(samples), 0 if live else len(samples) - 1)
        self._draw_grid(canvas, samples, origins)
        self.note = _legend(origins, canvas.width - 2)
        self._picked = samples[picked]
        self.enter_does = "runs it as a prompt" if live else "goes there"
        self.detail = f"sample {picked + 1}: {samples[picked]}  {origins[picked] or ''}".rstrip()

    def _draw_grid(self, canvas: Canvas, samples: list[str], origins: Origins) -> None:
        """As few columns as will hold them all."""
        widest = max(10, *map(width_of, samples[-200:])) + 3
        needed = -(-len(samples) // max(1, canvas.height))
        self._across = across = max(1, min(needed, (canvas.width + 1) // widest))
        width, self.row.room = (canvas.width + 1) // across, canvas.height
        lines = self._lines.window(
            -(-len(samples) // across), canvas.height, self.row.index // across
        )
        first = lines.start * across
        for i in range(first, min(len(samples), lines.stop * across)):
            y, x = divmod(i - first, across)
            origin = origins[i]
            mark, style = MARKS[origin] if origin else (" ", "bold")
            text = fit(samples[i] or "(empty)", width - 3).rstrip()
            canvas.put(x * width, y, mark, style)
            if i == self.row.index and (self.focused or self.held):
                style += " reverse"
            end = canvas.put(x * width + 2, y, text, style)
            if origin and width >= widest + 16:
                canvas.put(max(end + 1, x * width + widest + 1), y, origin, "dim")
        canvas.on_click(*canvas.rect, lambda x, y: self.pick(first + y * across + x // width))


def _origins(scene: Scene, samples: list[str]) -> Origins:
    """Without the whole data set, only those trained on can be told."""
    if (corpus := corpus_of(scene)) is None:
        return [None] * len(samples)
    trained, whole = scene.trained, is_whole(corpus, scene)
    found = (corpus.origin(text, trained) for text in samples)
    return [origin if whole or origin is Origin.TRAINED else None for origin in found]


def _legend(origins: Origins, room: int) -> str:
    """Each sample has one mark, so those trained on aren't counted again as in the data set."""
    counts = Counter(origins)
    listed = list(MARKS) if counts[Origin.NEW] or counts[Origin.IN_DATA] else [Origin.TRAINED]
    full = "  ".join(f"{MARKS[origin][0]} {counts[origin]} {origin}" for origin in listed)
    brief = " ".join(f"{MARKS[origin][0]} {counts[origin]} {BRIEFLY[origin]}" for origin in listed)
    return "" if not any(origins) else full if len(full) <= room else brief
