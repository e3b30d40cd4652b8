"""What a study has found so far."""

import math
from collections.abc import Sequence
from statistics import fmean, median
from typing import NamedTuple

import numpy as np

from ..analysis.memo import memo
from ..arrays import Floats
from ..text import counted
from .statistics import PairedDifference, judge
from .study import Study
from .trial import Trial

FEW_DOCUMENTS = 30


class Band(NamedTuple):
    mean: Floats
    low: Floats
    high: Floats
    """Of the seeds' curves. NaN where none has got that far."""


class Standing(NamedTuple):
    """One contender."""

    label: str
    trials: dict[int, Trial]
    """By seed, those that have finished."""
    held_out: Sequence[float | None] = ()
    """By seed. None after a fault, or until it finishes."""
    against_first: PairedDifference | None = None

    @property
    def faults(self) -> dict[int, str]:
        return {seed: trial.fault for seed, trial in self.trials.items() if trial.fault}

    @property
    def mean(self) -> float | None:
        """None after a fault, since the mean of the survivors would flatter it."""
        known = [loss for loss in self.held_out if loss is not None]
        return fmean(known) if known and not self.faults else None

    @property
    def parameters(self) -> int | None:
        return max((trial.parameters for trial in self.trials.values()), default=0) or None

    @property
    def seconds(self) -> float | None:
        """To train once."""
        return median(trial.seconds for trial in self.trials.values()) if self.trials else None

    @property
    def samples(self) -> Sequence[str]:
        return self.trials[0].samples if 0 in self.trials else ()

    @property
    def iterations(self) -> int:
        return max((trial.trend.end for trial in self.trials.values()), default=0)

    def band(self, iterations: Floats) -> Band:
        curves = np.array(
            [iterations * np.nan, *(t.trend.at(iterations) for t in self.trials.values())]
        )
        with np.errstate(all="ignore"):
            mean = np.nansum(curves, axis=0) / np.isfinite(curves).sum(axis=0)
        return Band(mean, np.fmin.reduce(curves), np.fmax.reduce(curves))


class Results(NamedTuple):
    standings: Sequence[Standing]
    seeds: int
    """The most that any contender has finished."""
    documents: int
    letter_pairs: float | None
    unfinished: int
    notes: Sequence[str]


def results_of(study: Study) -> Results:
    """The screen asks before every frame, so they are judged anew only when a run has finished."""
    latest: dict[int, Results] = memo(study, "results")
    trials = dict(study.trials)
    if (found := latest.get(len(trials))) is None:
        latest.clear()
        found = latest[len(trials)] = _judged(study, trials)
    return found


def _judged(study: Study, trials: dict[tuple[int, int], Trial]) -> Results:
    """A document that any run trained on counts for none."""
    plan, seeds = study.plan, range(study.seeds)
    scores = {key: trial.scores for key, trial in trials.items() if trial.scores is not None}
    unseen = np.isfinite([plan.letter_pairs, *scores.values()]).all(axis=0)
    count, notes = int(unseen.sum()), list(plan.notes)
    losses = {key: float(found[unseen].mean()) for key, found in scores.items() if count}
    outcomes = losses | {key: math.inf for key, trial in trials.items() if trial.fault}
    standings = []
    for which, (label, *_) in enumerate(plan.contenders):
        paired = [seed for seed in seeds if (0, seed) in outcomes and (which, seed) in outcomes]
        first, later = ([outcomes[side, seed] for seed in paired] for side in (0, which))
        own = {seed: trials[which, seed] for seed in seeds if (which, seed) in trials}
        held_out = [losses.get((which, seed)) for seed in seeds]
        difference = judge(first, later, len(plan.contenders) - 1) if which else None
        curves = [trial.trend.losses.tobytes() for trial in own.values() if not trial.fault]
        if len(curves) > 1 == len(set(curves)):
            notes.append(f"Every seed gave {label} the same losses, so its luck is unmeasured.")
        standings.append(Standing(label, own, held_out, difference))
    if not count:
        notes.append("Between them the runs trained on every document, so none could be scored.")
    elif count < FEW_DOCUMENTS:
        notes.append(
            f"Only {counted(count, 'document')} to test on: others might rank them otherwise."
        )
    pairs = float(plan.letter_pairs[unseen].mean()) if count else None
    done = max(len(each.trials) for each in standings)
    return Results(standings, done, count, pairs, study.total - len(trials), notes)
