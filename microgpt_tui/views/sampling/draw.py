"""A draw: the probabilities laid end to end, and the pointer u landing on one."""

import numpy as np

from ...canvas.canvas import Canvas, fit, width_of
from ...canvas.shades import thin_bar
from ...engine.arrays import Ints
from ...engine.recording.episode import Draw, Episode
from ...engine.text import number
from ...widgets.panel import Panel, scrolled
from ...widgets.scene import Scene
from ...widgets.wording import percent


def chance_nodes(episode: Episode, position: int) -> Ints | None:
    """A position's softmax, unless its draw used other chances, as top-k sampling does."""
    probs = episode.anatomy.probs
    if probs is None or position >= len(probs):
        return None
    nodes: Ints = probs[position]
    used = [draw.probs for draw in episode.draws if draw.position == position]
    same = (
        len(p) == len(nodes) and np.allclose(p, episode.graph.data[nodes], atol=0) for p in used
    )
    return nodes if all(same) else None


def u_picks(draw: Draw) -> bool:
    """Whether u lands on the drawn token when the chances lie end to end in token order."""
    start, end = np.cumsum([0, *draw.probs])[[draw.token, draw.token + 1]] / draw.probs.sum()
    return bool(start - 1e-12 <= draw.u <= end + 1e-12)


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
        nodes = chance_nodes(scene.episode, draw.position)
        for dy, i in enumerate(shown):
            token, picked = order[i], order[i] == draw.token
            x = canvas.put(
                0, y + dy, fit(scene.token(token), 4, right=True), "good bold" if picked else ""
            )
            x = canvas.put(x + 1, y + dy, f"{percent(draw.probs[token])} ", "data")
            length = max(0, canvas.width - x - 8)
            share = thin_bar(draw.probs[token] / draw.probs[order[0]], length)
            x = canvas.put(x, y + dy, share, "good" if picked else "accent")
            canvas.put(x + 1, y + dy, "◀ drawn" * picked, "good bold")
            if i == self.row.index and self.held:
                self.highlight(canvas, y + dy)
        self.pickable(canvas, 0, y, shown)
        self.note = scrolled(shown, len(order), "likeliest")
        if nodes is not None:
            self.node = int(nodes[order[self.row.index]])


def draw_line(
    canvas: Canvas, scene: Scene, draw: Draw, thickness: int = 1, supposed: bool = False
) -> int:
    """The line from 0 to 1, shared out among the tokens, with u above it. Returns its height.

    `supposed` is for a draw that didn't happen, at another temperature.
    """
    width, token = canvas.width - 4, scene.token(draw.token)
    if width < 1:
        return 0
    colour = "data" if supposed else "good"
    if draw.given or draw.temperature == 0:
        why = "was given, not drawn" if draw.given else "is the likeliest: temperature 0 takes it"
        canvas.spans(2, 0, (token, f"{colour} bold"), (f" {why}", ""))
    elif not u_picks(draw):
        canvas.spans(2, 0, (token, f"{colour} bold"), (" was drawn, in the script's own order", ""))
    else:
        x = cell_of(draw.u, width)
        text = (
            f"at {draw.temperature:g} it would pick" if supposed else f"u = {number(draw.u)} picks"
        )
        canvas.put(x + 2, 0, "▼", f"{colour} bold")
        needed = width_of(f"{text} {token}")
        start = x + 4 if x + needed <= width else x + 1 - needed
        canvas.spans(start, 0, (f"{text} ", "bold"), (token, f"{colour} bold"))
    middle = 1 + thickness // 2
    canvas.put(0, middle, "0", "dim")
    canvas.put(width + 3, middle, "1", "dim")
    draw_shares(canvas.part(2, 1, width, thickness), scene, draw, colour)
    return 1 + thickness


def cell_of(u: float, width: int) -> int:
    return min(width - 1, int(u * width))


def draw_shares(canvas: Canvas, scene: Scene, draw: Draw, colour: str) -> None:
    """Fill the canvas with each token's stretch, the drawn one in this colour.

    A cell goes to the token at its middle, and is named only if most of it is that token's.
    """
    width, total = canvas.width, np.cumsum([0, *draw.probs.tolist()])
    edges = total / (total[-1] or 1) * width
    middles = np.searchsorted(edges[1:-1], np.arange(width) + 0.5, side="right")
    owners: list[int] = middles.tolist()
    if width and not (draw.given or draw.temperature == 0) and u_picks(draw):
        owners[cell_of(draw.u, width)] = draw.token  # however thin its share
    starts = [x for x in range(width) if x == 0 or owners[x] != owners[x - 1]]
    others = ("on:data-4", "on:data-2") if canvas.theme.shades else ("dim", "dim")
    for turn, (start, end) in enumerate(zip(starts, [*starts[1:], width])):
        token, room = owners[start], end - start
        text, drawn = scene.token(token), token == draw.token
        most = min(end, edges[token + 1]) - max(start, edges[token]) >= room / 2
        style = f"{colour} bold reverse" if drawn else others[turn % 2]
        fill = " " if canvas.theme.shades or drawn else "░▒"[turn % 2]
        if drawn and not most:
            fill, style = "┃", f"{colour} bold"
        for y in range(canvas.height):
            canvas.put(start, y, fill * room, style)
        if most and width_of(text) <= room:
            canvas.put(start + (room - width_of(text)) // 2, canvas.height // 2, text, style)
