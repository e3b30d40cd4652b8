"""A data set and its character tokenizer."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property


@dataclass(frozen=True)
class Vocabulary:
    """Characters numbered from 0, and after them BOS, which marks both start and end."""

    chars: str

    def __len__(self) -> int:
        return len(self.chars) + 1

    @property
    def bos(self) -> int:
        return len(self.chars)

    @cached_property
    def ids(self) -> dict[str, int]:
        return {char: token for token, char in enumerate(self.chars)}

    def encode(self, doc: str) -> list[int]:
        """The document's tokens, wrapped in BOS."""
        return [self.bos, *(self.ids[char] for char in doc), self.bos]

    def decode(self, tokens: Iterable[int]) -> str:
        return "".join(self.chars[token] for token in tokens if token != self.bos)

    def label(self, token: int) -> str:
        """The token's character, or "BOS"."""
        return "BOS" if token == self.bos else self.chars[token]


@dataclass(frozen=True)
class Holdout:
    share: float
    docs: tuple[str, ...]
    """One copy of each, in a random order."""
    whole: "Dataset"


@dataclass(frozen=True)
class Dataset:
    """Documents in file order, less any that are held out."""

    name: str
    """What the screen calls it."""
    source: str
    """What `load_dataset` needs to load it again: an absolute path, a list's name, or PIPED."""
    docs: tuple[str, ...]
    encoding: str | None = None
    column: str | None = None
    holdout: Holdout | None = None

    @property
    def whole(self) -> "Dataset":
        """With nothing held out."""
        return self.holdout.whole if self.holdout else self

    @cached_property
    def longest(self) -> int:
        return max(map(len, self.whole.docs))

    @cached_property
    def vocabulary(self) -> Vocabulary:
        return Vocabulary("".join(sorted(set("".join(self.whole.docs)))))

    @cached_property
    def fingerprint(self) -> str:
        """Equal for two files exactly when they give the same documents."""
        return hashlib.sha256("\n".join(self.docs).encode()).hexdigest()

    def cut_short(self, block_size: int) -> int:
        """How many documents have more positions than `block_size` trains on."""
        return sum(len(doc) >= block_size for doc in self.docs)
