"""On request: how the weights at the cursor do on documents that the run never trains on."""

from functools import lru_cache
from typing import TYPE_CHECKING

from ...canvas.canvas import Canvas
from ...engine.analysis.evaluation import Evaluation, evaluate
from ...engine.errors import CommandError
from ...engine.recording.episode import Phase
from ...engine.recording.moment import Moment
from ...engine.run.builtin import BuiltinRun
from ...engine.text import counted, exact, number
from ...widgets.listing import ListPanel
from ...widgets.scene import Scene

if TYPE_CHECKING:
    from ...screen.controller import Controller

When = tuple[int, int]
"""Iterations finished, and updates made since."""


@lru_cache(maxsize=1)
def _sizes(run: BuiltinRun) -> tuple[int, int, str]:
    """How many documents are unseen and how many trained on, or why that isn't known."""
    try:
        unseen, training = run.split()
    except CommandError as error:
        return 0, 0, str(error)
    return len(unseen), len(training), ""


class UnseenPanel(ListPanel):
    """Results stay as the cursor moves on, until the run is edited."""

    title = "Unseen documents"

    def __init__(self) -> None:
        super().__init__()
        self._run: BuiltinRun | None = None
        self._results: dict[When, Evaluation] = {}
        self._request: tuple[object, When, Moment] | None = None
        self._status = ""

    def enter(self, controller: "Controller") -> None:
        scene = controller.scene
        if scene and scene.run and _sizes(scene.run)[0]:
            self._poll(scene)
            moment = scene.run_moment
            updates = moment.event % moment.events if moment.phase is Phase.ADAM else 0
            self._request = object(), (scene.trained, updates), moment

    def points(self, scene: Scene) -> dict[int, float]:
        self._poll(scene)
        return {trained: result.unseen for (trained, _), result in self._results.items()}

    def _poll(self, scene: Scene) -> None:
        if scene.run is not self._run:
            self._run, self._results, self._request = scene.run, {}, None
        self._status = ""
        if self._request and (run := scene.run):
            key, when, moment = self._request
            found = scene.later("unseen", key, lambda progress: evaluate(run, moment, progress))
            self._status = found.status
            if found.fresh and found.value:
                self._results[when], self._request = found.value, None
                self.release()

    def draw(self, canvas: Canvas, scene: Scene) -> None:
        self._poll(scene)
        if scene.run is None:
            canvas.notice("Only the built-in model can be run on other documents.")
            return
        unseen, training, unknown = _sizes(scene.run)
        if unknown:
            canvas.notice(f"{unknown[0].upper()}{unknown[1:]}.")
            return
        if not unseen:
            canvas.notice(
                "This run trains on every document, so none is left to test on. "
                "Fewer --num-steps than documents would leave some."
            )
            return
        self.title = f"Unseen documents · mean loss on {unseen:,}"
        if self._status:
            canvas.put(0, canvas.height - 1, self._status, "accent bold")
            canvas = canvas.part(0, 0, height=canvas.height - 1)
        if not self._results:
            canvas.notice(
                f"The run never trains on {counted(unseen, 'document')}. "
                "Press v to test these weights on them."
            )
            return
        canvas.put(0, 0, "iterations  unseen  training set", "dim")
        results = sorted(self._results.items())
        latest = sorted(self._results).index(next(reversed(self._results)))
        for i, y in self.rows(canvas, 1, len(results), latest):
            (trained, updates), result = results[i]
            canvas.spans(
                0,
                y,
                (f"{trained:,}{'+' * bool(updates)}".rjust(10), ""),
                (number(result.unseen).rjust(8), "good bold"),
                (number(result.training).rjust(14), "data"),
            )
            if i == self.row.index:
                self.detail = (
                    f"mean loss {exact(result.unseen)} on {unseen:,} unseen, "
                    f"{exact(result.training)} on the run's {training:,}"
                )
        self.add_note("v tests at the cursor")
