"""A closer look than intervals give: an expression, tried on every value that its names take."""

import ast
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice, product, repeat
from math import prod
from typing import NamedTuple, Self

import numpy as np

from ...arrays import Floats, Ints, Mask
from ...compile.symbols import Plain, Token
from ...errors import CommandError
from ...recording.episode import Phase
from ...recording.nodes import Nodes
from ...recording.trace import Marks
from ...run.episodes import WORKING, whole_working
from ..expressions.catalogue import OF_THE_EPISODE, OF_THE_EVENT
from ..expressions.events import MOST_NUMBERS
from ..expressions.interpreter import over_rows
from ..expressions.scope import Scope
from ..expressions.syntax import Expression, names_in
from ..expressions.values import SINGLE, Numbers, Reference, Value, Wrong, numbers, shaped
from .bindings import Alike, bindings
from .outline import KIND_PHASES, KNOWN_NAMES, Outline, Range

FIELDS = {"data", "grad"}
UNLISTED = {*OF_THE_EVENT, *OF_THE_EPISODE, *KNOWN_NAMES} - FIELDS
MOST_SHAPES, MOST_WORK = 64, 400_000
"""For a step's combinations of variables. Past these, intervals have to do."""
IS_UPDATE = np.array([phase is Phase.ADAM for phase in KIND_PHASES])[None, :, None, None]


@dataclass(eq=False)
class Cases(Scope):
    """Each row is one way that some names can be. The other names have no value."""

    outline: Outline
    plain: dict[str, Numbers] = field(default_factory=dict)
    nodes: dict[str, Numbers] = field(default_factory=dict)
    """The data of variables whose nodes are numbered, one after another, past the parameters."""

    def __post_init__(self) -> None:
        job = self.outline.run.job
        self.parameters, self.vocabulary = job.parameters, job.vocabulary

    def only(self, rows: Ints) -> Self:
        def some(held: dict[str, Numbers]) -> dict[str, Numbers]:
            return {name: shaped(x.values[rows], True, x.layout) for name, x in held.items()}

        return replace(self, plain=some(self.plain), nodes=some(self.nodes))

    def name(self, name: str) -> Value:
        first = self.parameters.count
        for variable, held in self.nodes.items():
            if variable == name:
                return Reference(Nodes(held.layout.nested, first + np.arange(held.values.shape[1])))
            first += held.values.shape[1]
        return self.plain.get(name)

    def node(self, node: int) -> Reference:
        raise Wrong("cases have no node ids")

    def read(self, nodes: Ints, field: str) -> Numbers:
        if field != "data" or not self.nodes or (nodes < self.parameters.count).any():
            raise Wrong("cases have only variables' data")
        table = np.hstack([held.values for held in self.nodes.values()])
        return shaped(table[:, nodes - self.parameters.count], True, SINGLE)


class Batch(NamedTuple):
    steps: Ints
    """Each row's step, counted within the outline. In order."""
    cases: Cases | None
    """None where an edit leaves them unknown."""


def tried(expression: Expression, tree: ast.expr, outline: Outline) -> Range | None:
    """The least and the most that a part comes to. None unless its names can be listed together."""
    names, tape = names_in(tree), outline.run.job.training_tape()
    in_passes = names & {*FIELDS, *tape.trace.history}
    if names & UNLISTED or (batches := _passes(outline, in_passes)) is None:
        return None
    passes = _range(expression, tree, outline, batches)
    if not (working := names & {*WORKING}):
        return passes
    if in_passes - working or not (
        updates := _range(expression, tree, outline, _updates(outline, working))
    ):
        return None
    return Range(*map(np.where, [IS_UPDATE] * 2, updates, passes or (-np.inf, np.inf)))


def evaluated(
    expression: Expression, tree: ast.expr, scope: Scope, count: int
) -> tuple[Floats, Mask] | None:
    """By row, a part's value and whether it has one. None unless it is always a single number."""
    values, known = np.empty(count), np.empty(count, bool)
    try:
        for rows, value in over_rows(expression, tree, scope, np.arange(count)):
            if not (isinstance(value, Numbers) and value.layout.is_single):
                return None
            places = slice(None) if len(rows) == count else rows
            values[places], known[places] = value.values[:, 0], value.known[:, 0]
    except (CommandError, Wrong):
        return None
    values[~known] = 0
    return None if np.isnan(values).any() else (values, known)


