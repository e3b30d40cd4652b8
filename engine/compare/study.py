"""Training every contender with every seed, on all cores."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from functools import partial
from typing import NamedTuple

import numpy as np

from ..arrays import Floats
from ..errors import InputError, Interrupted, MicrogptError, NeedsConsent
from ..progress import Progress, silent
from ..recording.edits import Edit
from ..recording.timeline import Run
from .trial import Trend, Trial, run_trial

SEEDS = 8
MOST_CONTENDERS = 64
MOST_RUNS = 1024


class Contender(NamedTuple):
    label: str
    make: Callable[[int], Run]
    """Its run for a seed, counted from 0."""
    edits: Sequence[Edit] = ()


class Plan(NamedTuple):
    contenders: Sequence[Contender]
    """Each later one is judged against the first."""
    docs: Sequence[str]
    """Those held out."""
    letter_pairs: Floats
    """What counting letter pairs scores on each."""
    notes: Sequence[str] = ()


def check_size(contenders: int, seeds: int) -> None:
    if seeds < 1:
        raise InputError("a comparison needs at least one seed")
    if contenders > MOST_CONTENDERS or contenders * seeds > MOST_RUNS:
        raise InputError(
            f"{contenders:,} to compare × {seeds:,} seeds is {contenders * seeds:,} runs: "
            f"the limit is {MOST_CONTENDERS} to compare, and {MOST_RUNS:,} runs"
        )


class Study:
    """It begins at once, and goes seed by seed, so that what has finished is paired."""

    def __init__(self, plan: Plan, seeds: int, with_samples: bool = False) -> None:
        self.plan, self.seeds, self.stopped, self._with_samples = plan, seeds, False, with_samples
        self.trials: dict[tuple[int, int], Trial] = {}
        """By contender and seed. Other threads add to it."""
        threads = ThreadPoolExecutor(os.cpu_count(), "compare")
        self._futures = [
            threads.submit(self._try, which, seed)
            for seed in range(seeds)
            for which in range(len(plan.contenders))
        ]
        threads.shutdown(wait=False)

    @property
    def total(self) -> int:
        return self.seeds * len(self.plan.contenders)

    def finish(self, progress: Progress = silent) -> None:
        """Wait for it. Whatever interrupts this stops it, and keeps what has finished."""
        try:
            while wait(self._futures, 0.05).not_done:
                progress("comparing", len(self.trials), self.total)
            for future in self._futures:
                future.result()
        finally:
            self.stop()

    def stop(self) -> None:
        self.stopped = True
        wait(self._futures)

    def _check(self, what: str, done: int, total: int) -> None:
        if self.stopped:
            raise Interrupted

    def _try(self, which: int, seed: int) -> None:
        if self.stopped:
            return
        (_, make, edits), docs = self.plan.contenders[which], self.plan.docs
        try:
            trial = run_trial(
                partial(make, seed), edits, docs, self._with_samples and not seed, self._check
            )
        except Interrupted:
            return
        except NeedsConsent as request:
            self.stopped = True
            raise InputError(str(request)) from None
        except MicrogptError as error:
            trial = Trial(Trend.of(np.empty(0)), 0, 0, fault=str(error))
        except BaseException:
            self.stopped = True
            raise
        self.trials[which, seed] = trial
