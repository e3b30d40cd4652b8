"""A script's tokens, which may be words, and whose BOS may stand anywhere."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from ..data.dataset import Vocabulary
from .messages import Tokens


@dataclass(frozen=True)
class ScriptVocabulary(Vocabulary):
    tokens: Tokens

    def __len__(self) -> int:
        return len(self.tokens.labels)

    @property
    def bos(self) -> int:
        return self.tokens.bos

    @cached_property
    def ids(self) -> dict[str, int]:
        return {label: token for token, label in enumerate(self.tokens.labels) if token != self.bos}

    def decode(self, tokens: Iterable[int]) -> str:
        return "".join(self.label(token) for token in tokens if token != self.bos)

    def label(self, token: int) -> str:
        if token == self.bos:
            return "BOS"
        return (self.tokens.labels[token] if 0 <= token < len(self) else "") or f"<{token}>"


def make_vocabulary(tokens: Tokens) -> Vocabulary:
    labels = tokens.labels[:-1] if tokens.bos == len(tokens.labels) - 1 else tokens.labels
    return ScriptVocabulary("".join(label[:1] or " " for label in labels), tokens)
