"""Ruling out episodes by their loss, document and number, without unfolding them."""

import ast
import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Self

from ...data.dataset import Vocabulary
from ...errors import CommandError
from ...recording.episode import Phase
from ...recording.nodes import Nodes
from ...recording.parameters import Parameters
from ...recording.timeline import Outcome, Timeline
from ..expressions.interpreter import FUNCTIONS, over_rows
from ..expressions.scope import NameScope
from ..expressions.syntax import Expression, names_in
from ..expressions.values import NoValue, Numbers, Reference, Rows, Value, numbers
from .kinds import Breakpoint, Conditional, Located
from .locations import PhaseLocation

OF_THE_OUTCOME = {"iteration", "sample", "doc", "loss", "text"}
STEADY = {"iteration", "sample", "doc", *FUNCTIONS}
"""Names that mean the same at every event of an episode."""
SAMPLES = PhaseLocation(Phase.SAMPLE)


@dataclass
class OutcomeScope(NameScope):
    """One row: what an episode has given its names by the time that it ends."""

    outcome: Outcome
    parameters: Parameters = field(default_factory=lambda: Parameters({}))
    vocabulary: Vocabulary | None = None

    def only(self, rows: Rows) -> Self:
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
        raise NoValue("an outcome has no nodes")

    def read(self, reference: Reference) -> Numbers:
        """The loss is the only node."""
        if reference.field not in (None, "data") or self.outcome.loss is None:
            raise NoValue("an outcome has no gradients")
        return numbers(self.outcome.loss)

    def truth(self, condition: Expression, tree: ast.expr) -> bool | None:
        """False if it holds at no event; None if only a recording can tell."""
        if condition.names.isdisjoint(OF_THE_OUTCOME):
            return None
        match tree:
            case ast.BoolOp(joint, items):
                truths = {self.truth(condition, item) for item in items}
                decisive = isinstance(joint, ast.Or)
                return decisive if decisive in truths else None if None in truths else not decisive
        if not names_in(tree) <= {*OF_THE_OUTCOME, *FUNCTIONS}:
            return None
        try:
            ((_, value),) = over_rows(condition, tree, self, True)
        except CommandError:
            return None
        return isinstance(value, Numbers) and bool(value.true.all())


def may_stop(
    points: Sequence[Breakpoint], outcome: Outcome, timeline: Timeline, index: int
) -> bool:
    """It may keep an episode in which nothing stops. It never drops one where something does."""

    def may(point: Breakpoint) -> bool:
        if not isinstance(point, Located | Conditional):
            return True
        if isinstance(point, Located) and point.place == SAMPLES and not outcome.is_sample:
            return False
        if (condition := point.condition) is None:
            return True
        truth = OutcomeScope(outcome).truth(condition, condition.tree)
        if truth and isinstance(point, Conditional) and condition.names <= STEADY and index:
            before = timeline.outcome(index - 1)  # true there too, it never turns true here
            return not (before and OutcomeScope(before).truth(condition, condition.tree))
        return truth is not False

    return not math.isfinite(outcome.loss or 0) or any(map(may, points))
