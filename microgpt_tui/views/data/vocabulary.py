"""What the data set is made of: its tokens, and the lengths of its documents."""

import unicodedata
from collections.abc import Callable

from ...canvas.canvas import Canvas, fit
from ...canvas.shades import bar, thin_bar
from ...engine.analysis.corpus import Query
from ...engine.arrays import Ints
from ...engine.text import counted
from ...widgets.controls import Controls
from ...widgets.corpus import is_whole
from ...widgets.panel import Axis, Panel, scrolled
from ...widgets.scene import Scene, need
from .documents import needed_corpus

ENTRY = 18
"""Cells for one token, at the least."""


class VocabularyPanel(Panel):
    """`row` is a token. Enter lists the documents that have it."""

    title = "Vocabulary"
    enter_does = "lists documents"

    def __init__(self, list_documents: Callable[[Query], None]) -> None:
        super().__init__()
        self._list, self._char = list_documents, ""
        self._columns, self._down = Axis(), 1

    def move(self, across: int, down: int) -> None:
        self.pick(self.row.index + down + across * self._down)

    def enter(self, controller: Controls) -> None:
        self._list(Query(self._char))

    def draw(self, canvas: Canvas, scene: Scene) -> None:
        vocabulary = need(scene.episode.vocabulary, "Found no list of tokens in this script.")
        corpus = needed_corpus(scene)
        count, across = len(vocabulary), max(1, (canvas.width + 2) // ENTRY)
        self.title = f"Vocabulary · {counted(count - 1, 'character')} and BOS"
        across = min(across, -(-count // max(1, canvas.height - 1)))
        width, picked = (canvas.width + 2) // across, self.row.clamp(count, scene.moment.token)
        self._down = self.row.room = down = max(1, min(canvas.height - 1, -(-count // across)))
        shown = self._columns.window(-(-count // down), across, picked // down)
        uses = [*map(corpus.counts.__getitem__, vocabulary.chars), len(corpus.docs)]
        most, digits = max(uses[:-1]) or 1, max(2, len(str(count - 1)))
        counts = len(f"{max(uses):,}") + 1
        tokens = range(shown.start * down, min(count, shown.stop * down))
        for token in tokens:
            column, y = divmod(token - tokens.start, down)
            entry, here = canvas.part(column * width, 0, width - 2), token == scene.moment.token
            if y == 0:
                entry.put(0, 0, f"{'id':>{digits}}    {'uses':>{counts}}", "dim")
            x = entry.spans(
                0,
                y + 1,
                (f"{token:{digits}}", "data"),
                (fit(scene.token(token), 4, right=True), "accent bold" if here else "bold"),
                (f"{uses[token]:{counts},} ", "dim"),
            )
            entry.put(x, y + 1, thin_bar(uses[token] / most, max(0, entry.width - x)), "data-")
            if token == picked:
                self.highlight(entry, y + 1)
        canvas.on_click(
            0, 1, canvas.width, down, lambda x, y: self.pick(tokens.start + x // width * down + y)
        )
        self.note = scrolled(tokens, count, "tokens")
        if not self.note:
            self.hint("enter", "lists documents that have it")
        self._char = vocabulary.decode([picked])
        name = "marks the start and the end of each document"
        if self._char:
            name = f"U+{ord(self._char):04X} {unicodedata.name(self._char, '').lower()}"
        self.detail = (
            f"token {picked}  {scene.token(picked)}  {name}  {counted(uses[picked], 'use')}"
        )


class LengthsPanel(Panel):
    """Enter lists the documents of a length."""

    title = "Lengths"
    enter_does = "lists them"

    def __init__(self, list_documents: Callable[[Query], None]) -> None:
        super().__init__()
        self._list = list_documents
        self._picked: range | None = None

    def enter(self, controller: Controls) -> None:
        self._list(Query(lengths=self._picked))

    def draw(self, canvas: Canvas, scene: Scene) -> None:
        corpus = needed_corpus(scene)
        size, by_length = scene.run.block_size, corpus.by_length
        partly = "Of the documents trained on so far. " * (not is_whole(corpus, scene))
        y = canvas.paragraph(0, partly + _cut_words(size, by_length), "bold")
        bins = _bins(int(by_length.nonzero()[0][0]), len(by_length), size, canvas.height - y - 1)
        counts = [int(by_length[span.start : span.stop].sum()) for span in bins]
        canvas.put(0, y, "characters documents", "dim")
        for i, at in self.rows(canvas, y + 1, len(bins), counts.index(max(counts))):
            span, cut = bins[i], size is not None and bins[i].start >= size
            name = f"{span[0]}–{span[-1]}" if len(span) > 1 else str(span[0])
            x = canvas.spans(0, at, (name.rjust(10), "bold"), (f"{counts[i]:10,} ", "dim"))
            share = bar(counts[i] / max(counts), max(0, canvas.width - x - 4)).rstrip()
            canvas.put(x, at, share + " cut" * (cut and counts[i] > 0), "bad" if cut else "data-")
        self._picked = bins[self.row.index]
        self.detail = counted(counts[self.row.index], "document")


def _cut_words(size: int | None, by_length: Ints) -> str:
    if size is None:
        return ""
    cut = int(by_length[size:].sum())
    how_many = counted(cut, "document") if cut else "no document"
    return f"block_size {size} cuts {how_many} short."


def _bins(shortest: int, end: int, size: int | None, room: int) -> list[range]:
    """Lengths that fit, in even steps, and then all those that are cut."""
    limit = end if size is None else max(shortest, min(size, end))
    step = max(1, -(-(limit - shortest) // max(1, room - (limit < end))))
    fitting = [range(first, min(first + step, limit)) for first in range(shortest, limit, step)]
    return fitting + [range(limit, end)] * (limit < end)
