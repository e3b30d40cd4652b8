"""An expression's value at every iteration of a run."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from itertools import islice
from typing import NamedTuple

import numpy as np

from ..analysis.history import count_iterations, stride
from ..analysis.memo import memo
from ..arrays import Floats, Ints
from ..errors import CommandError
from ..progress import Progress, silent
from ..recording.episode import Episode, Phase
from ..recording.timeline import Outcome, Run, Step
from .expressions import read
from .expressions.events import EventScope
from .expressions.interpreter import FUNCTIONS, over_rows
from .expressions.names import OF_THE_EPISODE, KnownNames
from .expressions.outcomes import NeedsEpisode, OutcomeScope
from .expressions.phase_events import PhaseEvents
from .expressions.scope import NameScope
from .expressions.syntax import Expression
from .expressions.values import Numbers
from .scan import Scanned, scan

MOST_CURVES = 64
BLOCK = 500_000
"""Iterations times parameters that are evaluated at once."""
Lengths = Callable[[Floats], Floats]
READY_MADE: dict[str, tuple[str, Callable[[Step, Lengths], Floats]]] = {
    "gradient-sizes": ("the length of each matrix's gradient", lambda s, length: length(s.grad)),
    "update-ratios": (
        "the length of each matrix's update, over its own",
        lambda s, length: length(s.updated - s.data) / length(s.data),
    ),
}


class Series(NamedTuple):
    text: str
    phase: Phase
    """It is read where this phase of each iteration ends."""
    names: Sequence[str]
    """Of its curves; none if it is a single number."""
    stride: int
    values: Floats
    """[point, curve], with NaN where there is none. It stops short of a fault."""

    @property
    def iterations(self) -> Ints:
        return 1 + self.stride * np.arange(len(self.values))


def series(run: Run, text: str, progress: Progress = silent) -> Series:
    latest: dict[str, Series] = memo(run, "series")
    if (found := latest.get(text)) is None:
        found = _series(run, text, progress)
        latest.clear()
        latest[text] = found
    return found


def _series(run: Run, text: str, progress: Progress) -> Series:
    if text in READY_MADE:
        return _by_matrix(run, text, progress)
    expression = Expression(text)
    index = run.index_of(1, False, progress)
    if index is None or not (first := run.episode(index, progress)):
        raise CommandError("this run has no iterations to plot")
    known = KnownNames(run, first)
    try:
        return _from_steps(run, expression, known, progress)
    except NeedsEpisode:
        return _from_episodes(run, expression, known, progress)


def _stretch_means(values: Floats, count: int) -> Floats:
    """The mean of the rows that have a value, in each of `count` stretches of the run."""
    starts, known = np.unique(np.arange(count) * len(values) // count), np.isfinite(values)
    with np.errstate(all="ignore"):
        sums = np.add.reduceat(np.where(known, values / len(values), 0), starts)
        means: Floats = sums / np.add.reduceat(known, starts, dtype=int) * len(values)
    return means


def sparklines(values: Floats, width: int) -> list[str]:
    """For each column, a bar for each stretch of the run. They share one scale."""
    means = _stretch_means(values, width) / 2
    low, high = np.fmin.reduce(means, None), np.fmax.reduce(means, None)
    steps = np.nan_to_num(((means - low) / (high - low or 1) * 6).round() + 1).astype(int)
    return ["".join(" ▁▂▃▄▅▆▇"[step] for step in strip) for strip in steps.T.tolist()]


def _steps(run: Run, progress: Progress) -> tuple[Iterator[Step], int]:
    end = count_iterations(run, progress)

    def steps() -> Iterator[Step]:
        for step in run.steps(0, end, progress):
            progress("plotting", step.number, end)
            yield step

    return steps(), stride(end)


def _by_matrix(run: Run, text: str, progress: Progress) -> Series:
    matrices = {name: nodes for name, nodes in run.parameters.items() if nodes.size}
    starts = [int(nodes.flat[0]) for nodes in matrices.values()]
    steps, apart = _steps(run, progress)
    with np.errstate(all="ignore"):
        rows = [
            READY_MADE[text][1](step, lambda x: np.sqrt(np.add.reduceat(x * x, starts)))
            for step in islice(steps if starts else (), 0, None, apart)
        ]
    if not rows:
        raise CommandError("this run updates no weights, so there is nothing to plot")
    values = np.where(np.isfinite(rows), rows, np.nan)
    phase = Phase.ADAM if text == "update-ratios" else Phase.BACKWARD
    return Series(text, phase, list(matrices), apart, values)


def _from_steps(run: Run, expression: Expression, known: KnownNames, progress: Progress) -> Series:
    """Weights, their gradients, the document and the loss need no iteration to be unfolded."""
    first = known.episode
    trial = _scope(first, Phase.BACKWARD, known)
    plain = expression.names - {"BOS", "iteration", "loss", "doc", *FUNCTIONS}
    if any((name,) not in trial.paths for name in plain):
        raise NeedsEpisode
    if Phase.BACKWARD not in first.phases or first.fault:
        raise NeedsEpisode
    names = _curve_names(expression, trial)
    wanted = {"data", *(getattr(part, "attr", "") for part in expression.parts)}
    steps, apart = _steps(run, progress)
    losses = run.all_losses(progress) if "loss" in expression.names else None

    def rows() -> Iterator[tuple[Outcome, dict[str, Floats]]]:
        state = first.moments._asdict() if first.moments else {}
        for number, data, grad, _, after in steps:
            if (number - 1) % apart == 0:
                fields = state | {"data": data, "grad": grad}
                loss = None if losses is None else losses[number - 1]
                outcome = Outcome(number, False, loss, run.doc(number - 1))
                yield outcome, {name: fields[name].copy() for name in wanted & fields.keys()}
            state = {name: after[name].copy() for name in wanted & after.keys()}

    found, waiting = [], rows()
    while block := list(islice(waiting, max(1, BLOCK // max(1, run.parameters.count)))):
        fields = {name: np.array([row[name] for _, row in block]) for name in block[0][1]}
        scope = OutcomeScope([each for each, _ in block], run.parameters, run.vocabulary, fields)
        found.append(_table(expression, scope, len(block), len(names) or 1))
    if not found:  # a script that updates nothing
        raise NeedsEpisode
    values = _not_empty(np.concatenate(found), expression, trial)
    return Series(expression.text, Phase.BACKWARD, names, apart, values)


def _from_episodes(
    run: Run, expression: Expression, known: KnownNames, progress: Progress
) -> Series:
    """Read at the end of the first phase that gives it a value in iteration 1. Variables then hold
    their last value, which at the end of the backward pass they don't."""
    first, end = known.episode, count_iterations(run, progress)
    order = [Phase.FORWARD, Phase.ADAM, Phase.BACKWARD]
    if (expression.names - {*OF_THE_EPISODE}).isdisjoint(known.variables()):
        order = [Phase.FORWARD, Phase.BACKWARD, Phase.ADAM]
    scopes = [_scope(first, phase, known) for phase in order if phase in first.phases]
    valued = (s for s in scopes if np.isfinite(_table(expression, s, 1, MOST_CURVES)).any())
    scope = next(valued, scopes[0])
    phase, names, apart = scope.phase.phase, _curve_names(expression, scope), stride(end)
    rows, width = list[Floats](), MOST_CURVES if names else 1

    def points(scanned: Scanned) -> Floats | None:
        """One row or none. None for an iteration that faults or lacks the phase."""
        episode = scanned.episode
        if episode.is_sample or (episode.number - 1) % apart:
            return np.zeros((0, width))
        if not scanned.sound and (episode.fault or phase not in episode.phases):
            return None
        return _table(expression, _scope(episode, phase, known), 1, width)

    indices = range(first.index, sys.maxsize)
    with closing(scan(run, indices, points, "plotting", progress, _is_iteration)) as found:
        for some in found:
            if some is None:
                break
            rows.extend(some)
    values = _not_empty(np.reshape(rows, (-1, width)), expression, scope)
    columns = np.flatnonzero(np.isfinite(values).any(axis=0))
    if names and columns[-1] >= len(names):  # a list with an item for each position
        names = [f"item {i}" for i in range(columns[-1] + 1)]
    return Series(expression.text, phase, names, apart, values[:, : len(names) or 1])


