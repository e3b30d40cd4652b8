"""The chapters, read from the TOML files beside this one. docs/tour.md describes their form."""

import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from importlib.resources import files


@dataclass(frozen=True)
class Page:
    """Text may hold `{expression}` and `` `code` ``. A step is a command or `let NAME = EXPR`."""

    chapter: int
    number: int
    text: str
    do: Sequence[str] = ()
    """Steps that lead from the start of a fresh run to what the page shows."""
    view: str = "step"
    focus: str = ""
    """The view's panel that the text is about. It has a small screen to itself."""
    pick: Sequence[str] = ()
    """The row and column, in that panel, of the number that the text is about."""
    quiet: bool = False
    """The line that explains the event is hidden, since it would give an answer away."""
    on_script: bool = False
    """It is played on the script with the planted bug."""

    ask: str = ""
    """The question or task. One of the next four says how it is settled."""
    answer: str = ""
    """The number to be predicted, as it is after `then`."""
    choices: Mapping[str, str] = field(default_factory=dict)
    """Each choice's text, and the condition under which it is right after `then`."""
    goal: str = ""
    """The condition that the user is to make true."""
    types: str = ""
    """The name that is given to what the user types. Later pages keep it."""

    within: float = 0.0
    """How far off an answer may be, as a share of the right one."""
    solution: Sequence[str] = ()
    """Steps that reach the goal."""
    then: Sequence[str] = ()
    reveal: str = ""
    """Replaces the text once the question is settled and `then` has run."""


@dataclass(frozen=True)
class Chapter:
    title: str
    pages: list[Page]


@cache
def chapters() -> list[Chapter]:
    found = sorted(files(__package__).joinpath("chapters").iterdir(), key=lambda file: file.name)
    return [_chapter(number, file.read_text("utf-8")) for number, file in enumerate(found, 1)]


def pages() -> list[Page]:
    return [page for chapter in chapters() for page in chapter.pages]


def _chapter(number: int, source: str) -> Chapter:
    """What stands above the pages goes for them all; its steps come before each page's own."""
    shared = tomllib.loads(source)
    title, listed, first = shared.pop("title"), shared.pop("page"), shared.pop("do", [])
    filled = [shared | page | {"do": [*first, *page.get("do", [])]} for page in listed]
    return Chapter(title, [Page(number, i, **page) for i, page in enumerate(filled, 1)])
