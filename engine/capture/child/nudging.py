"""Running an iteration's forward pass with one number changed, in a copy of the script."""

from types import FrameType
from typing import Any, NoReturn

from ..messages import Finished, Nudge
from .link import Link
from .model import Group
from .nodes import Node, NodeClass, real
from .take import Take


class NudgedTake(Take):
    def __init__(self, kind: NodeClass, weights: list[Group], nudge: Nudge, link: Link) -> None:
        super().__init__(kind, weights)
        self._nudge, self._link, self.traces = nudge, link, False
        if nudge.is_weight:
            setattr(self.params[nudge.place], kind.data_name, nudge.data)

    def note(self, node: Node, given: tuple[Any, ...], frame: FrameType) -> None:
        kind, nudge = self.kind, self._nudge
        if not nudge.is_weight and len(self.made) == nudge.place:
            setattr(node, kind.data_name, nudge.data)
        elif nudge.is_weight and not self.made:  # the first node was made before the nudge
            [(operands, slopes, *_)] = kind.edges([node], [given])
            weight = self.params[nudge.place]
            slope = sum(d for x, d in zip(operands, slopes or ()) if x is weight)
            setattr(node, kind.data_name, kind.data(node) + slope * (nudge.data - nudge.was))
        super().note(node, given, frame)

    def backward(self, loss: Node, frame: FrameType) -> NoReturn:
        self._link.send(Finished(loss=real(self.kind.data(loss))))
        self._link.leave()
