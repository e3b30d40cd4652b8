"""Where a gradient came from, as of a moment."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Ints
from ..recording.backward import Backward
from ..recording.moment import Gradient, Moment
from ..text import number
from .update import gradient_used
from .zeros import ZeroCause, causes_of_zero, is_early


class Contribution(NamedTuple):
    """What one use of a node added to its gradient."""

    user: int
    local: float
    upstream: float

    @property
    def share(self) -> float:
        return self.local * self.upstream


class Story(NamedTuple):
    node: int
    grad: Gradient
    """As the backward pass left it, even if an update has since cleared it."""
    contributions: list[Contribution]
    """Those that have arrived, largest first."""
    path: list[int]
    """From the node to the loss, by the largest contribution at each step. Empty for a zero."""
    causes: list[ZeroCause]
    """Why the gradient is zero, commonest first. Empty if it isn't."""
    notes: list[str]
    """Sentences on where the contributions don't account for it, and what the update did."""


def why(moment: Moment, node: int) -> Story:
    grad, backward = moment.grad(node, cleared=False), moment.episode.backward
    contributions, path = [], []
    if backward and grad.arrived:
        users, local, upstream = _uses(backward, node, grad.arrived)
        order = np.argsort(-np.abs(local * upstream), kind="stable")
        contributions = [
            Contribution(int(users[i]), float(local[i]), float(upstream[i])) for i in order
        ]
    if backward and grad.value and contributions:
        path = [node, *_strongest_path(backward, contributions[0].user)]
    causes = [] if grad.value else causes_of_zero(moment, node)
    notes = list(_departures(backward, node, grad, contributions)) if backward else []
    if moment.is_updated(node):
        notes += _in_update(moment, node, grad.value)
    return Story(node, grad, contributions, path, causes, notes)


def _departures(
    backward: Backward, node: int, grad: Gradient, contributions: list[Contribution]
) -> Iterator[str]:
    if not (grad.value and contributions):
        return
    if opening := backward.before(backward.arrivals(node)[0]):
        yield f"It held {number(opening)} before this backward pass began."
    shares = [opening, *(part.share for part in contributions)]
    if abs(sum(shares) - grad.value) > 1e-9 * sum(map(abs, shares)):
        yield f"Its shares add up to {number(sum(shares))}: backward didn't add them as they are."
    if any(is_early(backward, part.user) for part in contributions):
        yield "Backward ran in the wrong order: a use handed on its gradient too soon."


def _in_update(moment: Moment, param: int, grad: float) -> Iterator[str]:
    used, left = gradient_used(moment.episode, param), moment.grad(param).value
    since = "cleared it to 0" if left == 0 else f"left it at {number(left)}"
    if used is None:
        yield "The update didn't read it."
    elif used != grad:
        yield f"The script then changed it to {number(used)}, which is what the update used."
    elif grad:
        yield f"That is what the update used; it has since {since}."


def _uses(backward: Backward, node: int, count: int | None = None) -> tuple[Ints, Floats, Floats]:
    """The first `count` uses to report: each one's node, local derivative and own gradient."""
    edges = np.array(backward.arrivals(node)[:count], np.int32)
    users = backward.graph.users(edges)
    return users, backward.graph.local[edges], backward.upstreams(users)


def _strongest_path(backward: Backward, node: int) -> list[int]:
    path = [node]
    while path[-1] != backward.loss:
        users, local, upstream = _uses(backward, path[-1])
        if not len(users):
            break
        path.append(int(users[np.abs(local * upstream).argmax()]))
    return path