def _is_iteration(outcome: Outcome, index: int) -> bool:
    return not outcome.is_sample


def _not_empty(values: Floats, expression: Expression, trial: EventScope) -> Floats:
    if not np.isfinite(values).any():
        trial.strict = True
        read(expression, trial)  # which may say why
        raise CommandError(f"{expression.text:.40} has no value at the end of any iteration")
    return values


def _scope(episode: Episode, phase: Phase, known: KnownNames) -> EventScope:
    events = PhaseEvents(episode, phase, sound=True)
    return EventScope(events, np.array([len(events)]), known)


def _curve_names(expression: Expression, scope: EventScope) -> list[str]:
    """It also refuses what can't be plotted."""
    ((_, value),) = over_rows(expression, expression.tree, scope)
    if not isinstance(value, Numbers):
        raise expression.error(expression.tree, "this is text, and a plot needs numbers")
    if value.layout.is_single:
        return []
    if items := getattr(expression.tree, "elts", None):
        return list(map(expression.source, items))
    return [f"item {i}" for i in range(value.values.shape[1])]


def _table(expression: Expression, scope: NameScope, rows: int, width: int) -> Floats:
    table = np.full((rows, width), np.nan)
    for own, value in over_rows(expression, expression.tree, scope):
        if isinstance(value, Numbers):
            if (count := value.values.shape[1]) > MOST_CURVES:
                advice = (
                    f"a plot has at most {MOST_CURVES} curves: pick an item, or use norm or max"
                )
                raise expression.error(expression.tree, f"this has {count:,} numbers, and {advice}")
            table[own, :count] = np.where(value.known, value.values, np.nan)[:, :width]
    return table
