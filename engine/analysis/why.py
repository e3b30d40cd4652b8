"""Where a gradient came from, as of a moment."""

from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Ints
from ..recording.backward import Backward
from ..recording.moment import Gradient, Moment
from .zeros import Cause, causes_of_zero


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
    """For a parameter that Adam has updated, the gradient that the update used."""
    contributions: list[Contribution]
    """Those that have arrived, largest first."""
    path: list[int]
    """From the node to the loss, by the largest contribution at each step. Empty for a zero."""
    causes: list[Cause]
    """Why the gradient is zero, commonest first. Empty if it isn't."""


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
    return Story(node, grad, contributions, path, causes)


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
