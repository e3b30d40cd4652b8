"""Users' text and the model's numbers, made safe and short enough to show."""

import math
import unicodedata
from collections.abc import Sequence

from .data.dataset import Vocabulary

SHOWN_AS = {"\t": "⇥", "\x7f": "␡"}


def visible(text: str) -> str:
    """The text with nothing left in it that a terminal would act on or hide."""
    return text if text.isprintable() else "".join(map(_visible_character, text))


def _visible_character(char: str) -> str:
    if char.isprintable():
        return char
    if char in SHOWN_AS:
        return SHOWN_AS[char]
    if char < " ":
        return chr(0x2400 + ord(char))
    return " " if unicodedata.category(char) == "Zs" else "�"


def visible_lines(text: str) -> str:
    return "\n".join(map(visible, text.split("\n")))


def token_text(vocabulary: Vocabulary | None, token: int) -> str:
    """A token that can be seen when it stands alone, as a space or an accent can't."""
    if vocabulary is None or not 0 <= token < len(vocabulary):
        return str(token)
    char = vocabulary.label(token)
    if token == vocabulary.bos:
        return char
    if len(char) > 1:  # a script's tokens may be words
        return visible(char).replace(" ", "␣")
    if unicodedata.category(char) == "Zs":
        return "␣"
    if unicodedata.category(char).startswith("M"):
        return "◌" if "\ufe00" <= char <= "\ufe0f" else "◌" + char
    return visible(char)


def number(value: float | None, digits: int = 4) -> str:
    """A number to a few significant digits, with a real minus sign. None gives a dot."""
    if value is None:
        return "·"
    if value == 0 or not math.isfinite(value):
        return f"{value + 0.0:g}".replace("-", "−")
    mantissa, _, exponent = f"{value:.{digits}g}".partition("e")
    return (f"{mantissa}e{int(exponent)}" if exponent else mantissa).replace("-", "−")


def exact(value: float) -> str:
    """Every digit that it takes to identify the number."""
    return repr(float(value) + 0.0).removesuffix(".0").replace("-", "−")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def listed(names: Sequence[str], most: int = 8) -> str:
    """Such as `a, b and 3 more`."""
    return ", ".join(names[:most]) + f" and {len(names) - most:,} more" * (len(names) > most)
