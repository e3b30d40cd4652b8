"""The documents, in training order or by loss, and the way to the iteration that trains on one."""

from typing import NamedTuple

import numpy as np

from ...canvas.canvas import Canvas
from ...canvas.shades import largest, thin_bar
from ...engine.analysis.corpus import Corpus, Query
from ...engine.arrays import Ints
from ...engine.text import counted, exact
from ...widgets.controls import Controls
from ...widgets.corpus import corpus_of
from ...widgets.panel import Panel
from ...widgets.scene import NothingToShow, Scene, need
from ...widgets.wording import loss_text

TEXT, STATE = 11, 9
"""Where the documents start, and the cells for whether each has been trained on."""
NO_DOCUMENTS = "Found no one document that each of this script's iterations reads."


class ListedDocument(NamedTuple):
    doc: int
    text: str
    step: int | None
    """An iteration that trains on it, from 0."""


def needed_corpus(scene: Scene) -> Corpus:
    corpus = need(corpus_of(scene), "Reading the documents…")
    if not corpus.counts:
        raise NothingToShow(NO_DOCUMENTS)
    return corpus


class DocumentsPanel(Panel):
    switches = ("by_loss",)
    title = "Documents"
    enter_does = "goes there"

    def __init__(self) -> None:
        super().__init__()
        self.query, self.by_loss = Query(), False

    @property
    def held(self) -> bool:
        return super().held or self.by_loss or self.query != Query()

    def release(self) -> None:
        self.search(Query())
        self.by_loss = False

    def search(self, query: Query) -> None:
        self.query = query
        super().release()

    def sort(self) -> None:
        self.by_loss = not self.by_loss
        super().release()

    def enter(self, controller: Controls) -> None:
        if entry := self.picked(controller.scene):
            if entry.step is None:
                controller.say(
                    f"The run ends before document {entry.doc + 1:,}. i in view 8 tries any text."
                )
            else:
                controller.visit(str(entry.step + 1))

    def picked(self, scene: Scene) -> ListedDocument | None:
        corpus = corpus_of(scene)
        found = self._found(scene, corpus) if corpus and corpus.docs else None
        if corpus is None or found is None or not len(found):
            return None
        wanted = scene.step % len(corpus.docs)
        if self.query != Query():
            wanted = corpus.first.get(self.query.text, -1)
        follow = 0 if self.by_loss else int(np.argmax(found == wanted))
        return self._entry(scene, corpus, int(found[self.row.clamp(len(found), follow)]))

    def _found(self, scene: Scene, corpus: Corpus) -> Ints | None:
        query, by_loss, losses = self.query, self.by_loss, scene.run.losses

        def find(progress: object) -> tuple[object, Ints]:
            docs = corpus.find(query)
            return (corpus, query, by_loss), corpus.by_loss(docs, losses) if by_loss else docs

        key = corpus, query, by_loss and (scene.run, len(losses))
        found = scene.later("documents", key, find).value
        return found[1] if found and found[0] == (corpus, query, by_loss) else None

    def _entry(self, scene: Scene, corpus: Corpus, item: int) -> ListedDocument:
        """By loss, an item is an iteration. Otherwise it is a document, in the cursor's epoch."""
        doc, step = item % len(corpus.docs), item
        steps = corpus.steps(doc)
        if steps and not self.by_loss:
            step = steps[min(scene.step // len(corpus.docs), len(steps) - 1)]
        return ListedDocument(doc, corpus.docs[doc], step if steps else None)

    def draw(self, canvas: Canvas, scene: Scene) -> None:
        self.title = "Documents · " + ("worst loss first" if self.by_loss else "in training order")
        corpus = needed_corpus(scene)
        found, picked = self._found(scene, corpus), self.picked(scene)
        if found is not None and self.query != Query():
            self.title += f" · {len(found):,} {_described(self.query)}"
        if found is None or picked is None:
            self.hint("esc", "shows them all")
            raise NothingToShow("Searching…" if found is None else "No document matches.")
        longest = (len(corpus.by_length) - 1) * (1 if corpus.is_ascii else 2)
        beyond = 5 + (STATE + 12) * (canvas.width >= 64)
        loss_x = TEXT + max(9, min(longest + 2, canvas.width - TEXT - beyond))
        canvas.put(0, 0, "iteration  document", "dim")
        canvas.put(loss_x, 0, " loss", "dim")
        losses, now = scene.run.losses, scene.step
        scale = largest(losses[:100_000]) or 1
        for i, y in self.rows(canvas, 1, len(found)):
            _, text, step = self._entry(scene, corpus, int(found[i]))
            here = step == now and not scene.run_moment.episode.is_sample
            known = step is not None and scene.loss_is_known(step)
            canvas.right(TEXT - 2, y, "never" if step is None else f"{step + 1:,}", "dim")
            canvas.put(TEXT - 1, y, "▸" * here, "accent bold")
            style = "accent bold" if here else "" if known else "dim"
            self._draw_text(canvas.part(TEXT, y, loss_x - TEXT - 1), scene, text, style)
            if step is not None and step < len(losses):
                state = "now" if here else "trained" if known else "to come"
                _draw_loss(canvas.part(loss_x, y), losses[step], scale, known, state)
        if canvas.width > 50:
            self.hint("enter", "goes there")
        self.detail = f"document {picked.doc + 1:,}"
        if picked.step is not None and picked.step < len(losses):
            self.detail = f"iteration {picked.step + 1:,}  loss = {exact(losses[picked.step])}"
        self.detail += f"  {picked.text[:200]}"

    def _draw_text(self, canvas: Canvas, scene: Scene, text: str, style: str) -> None:
        """With the match underlined, and a mark where block_size cuts it."""
        size, wanted = scene.run.block_size, self.query.text
        kept = text[:size][: canvas.width + 1]
        start = (kept.lower() if self.query.any_case else kept).find(wanted) if wanted else -1
        start, end = (start, start + len(wanted)) if start >= 0 else (len(kept),) * 2
        match = kept[start:end], "good bold underline"
        x = canvas.spans(0, 0, (kept[:start], style), match, (kept[end:], style))
        if size is not None and len(text) >= size:
            canvas.spans(x, 0, ("¦", "bad bold"), (text[size : size + canvas.width], "faint"))


def _draw_loss(canvas: Canvas, loss: float, scale: float, known: bool, state: str) -> None:
    x = canvas.put(0, 0, loss_text(loss), "data" if known else "dim") + 1
    if (room := canvas.width - x - STATE) > 0:
        canvas.put(x, 0, thin_bar(loss / scale, room), "data" if known else "faint")
        canvas.right(canvas.width, 0, state, "dim")


def _described(query: Query) -> str:
    if not query.lengths:
        return f"with “{query.text}”"
    shortest, longest = query.lengths[0], query.lengths[-1]
    return f"of {f'{shortest:,} to ' * (shortest < longest)}{counted(longest, 'character')}"
