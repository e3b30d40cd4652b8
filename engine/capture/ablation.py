"""Telling a script's process which head to cut off: by the weights that take in its output."""

import numpy as np

from ..errors import CommandError
from ..recording.graph import MUL, Graph
from .episodes import ScriptEpisode
from .messages import Mute

MOST_STEPS = 3
"""Between a head and the output matrix there may be a gate, or dropout."""


def mute_head(episode: ScriptEpisode, layer: int, head: int) -> Mute:
    """Judged from one iteration, for all of the run."""
    if (layer, head, 0) not in episode.anatomy.heads:
        raise CommandError(f"found no layer {layer} head {head} in the script")
    graph, count = episode.graph, episode.parameters.count
    outputs = [
        int(node)
        for anatomy in episode.anatomies
        for position in range(anatomy.positions)
        for node in anatomy.heads[layer, head, position].out
    ]
    products = [product for node in outputs if (product := _weighing(graph, node, count))]
    weights = {min(graph.operands_of(product)) for product in products}
    every_use = [int(user) for weight in weights for user in graph.users(graph.uses(weight))]
    if len(weights) != len(outputs) // sum(a.positions for a in episode.anatomies) or not all(
        _is_weighed(graph, user, count) for user in every_use
    ):
        raise CommandError("a head can be ablated only if a matrix of weights takes in its output")
    if len(every_use) > len(outputs):
        raise CommandError("this head's output matrix serves other heads too")
    if np.isin(episode.origin[products], episode.recording.nodes.slots).any():
        raise CommandError("a head can be ablated only if its output matrix's product is compiled")
    return Mute(0, frozenset(weights))


def _weighing(graph: Graph, node: int, count: int) -> int | None:
    """The first product of a head's output with one of the `count` weights."""
    for _ in range(MOST_STEPS):
        if not len(users := graph.users(graph.uses(node))):
            break
        if _is_weighed(graph, node := int(users[0]), count):
            return node
    return None


def _is_weighed(graph: Graph, node: int, count: int) -> bool:
    return bool(graph.op[node] == MUL and min(graph.operands_of(node)) < count)
