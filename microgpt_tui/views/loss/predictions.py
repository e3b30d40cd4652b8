"""Each position of this document: the right answer, its probability and loss, and the guesses."""

import numpy as np

from ...canvas.canvas import Canvas, fit, wrap
from ...canvas.shades import largest, thin_bar
from ...engine.analysis.cross_entropy import is_cross_entropy, is_mean
from ...engine.arrays import Floats, Ints
from ...widgets.panel import Panel
from ...widgets.scene import Scene, need
from ...widgets.wording import document_note, loss_text, not_found, percent
from ..sampling.draw import chance_nodes

TOKENS, GUESS = 14, 11
"""Cells for a position and its two tokens, and for each guess."""
ABOUT = (
    "At each position the model gives every token a chance of coming next. The loss is its "
    "surprise at the right one: 0 if it was certain, and larger the less it expected it."
)


class PredictionsPanel(Panel):
    """`column` runs over the target's probability, its loss, and then the guesses."""

    title = "Predictions"

    def draw(self, canvas: Canvas, scene: Scene) -> None:
        episode, moment = scene.episode, scene.moment
        probs = need(episode.anatomy.probs, not_found("a softmax over the tokens"))
        loss_nodes = episode.anatomy.position_losses
        self.title = f"Predictions · {_subject(scene)}{document_note(scene)}"
        count = min(scene.positions, len(probs))
        targets = [d.token for d in moment.draws] if episode.is_sample else episode.anatomy.targets
        usual, targets = is_cross_entropy(episode), targets or []
        explained = usual and is_mean(episode, moment.episode.documents)
        are_next = all(a == b for a, b in zip(targets, episode.tokens[1:]))
        if loss_nodes is None or episode.is_sample:
            loss_nodes = np.full(count, -1)
        losses = moment.data(loss_nodes)
        bars = 0 if canvas.width < 70 else 6 if canvas.width < 90 else 10
        loss_x = TOKENS + 7 + bars
        guess_x = loss_x + (8 + bars) * (not episode.is_sample)
        guesses = min(probs.shape[1], (canvas.width - guess_x) // GUESS)
        column = self.column.clamp(2 + guesses)
        canvas.put(0, 0, " reads next" if are_next else " reads target", "dim")
        canvas.put(TOKENS, 0, "its chance" if bars else "chance", "dim")
        if not episode.is_sample:
            name = "−ln p" if usual and not explained else " loss"
            canvas.put(loss_x, 0, "loss = −ln p" if explained and bars else name, "dim")
        canvas.put(guess_x + 1, 0, "the model's top guesses", "dim")

        has_mean, here = episode.loss is not None, moment.position
        for i, y in self.rows(canvas, 1, count + has_mean, count if here is None else here):
            if i == count and episode.loss is not None:
                name = "their mean" if is_mean(episode, [episode]) else "the iteration's loss"
                canvas.right(loss_x - 1, y, name, "bold")
                cells = [(loss_x, 5, episode.loss)] * (2 + guesses)
                canvas.put(loss_x, y, loss_text(moment.loss), "data bold")
            else:
                known = i < len(targets) and targets[i] < probs.shape[1]
                target, row = targets[i] if known else -1, moment.data(probs[i])
                _draw_tokens(canvas, y, scene, i, target)
                chance = row[target] if known else np.nan
                x = canvas.put(TOKENS, y, percent(chance), "data" if chance == chance else "faint")
                canvas.put(x + 1, y, thin_bar(chance, bars), "good")
                cells = [(TOKENS, 5, int(probs[i, target]) if known else -1)] * 2
                if guess_x > loss_x:
                    style = "data" if losses[i] == losses[i] else "faint"
                    x = canvas.put(loss_x, y, loss_text(losses[i]), style)
                    canvas.put(x + 1, y, thin_bar(losses[i] / (largest(losses) or 1), bars), "bad")
                    cells[1] = loss_x, 5, int(loss_nodes[i])
                best = _draw_guesses(canvas.part(guess_x, y), scene, row, target, guesses)
                cells += [(guess_x + j * GUESS, GUESS, probs[i, t]) for j, t in enumerate(best)]
            self._offer(canvas, y, i, cells, column)
        lines = wrap(ABOUT, canvas.width)
        if episode.is_sample:
            if any(chance_nodes(episode, draw.position) is None for draw in moment.draws):
                self.add_note("the draws used other chances: 8 shows them")
        elif not targets or episode.anatomy.position_losses is None:
            self.add_note("found no " + ("loss" if targets else "target") + " for each position")
        elif not are_next:
            self.add_note("these targets aren't the next tokens")
        else:
            if explained and canvas.height >= count + 3 + len(lines):
                canvas.paragraph(canvas.height - len(lines), ABOUT)
            if moment.loss is None:
                self.add_note(". runs a position · ] runs them all")

    def _offer(
        self, canvas: Canvas, y: int, row: int, cells: list[tuple[int, int, int]], column: int
    ) -> None:
        """Make a row's cells selectable. Each is (x, width, node)."""
        for j, (x, width, _) in enumerate(cells):
            self.pickable(canvas, x, y, [row], [j], width)
        if row == self.row.index:
            x, width, node = cells[min(column, len(cells) - 1)]
            self.point_at(node)
            self.mark(canvas, x, y, width)


def _subject(scene: Scene) -> str:
    episode = scene.episode
    if not episode.is_sample:
        return episode.doc or f"iteration {episode.number}"
    temperature = episode.draws[0].temperature if episode.draws else None
    return "this sample" + (f", at temperature {temperature:g}" if temperature else "")


def _draw_tokens(canvas: Canvas, y: int, scene: Scene, position: int, target: int) -> None:
    here = position == scene.moment.position
    canvas.spans(
        0,
        y,
        ("▸" if here else " ", "accent bold"),
        (fit(scene.position_label(position), 4, right=True), "accent bold" if here else ""),
        (" → ", "dim"),
        (scene.token(target) if target >= 0 else "·", "good bold"),
    )


def _draw_guesses(canvas: Canvas, scene: Scene, row: Floats, target: int, count: int) -> Ints:
    """Returns their tokens. Until every probability is in, there is no ranking."""
    if np.isnan(row).any():
        canvas.put(3, 0, "·", "faint")
        return np.arange(0)
    best = np.argsort(-row, kind="stable")[:count]
    for j, token in enumerate(best.tolist()):
        right = token == target
        canvas.spans(
            j * GUESS,
            0,
            (fit(scene.token(token), 4, right=True), "good bold" if right else "bold"),
            (f" {percent(row[token])}", "good" if right else "dim"),
            ("✓" * right, "good bold"),
        )
    return best
