"""The table of commands, and what they give back."""

import unicodedata
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from difflib import get_close_matches
from typing import Any, TypeVar

from ..errors import CommandError

LONGEST_LINE = 10_000


@dataclass(frozen=True)
class Result:
    data: dict[str, Any] = field(default_factory=dict)
    """What `batch --json` prints."""
    text: str = ""
    """The same for people. It may hold users' text, so show it through `text.visible_lines`."""
    routine: bool = False
    """The screen shows all of this anyway."""


Action = Callable[[Any, str], Result]
"""Takes the debugger, and the rest of the line."""
A = TypeVar("A", bound=Action)


@dataclass(frozen=True)
class Command:
    name: str
    arguments: str
    summary: str
    action: Action
    aliases: tuple[str, ...] = ()

    @property
    def usage(self) -> str:
        return f"{self.name} {self.arguments}".strip()


COMMANDS: dict[str, Command] = {}


def command(usage: str, summary: str, *aliases: str) -> Callable[[A], A]:
    """Register `action(debugger, the rest of the line)`. `usage` begins with the command's name."""
    name, _, arguments = usage.partition(" ")

    def register(action: A) -> A:
        COMMANDS[name] = Command(name, arguments, summary, action, aliases)
        return action

    return register


def dispatch(debugger: object, line: str) -> Result:
    if len(line) > LONGEST_LINE:
        raise CommandError(f"a command can have at most {LONGEST_LINE:,} characters")
    name, *rest = line.split(maxsplit=1) or [""]
    for found in COMMANDS.values():
        if name == found.name or name in found.aliases:
            if rest and not found.arguments:
                raise usage_error(found.name)
            return found.action(debugger, "".join(rest).strip())
    raise CommandError(f"no command {name!r:.40}{did_you_mean(name, COMMANDS) or '; try help'}")


def did_you_mean(word: str, known: Iterable[str]) -> str:
    nearest = get_close_matches(word, list(known), n=1)
    return f"; did you mean {nearest[0]}?" if nearest else ""


def usage_error(name: str) -> CommandError:
    return CommandError(f"usage: {COMMANDS[name].usage}")


def unquoted(text: str) -> str:
    return text[1:-1] if len(text) > 1 and text[0] == text[-1] and text[0] in "\"'" else text


def typed_text(text: str) -> str:
    """In the form that the data set's characters have."""
    return unicodedata.normalize("NFC", unquoted(text))


def whole_number(text: str, what: str, low: int = 1, high: int | None = None) -> int:
    digits = text.replace(",", "").replace("_", "")
    number = int(digits) if digits.isdecimal() and len(digits) < 19 else -1
    if number < low or (high is not None and number > high):
        bounds = f"{low} or more" if high is None else f"from {low} to {high:,}"
        raise CommandError(f"{what} must be a whole number {bounds}, not {text!r:.40}")
    return number
