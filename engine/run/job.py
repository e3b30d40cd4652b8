"""Everything that is fixed before training starts: documents, first weights, and the tapes."""

from collections.abc import Sequence
from copy import copy
from functools import cached_property, lru_cache
from random import Random
from threading import Lock

import numpy as np

from ..arrays import Floats, Ints
from ..data.dataset import Dataset
from ..limits import check_settings
from ..model.settings import Settings
from ..model.weights import random_weights, shapes
from ..progress import Progress, silent
from ..recording.edits import Edit, settings_at
from ..recording.parameters import Parameters
from ..recording.recipe import Recipe, Training
from ..text import counted
from .model_tape import ModelTape
from .tapes import is_kept, model_tape

SHORTEST_SAMPLING_TAPE = 16
QUICK_TRACE = 300_000
"""Parameters times positions: about half a second."""


class Job:
    def __init__(
        self,
        dataset: Dataset,
        settings: Settings,
        weights: Floats | None = None,
        trained_on: list[Training] | None = None,
    ) -> None:
        """`weights` replace the random ones, which are still drawn, so that samples match."""
        self.dataset, self.vocabulary = dataset, dataset.vocabulary
        self.settings = settings = check_settings(settings, len(self.vocabulary))
        self.recipe = Recipe(dataset, settings, weights, trained_on)
        self.parameters = Parameters(shapes(len(self.vocabulary), settings))
        self.docs, rng = _shuffled(dataset, settings.seed)
        """In training order."""
        self._rng = copy(rng)
        drawn = np.array(random_weights(self.parameters.count, self._rng))
        self.weights = drawn if weights is None else weights
        self._encoded: tuple[Ints, Ints] | None = None
        self._uniforms: list[float] = []
        self._tapes: dict[object, ModelTape] = {}
        self._lock = Lock()

    def doc(self, step: int) -> str:
        return self.docs[step % len(self.docs)]

    def tokens(self, doc: str) -> list[int]:
        """The tokens that training reads: those that `block_size` leaves."""
        size = self.settings.block_size
        return self.vocabulary.encode(doc[:size])[: size + 1]

    @cached_property
    def cut_note(self) -> str:
        """What to tell the user if `block_size` cuts documents short; otherwise empty."""
        size = self.settings.block_size
        if not (cut := self.dataset.cut_short(size)):
            return ""
        return (
            f"block_size {size} cuts {cut:,} of {counted(len(self.docs), 'document')} short; "
            f"--block-size {self.dataset.longest + 1} would fit them all"
        )

    def uniform(self, index: int) -> float:
        """The random number for the run's draw number `index`, from 0."""
        with self._lock:
            while len(self._uniforms) <= index:
                self._uniforms.append(self._rng.random())
        return self._uniforms[index]

    def training_tape(self, progress: Progress = silent) -> ModelTape:
        return self._tape(self._longest, None, progress)

    def tape_for(self, step: int, progress: Progress = silent) -> ModelTape:
        """A large model that is new opens on a tape just long enough for its first document."""
        longest = self._longest
        if step or (longest, None) in self._tapes:
            return self.training_tape(progress)
        size = len(self.tokens(self.doc(0))) - 1
        is_slow = self.parameters.count * longest > QUICK_TRACE and size < 0.7 * longest
        if is_slow and not is_kept(self.parameters, self.settings, longest):
            return self._tape(size, None, progress)
        return self.training_tape(progress)

    def sampling_tape(self, positions: int, greedy: bool, progress: Progress = silent) -> ModelTape:
        """A tape with at least this many positions. Few samples fill a long block."""
        size = max(SHORTEST_SAMPLING_TAPE, 1 << (positions - 1).bit_length())
        size = min(size, self.settings.block_size)
        return self._tape(size, greedy, progress)

    def kernel_settings(self, edits: Sequence[Edit], step: int) -> Settings:
        """Kernels don't use the seed, and it may not fit a machine integer."""
        return settings_at(self.settings, edits, step)._replace(seed=0)

    def trained_tokens(self, steps: int) -> tuple[Ints, Ints]:
        """`encode` for the documents that this many steps train on, and perhaps more."""
        encoded = self._encoded
        if encoded is None or len(encoded[1]) <= min(steps, len(self.docs)):
            encoded = self._encoded = self.encode(self.docs[:steps])
        return encoded

    def encode(self, docs: Sequence[str]) -> tuple[Ints, Ints]:
        """Documents end to end with one BOS between, and the offset of the BOS before each."""
        docs = [doc[: self.settings.block_size] for doc in docs]
        offsets = np.cumsum([0, *(len(doc) + 1 for doc in docs)])
        tokens = np.searchsorted(
            _code_points(self.vocabulary.chars), _code_points(" ".join(["", *docs, ""]))
        )
        tokens[offsets] = self.vocabulary.bos
        return tokens.astype(np.int32), offsets

    @cached_property
    def _longest(self) -> int:
        return min(self.settings.block_size, self.dataset.longest + 1)

    def _tape(self, positions: int, greedy: bool | None, progress: Progress) -> ModelTape:
        if (key := (positions, greedy)) not in self._tapes:
            self._tapes[key] = model_tape(self.parameters, self.settings, *key, progress)
        return self._tapes[key]


@lru_cache(maxsize=1)
def _shuffled(dataset: Dataset, seed: int) -> tuple[list[str], Random]:
    """With the random stream as that leaves it. Runs that are compared share a seed."""
    docs, rng = list(dataset.docs), Random(seed)
    rng.shuffle(docs)
    return docs, rng


def _code_points(text: str) -> Ints:
    return np.frombuffer(text.encode("utf-32-le", "surrogatepass"), "<u4")
