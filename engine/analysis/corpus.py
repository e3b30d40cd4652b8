"""Facts about the documents, in the order that training reads them."""

from collections import Counter
from collections.abc import Sequence
from enum import StrEnum
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Ints


class Origin(StrEnum):
    """Where else a sample's text is found."""

    NEW = "new"
    IN_DATA = "in the data set"
    TRAINED = "trained on"


class Query(NamedTuple):
    """Which documents to list. The default is all of them."""

    text: str = ""
    any_case: bool = False
    lengths: range | None = None


class Corpus:
    """Iteration i, from 0, trains on document i mod the number of documents."""

    def __init__(self, docs: Sequence[str], iterations: int, held_out: Sequence[str] = ()) -> None:
        self.docs, self.iterations, self._held_out = docs, iterations, frozenset(held_out)
        self.lengths = np.fromiter(map(len, docs), np.int64, len(docs))
        self.by_length = np.bincount(self.lengths)
        self.counts = Counter("".join(docs))
        """How often each character occurs."""
        self.is_ascii = "".join(self.counts).isascii()
        self.first = dict(zip(reversed(docs), reversed(range(len(docs)))))
        """By text: the first document that has it."""

    def origin(self, text: str, trained: int) -> Origin:
        """As of `trained` finished iterations."""
        if text not in self.first:
            return Origin.IN_DATA if text in self._held_out else Origin.NEW
        return Origin.TRAINED if self.first[text] < trained else Origin.IN_DATA

    def steps(self, doc: int) -> range:
        """The iterations that train on a document, from 0."""
        return range(doc, self.iterations, len(self.docs))

    def find(self, query: Query) -> Ints:
        """The documents that match, in training order."""
        kept = np.ones(len(self.docs), bool)
        if query.text:
            text = query.text.casefold() if query.any_case else query.text
            docs = map(str.casefold, self.docs) if query.any_case else self.docs
            kept &= np.fromiter((text in doc for doc in docs), bool, len(kept))
        if query.lengths:
            kept &= (query.lengths.start <= self.lengths) & (self.lengths < query.lengths.stop)
        return np.flatnonzero(kept)

    def by_loss(self, docs: Ints, losses: Floats) -> Ints:
        """These documents, each as its worst iteration, worst first. Those with no loss follow."""
        steps = worst_first(losses)
        steps = steps[np.sort(np.unique(steps % len(self.docs), return_index=True)[1])]
        return np.append(steps[np.isin(steps % len(self.docs), docs)], docs[docs >= len(losses)])


def worst_first(losses: Floats) -> Ints:
    """Iterations, from 0. A loss that is not a number is the worst of all."""
    return np.argsort(-np.where(np.isnan(losses), np.inf, losses), kind="stable")
