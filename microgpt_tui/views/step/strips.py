"""A vector across the screen: as a row of tiles, or as a chart of bars."""

from collections.abc import Callable, Sequence
from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np

from ...canvas.canvas import Canvas, width_of
from ...canvas.shades import BLANK, BLOCKS, heat_cells, largest, levels, mark_cell
from ...canvas.theme import Theme
from ...engine.arrays import Floats
from ...engine.data.dataset import Vocabulary
from ...engine.text import token_text


class Strip(NamedTuple):
    """Where a vector's entries go. If they don't all fit, neighbours share a slot."""

    xs: list[int]
    firsts: list[int]
    """By slot: the first entry that it stands for."""
    shown: list[int]
    """By slot: its largest entry."""
    pitch: int

    @classmethod
    def of(
        cls, values: Floats, width: int, groups: int = 1, widest: int = 4, narrowest: int = 1
    ) -> "Strip":
        """`groups` cuts it into equal parts, with a gap after each."""
        each, room = len(values) // groups, max(1, width // groups)
        count = max(1, min(each, (room - (groups > 1)) // narrowest))
        pitch = max(1, min(widest, (room - 2 * (groups > 1)) // count), narrowest)
        xs = [group * room + i * pitch for group in range(groups) for i in range(count)]
        if count == each:
            return cls(xs, list(range(len(xs))), list(range(len(xs))), pitch)
        slot = np.arange(len(values)) * count // each
        firsts = np.searchsorted(slot, np.arange(len(xs)))
        order = np.lexsort((-np.abs(values), slot))
        return cls(xs, firsts.tolist(), order[firsts].tolist(), pitch)

    @property
    def ink(self) -> int:
        """How much of a slot is drawn on; the rest is a gap."""
        return self.pitch - (self.pitch > 2)

    @property
    def bar(self) -> int:
        """The same for a bar, which needs its gap more than a tile does."""
        return max(1, self.pitch - 1)

    def slot_of(self, entry: int) -> int:
        return int(np.searchsorted(self.firsts, entry, "right")) - 1

    def tiles(self, canvas: Canvas, values: Floats, ramp: str, scale: float | None = None) -> None:
        chars, styles = _tiles(canvas.theme, ramp)
        steps = levels(values[self.shown][None], scale or largest(values) or 1)[0]
        self._line(canvas, 0, [chars[i] for i in steps], [styles[i] for i in steps], self.ink)

    def bars(
        self,
        canvas: Canvas,
        values: Floats,
        ramp: str,
        span: tuple[float, float] | None = None,
        colour: str = "",
        special: int | None = None,
    ) -> None:
        """Fill the canvas's height; negative bars hang from the axis. `span` is how far above and
        below 0 the chart reaches. The `special` entry is green."""
        shown, height = values[self.shown], canvas.height
        high, low = span or (largest(shown[shown > 0]), largest(shown[shown < 0]))
        if low and height < 2:
            self.tiles(canvas, values, ramp, max(high, low))
            return
        down = min(height - bool(high), max(1, round(height * low / (high + low)))) if low else 0
        up = height - down
        # The tallest stops short of the line above.
        eighth = max(high / max(1, 8 * up - 2), low / max(1, 8 * down - 1)) or 1
        with np.errstate(all="ignore"):
            sizes = (np.sign(shown) * np.ceil(np.fmin(np.abs(shown) / eighth, 999) - 0.2)).tolist()
        inks = ["good" if entry == special else colour or f"{ramp}+" for entry in self.shown]
        for y in range(height):
            way, below = (1, 8 * (up - 1 - y)) if y < up else (-1, 8 * (y - up))
            blank = "_" if y == max(0, up - 1) else " "
            chars, styles = [], []
            for size, ink in zip(sizes, inks):
                if way * size > below:
                    part = int(min(8, way * size - below))
                    chars.append(BLOCKS[part if way > 0 else 8 - part])
                    styles.append(ink if way > 0 else f"{ramp}- reverse")
                else:
                    chars.append("·" if size != size and blank == "_" else blank)
                    styles.append("faint")
            self._line(canvas, y, chars, styles, self.bar)

    def captions(self, canvas: Canvas, y: int, caption: Callable[[int], tuple[str, str]]) -> None:
        """Under each slot, the text and style that its entry is given."""
        for x, entry in zip(self.xs, self.shown):
            text, style = caption(entry)
            if width_of(text) <= self.pitch:
                canvas.put(x + max(0, self.bar - width_of(text)) // 2, y, text, style)

    def mark(self, canvas: Canvas, entry: int) -> None:
        """Show which entry is selected."""
        mark_cell(canvas, self.xs[self.slot_of(entry)], canvas.height - 1, self.ink, digits=False)

    def on_click(self, canvas: Canvas, pick: Callable[[int], None]) -> None:
        def click(x: int, y: int) -> None:
            pick(self.shown[int(np.searchsorted(self.xs, x, "right")) - 1])

        canvas.on_click(0, 0, self.xs[-1] + self.pitch, canvas.height, click)

    def _line(
        self, canvas: Canvas, y: int, chars: Sequence[str], styles: Sequence[str], ink: int
    ) -> None:
        width = self.xs[-1] + self.pitch
        line, colours = [" "] * width, [""] * width
        for x, char, style in zip(self.xs, chars, styles):
            line[x : x + ink] = "·".center(ink) if char == "·" else char * ink
            colours[x : x + ink] = [style] * ink
        canvas.cells(0, y, line, colours)


@cache
def _tiles(theme: Theme, ramp: str) -> tuple[list[str], list[str]]:
    """By level. Where colour can't show size and sign, the tile's shape does."""
    chars, styles = heat_cells(theme, ramp, 1)
    inks = [style.rpartition("on:")[2] for style in styles]
    return [*"▆" * BLANK, "·"] if theme.shades else chars, inks


@lru_cache(maxsize=4096)
def letter(vocabulary: Vocabulary | None, token: int) -> str:
    """A token as a caption, where there is no room to spell BOS."""
    return "•" if vocabulary and token == vocabulary.bos else token_text(vocabulary, token)


def draw_key(canvas: Canvas, x: int, y: int, ramp: str, name: str) -> int:
    """What the tiles' colours mean. Returns the x after it."""
    x = canvas.spans(x, y, (name, ramp), (" − ", "dim"))
    steps = np.linspace(-1, 1, 7)
    Strip.of(steps, len(steps)).tiles(canvas.part(x, y), steps, ramp)
    return canvas.put(x + len(steps), y, " +", "dim")
