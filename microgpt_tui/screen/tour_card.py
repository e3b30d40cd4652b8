"""The tour's panel, docked under the view."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ..canvas.canvas import Canvas, Span, cells_of, width_of
from ..tour.course import PageState
from ..tour.lesson import Lesson
from ..widgets.panel import Panel
from ..widgets.scene import Scene

WIDEST = 116
"""Longer lines are hard to read."""
FEWEST_ROWS = 4
"""So that the view above seldom moves from page to page."""
OPENING, CLOSING = set("「『（(“"), set("，。、：；？！」』）…,.:;?!)”")


class StyledCells(NamedTuple):
    cells: Sequence[str]
    styles: Sequence[str]


class TourCard(Panel):
    focused = True

    def __init__(self, state: PageState, lesson: Lesson) -> None:
        super().__init__()
        self.state, self._lesson, self._words = state, lesson, state.evaluator.words

    def begins_reply(self, key: str) -> bool:
        """Whether a key answers the question, and so doesn't do its usual work."""
        state, page = self.state, self.state.page
        if not state.ask or len(key) != 1:
            return False
        if page.types:
            return key.isalnum()
        return key in ("-0123456789" if page.answer else "123456789"[: len(state.choices)])

    def height(self, width: int) -> int:
        return max(FEWEST_ROWS, len(self._lines(width)))

    def paint(self, canvas: Canvas, scene: Scene) -> None:
        super().paint(canvas, scene)
        if canvas.theme.shades:
            canvas.restyle(0, 0, canvas.width, "on:raised", canvas.height)

    def draw(self, canvas: Canvas, scene: Scene) -> None:
        page, lesson, words = self.state.page, self._lesson, self._words
        name, pages = lesson.chapters[page.chapter - 1]
        name = (
            name if lesson.folder else words.tour.format(page.chapter, len(lesson.chapters), name)
        )
        dots = "●" * page.number + "○" * (len(pages) - page.number)
        self.title = f"{name} · {dots if len(pages) <= 12 else f'{page.number}/{len(pages)}'}"
        lines, self.row.room = self._lines(canvas.width), canvas.height
        top = self.row.clamp(len(lines) - canvas.height + 1)
        shown = range(top, min(len(lines), top + canvas.height))
        for y, i in enumerate(shown):
            canvas.cells(0, y, *lines[i])
        more = [words.more] * (shown.stop < len(lines))
        self.note = " · ".join([*more, self._prompt(), words.keys])

    def _prompt(self) -> str:
        page, words = self.state.page, self._words
        if not self.state.ask:
            return words.end if page is self._lesson.pages[-1] else words.next
        if page.choices:
            return words.choose.format(len(page.choices))
        return words.show if page.goal else words.type

    def _lines(self, width: int) -> list[StyledCells]:
        state, width = self.state, min(width, WIDEST)
        lines = list(wrapped(state.text, width))
        if state.ask:
            kind = self._words.task if state.page.goal or state.page.types else self._words.question
            ask = [(text, style or "bold") for text, style in state.ask]
            lines += wrapped([(kind, "good bold"), *ask], width)
        choices = [
            [(f" {i} ", "accent bold reverse"), (" ", ""), *choice, ("   ", "")]
            for i, choice in enumerate(state.choices, 1)
        ]
        together = [span for choice in choices for span in choice][:-1]
        fit = sum(width_of(text) for text, _ in together) <= width
        for row in [together] if fit and choices else choices:
            lines += wrapped(row, width)
        return lines


def wrapped(spans: Sequence[Span], width: int) -> Iterator[StyledCells]:
    """Lines break at spaces and beside wide characters, but never part a mark from its word."""
    cells = [cell for text, _ in spans for cell in cells_of(text)]
    styles = [style for text, style in spans for _ in cells_of(text)]

    def may_break(at: int) -> bool:
        before, after = cells[at - 1] or cells[at - 2], cells[at]
        beside_wide = not cells[at - 1] or cells[at + 1 : at + 2] == [""]
        held = not after or after in CLOSING or before in OPENING
        return after == " " or (beside_wide and not held)

    start = 0
    while len(cells) - start > width:
        ends = range(start + width, start, -1)
        end = next(filter(may_break, ends), ends[0] - (not cells[ends[0]]))
        yield StyledCells(cells[start:end], styles[start:end])
        start = end + (cells[end] == " ")
    yield StyledCells(cells[start:], styles[start:])
