"""A draw: the probabilities laid end to end, and the pointer u landing on one."""

import numpy as np

from ..drawing.canvas import Canvas, fit, width_of
from ..drawing.shades import bar
from ..engine.arrays import Floats
from ..engine.recording.episode import Draw
from ..engine.text import number
from ..ui.panel import Panel, scrolled
from ..ui.scene import Scene


class DrawPanel(Panel):
    title = "Draw"

    def draw(self, canvas: Canvas, scene: Scene) -> None:
        moment = scene.moment
        if not moment.draws:
            self.title = "Draw"
            canvas.notice("No token has been drawn yet. n runs to the next draw.")
            return
        draw = moment.draws[-1]
        self.title = f"{'Draw' if moment.draw else 'Last draw'} · position {draw.position}"
        if draw.temperature is not None:
            self.title += f" · temperature {draw.temperature:g}"
        y = draw_line(canvas, scene, draw) + (canvas.height > 10)

        order = np.argsort(-draw.probs, kind="stable").tolist()
        rows = canvas.height - y
        shown = self.row.window(
            len(order), rows, 0 if order.index(draw.token) < rows else order.index(draw.token)
        )
        nodes = scene.episode.anatomy.probs
        for dy, i in enumerate(shown):
            token, picked = order[i], order[i] == draw.token
            x = canvas.put(
                0, y + dy, fit(scene.token(token), 4, right=True), "good bold" if picked else ""
            )
            x = canvas.put(x + 1, y + dy, f"{draw.probs[token]:6.1%} ", "data")
            length = max(0, canvas.width - x - 8)
            share = bar(draw.probs[token] / draw.probs[order[0]], length).rstrip()
            x = canvas.put(x, y + dy, share, "good" if picked else "faint")
            canvas.put(x + 1, y + dy, "◀ drawn" * picked, "good bold")
            if i == self.row.index and self.held:
                self.highlight(canvas, y + dy)
        self.pickable(canvas, 0, y, shown)
        self.note = scrolled(shown, len(order), "likeliest")
        if nodes is not None and draw.position < len(nodes) and nodes.shape[1] == len(order):
            self.node = int(nodes[draw.position, order[self.row.index]])


def draw_line(canvas: Canvas, scene: Scene, draw: Draw) -> int:
    """The line from 0 to 1, shared out among the tokens, with u above it. Returns its height."""
    width, token = canvas.width - 4, scene.token(draw.token)
    if width < 1:
        return 0
    if draw.given or draw.temperature == 0:
        why = (
            "was given, not drawn" if draw.given else "is the likeliest, and temperature 0 takes it"
        )
        canvas.spans(0, 0, (token, "good bold"), (f" {why}", ""))
    else:
        x, text = 2 + min(width - 1, int(draw.u * width)), f"u = {number(draw.u)} picks {token}"
        canvas.put(x, 0, "▼", "good bold")
        canvas.put(
            x + 2 if x + 2 + width_of(text) <= canvas.width else x - 1 - width_of(text),
            0,
            text,
            "bold",
        )
    canvas.put(0, 1, "0", "dim")
    canvas.put(width + 3, 1, "1", "dim")
    owners = _owners(draw.probs, width)
    if not (draw.given or draw.temperature == 0):
        owners[min(width - 1, int(draw.u * width))] = draw.token  # however thin its share
    starts = [x for x in range(width) if x == 0 or owners[x] != owners[x - 1]]
    for turn, (start, end) in enumerate(zip(starts, [*starts[1:], width])):
        text = scene.token(owners[start])
        text = text if width_of(text) <= end - start else ""
        style = (
            "good bold reverse"
            if owners[start] == draw.token
            else ("dim reverse", "on:raised")[turn % 2]
        )
        canvas.put(
            2 + start,
            1,
            fit(" " * ((end - start - width_of(text)) // 2) + text, end - start),
            style,
        )
    return 2


def _owners(probs: Floats, width: int) -> list[int]:
    """The token at the middle of each cell."""
    ends = np.cumsum(probs)
    middles = (np.arange(width) + 0.5) / width * ends[-1]
    owners: list[int] = np.minimum(
        np.searchsorted(ends, middles, side="right"), len(probs) - 1
    ).tolist()
    return owners
