"""Tiles of positions against the positions up to them, with one cursor for them all."""

from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

from ..canvas.axes import key_line, squeezed
from ..canvas.canvas import Canvas, width_of, wrap
from ..canvas.shades import heat, mark_cell, unit_for
from ..engine.arrays import Floats
from .panel import Axis, Panel, dotted, scrolled

GAP = 2
HEADING = 2
"""Lines above a tile: its name, and its columns' labels."""


class Tiles(NamedTuple):
    values: Floats
    """[tile, row, column]; only the lower triangles are shown, unless `square`."""
    names: Callable[[int], tuple[str, ...]]
    """A tile's name, in ever shorter forms."""
    noun: str
    labels: tuple[str, ...]
    axes: tuple[str, str]
    scale: float
    ramp: str
    signed: bool
    about: str = ""
    """A paragraph that goes underneath, if there is room."""
    busy: tuple[int | None, int | None] = (None, None)
    """The tile and the row that the event belongs to."""
    square: bool = False


class TileLayout(NamedTuple):
    left: int
    """Cells for the labels that a row of tiles shares."""
    cell: int
    tall: int
    across: int
    down: int
    rows: int
    columns: int

    @property
    def width(self) -> int:
        return self.columns * self.cell + GAP

    @property
    def height(self) -> int:
        return self.rows * self.tall + HEADING