def _range(
    expression: Expression, tree: ast.expr, outline: Outline, batches: Iterator[Batch]
) -> Range | None:
    low, high = np.full(len(outline.steps), np.inf), np.full(len(outline.steps), -np.inf)
    for steps, cases in batches:
        if cases is None:
            low[steps], high[steps] = -np.inf, np.inf
        elif len(steps):
            if (found := evaluated(expression, tree, cases, len(steps))) is None:
                return None
            values, known = found
            steps, values = (steps, values) if known.all() else (steps[known], values[known])
            each = np.arange(steps[0], steps[-1] + 1) if len(steps) else steps
            starts = np.unique(np.searchsorted(steps, each))
            for ends, pick in (low, np.minimum), (high, np.maximum):
                pick.at(ends, steps[starts], pick.reduceat(values, starts))
    return Range(*(np.where(low <= high, end, 0).reshape(-1, 1, 1, 1) for end in (low, high)))


def _passes(outline: Outline, names: set[str]) -> Iterator[Batch] | None:
    """The cases of the forward and the backward pass, unless there are too many."""
    if not names:
        return iter([Batch(np.arange(len(outline.steps)), Cases(outline))])
    if names & FIELDS:
        return _events(outline, *names) if len(names) == 1 else None
    held = {name: bindings(outline.run.job.training_tape(), name) for name in sorted(names)}
    shapes = prod(map(len, held.values()))
    if not shapes or (len(names) > 1 and (shapes > MOST_SHAPES or _work(held) > MOST_WORK)):
        return None
    return _bindings(outline, held)


def _one_step(outline: Outline, step: int, columns: dict[str, Floats]) -> Batch:
    cases = Cases(outline, {name: numbers(column) for name, column in columns.items()})
    rows = max(map(len, columns.values()), default=1)
    return Batch(np.full(rows, step), cases if columns else None)


def _events(outline: Outline, name: str) -> Iterator[Batch]:
    """The `data` or `grad` of each event of the two passes."""
    from ..kernels.extremes import every_data

    tape = outline.run.job.training_tape()
    room = np.empty(outline.most_events.max())
    for i, (step, marks, data) in enumerate(outline.replayed()):
        marks = outline.of_interest(marks)
        if data is None or step.grad is None:
            yield _one_step(outline, i, {})
        elif name == "data":
            yield _one_step(outline, i, {name: room[: every_data(tape.program, marks, data, room)]})
        else:
            muted = [0] * bool(outline.run.edits)
            yield _one_step(outline, i, {name: np.append(step.grad[marks], muted)})


def _updates(outline: Outline, names: set[str]) -> Iterator[Batch]:
    """The working of each parameter's update."""
    job = outline.run.job
    count = job.parameters.count
    for i, (step, _, data) in enumerate(outline.replayed()):
        if data is None or step.grad is None:
            yield _one_step(outline, i, {})
            continue
        working = {"data": outline.updated(step), "grad": step.grad[:count]}
        if names - FIELDS:
            before = data[:count], working["grad"], *step.before.moments
            working = whole_working(before, step.before.step, job.settings) | working
        yield _one_step(outline, i, {name: working[name] for name in names})


def _bindings(outline: Outline, names: dict[str, Sequence[Alike]]) -> Iterator[Batch]:
    """Each binding of a variable with each of the others'. A condition that is true while a list
    is being filled is still true once it is full, so only full ones are tried."""
    groups = [alike for each in names.values() for alike in each]
    slots = [alike.held.ravel() for alike in groups if alike.kind in (Marks, Plain)]
    wanted = np.unique(np.concatenate([np.zeros(0, int), *slots]))
    replayed = (data for _, _, data in outline.replayed()) if slots else repeat(wanted)
    at_once = max(1, MOST_NUMBERS // _work(names))
    for first in range(0, len(outline.steps), at_once):
        steps = slice(first, first + at_once)
        lengths = outline.lengths[steps]
        data = np.zeros((len(lengths), len(wanted)))
        for i, found in enumerate(islice(replayed, len(lengths))):
            if found is None:
                yield _one_step(outline, first + i, {})
            else:
                data[i] = found[wanted]
        for together in product(*names.values()):
            picks = np.indices([len(x.held) for x in together]).reshape(len(together), -1)
            occurs = np.all([x.occurs[lengths][:, p] for x, p in zip(together, picks)], axis=0)
            rows, chosen = np.nonzero(occurs)
            cases = Cases(outline)
            for name, (kind, layout, held, _), pick in zip(names, together, picks[:, chosen]):
                if kind in (Marks, Plain):
                    held = data[rows[:, None], np.searchsorted(wanted, held)[pick]]
                elif kind is Token:
                    held = outline.documents[steps][rows[:, None], held[pick]]
                else:
                    held = held[pick]
                (cases.nodes if kind is Marks else cases.plain)[name] = shaped(held, True, layout)
            yield Batch(first + rows, cases)


def _work(names: dict[str, Sequence[Alike]]) -> int:
    """At most how many numbers `_bindings` lists for a step."""
    combinations = prod(sum(len(x.held) for x in each) for each in names.values())
    return combinations * sum(max(x.held.shape[1] for x in each) + 1 for each in names.values())
