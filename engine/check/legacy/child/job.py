"""What `run` and `check` each do with the script, as the watcher reports on it."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from types import FrameType
from typing import NoReturn

from ..messages import Crash, Finished, Plan, Refused
from .link import Link
from .model import Group
from .nodes import Node, NodeClass
from .take import Take


class Job(ABC):
    def __init__(self, link: Link) -> None:
        self.link = link

    def born(self, node: Node, frame: FrameType) -> None:  # noqa: B027
        """A leaf has been made, before any operation."""

    def planned(self, plan: Plan) -> None:
        """The first operation has run."""
        self.link.send(plan)

    @abstractmethod
    def wants(self, like_training: bool) -> bool:
        """Whether to record the episode that is beginning."""

    @abstractmethod
    def take(self, kind: NodeClass, weights: list[Group], frame: FrameType) -> Take:
        """Begin recording, from inside `frame`."""

    def before_backward(  # noqa: B027
        self, kind: NodeClass, weights: Callable[[], list[Group]], frame: FrameType
    ) -> None:
        """The script, in `frame`, is calling `backward`."""

    def after_backward(self, take: Take | None, frame: FrameType) -> None:  # noqa: B027
        """The gradients are in, and no weight has moved yet."""

    @abstractmethod
    def finished(self, episode: Finished, take: Take | None) -> None:
        """An iteration or a sample is over."""

    @abstractmethod
    def ended(self, crash: Crash | None) -> None:
        """The script has stopped by itself."""

    def refuse(self, reason: str) -> NoReturn:
        self.link.send(Refused(reason))
        self.link.leave()
