"""Showing the value of an expression."""

from contextlib import suppress
from typing import Any

from ...errors import CommandError
from ...text import exact, number
from ..command import Result, command, usage_error
from ..debugger import Debugger
from ..expressions import evaluate, target, why_no_value

LONGEST_TEXT = 200


@command("print EXPR", "show a value, such as q[3], wte['e'][5].grad or loss", "p")
def print_command(debugger: Debugger, text: str) -> Result:
    if not text:
        raise usage_error("print")
    value = evaluate(debugger, text)
    with suppress(CommandError):
        debugger.selected = target(debugger, text).node
    words = why_no_value(debugger, text) if value is None else value_text(value)
    return Result({"value": value}, f"{text} = {words}")


def value_text(value: Any) -> str:
    """One number in full; a list in brief, with its size."""
    if value is None:
        return "no value"
    if isinstance(value, float):
        return exact(value)
    if not isinstance(value, list):
        return _brief(value, 0)
    whole, *shorter = (_brief(value, most) for most in (16, 6, 3, 2, 1))
    if "…" not in whole and len(whole) <= LONGEST_TEXT:
        return whole
    text = next((text for text in (whole, *shorter) if len(text) <= LONGEST_TEXT), shorter[-1])
    return f"{text}  ({' × '.join(_sizes([value]))})"


def _brief(value: Any, most: int) -> str:
    if isinstance(value, list):
        shown = [_brief(item, most) for item in value[:most]] + ["…"] * (len(value) > most)
        return f"[{', '.join(shown)}]"
    if value is None or isinstance(value, float):
        return number(value)
    if isinstance(value, str):
        return repr(value if len(value) <= LONGEST_TEXT else value[:LONGEST_TEXT] + "…")
    return str(value).replace("-", "−")


def _sizes(lists: list[Any]) -> list[str]:
    """The length at each level of nesting."""
    lengths = {len(items) for items in lists}
    inner = [item for items in lists for item in items if isinstance(item, list)]
    return [f"{'up to ' * (len(lengths) > 1)}{max(lengths)}", *(_sizes(inner) if inner else ())]
