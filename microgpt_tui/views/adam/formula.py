"""One parameter's update, line by line, with its numbers."""

from collections.abc import Callable

from ...canvas.canvas import Canvas, fit, width_of
from ...engine.analysis.update import Formula, formulas, gradient_used, is_overruled
from ...engine.recording.backward import Status
from ...engine.recording.labels import label
from ...engine.text import exact, number, visible
from ...widgets.panel import Panel
from ...widgets.scene import NothingToShow, Scene

Chooser = Callable[[Scene], int | None]

GRADIENT = Formula("grad", "∂loss/∂data", "the slope that the backward pass found")


def _at_cursor(scene: Scene) -> int | None:
    nodes = scene.node, scene.moment.node
    return next((n for n in nodes if n is not None and n < scene.episode.parameters.count), None)


class AdamPanel(Panel):
    title = "Update"

    def __init__(self, choose: Chooser = _at_cursor, how_to_reach: str = "] goes on") -> None:
        super().__init__()
        self._choose, self._how_to_reach = choose, how_to_reach

    def draw(self, canvas: Canvas, scene: Scene) -> None:
        param = self.node = self._choose(scene)
        update, name = scene.episode.update, "Adam" if scene.run.settings else "Update"
        self.title = name if param is None else f"{name} · {label(scene.episode, param)}"
        if param is None or update is None or update.event_of[param] > len(update.order):
            sampling = scene.episode.is_sample
            self.note = self._how_to_reach * sampling
            raise NothingToShow(
                "Sampling changes no weight." if sampling else "There is no update here."
            )
        if done := scene.moment.is_updated(param):
            lines, self.note = _lines(scene, param), _outcome(scene, param)
        else:
            lines, self.note = _blank_lines(scene, param), f"not updated yet: {self._how_to_reach}"
        rows = max(1, min(3, (canvas.height + 1) // len(lines)))
        rows -= rows == 2 and canvas.height < 2 * len(lines)
        left = min(12, max(width_of(line.name) for line in lines)) + 1
        texts = max(width_of(line.text) for line in lines) + 3
        beside = canvas.width >= left + texts + max(len(line.worked) for line in lines) + 16
        shown = self.row.window(len(lines), (canvas.height + (rows == 3)) // rows, len(lines) - 1)
        for i in shown:
            line, x, y = lines[i], left, (i - shown.start) * rows
            comment, result = visible(line.comment), number(line.result, 6)
            canvas.put(0, y, fit(visible(line.name), left - 1), "adam bold")
            if line.text and (rows > 1 or beside or not line.worked):
                text = f"= {visible(line.text)} "
                room = canvas.width - x - (len(result) + 2) * (rows == 1)
                x = canvas.put(x, y, fit(text, min(room, width_of(text))), "dim")
                if rows > 1 and x + width_of(comment) < canvas.width:
                    canvas.right(canvas.width, y, comment, "adam")
                x, y = (left, y + 1) if rows > 1 else (left + texts if beside else x, y)
            if line.worked:
                room = min(len(line.worked) + 2, canvas.width - x - len(result) - 3)
                x = canvas.put(x, y, fit(f"= {line.worked}", room)) + 1
            x = canvas.put(x, y, "= ")
            if done and line.result is None:
                canvas.put(x, y, "not recorded", "faint")
            else:
                colour = "faint" if line.result is None else "data" if i else "grad"
                canvas.put(x, y, result, f"{colour} bold")
            if i == self.row.index and self.held:
                self.highlight(canvas, y)
                if i < len(lines) - 1 and (line.result is not None or not done):
                    value = "not computed yet" if line.result is None else exact(line.result)
                    self.detail = f"{visible(line.name)} = {value}  {comment}"
        canvas.on_click(*canvas.rect, lambda x, y: self.pick(shown.start + y // rows))


def _outcome(scene: Scene, param: int) -> str:
    moved = (scene.moment.value(param) or 0) - scene.episode.graph.data[param]
    if not moved:
        return "it didn't move"
    return f"it moved {'up' if moved > 0 else 'down'} by {number(abs(moved))}" + (
        ", with no gradient of its own" * (gradient_used(scene.episode, param) == 0)
    )


def _blank_lines(scene: Scene, param: int) -> list[Formula]:
    """Before the update, only the gradient can be known."""
    grad = scene.moment.grad(param)
    first = GRADIENT._replace(result=grad.value if grad.status is Status.FINAL else None)
    return [first, *(f._replace(worked="", result=None) for f in formulas(scene.episode, param))]


def _lines(scene: Scene, param: int) -> list[Formula]:
    episode, grad = scene.episode, scene.moment.grad(param, cleared=False).value
    lines = [GRADIENT._replace(result=grad)]
    if (used := gradient_used(episode, param)) not in (None, grad):
        lines.append(Formula("grad", "as the script changed it", result=used))
    lines += formulas(episode, param)
    if is_overruled(episode, param):
        lines.append(Formula("set", "your edit", result=scene.moment.value(param)))
    return lines
