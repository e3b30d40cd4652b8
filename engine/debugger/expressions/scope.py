"""What an expression is evaluated in."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Self

from ...arrays import Ints
from ...data.dataset import Vocabulary
from ...recording.parameters import Parameters
from ...text import token_text
from .values import Numbers, Reference, Rows, Value


class Scope(ABC):
    """Gives names their values at some number of events, its *rows*."""

    parameters: Parameters
    vocabulary: Vocabulary | None
    strict = False
    """An index out of range or a division by zero is an error, and not just without a value."""

    @abstractmethod
    def only(self, rows: Rows) -> Self:
        """The scope of some of these rows."""

    @abstractmethod
    def name(self, name: str) -> Value:
        """Any name but a parameter's. KeyError if there is no such name."""

    @abstractmethod
    def node(self, node: int) -> Reference: ...

    @abstractmethod
    def read(self, nodes: Ints, field: str) -> Numbers:
        """The data, grad, m or v of a flat list of nodes; or of a table of them, with a column
        for each of the scope's rows."""

    def names(self) -> Iterable[str]:
        """What to suggest in place of a wrong name."""
        return self.parameters

    def token_id(self, text: str) -> int | None:
        """The token that is written this way, or shown this way."""
        vocabulary = self.vocabulary
        if vocabulary is None:
            return None
        tokens = range(len(vocabulary))
        written = next((t for t in tokens if vocabulary.label(t) == text), None)
        shown = (t for t in tokens if token_text(vocabulary, t) == text)
        return next(shown, None) if written is None else written
