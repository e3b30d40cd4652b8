"""Which of a node's neighbours the graph shows, and where each goes."""

from dataclasses import dataclass, field

import numpy as np

from ...engine.analysis.neighbours import Bundle, Link, Neighbours
from ...engine.recording.moment import Moment

TALL = 4
"""Rows in a box."""
OPERANDS, USERS = -1, 1


@dataclass
class Item:
    """A neighbour, or a bundle of them, and those beyond it."""

    what: Link | Bundle
    parent: int
    """The node one step nearer the centre."""
    beyond: list["Item"] = field(default_factory=list)
    y: int = 0

    @property
    def boxes(self) -> int:
        return max(1, len(self.beyond))


class GraphSide:
    """The operands or the users of a node. Links are made on demand, as there can be thousands."""

    def __init__(
        self, neighbours: Neighbours, moment: Moment, node: int, way: int, fold: bool
    ) -> None:
        self.neighbours, self.moment, self.node = neighbours, moment, node
        self.way, self._fold = way, fold
        self._ready: list[Link] | list[Bundle] = []
        self._uses = neighbours.uses(node, moment) if way == USERS else None
        if way == OPERANDS:
            folded = fold and neighbours.is_sum(node)
            self._ready = neighbours.factors(node) if folded else neighbours.operands(node)
        self.count = len(self._uses.nodes if self._uses else self._ready)

    def item(self, index: int) -> Item:
        if self._uses:
            return Item(self.neighbours.user(self._uses, index, self._fold), self.node)
        return Item(self._ready[index], self.node)

    def items(self) -> list[Item]:
        return [self.item(index) for index in range(self.count)]

    def latest(self) -> int:
        """The row that a long list scrolls to: the edge last made, or last used by backward."""
        moment, graph = self.moment, self.moment.episode.graph
        if self._uses:
            edges = graph.start[self._uses.nodes]
        else:
            edges = np.array([each.edges[0] for each in self._ready])
        if moment.backward is None:
            return int((edges < graph.start[moment.frontier]).sum()) - 1
        steps = moment.backward.chains.when[edges]
        done = np.where(steps <= moment.steps_done, steps, 0)
        return int(done.argmax()) if done.any() else self.count - 1

    def as_one(self) -> Item:
        return Item(self._uses or Bundle.of(self.neighbours.operands(self.node)), self.node)


def arrange(side: GraphSide, height: int, deep: bool) -> list[Item]:
    """Boxes for a side that has room for them, with a second level if `deep`."""
    items, room = side.items(), height // TALL
    spare = room - len(items)
    for item in items if deep else ():
        if isinstance(item.what, Link):
            outer = GraphSide(side.neighbours, side.moment, item.what.node, side.way, fold=True)
            if outer.count - 1 <= min(spare, 3):
                item.beyond = outer.items()
                spare -= item.boxes - 1
            else:
                item.beyond = [outer.as_one()]
    boxes = room - spare
    pitch = TALL + (2 if boxes * (TALL + 2) <= height else boxes * (TALL + 1) - 1 <= height)
    y = (height - TALL - (boxes - 1) * pitch) // 2
    for item in items:
        for i, outer_item in enumerate(item.beyond):
            outer_item.y = y + i * pitch
        item.y = y + (item.boxes - 1) * pitch // 2
        y += item.boxes * pitch
    return items
