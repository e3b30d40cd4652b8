"""One node: how it was made, its gradient, and the way to its operands and its users."""

from typing import NamedTuple

import numpy as np

from ...canvas.canvas import Canvas
from ...engine.explain.operation import Operation
from ...engine.recording.graph import CONST
from ...engine.recording.labels import formula, label, name, place
from ...engine.recording.moment import Moment
from ...engine.text import exact
from ...widgets.panel import Panel, dotted, scrolled
from ...widgets.scene import Scene, need
from ...widgets.wording import NO_NODE, fit_label, fit_number, gradient_spans


def _cell(canvas: Canvas) -> int:
    """The width of a column of numbers."""
    return 11 if canvas.width >= 56 else 9


class Edge(NamedTuple):
    edge: int
    user: int
    other: int
    """The node at the far end from the inspected one."""


class InspectorPanel(Panel):
    title = "Node"
    _followed: int | None = None

    def move(self, across: int, down: int) -> None:
        """The first arrow key selects the marked row, and later ones move."""
        super().move(0, down if self.held or abs(down) > 1 else 0)

    def draw(self, canvas: Canvas, scene: Scene) -> None:
        moment, episode, node = scene.moment, scene.episode, need(scene.node, NO_NODE)
        if scene.selected is None and node != self._followed:
            self._followed = node
            self.release()
        graph, where = episode.graph, str(place(episode, node))
        kind = {"param": "parameter", "const": "constant"}.get(graph.op_name(node), where)
        self.title = dotted(label(episode, node), kind)
        self.note = f"node {node}"
        if scene.selected is not None:
            self.note += " · pinned"
            self.hint("esc", "lets go")
        y = self._draw_summary(canvas, moment, node)

        exists = node < moment.frontier
        operands = [Edge(edge, node, int(graph.operands[edge])) for edge in graph.edges(node)]
        edges = graph.uses(node)
        users = graph.users(edges)
        made = int(np.searchsorted(users, moment.frontier))
        links = operands + [
            Edge(e, u, u) for e, u in zip(edges[:made].tolist(), users[:made].tolist())
        ]
        roomy = canvas.height - y > len(links) + 4
        y += roomy
        shown = self.row.window(len(links), canvas.height - y - bool(operands) - 1, 0)
        self.note = dotted(scrolled(shown, len(links)), self.note)
        backward = moment.backward

        if operands:
            self._draw_heading(canvas, y, "made from", "its grad" if backward else "")
            rows = range(shown.start, min(shown.stop, len(operands)))
            y = self._draw_links(canvas, y + 1, moment, links, rows) + roomy
        later = f"{len(users) - made} to come" if made < len(users) and exists else ""
        if made:
            heading = f"used by {made}" + (f", {later}" if later and canvas.width > 60 else "")
            self._draw_heading(canvas, y, heading, "own grad" if backward else "")
            rows = range(max(shown.start, len(operands)), shown.stop)
            self._draw_links(canvas, y + 1, moment, links, rows)
        elif exists:
            unused = "the graph ends here" if node == episode.loss else "never used"
            canvas.put(0, y, f"not used yet: {later}" if later else unused, "dim")
        if links:
            self.node = links[self.row.index].other

    def _draw_summary(self, canvas: Canvas, moment: Moment, node: int) -> int:
        episode, y = moment.episode, 0
        graph, value = episode.graph, moment.value(node)
        if graph.op[node] > CONST:
            operands = graph.operands_of(node)
            written = formula(episode, node, [label(episode, other, 1) for other in operands])
            known = name(episode, node)
            x = canvas.spans(
                0, 0, (f"{known} " * bool(known), "bold"), ("= ", "dim"), (written, "")
            )
            if value is not None:
                worked = Operation(episode, node).worked
                x, y = (x + 1, 0) if x + len(worked) + 3 <= canvas.width else (0, 1)
                canvas.spans(x, y, ("= ", "dim"), (worked, "data"))
            y += 1
        canvas.put(0, y, "data", "dim")
        data = ("not computed yet", "dim") if value is None else (exact(value), "data bold")
        canvas.put(6, y, *data)
        canvas.put(0, y + 1, "grad", "dim")
        canvas.spans(6, y + 1, *gradient_spans(moment, node, brief=canvas.width < 62))
        return y + 2

    def _columns(self, canvas: Canvas, backward: bool) -> tuple[int, list[str]]:
        """The room left for names, and the columns that fit."""
        if not backward:
            columns = ["data", "local"]
        elif canvas.width >= 64:
            columns = ["data", "local", "upstream", "before", "after"][canvas.width < 78 :]
        else:
            columns = ["local", "before", "after"]
        return min(30, canvas.width - _cell(canvas) * len(columns)), columns

    def _draw_heading(self, canvas: Canvas, y: int, title: str, whose: str) -> None:
        x, columns = self._columns(canvas, bool(whose))
        canvas.put(0, y, title, "dim bold")
        names = {"before": whose, "after": "→ after"}
        headings = (names.get(column, column).rjust(_cell(canvas)) for column in columns)
        canvas.put(x, y, "".join(headings), "dim")

    def _draw_links(
        self, canvas: Canvas, top: int, moment: Moment, links: list[Edge], rows: range
    ) -> int:
        episode, backward = moment.episode, moment.backward
        left, columns = self._columns(canvas, backward is not None)
        for y, i in enumerate(rows, top):
            edge, user, other = links[i]
            cells: dict[str, float | None] = dict.fromkeys(columns)
            cells["data"] = moment.value(other)
            if user < moment.frontier:
                cells["local"] = episode.graph.local[edge]
            step = backward.chains.when[edge] if backward else 0
            if backward and 0 < step <= moment.steps_done:
                cells.update(
                    upstream=backward.upstream(user),
                    before=backward.before(edge),
                    after=backward.after[edge],
                )
            picked = i == self.row.index and self.focused
            canvas.put(0, y, "▸" * picked, "accent")
            canvas.put(2, y, fit_label(label(episode, other), left - 2))
            for x, column in enumerate(columns):
                style = {"data": "data", "local": "", "before": "dim"}.get(column, "grad")
                value, cell = cells[column], _cell(canvas)
                text = "·" if value is None else fit_number(value, cell - 1)
                canvas.put(
                    left + x * cell, y, text.rjust(cell), "faint" if value is None else style
                )
            if picked and self.held:
                self.highlight(canvas, y)
        self.pickable(canvas, 0, top, rows)
        return top + len(rows)
