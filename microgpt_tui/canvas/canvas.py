"""A grid of character cells. Text goes in as text: nothing here reads markup or escape codes."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import groupby
from typing import NamedTuple

from rich.cells import get_character_cell_size
from rich.segment import Segment

from ..engine.text import visible
from .theme import Theme

Span = tuple[str, str]
"""Text and its style."""
Area = tuple[int, int, int, int]
"""A `Rect`, or the same as a plain tuple, which is quicker to make."""


class Rect(NamedTuple):
    x: int
    y: int
    width: int
    height: int

    def columns(self, *widths: int | None) -> list["Rect"]:
        """Side by side. Those given as None share what is left."""
        return [
            Rect(self.x + at, self.y, size, self.height) for at, size in _share(self.width, widths)
        ]

    def rows(self, *heights: int | None) -> list["Rect"]:
        """Top to bottom. Those given as None share what is left."""
        return [
            Rect(self.x, self.y + at, self.width, size) for at, size in _share(self.height, heights)
        ]

    def holds(self, x: int, y: int) -> bool:
        return 0 <= x - self.x < self.width and 0 <= y - self.y < self.height


def _share(room: int, sizes: Sequence[int | None]) -> Iterable[tuple[int, int]]:
    at, spare, sharing = 0, room - sum(size or 0 for size in sizes), sizes.count(None)
    for size in sizes:
        if size is None:
            size = max(0, spare // sharing)
            spare, sharing = spare - size, sharing - 1
        yield at, size
        at += size


@lru_cache(maxsize=8192)
def _within(start: int, size: int | None, room: int) -> tuple[int, int]:
    start = max(0, min(start, room))
    return start, room - start if size is None else max(0, min(size, room - start))


@lru_cache(maxsize=8192)
def cells_of(text: str) -> tuple[str, ...]:
    """One string a cell. A wide character is followed by "", and an accent joins its letter."""
    cells: list[str] = []
    for char in visible(text):
        size = get_character_cell_size(char)
        if size:
            cells += (char, "")[:size]
        elif cells and not "\ufe00" <= char <= "\ufe0f":  # terminals disagree on these widths
            cells[-1 if cells[-1] else -2] += char
    return tuple(cells)


def width_of(text: str) -> int:
    return len(text) if text.isascii() else len(cells_of(text))


@lru_cache(maxsize=8192)
def fit(text: str, width: int, right: bool = False) -> str:
    """Exactly `width` cells: padded, or cut with an ellipsis."""
    if width_of(text) > width:
        cells = cells_of(text)
        kept = max(0, width - 1)
        text = "".join(cells[: kept - (kept > 0 and cells[kept] == "")]) + "…" * (width > 0)
    padding = " " * (width - width_of(text))
    return padding + text if right else text + padding


@lru_cache(maxsize=256)
def wrap(text: str, width: int) -> tuple[str, ...]:
    """Break at spaces, measuring in cells."""
    lines: list[str] = []
    cells = cells_of(text)
    while len(cells) > width > 1:
        cut = next(
            (i for i in range(width, 0, -1) if cells[i] == " "), width - (cells[width] == "")
        )
        lines.append("".join(cells[:cut]))
        cells = cells[cut + (cells[cut] == " ") :]
    return *lines, "".join(cells)


class CellGrid:
    """The whole screen's cells, and what a click on each part does."""

    def __init__(self, width: int, height: int, theme: Theme) -> None:
        self.width, self.height, self.theme = width, height, theme
        self.chars = [[" "] * width for _ in range(height)]
        self.styles = [[""] * width for _ in range(height)]
        self.clicks: list[tuple[Area, Area, Callable[[int, int], None]]] = []
        """A canvas's place, a part of that canvas, and what a click there does."""

    def click(self, x: int, y: int) -> bool:
        """Do what a click there does, if anything."""
        for whole, area, act in reversed(self.clicks):
            part = Canvas(self, whole).part(*area)
            if part.rect.holds(x - part.left, y - part.top):
                act(x - part.left, y - part.top)
                return True
        return False

    @property
    def text(self) -> str:
        return "\n".join("".join(row).rstrip() for row in self.chars)

    def text_in(self, rect: Rect) -> str:
        rows = self.chars[rect.y : rect.y + rect.height]
        return "\n".join("".join(row[rect.x : rect.x + rect.width]).rstrip() for row in rows)

    def runs(self, y: int) -> Iterator[tuple[int, str, str]]:
        """Each stretch of one style in a row: its column, text and style."""
        chars, x = self.chars[y], 0
        for style, run in groupby(self.styles[y]):
            end = x + len(list(run))
            yield x, "".join(chars[x:end]), style
            x = end

    def segments(self, y: int) -> list[Segment]:
        return [Segment(text, self.theme[style]) for _, text, style in self.runs(y)]


