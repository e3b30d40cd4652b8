"""What follows from an episode's graph alone, whatever a script's backward pass did."""

from collections.abc import Callable, Iterable

from ..arrays import Mask
from ..recording.backward import Backward
from ..recording.episode import Episode
from ..recording.graph import Graph
from ..recording.vectors import Vectors
from .memo import remembered


def ancestors(
    graph: Graph, nodes: Iterable[int], within: Callable[[int], object] = lambda node: True
) -> dict[int, list[int]]:
    """The nodes and all that they are made from, oldest first, each with its operands. A node that
    isn't `within` is left out, and ends the search on its path."""
    start, operands = graph.start.data, graph.operands.data
    found, waiting = dict[int, list[int]](), list(nodes)
    while waiting:
        if (node := waiting.pop()) not in found and within(node):
            found[node] = operands[start[node] : start[node + 1]].tolist()
            waiting += found[node]
    return dict(sorted(found.items()))


@remembered
def by_chain_rule(episode: Episode) -> Backward:
    """The gradients that follow from the graph's local derivatives."""
    assert episode.loss is not None
    return Backward.run(episode.graph, episode.loss)


@remembered
def in_loss(episode: Episode) -> Mask:
    """By node: whether the loss was computed from it."""
    reached: Mask = by_chain_rule(episode).chains.last >= 0
    reached[episode.loss] = True
    return reached


@remembered
def vectors_of(episode: Episode) -> Vectors:
    return Vectors(episode.graph, episode.parameters)
