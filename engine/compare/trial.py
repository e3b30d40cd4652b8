"""One run of a comparison, boiled down to the little that is kept of it."""

import time
from collections.abc import Callable, Sequence
from contextlib import closing
from typing import NamedTuple

import numpy as np

from ..analysis.held_out import after
from ..arrays import Floats
from ..progress import Progress
from ..recording.edits import Edit
from ..recording.timeline import Run

POINTS = 200
SAMPLES = 20


class Trend(NamedTuple):
    """A run's losses, smoothed, at no more than POINTS of its iterations."""

    iterations: Floats
    losses: Floats

    @classmethod
    def of(cls, losses: Floats) -> "Trend":
        ends = np.unique(np.linspace(1, len(losses), min(POINTS, len(losses))).round().astype(int))
        # The window ignores the run's length, so runs that begin alike are drawn alike.
        starts = ends - np.maximum(np.minimum(ends // 2 + 1, 100), ends // 10)
        with np.errstate(all="ignore"):
            sums = np.append(0, np.cumsum(losses))
            return cls(ends.astype(float), (sums[ends] - sums[starts]) / (ends - starts))

    @property
    def end(self) -> int:
        return int(self.iterations[-1]) if len(self.iterations) else 0

    def at(self, iterations: Floats) -> Floats:
        """NaN past the end."""
        return np.interp(iterations, *self, right=np.nan) if self.end else iterations * np.nan


class Trial(NamedTuple):
    trend: Trend
    parameters: int
    seconds: float
    samples: Sequence[str] = ()
    fault: str = ""
    scores: Floats | None = None
    """Each held-out document's loss, or NaN if the run trained on it after all."""


def run_trial(
    make: Callable[[], Run],
    edits: Sequence[Edit],
    docs: Sequence[str],
    with_samples: bool,
    progress: Progress,
) -> Trial:
    with closing(make()) as original, closing(original.edited(edits) if edits else original) as run:
        return examine(run, docs, with_samples, progress)


def examine(run: Run, docs: Sequence[str], with_samples: bool, progress: Progress) -> Trial:
    """Train it to the end, and score it on `docs`."""
    if run.settings:
        run.index_of(1, False, progress)  # the model is traced, which isn't part of the time
    began, losses = time.perf_counter(), run.all_losses(progress)
    seconds = time.perf_counter() - began
    trial = Trial(Trend.of(losses), run.parameters.count, seconds, fault=_fault(run, progress))
    if with_samples and not trial.fault:
        trial = trial._replace(samples=run.samples(progress)[:SAMPLES])
    if trial.fault or not docs:
        return trial
    if not (len(losses) and (end := after(run, len(losses), progress))):
        return trial._replace(fault="it ended without training")
    scores = run.document_losses(end, docs, progress)
    if not np.isfinite(scores).all():
        return trial._replace(fault="its loss on a held-out document is not finite")
    seen = _trained_on(run, docs, progress)
    scores[[doc in seen for doc in docs]] = np.nan
    return trial._replace(scores=scores)


def _fault(run: Run, progress: Progress) -> str:
    """What cut its training short, if anything did."""
    if run.settings and len(run.losses) == run.settings.num_steps:
        return ""
    last = run.episode(run.last_index(progress), progress)
    if last and last.fault and not last.is_sample:
        return f"iteration {last.number:,}: {last.fault.message}"
    return ""


def _trained_on(run: Run, docs: Sequence[str], progress: Progress) -> set[str]:
    """Which of `docs`. There can be some only if a script kept them among its own."""
    if run.settings or {*docs}.isdisjoint(run.documents or ()):
        return set()
    return {*run.split(progress)[1]}.intersection(docs)