class Canvas:
    """A rectangle of a grid, with its own origin. Whatever falls outside it is cut off."""

    def __init__(self, grid: CellGrid, rect: Area | None = None) -> None:
        self.grid, self.theme = grid, grid.theme
        self.left, self.top, self.width, self.height = rect or (0, 0, grid.width, grid.height)

    @property
    def rect(self) -> Rect:
        return Rect(0, 0, self.width, self.height)

    def part(self, x: int, y: int, width: int | None = None, height: int | None = None) -> "Canvas":
        """By default, everything right of and below (x, y)."""
        x, width = _within(x, width, self.width)
        y, height = _within(y, height, self.height)
        return Canvas(self.grid, (self.left + x, self.top + y, width, height))

    def put(self, x: int, y: int, text: str, style: str = "") -> int:
        """Write text, and return the x after it. Text that is cut off ends in an ellipsis."""
        cells: Sequence[str] = text if text.isascii() and text.isprintable() else cells_of(text)
        end = x + len(cells)
        if end > self.width > x:
            cells = cells_of(fit(text, self.width - x))
        self.cells(x, y, cells, [style] * len(cells))
        return end

    def spans(self, x: int, y: int, *spans: Span) -> int:
        for text, style in spans:
            if x == self.width and text.strip():  # cut off just between two spans
                self.put(x - 1, y, "…", style)
            x = self.put(x, y, text, style)
        return x

    def right(self, end: int, y: int, text: str, style: str = "") -> int:
        """Write text that ends just before `end`, and return where it starts."""
        start = end - width_of(text)
        self.put(start, y, text, style)
        return start

    def cells(self, x: int, y: int, chars: Sequence[str], styles: Sequence[str]) -> None:
        """Write ready-made cells, one style each."""
        if not 0 <= y < self.height or x >= self.width:
            return
        if x < 0 or x + len(chars) > self.width:
            kept = slice(max(0, -x), self.width - x)
            split = kept.stop < len(chars) and chars[kept.stop] == ""
            chars, styles, x = list(chars[kept]), styles[kept], max(0, x)
            if chars:
                chars[0] = chars[0] or " "
                chars[-1] = " " if split else chars[-1]
        if not chars:
            return
        row, start = self.grid.chars[self.top + y], self.left + x
        end = start + len(chars)
        if not row[start]:  # half of a wide character can't stand alone
            row[start - 1] = " "
        if end < len(row) and not row[end]:
            row[end] = " "
        row[start:end] = chars
        self.grid.styles[self.top + y][start:end] = styles

    def restyle(self, x: int, y: int, width: int, words: str, height: int = 1) -> None:
        """Add to the style of cells already written: "reverse", say, or "on:raised"."""
        span = slice(self.left + max(0, x), self.left + max(0, min(self.width, x + width)))
        for line in range(max(0, y), min(self.height, y + height)):
            row = self.grid.styles[self.top + line]
            added = {style: f"{style} {words}" for style in set(row[span])}
            row[span] = map(added.__getitem__, row[span])

    def paragraph(self, y: int, text: str, style: str = "dim") -> int:
        """Write wrapped text, and return the y after it."""
        lines = list(wrap(text, self.width))
        if 0 < (room := self.height - y) < len(lines):
            lines[room - 1] += " " + lines[room]  # so that it ends in an ellipsis
        for i, line in enumerate(lines):
            self.put(0, y + i, line, style)
        return y + len(lines)

    def notice(self, text: str) -> None:
        """Say, in the middle, why there is nothing to show."""
        lines = wrap(text, min(self.width, 64))
        for y, line in enumerate(lines, max(0, (self.height - len(lines)) // 2)):
            self.put((self.width - width_of(line)) // 2, y, line, "dim")

    def box(self, style: str = "faint") -> None:
        """A border just inside the edge."""
        if self.width < 2 or self.height < 2:
            return
        line, styles = "─" * (self.width - 2), [style] * self.width
        self.cells(0, 0, f"╭{line}╮", styles)
        self.cells(0, self.height - 1, f"╰{line}╯", styles)
        left, right = self.left, self.left + self.width - 1
        for y in range(self.top + 1, self.top + self.height - 1):
            chars, row = self.grid.chars[y], self.grid.styles[y]
            chars[left] = chars[right] = "│"
            row[left] = row[right] = style

    def on_click(
        self, x: int, y: int, width: int, height: int, act: Callable[[int, int], None]
    ) -> None:
        """`act` gets the click's offset in this area. The area added last wins."""
        whole = self.left, self.top, self.width, self.height
        self.grid.clicks.append((whole, (x, y, width, height), act))

    def button(self, x: int, y: int, width: int, act: Callable[[], None], height: int = 1) -> None:
        """An area that does one thing, wherever it is clicked."""
        self.on_click(x, y, width, height, lambda x, y: act())
