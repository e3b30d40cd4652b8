"""The tour's panel, docked under the view."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ..canvas.canvas import Canvas, Span, cells_of, width_of, wrap
from ..screen.popups.popup import TextPopup
from ..widgets.scene import Scene
from .book import chapters, pages
from .course import Stage

WIDEST = 116
"""Longer lines are hard to read."""
FEWEST_ROWS = 4
"""So that the view above seldom moves from page to page."""


class Line(NamedTuple):
    cells: Sequence[str]
    styles: Sequence[str]


class Card(TextPopup):
    stage: Stage

    def __init__(self) -> None:
        super().__init__("Tour")

    @property
    def choice_keys(self) -> list[str]:
        """The digits that answer the question, and so don't pick a view."""
        return [str(i + 1) for i in range(len(self.stage.choices))]

    def height(self, width: int, scene: Scene) -> int:
        return max(FEWEST_ROWS, len(self._lines(width)))

    def paint(self, canvas: Canvas, scene: Scene) -> None:
        super().paint(canvas, scene)
        for y in range(canvas.height if canvas.theme.shades else 0):
            canvas.restyle(0, y, canvas.width, "on:raised")

    def draw(self, canvas: Canvas, scene: Scene) -> None:
        page = self.stage.page
        chapter = chapters()[page.chapter - 1]
        dots = "●" * page.number + "○" * (len(chapter.pages) - page.number)
        self.title = f"Tour {page.chapter}/{len(chapters())}: {chapter.title} · {dots}"
        self.hint = f"{self._prompt()} · backspace back · ( ) chapter · esc explore"
        lines = self._lines(canvas.width)
        for y, i in enumerate(self.scroll(len(lines), canvas.height)):
            canvas.cells(0, y, *lines[i])

    def _prompt(self) -> str:
        stage, page = self.stage, self.stage.page
        if not stage.ask:
            return "enter ends the tour" if page is pages()[-1] else "enter next"
        if page.choices:
            return f"press 1–{len(page.choices)}"
        return "enter shows me" if page.goal else "enter to type" if page.types else "enter answer"

    def _lines(self, width: int) -> list[Line]:
        stage, width = self.stage, min(width, WIDEST)
        lines = list(_wrapped(stage.text, width))
        if stage.ask:
            kind = "Try: " if stage.page.goal or stage.page.types else "Predict: "
            ask = [(text, style or "bold") for text, style in stage.ask]
            lines += _wrapped([(kind, "good bold"), *ask], width)
        choices = [
            [(f" {i} ", "accent bold reverse"), (" ", ""), *choice, ("   ", "")]
            for i, choice in enumerate(stage.choices, 1)
        ]
        together = [span for choice in choices for span in choice][:-1]
        fit = sum(width_of(text) for text, _ in together) <= width
        for row in [together] if fit and choices else choices:
            lines += _wrapped(row, width)
        return lines


def _wrapped(spans: Sequence[Span], width: int) -> Iterator[Line]:
    cells = [cell for text, _ in spans for cell in cells_of(text)]
    styles = [style for text, style in spans for _ in cells_of(text)]
    start = 0
    for line in wrap("".join(cells), width):
        end = start + width_of(line)
        yield Line(cells[start:end], styles[start:end])
        start = end + (cells[end : end + 1] == [" "])
