"""A whole run, as the debugger sees it: episodes in order. Also a user's script."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ..arrays import Floats
from ..errors import CommandError
from ..progress import Progress, silent
from .episode import Episode


class Outcome(NamedTuple):
    """What is known of an episode that has run unrecorded."""

    number: int
    is_sample: bool
    loss: float | None
    doc: str | None


class Timeline(ABC):
    title: str
    """The data set or script, as the screen names it."""
    notice = ""
    """Something that the user should hear once. The move that passes it on clears it."""

    @property
    @abstractmethod
    def num_iterations(self) -> int | None:
        """How many iterations are planned, if that is known."""

    @property
    @abstractmethod
    def num_samples(self) -> int | None:
        """How many samples are planned, if that is known."""

    @property
    @abstractmethod
    def losses(self) -> Floats:
        """The loss of each iteration run so far, which may be well past the cursor."""

    @abstractmethod
    def episode(self, index: int, progress: Progress = silent) -> Episode | None:
        """The episode at `index`, running up to it if need be; None if the run ends before it."""

    @abstractmethod
    def last_index(self, progress: Progress = silent) -> int:
        """Run to the end, and give the index of the last episode."""

    @abstractmethod
    def index_of(self, number: int, is_sample: bool, progress: Progress = silent) -> int | None:
        """Where iteration or sample `number` stands; None if the run doesn't have it."""

    @abstractmethod
    def samples_before(self, index: int) -> Sequence[str]:
        """The samples finished before an episode that has been reached."""

    @abstractmethod
    def source(self, file: str) -> str:
        """The text of a file that a Site names."""

    def episodes(self, first: int, step: int, progress: Progress = silent) -> Iterator[Episode]:
        """Episodes from `first` to the end (step 1) or the start (step −1)."""
        index = first
        while index >= 0 and (episode := self.episode(index, progress)):
            yield episode
            index += step

    def kept(self, index: int) -> Episode | None:
        """An episode, if it can be had without running a user's script."""
        return None

    def glimpse(self, index: int, progress: Progress = silent) -> Outcome | None:
        """An episode's outcome, if that costs less than the episode, which can still be had."""
        return None

    def docs(self) -> Iterator[str | None]:
        """The document that each of `losses` was measured on, where that is known."""
        return iter(())

    def loss_with(self, episode: Episode, node: int, data: float) -> float:
        """The episode's loss, had this node held `data`."""
        raise CommandError(f"{self.title} can't be recomputed with a changed number")

    def start(self) -> None:  # noqa: B027
        """Begin any work that can go on in the background."""

    def close(self) -> None:  # noqa: B027
        """Stop background work, and end any process that was started."""
