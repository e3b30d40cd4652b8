"""On request: how the weights at the cursor do on documents that the run never trains on."""

from ...canvas.canvas import Canvas
from ...engine.analysis.evaluation import Evaluation, evaluate
from ...engine.recording.episode import Phase
from ...engine.recording.moment import Moment
from ...engine.recording.timeline import Run
from ...engine.text import counted, exact, number
from ...widgets.controls import Controls
from ...widgets.listing import ListPanel
from ...widgets.scene import Scene

When = tuple[int, int]
"""Iterations finished, and updates made since."""


class UnseenPanel(ListPanel):
    """Results stay as the cursor moves on, until the run is edited."""

    title = "Unseen documents"
    enter_does = "tests at the cursor"

    def __init__(self) -> None:
        super().__init__()
        self._run: Run | None = None
        self._results: dict[When, Evaluation] = {}
        self._request: tuple[object, When, Moment] | None = None
        self._status = ""

    def enter(self, controller: Controls) -> None:
        if scene := controller.scene:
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
        run = scene.run
        if self._request and (split := scene.later("split", run, run.split)).fresh:
            if not (split.value and split.value[0]):
                return
            key, when, moment = self._request
            found = scene.later("unseen", key, lambda progress: evaluate(run, moment, progress))
            self._status = found.status
            if found.fresh and found.value:
                self._results[when], self._request = found.value, None
                self.release()

    def draw(self, canvas: Canvas, scene: Scene) -> None:
        self._poll(scene)
        split = scene.later("split", scene.run, scene.run.split)
        if not (split.fresh and split.value):
            canvas.notice(split.status)
            return
        unseen, training = map(len, split.value)
        if not unseen:
            canvas.notice(
                "This run trains on every document, so none is left to test on. "
                "Fewer iterations than documents would leave some."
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
