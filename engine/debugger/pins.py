"""What the user has asked to keep in sight while the cursor moves."""

from typing import NamedTuple

from ..errors import CommandError
from ..text import number
from .expressions import DebuggerState, evaluate

MOST_DISPLAYS = 12


class Pins(NamedTuple):
    """As they were typed, so that they outlast an edit of the run."""

    displays: tuple[str, ...] = ()
    prompt: str | None = None
    plot: str | None = None
    hits: tuple[int, ...] = ()
    """The breakpoints whose stops are marked."""


class Display(NamedTuple):
    expression: str
    value: object
    """None where it has none, or its index is out of range just now."""

    @property
    def text(self) -> str:
        return f"{self.expression} = {brief(self.value)}"


def displayed(debugger: DebuggerState, pins: Pins) -> tuple[Display, ...]:
    def value(text: str) -> object:
        try:
            return evaluate(debugger, text)
        except CommandError:
            return None

    return tuple(Display(text, value(text)) for text in pins.displays)


def brief(value: object) -> str:
    if isinstance(value, list):
        return f"[{', '.join([*map(brief, value[:4]), *'…' * (len(value) > 4)])}]"
    if value is None or isinstance(value, float):
        return number(value, 5)
    return f"{value!r:.40}" if isinstance(value, str) else str(value).replace("-", "−")
