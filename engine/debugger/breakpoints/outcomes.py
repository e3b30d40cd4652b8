"""Ruling out episodes by their loss, document and number, without unfolding them."""

import ast
import math
from collections.abc import Sequence

from ...errors import CommandError
from ...recording.episode import Phase
from ...recording.timeline import Outcome, Timeline
from ..expressions import read
from ..expressions.interpreter import FUNCTIONS
from ..expressions.outcomes import NeedsEpisode, OutcomeScope
from ..expressions.syntax import Expression
from .kinds import Breakpoint, Conditional, Located
from .locations import PhaseLocation

OF_THE_OUTCOME = {"iteration", "sample", "doc", "loss", "text"}
STEADY = {"iteration", "sample", "doc", *FUNCTIONS}
"""Names that mean the same at every event of an episode."""
SAMPLES = PhaseLocation(Phase.SAMPLE)


def may_stop(
    points: Sequence[Breakpoint], outcome: Outcome, timeline: Timeline, index: int
) -> bool:
    """It may keep an episode in which nothing stops. It never drops one where something does."""

    def may(point: Breakpoint) -> bool:
        if not isinstance(point, Located | Conditional):
            return True
        if point.place == SAMPLES and not outcome.is_sample:
            return False
        if (condition := point.condition) is None:
            return True
        truth = _truth(outcome, condition, condition.tree)
        if truth and isinstance(point, Conditional) and condition.names <= STEADY and index:
            before = timeline.outcome(index - 1)  # true there too, it never turns true here
            return not (before and _truth(before, condition, condition.tree))
        return truth is not False

    return not math.isfinite(outcome.loss or 0) or any(map(may, points))


def _truth(outcome: Outcome, condition: Expression, tree: ast.expr) -> bool | None:
    """False if a part of the condition holds at no event; None if only a recording can tell."""
    if condition.names.isdisjoint(OF_THE_OUTCOME):
        return None
    if isinstance(tree, ast.BoolOp):
        truths = {_truth(outcome, condition, item) for item in tree.values}
        decisive = isinstance(tree.op, ast.Or)
        return decisive if decisive in truths else None if None in truths else not decisive
    try:
        return bool(read(condition, OutcomeScope([outcome]), True, tree))
    except (CommandError, NeedsEpisode):
        return None
