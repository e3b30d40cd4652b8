"""The loss over the whole run, with the cursor on it, and an edited run beside the original."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import NamedTuple

import numpy as np

from ...canvas.canvas import Canvas, Span
from ...canvas.chart import Plot, PlotArea
from ...canvas.plot import Curve, column_of, row_of, smoothed
from ...engine.analysis.comparison import first_difference
from ...engine.analysis.cross_entropy import guessing_loss
from ...engine.arrays import Floats
from ...engine.text import counted, exact, number
from ...widgets.charted import ChartedPanel
from ...widgets.scene import NothingToShow, Scene
from .hits import MARK, hits_of, mark_hits

ROWS_FOR_DOTS = 14
"""In fewer, each iteration's own loss would hide the mean and squash its scale."""
DROPPED_FIRST = {"dim": 0, "data": 1, "accent": 2, "grad": 3}
"""From a crowded legend, by style."""


class Tested(NamedTuple):
    """Losses on unseen documents, by the number of iterations finished."""

    asked_for: Mapping[int, float] = {}
    curve: Mapping[int, float] = {}
    letter_pairs: float | None = None
    close_up: bool = False
    """Leave out each iteration's own loss, so that the curves stand apart."""


def document_at(scene: Scene, step: int) -> str:
    """The start of an iteration's document, or nothing if that isn't known."""
    return (scene.run.doc(step) or "")[:200] if step < len(scene.run.losses) else ""


class LossCurvePanel(ChartedPanel):
    title = "Loss"

    def __init__(
        self, raw: bool = False, tested: Callable[[Scene], Tested] = lambda scene: Tested()
    ) -> None:
        """`raw` adds each iteration's own loss, and a legend."""
        super().__init__()
        self.raw, self._tested = raw, tested

    def draw(self, canvas: Canvas, scene: Scene) -> None:
        run, losses = scene.run, scene.run.losses
        before, tested = scene.runs.overlaid, self._tested(scene)
        name, original = (before.label, before.losses) if before else ("", losses[:0])
        if run.edits:
            name, original = "original", scene.original.losses
        count = max(run.num_iterations or 0, len(losses), len(original))
        window = _window(count)
        mean = f"mean of the last {window}" if window > 1 else "each iteration"
        self.title = "Loss · lower is better" if self.raw else f"Loss · {mean}"
        if not count or canvas.height < 2 + self.raw:
            raise NothingToShow("No iteration has finished yet.")

        dots = self.raw and window > 1 and canvas.height >= ROWS_FOR_DOTS and not tested.close_up
        guess = scene.later("guess", scene.original, partial(guessing_loss, scene.original)).value

        def plots() -> list[Plot]:
            curves = [Curve(losses, "dim", joined=False)] * dots
            curves.append(Curve(smoothed(original, window), "violet"))
            curves.append(Curve(smoothed(losses, window), "accent"))
            if tested.letter_pairs is not None:
                curves.insert(dots, Curve(np.full(count, tested.letter_pairs), "grad"))
            if tested.curve:
                steps = np.arange(1, max(tested.curve) + 1)
                between = np.interp(steps, [*tested.curve], [*tested.curve.values()])
                curves.insert(len(curves) - (not tested.close_up), Curve(between, "good"))
            level = f"guessing: ln {len(run.vocabulary or ())} = {guess:.2f}" if guess else ""
            return [Plot(curves, guess, level)]

        area = canvas.part(0, self.raw)
        key = run, guess, _progress_key(len(losses), count), _progress_key(len(original), count)
        (frame,) = self.chart(
            area, scene, count, (key, before, dots, len(tested.curve), tested.letter_pairs), plots
        ).frames
        legend: list[Span] = [("⠢⠂ each iteration", "dim")] * dots + [(f"━ {mean}", "accent")]
        if len(original):
            legend.append((f"━ {name}", "violet"))
            self.note = "" if self.raw else f"violet: {'the ' * bool(run.edits)}{name}"
        if tested.curve:
            legend.append(("━ held-out", "good"))
        if tested.letter_pairs is not None:
            legend.append((f"━ letter pairs {number(tested.letter_pairs, 3)}", "grad"))
        if parted := first_difference(original, losses):
            x = frame.area.x + column_of(parted - 1, count, frame.area.width)
            area.put(x, frame.area.height - 1, "▲", "violet bold")
            legend.append((f"▲ parts at {parted:,}", "violet"))
        if hits := hits_of(scene)[0]:
            mark_hits(area.part(*frame.area), hits, count)
            legend.append((f"{MARK} {counted(hits.total, 'hit')}", "bad"))
        now = scene.step
        if self.raw and scene.loss_is_known(now) and now < len(losses):
            _mark(area, frame, now, losses[now], count, "●", "data bold")
            legend.insert(dots, ("● this one", "data"))
        if points := tested.asked_for:
            for trained, loss in points.items():
                _mark(area, frame, min(trained, count - 1), loss, count, "◆", "good bold")
            legend.append((f"◆ unseen {number(loss)}", "good"))
        if self.raw:
            while len(legend) > 1 and sum(len(text) + 2 for text, _ in legend) > canvas.width + 2:
                legend.remove(min(legend, key=lambda span: DROPPED_FIRST.get(span[1], 9)))
            canvas.spans(0, 0, *((f"{text}  ", style) for text, style in legend))
            self.note = "← → or a click picks an iteration"
            self.hint("enter", "goes there")
        self.detail = self._about(scene, losses, original)

    def _about(self, scene: Scene, losses: Floats, original: Floats) -> str:
        step, parts = self.column.index, [f"iteration {self.iteration:,}"]
        if step < len(losses) and (self.held or scene.loss_is_known(step)):
            parts.append(f"loss = {exact(losses[step])}")
            if step < len(original) and original[step] != losses[step]:
                parts.append(f"(was {exact(original[step])})")
        else:
            parts.append("loss not computed yet")
        return "  ".join([*parts, document_at(scene, step)])


