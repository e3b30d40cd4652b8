"""Ruling out a script's episodes by their loss, document and number, without recording them."""

import ast
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from ...arrays import Ints
from ...data.dataset import Vocabulary
from ...errors import CommandError
from ...progress import Progress
from ...recording.episode import Phase
from ...recording.nodes import Nodes
from ...recording.parameters import Parameters
from ...recording.timeline import Outcome, Timeline
from ..expressions.interpreter import FUNCTIONS, over_rows
from ..expressions.scope import Scope
from ..expressions.syntax import Expression, names_in
from ..expressions.values import Numbers, Reference, Value, Wrong, numbers
from .kinds import Breakpoint, Conditional, Located
from .places import PhasePlace

GLIMPSED = {"iteration", "sample", "doc", "loss", "text"}
STEADY = {"iteration", "sample", "doc", *FUNCTIONS}
"""Names that mean the same at every event of an episode."""


@dataclass
class Glimpse(Scope):
    """One row: what an episode has given its names by the time that it ends."""

    outcome: Outcome
    parameters: Parameters = field(default_factory=lambda: Parameters({}))
    vocabulary: Vocabulary | None = None

    def only(self, rows: Ints) -> Self:
        return self

    def name(self, name: str) -> Value:
        outcome = self.outcome
        match name:
            case "iteration" | "sample":
                return numbers(outcome.number, outcome.is_sample == (name == "sample"), int)
            case "loss":
                return None if outcome.loss is None else Reference(Nodes(0))
            case "doc" if outcome.doc is not None or outcome.is_sample:
                return outcome.doc
            case "text" if not outcome.is_sample:
                return None
        raise KeyError(name)

    def node(self, node: int) -> Reference:
        raise Wrong("a glimpse has no nodes")

    def read(self, nodes: Ints, field: str) -> Numbers:
        """The loss is the only node."""
        if field != "data" or self.outcome.loss is None:
            raise Wrong("a glimpse has no gradients")
        return numbers(self.outcome.loss)

    def truth(self, condition: Expression, tree: ast.expr) -> bool | None:
        """False if it holds at no event; None if only a recording can tell."""
        match tree:
            case ast.BoolOp(joint, items):
                truths = {self.truth(condition, item) for item in items}
                decisive = isinstance(joint, ast.Or)
                return decisive if decisive in truths else None if None in truths else not decisive
        if not names_in(tree) <= {*GLIMPSED, *FUNCTIONS}:
            return None
        try:
            ((_, value),) = over_rows(condition, tree, self, np.zeros(1, int), True)
        except CommandError:
            return None
        return isinstance(value, Numbers) and bool(value.true.all())


def worth_recording(
    run: Timeline, points: Sequence[Breakpoint], indices: Iterator[int], progress: Progress
) -> Iterator[int]:
    """It may keep an episode in which nothing stops. It never drops one where something does."""

    def glimpse(index: int) -> Glimpse | None:
        found = run.outcome(index, progress) if index >= 0 else None
        return Glimpse(found) if found else None

    can_tell = all(map(_can_tell, points))
    for index in indices:
        seen = glimpse(index) if can_tell else None
        if not seen or any(_may_stop(point, seen, glimpse(index - 1)) for point in points):
            yield index


def _can_tell(point: Breakpoint) -> bool:
    """Where a glimpse can rule nothing out, it would only run each episode twice."""
    if not isinstance(point, Located | Conditional):
        return False
    named = names_in(point.condition.tree) if point.condition else set()
    return _is_for_samples(point) or not named.isdisjoint(GLIMPSED)


def _is_for_samples(point: Breakpoint) -> bool:
    return isinstance(point, Located) and point.place == PhasePlace(Phase.SAMPLE)


def _may_stop(point: Breakpoint, seen: Glimpse, before: Glimpse | None) -> bool:
    assert isinstance(point, Located | Conditional)
    if _is_for_samples(point) and not seen.outcome.is_sample:
        return False
    if (condition := point.condition) is None:
        return True
    truth = seen.truth(condition, condition.tree)
    if truth and before and isinstance(point, Conditional) and names_in(condition.tree) <= STEADY:
        return not before.truth(condition, condition.tree)
    return truth is not False
