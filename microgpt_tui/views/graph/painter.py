"""How a node and a bundle of nodes look in the graph."""

import re

import numpy as np

from ...canvas.canvas import Canvas, Rect, Span, width_of
from ...canvas.shades import bars, largest, levels
from ...canvas.wires import outline
from ...engine.analysis.neighbours import Bundle, Neighbours
from ...engine.arrays import Floats
from ...engine.recording.backward import Status
from ...engine.recording.graph import ADD, CONST, MUL, POW
from ...engine.recording.labels import label, name, place
from ...engine.text import counted, number
from ...widgets.scene import Scene
from ...widgets.wording import fit_number, fit_tightly, position_name
from .layout import OPERANDS, TALL, Item


class NodePainter:
    def __init__(self, canvas: Canvas, scene: Scene, neighbours: Neighbours) -> None:
        self.canvas, self.scene, self.neighbours = canvas, scene, neighbours
        self.moment, self.episode, self.graph = scene.moment, scene.episode, scene.episode.graph
        self.qualifiers: dict[int, str] = {}
        """What tells a node from others in view that have its name."""

    def title(self, node: int) -> str:
        """An unnamed node that hasn't run goes by its operation, to give no number away."""
        if qualifier := self.qualifiers.get(node):
            return f"{name(self.episode, node)} {qualifier}"
        if node < self.moment.frontier or self.neighbours.sum_of(node):
            return label(self.episode, node)
        return name(self.episode, node) or self.graph.op_name(node)

    def operation(self, node: int) -> str:
        op = self.graph.op[node]
        if self.neighbours.is_sum(node):
            return "Σ"
        if op == POW and (k := self.episode.exponent(node)) is not None:
            return f"** {number(k)}"
        return {ADD: "+", MUL: "×"}.get(int(op), self.graph.op_name(node))

    def numbers(self, node: int, width: int) -> tuple[Span, Span, str]:
        """A node's data and gradient, and how complete the gradient is."""
        value, grad = self.moment.value(node), self.moment.grad(node, cleared=False)
        data = ("·", "faint") if value is None else (fit_number(value, width), "data")
        if grad.status is Status.UNREACHED:
            return data, ("·", "faint"), f"0/{grad.uses}" if grad.uses > 1 else ""
        state = "✓" if grad.status is Status.FINAL else f"{grad.arrived}/{grad.uses}"
        return data, (fit_number(grad.value, width), "grad"), state

    def node_box(self, x: int, y: int, width: int, node: int, centre: bool, picked: bool) -> None:
        canvas, made = self.canvas, node < self.moment.frontier
        running = node == self.moment.node
        border = "double" if centre else "plain" if made else "dashed"
        plain = made and self.graph.op[node] != CONST
        style = self.moment.phase if running else "text" if centre else "dim" if plain else "faint"
        self._frame(Rect(x, y, width, TALL), self.title(node), border, style, picked, made)
        data, grad, state = self.numbers(node, width - 4)
        for row, (caption, span) in enumerate((("data", data), ("grad", grad)), y + 1):
            if width >= 17:
                canvas.put(x + 1 + (width >= 19), row, caption, "dim")
            canvas.right(x + width - 1 - (width >= 19), row, *span)
        foot = canvas.part(x + 1, y + TALL - 1, width - 2, 1)
        end = foot.right(foot.width, 0, f" {state} ", "grad") if state else foot.width
        at = foot.put(0, 0, f" {self.operation(node)} ", "accent bold" if made else "dim")
        position = place(self.episode, node).position
        if position is not None and at + len(where := f"pos {position} ") <= end:
            foot.put(at, 0, where, "dim")

    def bundle_box(self, x: int, width: int, item: Item, way: int, picked: bool) -> None:
        assert isinstance(item.what, Bundle)
        nodes, y = item.what.nodes, item.y
        made = bool(self.moment.exists(nodes).any())
        title = self.bundle_title(item, way)
        style = "dim" if made else "faint"
        self._frame(
            Rect(x, y, width, TALL), title, "heavy" if made else "dashed", style, picked, made
        )
        rows = (
            ("data", self.moment.data(nodes)),
            ("grad", self.moment.grad_values(nodes, cleared=False)),
        )
        foot, at = self.canvas.part(x + 1, y + TALL - 1, width - 2, 1), 0
        for row, (ramp, values) in enumerate(rows, y + 1):
            shown = _shortened(values, width - 4)
            if len(shown) + 9 <= width:
                self.canvas.put(x + 2, row, ramp, "dim")
            scale = largest(shown)
            steps = levels(shown[None], scale or 1)[0]
            bars(self.canvas, x + width - 2 - len(shown), row, steps, ramp)
            if scale and at + len(legend := f"±{number(scale, 2)}") <= foot.width:
                at = foot.put(at, 0, legend, ramp) + 1

    def bundle_title(self, item: Item, way: int) -> str:
        """`x[0…15]`, where the first and last names differ in one index."""
        assert isinstance(item.what, Bundle)
        nodes = item.what.nodes
        if way != OPERANDS:
            return counted(len(nodes), "user")
        first, last = (
            re.split(r"(?<=\[)(.+?)(?=\](?:\[|$))", name(self.episode, int(node)) or "")
            for node in nodes[[0, -1]]
        )
        if first[0] and first[::2] == last[::2]:
            if first == last:
                return "".join(first) + " by pos"
            return "".join(a if a == b else f"{a}…{b}" for a, b in zip(first, last))
        return "terms" if self.neighbours.is_sum(item.parent) else "operands"

    def _frame(
        self, rect: Rect, title: str, border: str, style: str, picked: bool, made: bool
    ) -> None:
        outline(self.canvas, rect, border, "accent bold" if picked else style)
        padded = width_of(title) <= rect.width - 4
        text = f" {title} " if padded else fit_tightly(title, rect.width - 2).rstrip()
        ink = "accent bold reverse" if picked else "bold" if made else "dim"
        self.canvas.put(rect.x + 1, rect.y, text, ink)

    def row(self, x: int, y: int, width: int, node: int) -> None:
        """A node on one line, with as many of its numbers as fit."""
        canvas, made = self.canvas, node < self.moment.frontier
        data, grad, _ = self.numbers(node, 10)
        spans = [data, grad] if width >= 40 else [grad if self.moment.backward else data]
        title, end = self.title(node), x + width
        for span in reversed(spans if width >= 28 or width_of(title) + 11 <= width else []):
            canvas.right(end, y, *span)
            end -= 11
        if width >= 48:
            end -= 7
            position = place(self.episode, node).position
            canvas.put(end, y, position_name(self.scene, position), "dim")
        canvas.put(x, y, fit_tightly(title, end - x), "" if made else "dim")


def _shortened(values: Floats, room: int) -> Floats:
    """At most `room` values: the largest of each part."""
    if len(values) <= room:
        return values
    parts = np.array_split(values, room)
    return np.array([part[np.fmax(np.abs(part), -1).argmax()] for part in parts])
