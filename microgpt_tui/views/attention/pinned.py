"""One text that stays put while the cursor moves through training."""

from ...canvas.axes import squeezed
from ...canvas.canvas import Canvas, fit, width_of
from ...canvas.shades import bar, heat
from ...engine.analysis.habits import fixed_documents
from ...engine.analysis.pinned_prompt import Reading, read_text
from ...engine.progress import Progress
from ...engine.recording.moment import Moment
from ...engine.text import exact
from ...widgets.controls import Controls
from ...widgets.panel import Panel
from ...widgets.scene import Scene, need
from ...widgets.weights_follower import Answer, WeightsFollower
from ...widgets.wording import head_name, percent

GUESS = 9
"""Cells for one of the likeliest tokens."""


class PinnedPanel(Panel):
    """`row` is a position, and `column` the first head on show. With no text pinned, it reads one
    of the documents that habits are measured on."""

    title = "Pinned"
    enter_does = "opens it as a prompt"
    from_top = True

    def __init__(self) -> None:
        super().__init__()
        self._reading = WeightsFollower[tuple[str, Reading]]("pinned")
        self._before = ""

    def reading(self, scene: Scene) -> Answer[tuple[str, Reading]]:
        run, pinned = scene.run, scene.pins.prompt

        def read(moment: Moment, progress: Progress) -> tuple[str, Reading]:
            text = fixed_documents(run)[0][:15] if pinned is None else pinned
            return text, read_text(run, moment, text, progress)

        return self._reading(scene, pinned, read)

    def enter(self, controller: Controls) -> None:
        controller.run(f"prompt '{self._before}'")

    def draw(self, canvas: Canvas, scene: Scene) -> None:
        found, when, status = self.reading(scene)
        text, reading = need(found, status)
        self.title = f"{'Example' if scene.pins.prompt is None else 'Pinned'} · {text}, {when}"
        names, size = [scene.token(token) for token in reading.tokens], len(reading.probs)
        heads = 0 if reading.attention is None else reading.attention[..., 0, 0].size
        cell = 2 if heads * (2 * size + 2) <= canvas.width - 17 - 2 * GUESS else 1
        cell = max(cell, *(width_of(name) for name in names[1:size]), 1)
        tile = max(cell * size, 6) + 2
        shown = self.column.window(heads, max(1, (canvas.width - 17 - GUESS) // tile))
        spare = canvas.width - 17 - len(shown) * tile
        guesses = max(1, min(3, (spare - 8) // GUESS))
        meter = max(0, min(20, spare - guesses * GUESS - 2))
        left = 18 + meter + guesses * GUESS + 1
        canvas.put(0, 1, "reads next chance", "dim")
        canvas.put(19 + meter, 1, "likeliest" if guesses > 1 else "likely", "dim")
        for position, y in self.rows(canvas, 2, size):
            probs, chance = reading.probs[position], reading.following[position]
            x = canvas.spans(
                0,
                y,
                (fit(names[position], 5, right=True), "bold"),
                (fit(names[position + 1], 5, right=True), "good bold"),
                (f"  {percent(chance)} ", "data"),
                (bar(chance, max(0, meter - 1)).ljust(meter), "good"),
            )
            for token in (-probs).argsort(kind="stable")[:guesses].tolist():
                right = token == reading.tokens[position + 1]
                name = fit(scene.token(token), 3, right=True), "good bold" if right else "bold"
                x = canvas.spans(x, y, name, (f" {probs[token]:<5.0%}", "dim"))
            if position == self.row.index:
                self._before = text[:position]
                after = f"{names[position + 1]} after {self._before or 'BOS'}"
                self.detail = f"chance of {after} = {exact(chance)}"
        if reading.attention is not None:  # after the rows, whose highlight would cover the colours
            squares = reading.attention.reshape(heads, size, size)
            for x, index in zip(range(left, left + len(shown) * tile, tile), shown):
                canvas.put(x, 0, head_name(index, *reading.attention.shape[:2]), "bold")
                canvas.put(x, 1, "".join(squeezed(name, cell) for name in names[:size]), "dim")
                for y, position in enumerate(range(self.row.first, size), 2):
                    row = squares[index, position : position + 1, : position + 1]
                    heat(canvas, x, y, row, 1, "data", cell)
        self.add_note("← → more heads" * (len(shown) < heads))
        self.add_note("i pins a text · } or space moves through training")
