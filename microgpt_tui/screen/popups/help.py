"""Every key and command, from their tables."""

from collections.abc import Sequence
from itertools import zip_longest

from ...canvas.canvas import Canvas, Span
from ...widgets.panel import Key
from ...widgets.scene import Scene
from ..commands import every_command
from ..keys import GROUPS
from .popup import TextPopup

COLUMN = 72
Line = list[Span]


class HelpPopup(TextPopup):
    def __init__(self, view: str, view_keys: Sequence[Key]) -> None:
        super().__init__("Help · keys, then commands")
        groups = {f"In the {view} view": view_keys, **GROUPS}
        self._keys: list[Line] = []
        for title, keys in groups.items():
            if keys:
                rows = (
                    [(key.label.rjust(9), "accent bold"), (f"  {key.help}", "")] for key in keys
                )
                self._keys += [[(title, "bold")], *rows, []]
        self._commands: list[Line] = [[("Commands, after :", "bold")]]
        for usage, summary in every_command().values():
            if len(usage) > 26:
                self._commands.append([(f"  {usage}", "accent")])
            self._commands.append(
                [(f"  {usage if len(usage) <= 26 else '':26}  ", "accent"), (summary, "")]
            )

    def _rows(self, width: int) -> list[Sequence[Line]]:
        """The keys, in two columns if they fit, and under them the commands."""
        half = len(self._keys)
        if width >= 2 * COLUMN - 20:
            ends = [i + 1 for i, line in enumerate(self._keys) if not line]
            half = min(ends, key=lambda end: abs(2 * end - len(self._keys)))
        pairs = zip_longest(self._keys[:half], self._keys[half:], fillvalue=Line())
        return [*pairs, *([line] for line in self._commands)]

    def height(self, width: int, scene: Scene) -> int:
        return len(self._rows(width))

    def draw(self, canvas: Canvas, scene: Scene) -> None:
        rows = self._rows(canvas.width)
        for y, i in enumerate(self.scroll(len(rows), canvas.height)):
            for column, line in enumerate(rows[i]):
                canvas.spans(column * (canvas.width // 2 - 6), y, *line)
