"""The call stack, with each frame's variables: a bar for every number."""

import numpy as np

from ...canvas.canvas import Canvas, fit
from ...canvas.shades import bars, levels, mark_cell
from ...engine.recording.cells import line_words
from ...engine.recording.moment import Frame
from ...engine.recording.nodes import Nodes
from ...engine.recording.variables import variables
from ...engine.text import number
from ...widgets.panel import Panel, dotted, scrolled
from ...widgets.scene import Scene
from .strips import Strip

NAME, SHAPE = 12, 7
Row = Frame | tuple[str, object]


class VariablesPanel(Panel):
    title = "Stack and variables"

    def draw(self, canvas: Canvas, scene: Scene) -> None:
        moment, rows = scene.moment, list[Row]()
        for frame in moment.stack[::-1][scene.depth :]:
            held = list(variables(moment, frame).items())[::-1]
            plain = [pair for pair in held if not isinstance(pair[1], Nodes)]
            rows.append(frame)
            rows += [pair for pair in held if isinstance(pair[1], Nodes)]
            rows += _packed(plain, canvas.width - 2)
        shown = self.row.window(len(rows), canvas.height, min(1, len(rows)))
        self.note = more = scrolled(shown, len(rows))
        left = NAME + SHAPE + 2
        room = max(1, (canvas.width - left - 1) // 2)

        # Every vector in view is read in one go.
        ids, firsts = np.full((len(shown), room), -1), {}
        for y, i in enumerate(shown):
            row = rows[i]
            if not isinstance(row, Frame) and isinstance(row[1], Nodes):
                flat = _newest(row[1]).flat
                part = range(min(room, len(flat)))
                if i == self.row.index and len(flat):
                    part = self.column.window(len(flat), room)
                    self.node = int(flat[self.column.index])
                if len(flat) > room and not (self.focused and i == self.row.index):
                    flat, part = flat[Strip.of(moment.data(flat), room).shown], range(room)
                ids[y, : len(part)], firsts[y] = flat[part.start : part.stop], part
        numbers = {"data": moment.data(ids), "grad": moment.grad_values(ids, cleared=False)}
        steps = {
            ramp: levels(values, np.fmax.reduce(np.abs(values), axis=1, keepdims=True))
            for ramp, values in numbers.items()
        }

        self.pickable(canvas, 0, 0, shown)
        for y, i in enumerate(shown):
            row = rows[i]
            if isinstance(row, Frame):
                canvas.spans(
                    0, y, (row.function, "accent bold"), (f"  {line_words(*row.site[:2])}", "dim")
                )
                if y == 0 and firsts:
                    canvas.put(left, y, "data", "data")
                    canvas.put(left + room + 1, y, "grad", "grad")
            elif not isinstance(row[1], Nodes):
                canvas.put(1, y, row[0], "dim")
            else:
                shape = row[1].shape
                canvas.put(1, y, fit(row[0], NAME))
                canvas.put(NAME + 2, y, fit("×".join(map(str, shape)), SHAPE), "dim")
                for x, ramp in (left, "data"), (left + room + 1, "grad"):
                    if shape:
                        end = bars(canvas, x, y, steps[ramp][y][: len(firsts[y])], ramp)
                        if len(firsts[y]) < shape[-1]:
                            canvas.put(end, y, "~", "dim")
                            self.note = dotted("~ shortened: select it to scroll", more)
                        self.pickable(canvas, x, y, [i], firsts[y], 1)
                    elif (value := numbers[ramp][y, 0]) == value:
                        canvas.put(x, y, number(value, 6), ramp)
                    else:
                        canvas.put(x, y, "·", "faint")
            if i == self.row.index:
                self.highlight(canvas, y)
                if self.focused and len(firsts.get(y, ())) > 1:
                    mark_cell(canvas, left + self.column.index - firsts[y].start, y, 1)


def _newest(nodes: Nodes) -> Nodes:
    """Of a matrix or a cache, the last row."""
    while len(nodes.shape) > 1:
        nodes = nodes[-1]
    return nodes


def _packed(pairs: list[tuple[str, object]], width: int) -> list[Row]:
    """Plain variables, several to a line."""
    lines: list[str] = []
    for name, value in pairs[::-1]:
        text = f"{name} = {_plain_text(value)}"
        if lines and len(lines[-1]) + len(text) + 3 <= width:
            lines[-1] += f"   {text}"
        else:
            lines.append(text)
    return [(line, None) for line in lines]


def _plain_text(value: object) -> str:
    if isinstance(value, tuple):
        return f"[{', '.join(map(_plain_text, value[:24]))}{', …' * (len(value) > 24)}]"
    return number(value) if isinstance(value, float) else repr(value)[:80]
