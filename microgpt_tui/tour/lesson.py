"""A lesson: chapters of pages. docs/teaching.md describes the file that each is read from."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from ..engine.errors import CommandError, InputError, Interrupted, MicrogptError, NeedsConsent
from ..engine.model.settings import Settings

PLACEHOLDER = re.compile(r"\{([^{}]+)\}")
LET = re.compile(r"let (\w+) = (.+)")
MOVES = "step vector stage next finish position phase iteration advance continue"
STEPS = {
    *(way + move for move in MOVES.split() for way in ("", "reverse-")),
    *"""goto until grain where up down print inspect break watch delete enable disable gradcheck
    why attribute embeddings heads pin unpin plot hits display undisplay explain set ablate force
    branch undo compare held-out prompt samples temperature top-k top-p mark""".split(),  # noqa: SIM905
}
"""The commands that a page may run. None writes a file or runs code, since lessons are shared."""


class LessonError(InputError):
    """A mistake in a lesson's file."""

    def __init__(self, file: str, line: int, reason: str) -> None:
        super().__init__(f"{file}:{line}: {reason}")
        self.reason = reason


class Source(NamedTuple):
    """Where a page is written: its own lines, and then those above the pages."""

    file: str
    lines: list[tuple[int, str]]

    def error(self, pattern: str, reason: str) -> LessonError:
        """At the first line that matches, or else the page's first."""
        found = (number for number, text in self.lines if re.search(pattern, text))
        return LessonError(self.file, next(found, self.lines[0][0]), reason)

    @contextmanager
    def blaming(self, text: str) -> Iterator[None]:
        """Report what goes wrong inside at the line that holds `text`."""
        words = map(re.escape, text.partition("\n")[0].split('"'))
        pattern = r"(?<!\w)" + r'\\?"'.join(words) + r"(?!\w)"
        try:
            yield
        except (Interrupted, NeedsConsent, LessonError):
            raise
        except MicrogptError as error:
            raise self.error(pattern, str(error)) from error
        except (ArithmeticError, LookupError, TypeError, ValueError) as error:
            raise self.error(pattern, f"can't work out {text:.60}: {error}") from error


@dataclass(frozen=True, eq=False)
class Page:
    """Text may hold `{expression}` and `` `code` ``. A step is a command or `let NAME = EXPR`."""

    source: Source
    chapter: int
    number: int

    text: str = ""
    do: list[str] = field(default_factory=list)
    """Steps that lead from the start of a fresh run to what the page shows."""
    script: str = ""
    """What it is played on, if not the built-in model."""
    arguments: list[str] = field(default_factory=list)
    view: str = "step"
    focus: str = ""
    """The view's panel that the text is about. It has a small screen to itself."""
    zoom: bool | None = None
    """Whether it has the screen to itself, at any size."""
    press: list[str] = field(default_factory=list)
    """Keys of the view's own."""
    pick: list[str] = field(default_factory=list)
    """The row and column, in that panel, of the number that the text is about."""
    quiet: bool = False
    """The line that explains the event is hidden, since it would give an answer away."""
    narrate: bool = True
    """If not, that line is left empty: it would use ideas that come later."""
    play: int = 0
    """Iterations a second, for Space and for Enter."""

    ask: str = ""
    """The question or task. One of the next four says how it is settled."""
    answer: str = ""
    """The number to be predicted, as it is after `then`."""
    choices: dict[str, str] = field(default_factory=dict)
    """Each choice's text, and the condition under which it is right after `then`."""
    goal: str = ""
    """The condition that the user is to make true."""
    types: str = ""
    """The name that is given to what the user types. Later pages keep it."""

    within: float = 0.0
    """How far off an answer may be, as a share of the right one."""
    solution: list[str] = field(default_factory=list)
    """Steps that reach the goal."""
    then: list[str] = field(default_factory=list)
    reveal: str = ""
    """Replaces the text once the question is settled and `then` has run."""


class Chapter(NamedTuple):
    title: str
    pages: list[Page]


class Lesson(NamedTuple):
    chapters: list[Chapter]
    folder: Path | None = None
    """Where its scripts and data are. The tour has none: it writes its scripts as it needs them."""
    data: Path | str | None = None
    """None means the user's."""
    settings: Settings = Settings()

    @property
    def pages(self) -> list[Page]:
        return [page for chapter in self.chapters for page in chapter.pages]

    @property
    def code(self) -> list[str]:
        """The scripts that it would run and that we didn't write, each with its arguments."""
        named = [page for page in self.pages if page.script and self.folder]
        return list(dict.fromkeys(" ".join([page.script, *page.arguments]) for page in named))


def consent_needed(lesson: Lesson) -> str:
    scripts = ", ".join(lesson.code)
    return f"This lesson runs Python code, which can do whatever you can: {scripts:.400}."


def check_step(line: str) -> None:
    name, *rest = line.split() or [""]
    if name not in STEPS:
        from ..engine.debugger.command import did_you_mean

        hint = did_you_mean(name, STEPS) or ": its steps can only move, look and edit the run"
        raise CommandError(f"a lesson can't use {name!r:.40}{hint}")
    if name == "compare" and not all(re.fullmatch(r"\w+=[\w.,{}+-]+", word) for word in rest):
        raise CommandError("in a lesson, compare takes only settings, as in n_layer=1,2")