class DifferencePanel(ChartedPanel):
    title = "Edited − original · below 0 is better"

    def draw(self, canvas: Canvas, scene: Scene) -> None:
        edited, original = scene.run.losses, scene.original.losses
        both = min(len(edited), len(original))
        if not both:
            raise NothingToShow("No iteration has finished in both.")
        count = scene.run.num_iterations or both

        def plots() -> list[Plot]:
            change = edited[:both] - original[:both]
            mean = Curve(smoothed(change, _window(count)), "accent")
            return [Plot([Curve(change, "dim", joined=False), mean], 0.0)]

        key = scene.run, _progress_key(both, count)
        (frame,) = self.chart(canvas, scene, count, key, plots).frames
        if (now := scene.step) < both and scene.loss_is_known(now):
            _mark(canvas, frame, now, edited[now] - original[now], count, "●", "data bold")
        if (step := self.column.index) < both:
            losses = f"{exact(original[step])} → {exact(edited[step])}"
            self.detail = f"iteration {step + 1:,}  loss {losses}"


def _progress_key(done: int, iterations: int) -> int:
    """Changes no more finely than a plot can show, so that a long run isn't redrawn in vain."""
    return -(-done * 2000 // iterations) + (done == iterations)


def _window(iterations: int) -> int:
    """How many losses are averaged into each point of the smooth curve."""
    return max(1, min(iterations // 20, 5000))


def _mark(
    canvas: Canvas, frame: PlotArea, step: int, loss: float, count: int, sign: str, style: str
) -> None:
    """One point, over the curves and the cursor's line. An arrow if it is off the scale."""
    area, shown = canvas.part(*frame.area), max(frame.low, min(frame.high, loss))
    x, y = column_of(step, count, area.width), row_of(shown, frame.low, frame.high, area.height)
    area.put(x, y, sign if shown == loss else "↓" if loss < shown else "↑", style)
