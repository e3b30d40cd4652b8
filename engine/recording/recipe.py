"""What a run is made from: enough to save it, and to make it again."""

import os
from dataclasses import dataclass
from random import Random
from typing import NamedTuple

from ..arrays import Floats
from ..data.dataset import Dataset
from ..model.settings import Settings


@dataclass(frozen=True)
class Training:
    """Which documents a run has read, without revealing them."""

    fingerprint: str
    """Of the data set."""
    seed: int
    iterations: int

    def documents(self, dataset: Dataset) -> list[str]:
        docs = list(dataset.docs)
        Random(self.seed).shuffle(docs)
        return docs[: self.iterations]


class Recipe(NamedTuple):
    dataset: Dataset
    settings: Settings
    weights: Floats | None = None
    """In place of the random first weights."""
    trained_on: list[Training] | None = None
    """The runs that made `weights`, oldest first, if that is known."""

    def training(self, iterations: int) -> list[Training] | None:
        """All that the weights have learnt from after this many iterations, if that is known."""
        earlier = [] if self.weights is None else self.trained_on
        latest = Training(self.dataset.fingerprint, self.settings.seed, iterations)
        return None if earlier is None else [*earlier, latest]


class Invocation(NamedTuple):
    """How a user's script is run."""

    script: str
    """As the user wrote it, in `folder`."""
    arguments: tuple[str, ...]
    folder: str
    """The working folder."""
    seed: int | None = None
    """For `random`, in case the script doesn't seed it. None picks one."""

    @property
    def file(self) -> str:
        return os.path.abspath(os.path.join(self.folder, self.script))
