"""A node's operands and users, with each Σ folded into one operation."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ..arrays import Ints
from ..recording.episode import Episode, Phase
from ..recording.graph import ADD, MUL
from ..recording.labels import Sum, name, sum_through
from ..recording.moment import Moment


class Link(NamedTuple):
    """The way from one node to a neighbour, perhaps through the inside of a Σ."""

    node: int
    edges: Ints
    """Where the operand gets its share: two, for x × x. Other edges on the way multiply by 1."""


class Bundle(NamedTuple):
    """Several neighbours, shown as one."""

    nodes: Ints
    edges: Ints

    @classmethod
    def of(cls, links: list[Link]) -> "Bundle":
        nodes = np.array([link.node for link in links])
        return cls(nodes, np.concatenate([link.edges for link in links]))


class Neighbours:
    """Serves one episode, and remembers what it has found."""

    def __init__(self, episode: Episode) -> None:
        self.episode, self._graph = episode, episode.graph
        self._sums: dict[int, Sum | None] = {}
        self._uses = lru_cache(maxsize=256)(episode.graph.uses)

    def sum_of(self, node: int) -> Sum | None:
        """The Σ in which a node is a running total."""
        if node not in self._sums:
            found = sum_through(self.episode, node)
            self._sums |= dict.fromkeys(found.partials if found else [node], found)
        return self._sums[node]

    def is_sum(self, node: int) -> bool:
        """Whether a node is the result of a Σ of several terms."""
        found = self.sum_of(node)
        return found is not None and node == found.partials[-1] != found.partials[0]

    def operands(self, node: int) -> list[Link]:
        """For the result of a Σ, its terms."""
        graph, found = self._graph, self.sum_of(node)
        if found and self.is_sum(node):
            edges = graph.start[found.partials] + (np.arange(len(found.terms)) > 0)
            return list(map(Link, found.terms, edges[:, None]))
        edges_to: dict[int, list[int]] = {}
        for edge in graph.edges(node):
            edges_to.setdefault(int(graph.operands[edge]), []).append(edge)
        return [Link(operand, np.array(edges)) for operand, edges in edges_to.items()]

    def factors(self, node: int) -> list[Bundle]:
        """What a Σ is made of: the two vectors of a dot product, or else its terms."""
        graph, terms = self._graph, Bundle.of(self.operands(node))
        first = graph.start[terms.nodes]
        products = (graph.op[terms.nodes] == MUL) & (graph.start[terms.nodes + 1] - first == 2)
        if not products.all() or name(self.episode, int(terms.nodes[0])):
            return [terms]
        left, right = graph.operands[first], graph.operands[first + 1]
        if (left == right).all():
            return [Bundle(left, np.concatenate([first, first + 1]))]
        return [Bundle(left, first), Bundle(right, first + 1)]

    def uses(self, node: int, moment: Moment) -> Bundle:
        """Its users, made or not, and the edges to them. A sample's end at its next draw."""
        edges, draws = self._uses(node), self.episode.draws
        if self.episode.is_sample and draws:
            horizon = draws[min(len(moment.draws) - bool(moment.draw), len(draws) - 1)].frontier
            edges = edges[edges < self._graph.start[horizon]]
        return Bundle(np.unique(self._graph.users(edges)), edges)

    def user(self, uses: Bundle, index: int, fold: bool) -> Link:
        """Folding passes through a nameless product, and the additions after it, to their Σ."""
        user = int(uses.nodes[index])
        first, end = np.searchsorted(uses.edges, self._graph.start[user : user + 2])
        found = self.sum_of(self._addition_after(user)) if fold else None
        return Link(found.partials[-1] if found else user, uses.edges[first:end])

    def is_inside_sum(self, node: int) -> bool:
        """Whether folding would hide this node."""
        found = self.sum_of(self._addition_after(node))
        return found is not None and node != found.partials[-1]

    def _addition_after(self, node: int) -> int:
        """For a nameless product, the addition that at once uses it; otherwise the node itself."""
        graph = self._graph
        if graph.op[node] == MUL and not name(self.episode, node):
            for later in range(node + 1, min(node + 3, len(graph))):
                if graph.op[later] == ADD and node in graph.operands_of(later):
                    return later
        return node


class Flow(NamedTuple):
    """How far the gradient has come along some edges."""

    arrived: int
    expected: int
    now: bool
    """One of them carries its share at this very event."""


def flow(moment: Moment, edges: Ints) -> Flow:
    if moment.backward is None:
        return Flow(0, len(edges), False)
    steps = [step for step in moment.backward.chains.when[edges].tolist() if step]
    done = moment.steps_done
    now = moment.phase is Phase.BACKWARD and done in steps
    return Flow(sum(step <= done for step in steps), len(steps), now)


def derivative(moment: Moment, link: Link) -> float | None:
    """The local derivative across a link, once its edges have been made."""
    graph = moment.episode.graph
    made = link.edges[0] < graph.start[moment.frontier]
    return float(graph.local[link.edges].sum()) if made else None


def share(moment: Moment, link: Link) -> float | None:
    """What a link has added to its operand's gradient, once it has."""
    backward, local = moment.backward, derivative(moment, link)
    if backward is None or local is None or not flow(moment, link.edges).arrived:
        return None
    return local * backward.upstream(int(backward.graph.users(link.edges)[0]))
