"""The tokens on a plane, near to those whose embeddings point the same way."""

from functools import cache, lru_cache, partial
from itertools import product

import numpy as np

from ...canvas.canvas import Canvas, fit, width_of
from ...canvas.plot import BRAILLE, DOT_BITS
from ...canvas.shades import thin_bar
from ...engine.analysis.embeddings import TokenMap, token_map, token_tables
from ...engine.recording.labels import indexed
from ...engine.text import exact
from ...widgets.controls import Controls
from ...widgets.panel import Panel
from ...widgets.scene import NothingToShow, Scene, need
from ...widgets.weights_follower import WeightsFollower
from ...widgets.wording import not_found

LINKED = 4
"""Neighbours that are joined to the selected token."""
MOST_LABELS = 300
SIDE = 19


class TokenMapPanel(Panel):
    """`row` is a token. The arrows go to the nearest one that way."""

    switches = ("table",)
    title = "Token map"
    enter_does = "inspects its row"

    def __init__(self) -> None:
        super().__init__()
        self.table = 0
        self._map = WeightsFollower[TokenMap]("token map")
        self._cells: dict[int, tuple[int, int]] = {}
        self._first_weight: int | None = None

    def move(self, across: int, down: int) -> None:
        if (here := self._cells.get(self.row.index)) is None:
            return
        way = np.sign([across, down])

        def distance(token: int) -> float:
            dx, dy = np.subtract(self._cells[token], here) * (1, 2)
            ahead, aside = dx * way[0] + dy * way[1], abs(dx * way[1] + dy * way[0])
            return float(ahead + 2 * aside) if ahead > 0 else np.inf

        self.pick(min([self.row.index, *self._cells], key=distance))

    def enter(self, controller: Controls) -> None:
        if self._first_weight is not None:
            controller.selection.inspect(self._first_weight)

    def draw(self, canvas: Canvas, scene: Scene) -> None:
        run = scene.run
        if not (tables := token_tables(scene.run_moment.episode)):
            raise NothingToShow(not_found("a table of token embeddings"))
        matrix = tables[self.table % len(tables)]
        found, when, status = self._map(
            scene, matrix, lambda moment, progress: token_map(run, moment, matrix, progress)
        )
        listed = canvas.width >= 2 * SIDE + 2
        self.title += f" · {matrix}" + f", {when}" * listed
        found = need(found, status)
        reading = scene.moment.token
        is_bos = run.vocabulary is not None and reading == run.vocabulary.bos
        token = self.row.clamp(len(found.points), 0 if is_bos else reading or 0)
        nearest = found.nearest(token, max(LINKED, canvas.height - 1))
        plane = canvas.part(0, 0, canvas.width - (SIDE + 2) * listed)
        self._draw_map(plane, scene, found, token, [other for other, _ in nearest[:LINKED]])
        hidden = len(found.points) - len(self._cells)
        self.note = f"{hidden:,} don't fit" if hidden else "near means alike"
        if listed:
            self._draw_nearest(canvas.part(canvas.width - SIDE, 0), scene, token, nearest)
            self.note += f" · this plane shows {found.shown:.0%} of how they differ"
        self._first_weight = int(run.parameters[matrix][token, 0])
        row = partial(indexed, matrix, vocabulary=run.vocabulary, by_token=tables)
        for other, cosine in nearest[:1]:
            self.detail = f"{row((token,))} is nearest to {row((other,))}: cosine {exact(cosine)}"

    def _draw_map(
        self, canvas: Canvas, scene: Scene, found: TokenMap, token: int, linked: list[int]
    ) -> None:
        if canvas.width < 6 or not canvas.height:
            return
        key = found.points.tobytes(), token, tuple(linked), canvas.rect
        self._cells = self.kept("places", key, lambda: _places(canvas, scene, found, token, linked))
        ends = tuple(self._cells[other] for other in linked if other in self._cells)
        for (x, y), bits in _lines(self._cells[token], ends).items():
            canvas.put(x, y, BRAILLE[bits], "faint")
        for other, (x, y) in self._cells.items():
            style = "data bold reverse" if other == token else "accent bold" * (other in linked)
            end = canvas.put(x, y, scene.token(other), style or "bold")
            canvas.button(x, y, end - x + 1, partial(self.pick, other))

    def _draw_nearest(
        self, canvas: Canvas, scene: Scene, token: int, nearest: list[tuple[int, float]]
    ) -> None:
        canvas.spans(0, 0, ("cosine with ", "dim"), (scene.token(token), "data bold"))
        for y, (other, cosine) in enumerate(nearest[: canvas.height - 1], 1):
            name = fit(scene.token(other), 3, right=True), "accent bold" if y <= LINKED else "bold"
            x = canvas.spans(0, y, name, (f"{cosine:6.2f} ".replace("-", "−"), "dim"))
            canvas.put(x, y, thin_bar(abs(cosine), SIDE - x), "data+" if cosine > 0 else "data-")
            self.pickable(canvas, 0, y, [other])


def _places(
    canvas: Canvas, scene: Scene, found: TokenMap, token: int, linked: list[int]
) -> dict[int, tuple[int, int]]:
    """Labels that would overlap step aside, and are left out if there is no room nearby."""
    low, span = found.points.min(axis=0), np.ptp(found.points, axis=0)
    room = canvas.width - 4, canvas.height - 1
    places = ((found.points - low) / np.where(span, span, 1) * room).round().astype(int)
    shown = sorted({token, *linked, *range(min(len(places), MOST_LABELS))})
    crowded = len(places) * 4 > canvas.width * canvas.height or len(places) > MOST_LABELS
    taken, area, placed = set[tuple[int, int]](), canvas.rect, {}
    for other in dict.fromkeys([token, *linked] * crowded + shown):
        width, (x, y) = width_of(scene.token(other)), places[other].tolist()
        for dx, dy in _steps_aside()[: 5 if crowded else None]:
            cells = [(x + dx + i, y + dy) for i in range(width + 1)]
            if taken.isdisjoint(cells) and all(area.holds(*cell) for cell in cells):
                taken.update(cells)
                placed[other] = cells[0]
                break
    placed.setdefault(token, tuple(places[token].tolist()))
    return placed


@cache
def _steps_aside() -> list[tuple[int, int]]:
    return sorted(product(range(-5, 6), range(-2, 3)), key=lambda d: d[0] ** 2 + 4 * d[1] ** 2)


@lru_cache(maxsize=2)
def _lines(start: tuple[int, int], ends: tuple[tuple[int, int], ...]) -> dict[tuple[int, int], int]:
    """By cell: the Braille dots of lines from the middle of one cell to those of the others."""
    bits: dict[tuple[int, int], int] = {}
    for end in ends:
        first, last = (np.add(cell, 0.5) * (2, 4) for cell in (start, end))
        count = int(np.hypot(*(last - first)) / 2) + 1
        for x, y in np.linspace(first, last, count).astype(int).tolist():
            bits[x // 2, y // 4] = bits.get((x // 2, y // 4), 0) | DOT_BITS[y % 4, x % 2]
    return bits
