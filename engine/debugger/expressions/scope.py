"""What an expression is evaluated in."""

import ast
from abc import ABC, abstractmethod
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property, lru_cache
from typing import Self

from ...arrays import Ints
from ...data.dataset import Vocabulary
from ...recording.parameters import Parameters
from ...text import token_text
from .values import Numbers, Reference, Texts, Value

Path = tuple[object, ...]
"""`net.rows[0].w` is ("net", "rows", 0, "w")."""


class NameScope(ABC):
    """Gives names their values at some number of events, its *rows*."""

    parameters: Parameters
    vocabulary: Vocabulary | None
    strict = False
    """An index out of range or a division by zero is an error, and not just without a value."""

    @abstractmethod
    def only(self, rows: Ints) -> Self:
        """The scope of some of these rows."""

    @abstractmethod
    def name(self, name: str) -> Value:
        """Any name but a parameter's. KeyError if there is no such name."""

    @abstractmethod
    def node(self, node: int) -> Reference: ...

    @abstractmethod
    def read(self, reference: Reference) -> Numbers:
        """The nodes' numbers, as a flat list."""

    @cached_property
    def paths(self) -> dict[Path, str | None]:
        """Each way to write a group of parameters, with its name; None for a part of the way."""
        return _paths(tuple(self.parameters))

    def texts(self, name: str) -> Texts | None:
        """A name's text at each row, for one that can be compared without splitting the rows."""
        return None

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


@lru_cache(maxsize=8)
def _paths(names: tuple[str, ...]) -> dict[Path, str | None]:
    whole: dict[Path, str] = {("state_dict", name): name for name in names}
    for name in names:
        with suppress(SyntaxError, ValueError):
            whole[_steps(ast.parse(name, mode="eval").body)] = name
    return {**{path[:end]: None for path in whole for end in range(1, len(path))}, **whole}


def _steps(tree: ast.expr) -> Path:
    match tree:
        case ast.Name(name):
            return (name,)
        case ast.Attribute(owner, name):
            return (*_steps(owner), name)
        case ast.Subscript(owner, key):
            return (*_steps(owner), ast.literal_eval(key))
    raise ValueError("not a path")
