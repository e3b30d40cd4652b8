"""Ruling out whole iterations of the built-in model without unfolding them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from ...arrays import Mask
from ...progress import Progress
from ...run.builtin import BuiltinRun
from ...run.trainer import CHUNK_WORK
from ..expressions.phase_events import PhaseEvents
from ..expressions.syntax import names_in
from .bounds import bounds
from .kinds import Breakpoint, Conditional, Located, Watchpoint
from .outline import KIND_PHASES, OF_SAMPLES, Outline

FIRST_BATCH = 4


class Sieve:
    """It may keep an iteration in which nothing stops. It never drops one where something does."""

    def __init__(
        self, run: BuiltinRun, breakpoints: Sequence[Breakpoint], progress: Progress
    ) -> None:
        self._run, self._breakpoints, self._progress = run, breakpoints, progress

    def batches(self, index: int, way: int) -> Iterator[tuple[range, Sequence[int]]]:
        """Ever longer batches of episodes from `index` on, each with those worth searching."""
        run, size = self._run, FIRST_BATCH
        while index >= 0:
            if way > 0 and index < run.num_iterations:
                run.trainer.reach(min(index + size, run.num_iterations), self._progress)
            if index >= (trained := len(run.losses)):  # a sample, or an iteration with a fault
                batch = range(index, index + 1)
                yield batch, batch
            else:
                batch = range(index, max(-1, min(index + way * size, trained)), way)
                yield batch, self._kept(batch)
            index = batch[-1] + way
            size = min(2 * size, max(FIRST_BATCH, CHUNK_WORK // run.job.parameters.count))

    def _kept(self, batch: range) -> list[int]:
        steps = range(max(0, min(batch) - 1), max(batch) + 1)
        outline = Outline(self._run, steps, self._progress)
        kept = np.zeros(len(outline.steps), bool)
        wanted = np.array(batch) - outline.steps.start
        for point in self._breakpoints:
            doubtful = ~kept
            for closely in False, True:
                if doubtful[wanted].any():
                    doubtful &= self._may_stop(point, outline, closely)
            kept |= doubtful
        return [step for step in batch if kept[step - steps.start]]

    def _may_stop(self, point: Breakpoint, outline: Outline, closely: bool) -> Mask:
        if isinstance(point, Watchpoint):
            if names_in(point.expression.tree) <= OF_SAMPLES | {"len"}:
                return np.zeros(len(outline.steps), bool)
            low, high, sure = bounds(point.expression, outline, closely, watching=True)
            steady = _always(outline, sure & (low == high) & (low == low[:, :1, :1]))
            return ~(_twice(steady) & _always(outline, low == np.roll(low, 1, axis=0)))
        if isinstance(point, Conditional):
            low, high, sure = bounds(point.condition, outline, closely).truth
            return ~(_always(outline, high == 0) | _twice(_always(outline, sure & (low > 0))))
        assert isinstance(point, Located)
        there = self._kinds[point][None, :, None, None]
        if point.condition and there.any():
            if closely:
                trace = self._run.job.training_tape().trace
                outline = replace(outline, visits=point.place.visits(trace))
            there = there & (bounds(point.condition, outline, closely).truth.high > 0)
        return ~_always(outline, ~there)

    @cached_property
    def _kinds(self) -> dict[Breakpoint, Mask]:
        """The kinds of event that each place has. Every iteration runs the same code."""
        episode = self._run.episode(0, self._progress)
        assert episode
        stretches = [PhaseEvents(episode, phase) for phase in episode.phases]
        return {
            point: np.isin(
                KIND_PHASES, [s.phase for s in stretches if len(point.place.events(s, False))]
            )
            for point in self._breakpoints
            if isinstance(point, Located)
        }


def _always(outline: Outline, mask: Mask) -> Mask:
    """By step: it is true of every event."""
    always: Mask = np.broadcast_to(mask.all(axis=(1, 2, 3)), len(outline.steps))
    return always


def _twice(by_step: Mask) -> Mask:
    """True of a step and of the one before it."""
    twice: Mask = by_step & np.append(False, by_step[:-1])
    return twice
