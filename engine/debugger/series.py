"""An expression's value at every iteration of a run."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, replace
from itertools import islice
from typing import NamedTuple, Self

import numpy as np

from ..analysis.history import count_iterations, stride
from ..analysis.memo import memo
from ..arrays import Floats, Ints
from ..data.dataset import Vocabulary
from ..errors import CommandError
from ..progress import Progress, silent
from ..recording.episode import Episode, Phase
from ..recording.moment import Moment
from ..recording.nodes import Nodes
from ..recording.parameters import Parameters
from ..recording.timeline import Run, Step
from .breakpoints.search import THREADS, keep_freed_memory
from .expressions import read
from .expressions.events import EventScope
from .expressions.interpreter import FUNCTIONS, over_rows
from .expressions.names import OF_THE_EPISODE, KnownNames
from .expressions.phase_events import PhaseEvents
from .expressions.scope import NameScope
from .expressions.syntax import Expression
from .expressions.values import SINGLE, Numbers, Reference, Rows, Value, common, numbers, shaped

MOST_CURVES = 64
BLOCK = 500_000
"""Iterations times parameters that are evaluated at once."""
BLOCK_NODES = 3_000_000
"""Nodes that one thread unfolds in a row."""
LOSS = 2**30
"""Stands for the loss's node, whose id differs from one iteration to the next."""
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
    paths = EventScope.at(Moment(first, first.first_phase, 1), known).paths
    plain = expression.names - {"BOS", "iteration", "loss", "doc", *FUNCTIONS}
    if all((name,) in paths for name in plain):
        try:
            return _from_steps(run, expression, first, progress)
        except _NeedsEpisodes:
            pass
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


class _NeedsEpisodes(Exception):
    """The expression reads more than a `Step` holds."""


@dataclass
class _StepScope(NameScope):
    """A row for each of some iterations, where its backward pass ends."""

    parameters: Parameters
    vocabulary: Vocabulary | None
    iterations: Ints
    losses: Floats
    fields: dict[str, Floats]
    doc: Callable[[int], str | None]

    def only(self, rows: Rows) -> Self:
        fields = {name: table[rows] for name, table in self.fields.items()}
        return replace(
            self, iterations=self.iterations[rows], losses=self.losses[rows], fields=fields
        )

    def name(self, name: str) -> Value:
        if name == "iteration":
            return numbers(self.iterations, kind=int)
        if name == "doc":
            return self.doc(common(self.iterations) - 1)
        if name == "loss":
            return Reference(Nodes(LOSS))
        raise _NeedsEpisodes

    def node(self, node: int) -> Reference:
        raise _NeedsEpisodes

    def read(self, reference: Reference) -> Numbers:
        nodes, field = reference.nodes.flat, reference.field or "data"
        if nodes.tolist() == [LOSS] and field == "data":
            return numbers(self.losses)
        if field not in self.fields or (nodes == LOSS).any():
            raise _NeedsEpisodes
        return shaped(self.fields[field][:, nodes], True, SINGLE)


def _from_steps(run: Run, expression: Expression, first: Episode, progress: Progress) -> Series:
    """Weights, their gradients, the document and the loss need no iteration to be unfolded."""
    known = KnownNames(run, first)
    by_document = "doc" in expression.names and len(first.documents) > 1
    if Phase.BACKWARD not in first.phases or first.fault or by_document:
        raise _NeedsEpisodes
    trial = _scope(first, Phase.BACKWARD, known)
    names = _curve_names(expression, trial)
    wanted = {"data", *(getattr(part, "attr", "") for part in expression.parts)}
    steps, apart = _steps(run, progress)
    if "loss" in expression.names:
        run.all_losses(progress)

    def rows() -> Iterator[tuple[int, dict[str, Floats]]]:
        state = first.moments._asdict() if first.moments else {}
        for step in steps:
            if (step.number - 1) % apart == 0:
                fields = state | {"data": step.data, "grad": step.grad}
                yield step.number, {name: fields[name].copy() for name in wanted & fields.keys()}
            state = {name: step.state[name].copy() for name in wanted & step.state.keys()}

    found, waiting = [], rows()
    while block := list(islice(waiting, max(1, BLOCK // max(1, run.parameters.count)))):
        iterations = np.array([number for number, _ in block])
        fields = {name: np.array([row[name] for _, row in block]) for name in block[0][1]}
        losses = run.losses[iterations - 1] if "loss" in expression.names else iterations * np.nan
        scope = _StepScope(run.parameters, run.vocabulary, iterations, losses, fields, run.doc)
        found.append(_table(expression, scope, len(block), len(names) or 1))
    if not found:  # a script that updates nothing
        raise _NeedsEpisodes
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
    size = max(1, BLOCK_NODES // len(first.graph) // apart) * apart
    blocks = [
        range(number, min(number + size, end + 1), apart) for number in range(1, end + 1, size)
    ]

    def read_block(numbers: range) -> list[Floats]:
        episodes = _iterations(run, numbers, phase)
        return [
            _table(expression, _scope(episode, phase, known), 1, width)[0] for episode in episodes
        ]

    run.all_losses(progress)
    keep_freed_memory()
    with ThreadPoolExecutor(THREADS, "plot") as pool, ExitStack() as stack:
        stack.callback(pool.shutdown, cancel_futures=True)
        for block, found in zip(blocks, pool.map(read_block, blocks)):
            progress("plotting", block[-1], end)
            rows += found
            if len(found) < len(block):
                break
    values = _not_empty(np.reshape(rows, (-1, width)), expression, scope)
    columns = np.flatnonzero(np.isfinite(values).any(axis=0))
    if names and columns[-1] >= len(names):  # a list with an item for each position
        names = [f"item {i}" for i in range(columns[-1] + 1)]
    return Series(expression.text, phase, names, apart, values[:, : len(names) or 1])


def _iterations(run: Run, numbers: range, phase: Phase) -> Iterator[Episode]:
    """Those with these numbers, up to one that faults or lacks the phase."""
    index = run.index_of(numbers[0], False)
    for episode in () if index is None else run.episodes(index, 1):
        if not episode.is_sample and episode.number in numbers:
            outcome = run.outcome(episode.index)
            if not (outcome and outcome.sound) and (episode.fault or phase not in episode.phases):
                return
            yield episode
            if episode.number == numbers[-1]:
                return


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
