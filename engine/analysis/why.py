"""Where a gradient came from, as of a moment."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..recording.backward import Backward
from ..recording.moment import Gradient, Moment
from ..text import number
from .ledger import Ledger, Order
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
    ledger, path = Ledger.of(moment, node), []
    contributions = [
        Contribution(int(ledger.users[i]), float(ledger.local[i]), float(ledger.upstream[i]))
        for i in ledger.sorted(Order.SIZE)[: ledger.arrived]
    ]
    notes: list[str] = []
    if backward and grad.value and contributions:
        path = [node, *_strongest_path(backward, contributions[0].user)]
        notes += _departures(backward, ledger.opening, grad.value, contributions)
    causes = [] if grad.value else causes_of_zero(moment, node)
    if moment.is_updated(node):
        notes += _in_update(moment, node, grad.value)
    return Story(node, grad, contributions, path, causes, notes)


def _departures(
    backward: Backward, opening: float, grad: float, contributions: list[Contribution]
) -> Iterator[str]:
    if opening:
        yield f"It held {number(opening)} before this backward pass began."
    shares = [opening, *(part.share for part in contributions)]
    if abs(sum(shares) - grad) > 1e-9 * sum(map(abs, shares)):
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


def _strongest_path(backward: Backward, node: int) -> list[int]:
    path, graph = [node], backward.graph
    while path[-1] != backward.loss and len(edges := np.array(backward.arrivals(path[-1]))):
        users = graph.users(edges)
        path.append(int(users[np.abs(graph.local[edges] * backward.upstreams(users)).argmax()]))
    return path
