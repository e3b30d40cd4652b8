"""Documents that the run never trains on: a curve of some, and all of them on request."""

from functools import partial

from ...canvas.canvas import Canvas
from ...engine.analysis.held_out import Evaluation, evaluate, held_out_points, line_to_beat
from ...engine.errors import CommandError
from ...engine.progress import Progress
from ...engine.recording.episode import Phase
from ...engine.recording.moment import Moment
from ...engine.recording.timeline import Run
from ...engine.text import counted, exact, number
from ...widgets.controls import Controls
from ...widgets.panel import Panel
from ...widgets.scene import NothingToShow, Scene
from .curve import Tested

When = tuple[int, int]
"""Iterations finished, and updates made since."""


def _fill_in(curve: dict[int, float], run: Run, progress: Progress) -> float | None:
    """Gives the line to beat. The panel says why, where nothing can be tested."""
    try:
        curve.update(held_out_points(run, progress))
        return line_to_beat(run, progress)
    except CommandError:
        return None


class UnseenPanel(Panel):
    """Results stay as the cursor moves on, until the run is edited."""

    title = "Unseen documents"
    enter_does = "tests at the cursor"

    def __init__(self) -> None:
        super().__init__()
        self._run: Run | None = None
        self._results: dict[When, Evaluation] = {}
        self._request: tuple[object, When, Moment] | None = None
        self._status = ""
        self._curve: dict[int, float] = {}
        """Another thread fills it in."""
        self._letter_pairs: float | None = None

    def enter(self, controller: Controls) -> None:
        scene, moment = controller.scene, controller.scene.run_moment
        self._poll(scene)
        updates = moment.event % moment.events if moment.phase is Phase.ADAM else 0
        self._request = object(), (scene.trained, updates), moment

    def tested(self, scene: Scene) -> Tested:
        self._poll(scene)
        asked_for = {trained: result.unseen for (trained, _), result in self._results.items()}
        return Tested(asked_for, dict(self._curve), self._letter_pairs, self.focused)

    def _poll(self, scene: Scene) -> None:
        if scene.run is not self._run:
            self._run, self._results, self._request = scene.run, {}, None
            self._curve = {}
        self._status = ""
        run, curve = scene.run, self._curve
        pairs = scene.later("held-out", (run, id(curve)), partial(_fill_in, curve, run))
        self._letter_pairs = pairs.current
        if self._request and (split := scene.later("split", run, run.split).current) and split[0]:
            key, when, moment = self._request
            found = scene.later("unseen", key, lambda progress: evaluate(run, moment, progress))
            self._status = found.status
            if found.current:
                self._results[when], self._request = found.current, None
                self.release()

    def _story(self) -> str:
        """What the finished curve shows."""
        if self._letter_pairs is None or not (curve := self._curve):
            return ""
        best, last = min(curve, key=curve.__getitem__), max(curve)
        words = f"Their loss ends at {number(curve[last])}"
        if best != last:
            words += f", up from {number(curve[best])} at iteration {best:,}"
        return f"{words}; letter pairs score {number(self._letter_pairs)}. "

    def draw(self, canvas: Canvas, scene: Scene) -> None:
        self._poll(scene)
        unseen, training = map(len, scene.later("split", scene.run, scene.run.split).needed())
        if not unseen:
            raise NothingToShow(
                "This run trains on every document, so none is left to test on. "
                + "--holdout 0.1 sets a tenth aside." * bool(scene.run.settings)
            )
        self.title = f"Unseen documents · mean loss on {unseen:,}"
        if self._status:
            canvas.put(0, canvas.height - 1, self._status, "accent bold")
            canvas = canvas.part(0, 0, height=canvas.height - 1)
        if not self._results:
            canvas.notice(
                f"The run never trains on {counted(unseen, 'document')}. "
                f"{self._story()}Press v to test these weights, and look closer."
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