@lru_cache(maxsize=16)
def arrange(
    width: int, height: int, count: int, labels: tuple[str, ...], widest: int, tall: int
) -> TileLayout:
    """Every tile, as large as fits; failing that, a page of readable ones."""
    size = len(labels)
    narrowest = max((width_of(label) for label in labels if label != "BOS"), default=1)
    left = max(map(width_of, labels)) + 1 if width > 40 else narrowest + 1
    rows = max(1, min(size, height - HEADING))
    most_down = max(1, height // (rows + HEADING))

    def fitting(cell: int) -> int:
        return min(count, (width - left + GAP) // (size * cell + GAP))

    def grid(cell: int) -> TileLayout:
        lines = -(-count // max(1, fitting(cell)))
        down = min(most_down, lines)
        high = max(1, min(tall, cell // 2, (height // down - HEADING) // size))
        columns = max(1, min(size, (width - left) // cell))
        return TileLayout(left, cell, high, -(-count // lines), down, rows, columns)

    cells = range(narrowest, widest + 1)
    whole = [grid(cell) for cell in cells if fitting(cell) * most_down >= count]
    paged = grid(2 if fitting(2) or narrowest > 1 else 1)
    return max(whole, key=lambda grid: grid.cell * grid.tall, default=paged)


class TrianglesPanel(Panel):
    """`tile` is the selected triangle, and `column` stays within it."""

    def __init__(self, widest_cell: int) -> None:
        super().__init__()
        self.tile, self._page, self._widest = self.new_cursor(), Axis(), widest_cell
        self._across = self._count = self._size = 1
        self._square = False

    def move(self, across: int, down: int) -> None:
        """Arrows run off one triangle into the next."""
        tile, row, column = self.tile.index, self.row.index + down, self.column.index + across
        last = self._size - 1 if self._square else row
        if across and column > last and tile + 1 < self._count:
            tile, column = tile + 1, 0
        elif column < 0 < tile:
            tile, column = tile - 1, last
        elif row >= self._size and down == 1 and tile + self._across < self._count:
            tile, row = tile + self._across, 0
        elif row < 0 and down == -1 and tile >= self._across:
            tile, row = tile - self._across, self._size - 1
        self.pick_in(tile, row, column)

    def pick_in(self, tile: int, row: int, column: int) -> None:
        self.tile.move_to(tile)
        self.pick(row, column)

    def turn(self, way: int) -> None:
        """The same cell of the next or the previous triangle."""
        self.pick_in((self.tile.index + way) % self._count, self.row.index, self.column.index)

    def draw_tiles(self, canvas: Canvas, tiles: Tiles, marked: bool) -> None:
        """The cursor must be within bounds."""
        self._count, self._size = count, size = len(tiles.values), len(tiles.labels)
        tallest = 3 if canvas.theme.shades else 1
        grid = arrange(canvas.width, canvas.height - 1, count, tiles.labels, self._widest, tallest)
        prose = len(wrap(tiles.about, canvas.width)) + 1 if tiles.about else 0
        room = canvas.height - 1 - prose
        if grid.tall > 1 and grid.down * (size + HEADING) <= room:
            grid = arrange(canvas.width, room, count, tiles.labels, self._widest, tallest)
        self._across, self._square = grid.across, tiles.square
        rows = self.row.window(size, grid.rows, margin=grid.rows // 3)
        keys = size if tiles.square else rows.stop
        columns = self.column.window(keys, grid.columns)
        self._page.move_to(self.tile.index // grid.across)
        page = self._page.window(-(-count // grid.across), grid.down)
        shown = range(page.start * grid.across, min(count, page.stop * grid.across))
        pitch = grid.height + ((grid.height + 1) * grid.down <= room)

        for slot, tile in enumerate(shown):
            line, place = divmod(slot, grid.across)
            band = canvas.part(0, line * pitch, height=grid.height)
            if not place:
                for i, row in enumerate(rows):
                    y = HEADING + i * grid.tall + (grid.tall - 1) // 2
                    style = "accent bold" if row == tiles.busy[1] else "dim"
                    band.put(0, y, squeezed(tiles.labels[row], grid.left - 1), style)
            last = place == grid.across - 1
            area = band.part(grid.left + place * grid.width, 0, None if last else grid.width - 1)
            self._draw_tile(area, tiles, tile, grid, rows, columns)
            if marked and tile == self.tile.index and self.column.index in columns:
                y = HEADING + (self.row.index - rows.start) * grid.tall + (grid.tall - 1) // 2
                mark_cell(area, columns.index(self.column.index) * grid.cell, y, grid.cell)

        y = min(canvas.height - 1, len(page) * pitch)
        unit = unit_for(tiles.scale, grid.cell)
        notes = (
            f"{len(shown)} of {count} {tiles.noun}" * (len(shown) < count),
            scrolled(rows, size),
            scrolled(columns, keys, "columns"),
            key_line(canvas, y, tiles.axes, tiles.scale, tiles.ramp, tiles.signed, unit),
        )
        self.note = dotted(*notes)
        if prose and y + prose <= canvas.height:
            canvas.paragraph(min(y + 2, canvas.height - prose + 1), tiles.about)

    def _draw_tile(
        self, canvas: Canvas, tiles: Tiles, tile: int, grid: TileLayout, rows: range, columns: range
    ) -> None:
        names, cell, tall = tiles.names(tile), grid.cell, grid.tall
        name = next((name for name in names if len(name) <= canvas.width), names[-1])
        canvas.put(0, 0, name, "accent bold" if tile == tiles.busy[0] else "bold")
        margin, unit = int(cell >= 5 + tiles.signed), unit_for(tiles.scale, cell)
        indent = (cell - 1) // 2 if cell >= 5 else 0
        labels = (squeezed(tiles.labels[i], cell - indent) + " " * indent for i in columns)
        canvas.put(0, 1, "".join(labels), "dim")
        part = tiles.values[tile, rows.start : rows.stop, columns.start : columns.stop]
        heat(canvas, 0, HEADING, part, tiles.scale, tiles.ramp, cell, tall, margin, unit)
        for y in range(0 if tiles.square else len(rows) * tall):
            seen = max(0, rows[y // tall] + 1 - columns.start)
            empty = (len(columns) - seen) * cell
            canvas.cells(seen * cell, HEADING + y, " " * empty, [""] * empty)

        def click(x: int, y: int) -> None:
            self.pick_in(tile, rows[y // tall], columns[x // cell])

        canvas.on_click(0, HEADING, len(columns) * cell, len(rows) * tall, click)
