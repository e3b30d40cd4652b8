"""An edited run, set against the run that it was made from."""

from itertools import zip_longest
from typing import NamedTuple

import numpy as np

from ..arrays import Floats
from ..progress import Progress, silent
from ..recording.timeline import Run

RECENT = 100
"""How many of the last losses a comparison averages, since each is one document's."""


class RunResult(NamedTuple):
    """All that a run gives. A fault cuts it short."""

    losses: Floats
    samples: list[str]


class Comparison(NamedTuple):
    original: RunResult
    edited: RunResult

    @property
    def parted(self) -> int | None:
        """The first iteration, from 1, whose loss differs in any bit or that only one finishes."""
        ours, theirs = self.original.losses, self.edited.losses
        shorter = min(len(ours), len(theirs))
        return first_difference(ours, theirs) or (shorter + 1 if len(ours) != len(theirs) else None)

    @property
    def changed_samples(self) -> list[int]:
        """The samples that differ, from 1."""
        pairs = zip_longest(self.original.samples, self.edited.samples)
        return [number for number, (old, new) in enumerate(pairs, 1) if old != new]


def compare(original: Run, edited: Run, progress: Progress = silent) -> Comparison:
    """Runs both to their end."""
    return Comparison(_result(original, progress), _result(edited, progress))


def first_difference(ours: Floats, theirs: Floats) -> int | None:
    """Where two loss curves first part, from 1, looking only as far as both have got."""
    shorter = min(len(ours), len(theirs))
    differing = np.flatnonzero(ours[:shorter] != theirs[:shorter])
    return int(differing[0]) + 1 if len(differing) else None


def _result(run: Run, progress: Progress) -> RunResult:
    samples = run.samples(progress)
    return RunResult(run.losses, samples)
