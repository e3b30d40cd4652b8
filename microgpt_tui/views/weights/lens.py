"""The logit lens: each stage's guesses at the next token."""

from functools import partial

import numpy as np

from ...canvas.canvas import Canvas, fit
from ...canvas.shades import heat_cells, legend, levels, short
from ...engine.analysis.lens import Lens, can_look, lens
from ...engine.recording.anatomy import Stage, StageKind
from ...engine.recording.names import Weight
from ...engine.text import exact
from ...widgets.panel import dotted, scrolled
from ...widgets.scene import NothingToShow, Scene
from ...widgets.wording import not_found
from .activations import NONE_YET
from .grid import GridPanel

LEFT = 10
GUESS = 8
"""Cells for one guess."""


def _heading(stage: Stage, width: int) -> str:
    kind = "attn" if stage.kind is StageKind.ATTENTION else stage.kind
    brief = stage.layer is not None and len(stage.title) > width
    return fit(f"L{stage.layer} {kind}" if brief else stage.title, width)


class LensPanel(GridPanel):
    """`column` is the stage. Its node is the number in the stream that does most for the top
    guess or, at the last stage, the model's own probability."""

    title = "Logit lens · the next token, as guessed from each stage"

    def turn(self, way: int) -> None:
        self.move(way, 0)

    def draw(self, canvas: Canvas, scene: Scene) -> None:
        moment, episode = scene.moment, scene.episode
        if not can_look(episode):
            raise NothingToShow(not_found("an output matrix", "a residual stream"))
        self.values = np.zeros((0, 0))
        found = scene.later("lens", episode, partial(lens, episode)).needed()
        size, stages = max(1, scene.positions), episode.anatomy.stages
        ready = moment.exists(np.stack([stage.output[:size].max(axis=1) for stage in stages], 1))
        self.values = np.where(ready, found.probs[:size, :, 0], np.nan)
        rows = self.row.window(size, canvas.height - 2, moment.position)
        room = canvas.width - LEFT + 1
        cell = max(GUESS + 2, room // len(stages))
        latest = max(0, int(ready[self.row.index].sum()) - 1)
        columns = self.column.window(len(stages), room // cell, latest)

        canvas.put(0, 0, "  → next", "dim")
        for x, stage in zip(range(LEFT, canvas.width, cell), columns):
            canvas.put(x, 0, _heading(stages[stage], cell - 1), "dim")
        for y, row in enumerate(rows, 1):
            target = self._target(scene, row)
            style = "accent bold" if row == moment.position else "dim"
            x = canvas.put(0, y, fit(scene.position_label(row), 3, right=True), style)
            canvas.put(x, y, " → " + ("·" if target is None else scene.token(target)), "dim")
            for x, stage in zip(range(LEFT, canvas.width, cell), columns):
                area = canvas.part(x, y, cell - 1, 1)
                if ready[row, stage]:
                    _draw_guesses(area, scene, found, row, stage, target)
                else:
                    area.put(1, 0, "·", "faint")
                if self.focused and (row, stage) == (self.row.index, self.column.index):
                    area.restyle(0, 0, area.width, "text on:ground bold reverse")
        self.pickable(canvas, LEFT, 1, rows, columns, cell)
        y = len(rows) + 1
        x = canvas.put(0, y, "↓ position  → stage  ", "dim")
        if canvas.theme.shades:
            x = legend(canvas, x, y, 1, "data", signed=False) + 2
        canvas.put(x, y, "✓ the true next token", "dim")
        if y + 3 < canvas.height:
            own = " The last is the model's own." * (episode.anatomy.logits is not None)
            canvas.paragraph(y + 2, f"The output matrix, applied early, at temperature 1.{own}")
        notes = scrolled(rows, size), scrolled(columns, len(stages), "stages")
        self.why_blank = NONE_YET
        self.note = dotted(*notes) if ready.any() else NONE_YET
        self._describe(scene, found, bool(ready[self.row.index, self.column.index]))

    def _target(self, scene: Scene, position: int) -> int | None:
        tokens = scene.episode.tokens
        drawn = not scene.episode.is_sample or position < len(scene.moment.draws)
        return tokens[position + 1] if drawn and position + 1 < len(tokens) else None

    def _describe(self, scene: Scene, found: Lens, ready: bool) -> None:
        episode, at = scene.episode, (self.row.index, self.column.index)
        stages = episode.anatomy.stages
        nodes = stages[at[1]].output[at[0]]
        self.node = int(nodes[0])
        if not ready:
            return
        guess, data, probs = int(found.guesses[at][0]), episode.graph.data, episode.anatomy.probs
        if at[1] == len(stages) - 1 and probs is not None and not episode.is_sample:
            self.node = int(probs[at[0], min(guess, probs.shape[1] - 1)])
            if self.node < scene.moment.frontier:
                return
        head = episode.anatomy.matrix(Weight.OUTPUT)
        assert head is not None
        with np.errstate(all="ignore"):
            pull = data[nodes] * data[head[guess]]
        self.node = int(nodes[pull.argmax()])
        self.detail = f"p({scene.token(guess)}) = {exact(found.probs[at][0])}"
        if (target := self._target(scene, at[0])) is not None and target != guess:
            self.detail += f", and the true p({scene.token(target)}) = {exact(found.target[at])}"


def _draw_guesses(
    canvas: Canvas, scene: Scene, found: Lens, row: int, stage: int, target: int | None
) -> None:
    most = max(1, canvas.width // GUESS)
    probs = found.probs[row, stage, :most]
    styles = heat_cells(canvas.theme, "data", 1)[1]
    guesses = found.guesses[row, stage].tolist()
    shades = levels(probs[None], 1)[0]
    for i, (token, prob, level) in enumerate(zip(guesses, probs.tolist(), shades)):
        style, right = styles[level] if canvas.theme.shades else "", token == target
        name = fit(scene.token(token), 3, right=True)
        text = f"{name} {short(prob, 3):>3}{'✓' if right else ' '}"
        canvas.put(i * GUESS, 0, text, style + " bold" * right)
