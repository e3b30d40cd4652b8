"""The tour's panel, docked under the view."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ..canvas.canvas import Canvas, Span, cells_of, width_of, wrap
from ..tour.book import chapters, pages
from ..tour.course import PageState
from ..widgets.panel import Panel, scrolled
from ..widgets.scene import Scene

WIDEST = 116
"""Longer lines are hard to read."""
FEWEST_ROWS = 4
"""So that the view above seldom moves from page to page."""


class StyledCells(NamedTuple):
    cells: Sequence[str]
    styles: Sequence[str]


class TourCard(Panel):
    focused = True

    def __init__(self, state: PageState) -> None:
        super().__init__()
        self.state = state

    @property
    def choice_keys(self) -> list[str]:
        """The digits that answer the question, and so don't pick a view."""
        return [str(i + 1) for i in range(len(self.state.choices))]

    def height(self, width: int) -> int:
        return max(FEWEST_ROWS, len(self._lines(width)))

    def paint(self, canvas: Canvas, scene: Scene) -> None:
        super().paint(canvas, scene)
        for y in range(canvas.height if canvas.theme.shades else 0):
            canvas.restyle(0, y, canvas.width, "on:raised")

    def draw(self, canvas: Canvas, scene: Scene) -> None:
        page = self.state.page
        chapter = chapters()[page.chapter - 1]
        dots = "●" * page.number + "○" * (len(chapter.pages) - page.number)
        self.title = f"Tour {page.chapter}/{len(chapters())}: {chapter.title} · {dots}"
        lines, self.row.room = self._lines(canvas.width), canvas.height
        top = self.row.clamp(len(lines) - canvas.height + 1)
        shown = range(top, min(len(lines), top + canvas.height))
        for y, i in enumerate(shown):
            canvas.cells(0, y, *lines[i])
        keys = f"{self._prompt()} · backspace back · ( ) chapter · esc explore"
        more = scrolled(shown, len(lines), "pagedown: lines")
        self.note = f"{more} · {keys}" if more else keys

    def _prompt(self) -> str:
        state, page = self.state, self.state.page
        if not state.ask:
            return "enter ends the tour" if page is pages()[-1] else "enter next"
        if page.choices:
            return f"press 1–{len(page.choices)}"
        return "enter shows me" if page.goal else "enter to type" if page.types else "enter answer"

    def _lines(self, width: int) -> list[StyledCells]:
        state, width = self.state, min(width, WIDEST)
        lines = list(_wrapped(state.text, width))
        if state.ask:
            kind = "Try: " if state.page.goal or state.page.types else "Predict: "
            ask = [(text, style or "bold") for text, style in state.ask]
            lines += _wrapped([(kind, "good bold"), *ask], width)
        choices = [
            [(f" {i} ", "accent bold reverse"), (" ", ""), *choice, ("   ", "")]
            for i, choice in enumerate(state.choices, 1)
        ]
        together = [span for choice in choices for span in choice][:-1]
        fit = sum(width_of(text) for text, _ in together) <= width
        for row in [together] if fit and choices else choices:
            lines += _wrapped(row, width)
        return lines


def _wrapped(spans: Sequence[Span], width: int) -> Iterator[StyledCells]:
    cells = [cell for text, _ in spans for cell in cells_of(text)]
    styles = [style for text, style in spans for _ in cells_of(text)]
    start = 0
    for line in wrap("".join(cells), width):
        end = start + width_of(line)
        yield StyledCells(cells[start:end], styles[start:end])
        start = end + (cells[end : end + 1] == [" "])
