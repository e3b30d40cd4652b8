"""Every key and command, from their tables."""

from collections.abc import Mapping, Sequence
from itertools import zip_longest
from typing import Any

from ...canvas.canvas import Span, width_of
from ...widgets.panel import Key
from .base import Popup

TWO_COLUMNS = 140
"""The least width for them."""
USAGE_WIDTH = 26


class HelpPopup(Popup):
    hint = "↑↓ scroll · any other key closes"
    closed_by = (*Popup.closed_by, "?")

    def __init__(
        self, groups: Mapping[str, Sequence[Key[Any]]], commands: Mapping[str, tuple[str, str]]
    ) -> None:
        super().__init__("Help · keys, then commands")
        self._keys: list[list[Span]] = []
        for title, keys in groups.items():
            rows = [[(key.label.rjust(9), "accent bold"), (f"  {key.help}", "")] for key in keys]
            self._keys += [[(title, "bold")], *rows, []] if rows else []
        self._commands: list[list[Span]] = [[("Commands, after :", "bold")]]
        for usage, summary in commands.values():
            if len(usage) > USAGE_WIDTH:
                self._commands.append([(f"  {usage}", "accent")])
                usage = ""
            self._commands.append([(f"  {usage:{USAGE_WIDTH}}  ", "accent"), (summary, "")])

    def lines(self, width: int) -> list[list[Span]]:
        """The keys, in two columns if they fit, and under them the commands."""
        if width < TWO_COLUMNS:
            return [*self._keys, *self._commands]
        ends = [i + 1 for i, line in enumerate(self._keys) if not line]
        half = min(ends, key=lambda end: abs(2 * end - len(self._keys)))
        pairs = zip_longest(self._keys[:half], self._keys[half:], fillvalue=list[Span]())
        rows = [
            [*left, (" " * (width // 2 - 6 - sum(width_of(text) for text, _ in left)), ""), *right]
            for left, right in pairs
        ]
        return [*rows, *self._commands]
