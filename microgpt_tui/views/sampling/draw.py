"""A draw: the probabilities laid end to end, and the pointer u landing on one."""

import numpy as np

from ...canvas.canvas import Canvas, fit, width_of
from ...canvas.shades import thin_bar
from ...engine.arrays import Ints
from ...engine.recording.episode import Draw, Episode
from ...engine.text import number
from ...widgets.panel import Panel
from ...widgets.scene import NothingToShow, Scene
from ...widgets.wording import percent


def chance_nodes(episode: Episode, position: int) -> Ints | None:
    """A position's softmax, unless its draw used other chances, as top-k sampling does."""
    if (probs := episode.anatomy.probs) is None or position >= len(probs):
        return None
    nodes: Ints = probs[position]
    own = episode.graph.data[nodes]
    used = [draw.probs for draw in episode.draws if draw.position == position]
    same = all(len(p) == len(own) and np.allclose(p, own, atol=0) for p in used)
    return nodes if same and nodes.min() >= 0 else None


class DrawPanel(Panel):
    title = "Draw"
    from_top = True

    def draw(self, canvas: Canvas, scene: Scene) -> None:
        if not (draws := scene.moment.draws):
            raise NothingToShow("No token has been drawn yet. n runs to the next draw.")
        draw = draws[-1]
        self.title = f"{'Draw' if scene.moment.draw else 'Last draw'} · position {draw.position}"
        if draw.temperature is not None:
            self.title += f" · temperature {draw.temperature:g}"
        top = draw_line(canvas, scene, draw) + (canvas.height > 10)
        order = np.argsort(-draw.probs, kind="stable").tolist()
        for i, y in self.rows(canvas, top, len(order), order.index(draw.token)):
            chance, picked = draw.probs[order[i]], order[i] == draw.token
            x = canvas.put(0, y, fit(scene.token(order[i]), 4, right=True), "good bold" * picked)
            x = canvas.put(x + 1, y, f"{percent(chance)} ", "data")
            share = thin_bar(chance / draw.probs[order[0]], max(0, canvas.width - x - 8))
            x = canvas.put(x, y, share, "good" if picked else "accent")
            canvas.put(x + 1, y, ("◀ given" if draw.given else "◀ drawn") * picked, "good bold")
        if self.held and (nodes := chance_nodes(scene.episode, draw.position)) is not None:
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
    if not draw.by_chance:
        why = "is the likeliest: temperature 0 takes it" if draw.temperature == 0 else "was taken"
        why = "was given, not drawn" if draw.given else why
        canvas.spans(2, 0, (token, f"{colour} bold"), (f" {why}", ""))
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
    width = canvas.width
    edges = draw.intervals * width
    order = np.argsort(edges.sum(axis=1), kind="stable")[: np.isfinite(edges[:, 0]).sum() or 1]
    middles = np.searchsorted(edges[order[:-1], 1], np.arange(width) + 0.5, side="right")
    owners: list[int] = order[middles].tolist()
    if width and draw.by_chance:
        owners[cell_of(draw.u, width)] = draw.token  # however thin its share
    starts = [x for x in range(width) if x == 0 or owners[x] != owners[x - 1]]
    others = ("on:data-4", "on:data-2") if canvas.theme.shades else ("dim", "dim")
    for turn, (start, end) in enumerate(zip(starts, [*starts[1:], width])):
        token, room = owners[start], end - start
        text, drawn = scene.token(token), token == draw.token
        most = min(end, edges[token, 1]) - max(start, edges[token, 0]) >= room / 2
        style = f"{colour} bold reverse" if drawn else others[turn % 2]
        fill = " " if canvas.theme.shades or drawn else "░▒"[turn % 2]
        if drawn and not most:
            fill, style = "┃", f"{colour} bold"
        for y in range(canvas.height):
            canvas.put(start, y, fill * room, style)
        if most and width_of(text) <= room:
            canvas.put(start + (room - width_of(text)) // 2, canvas.height // 2, text, style)
