"""What a picture of the screen is to show, as `export FILE.svg` is told it."""

import re
from dataclasses import dataclass

from ..errors import CommandError

SIZES = {"screen": (160, 48), "view": (160, 44), "panel": (100, 24)}
"""Each part that can be drawn, with its usual columns and rows."""
SMALLEST, LARGEST = (60, 8), (400, 200)
THEMES = "dark", "light"
USAGE = f"[{'|'.join(SIZES)}] [COLUMNSxROWS] [{'|'.join(THEMES)}]"


@dataclass(frozen=True)
class Figure:
    """What is None is as on the screen, if there is one."""

    part: str = "screen"
    size: tuple[int, int] | None = None
    theme: str | None = None

    def __post_init__(self) -> None:
        if self.part not in SIZES or self.theme not in (None, *THEMES):
            raise CommandError(f"a figure takes {USAGE}")
        least = SMALLEST[0], SMALLEST[1] if self.part == "panel" else 18
        if self.size and not all(a <= n <= b for a, n, b in zip(least, self.size, LARGEST)):
            bounds = " to ".join(f"{columns}x{rows}" for columns, rows in (least, LARGEST))
            raise CommandError(f"a figure of a {self.part} can be from {bounds} cells")

    @classmethod
    def parse(cls, words: list[str]) -> "Figure":
        part, size, theme = "screen", None, None
        for word in words:
            if found := re.fullmatch(r"(\d{1,9})[x×](\d{1,9})", word):
                size = int(found[1]), int(found[2])
            elif word in THEMES:
                theme = word
            else:
                part = word
        return cls(part, size, theme)


AS_SHOWN = Figure()
