"""One document as the model reads it: tokens and their ids, and every iteration that it gets."""

from ...canvas.canvas import Canvas, fit
from ...engine.recording.episode import Episode
from ...engine.text import counted, exact
from ...widgets.corpus import corpus_of
from ...widgets.panel import Panel
from ...widgets.scene import NothingToShow, Scene
from ...widgets.wording import loss_text
from .documents import DocumentsPanel


def _reads_as_encoded(episode: Episode, block_size: int | None) -> bool:
    """Whether an iteration's tokens are its document's characters between two BOS."""
    doc, vocabulary, end = episode.doc, episode.vocabulary, block_size and block_size + 1
    if episode.is_sample or not (doc and vocabulary and set(doc) <= vocabulary.ids.keys()):
        return True
    return list(episode.tokens[:end]) == vocabulary.encode(doc[:end])[:end]


class DocumentPanel(Panel):
    """`column` is one of the iterations that train on it."""

    title = "Tokens"
    enter_does = "goes there"

    def __init__(self, documents: DocumentsPanel) -> None:
        super().__init__()
        self._documents = documents

    def draw(self, canvas: Canvas, scene: Scene) -> None:
        entry, vocabulary = self._documents.picked(scene), scene.episode.vocabulary
        corpus = corpus_of(scene)
        if not (entry and corpus and vocabulary and set(entry.text) <= vocabulary.ids.keys()):
            raise NothingToShow("The selected document's tokens will show here.")
        if not _reads_as_encoded(scene.run_moment.document, scene.run.block_size):
            raise NothingToShow(
                "Not known: this iteration doesn't just read its text between two BOS."
            )
        self.title = f"Tokens · document {entry.doc + 1:,}"
        tokens, size = vocabulary.encode(entry.text[:2000]), scene.run.block_size
        read = len(entry.text) + 2 if size is None else min(len(entry.text) + 2, size + 1)
        cell = max(4, len(str(len(vocabulary))) + 1)
        across, lines = max(1, (canvas.width - 6) // cell), max(1, (canvas.height - 2) // 2)
        for i, token in enumerate(tokens[: across * lines]):
            y, x = divmod(i, across)
            canvas.put(0, 2 * y, "token", "dim")
            canvas.put(0, 2 * y + 1, "id", "dim")
            for dy, text, style in (0, scene.token(token), "bold"), (1, str(token), "data"):
                ink = style if i < read else "faint"
                canvas.put(6 + x * cell, 2 * y + dy, fit(text, cell, right=True), ink)
        below = min(canvas.height - 2, 2 * -(-len(tokens) // across) + 1)
        self.note = counted(read - 1, "position")
        if cut := len(entry.text) + 2 - read:
            self.note += f" · {counted(cut, 'token')} cut off"
        if more := max(0, len(entry.text) + 2 - across * lines):
            self.note += f" · {more:,} not shown"
        self._draw_steps(canvas.part(0, below), scene, corpus.steps(entry.doc), entry.step)

    def _draw_steps(self, canvas: Canvas, scene: Scene, steps: range, step: int | None) -> None:
        if step is None:
            canvas.put(0, 1, "The run never trains on this one.", "dim")
            return
        losses, cell = scene.run.losses, max(7, len(f"{steps[-1] + 1:,}") + 2)
        canvas.put(0, 0, "iteration", "dim")
        canvas.put(0, 1, "loss", "dim")
        shown = self.column.window(len(steps), (canvas.width - 9) // cell, steps.index(step))
        for x, i in zip(range(9, canvas.width, cell), shown):
            mark = " reverse" * (self.focused and i == self.column.index)
            canvas.put(x, 0, f"{steps[i] + 1:,}".rjust(cell), "bold" + mark)
            loss = loss_text(losses[steps[i]] if steps[i] < len(losses) else None)
            style = "data" if scene.loss_is_known(steps[i]) else "dim"
            canvas.put(x, 1, fit(loss, cell, right=True), style)
        self.pickable(canvas, 9, 0, range(2), shown, cell)
        step = steps[self.column.index]
        self.destination = str(step + 1)
        loss = exact(losses[step]) if step < len(losses) else "·"
        self.detail = f"iteration {step + 1:,}  loss = {loss}"
