"""One parameter's Adam update, line by line, with its numbers."""

from collections.abc import Callable
from typing import NamedTuple

from ...canvas.canvas import Canvas, width_of
from ...engine.recording.backward import Status
from ...engine.recording.labels import label
from ...engine.text import exact, number
from ...widgets.panel import Panel
from ...widgets.scene import Scene

Chooser = Callable[[Scene], int | None]

TERMS = {
    "g": ("∂loss/∂data", "the slope that the backward pass found"),
    "m": ("β₁·m + (1−β₁)·g", "which way it has sloped, lately"),
    "v": ("β₂·v + (1−β₂)·g²", "how steep it has been, lately"),
    "m_hat": ("m / (1 − β₁^t)", "bias correction: m began at 0"),
    "v_hat": ("v / (1 − β₂^t)", "bias correction: so did v"),
    "lr_t": ("rate·(1 − step/steps)", "the learning rate, running down"),
    "data": ("data − lr_t·m_hat/(√v_hat + ε)", "a step downhill"),
}
"""The formula and the meaning of each line."""
SCRIPT_STEP = "data + the script's step"


class Line(NamedTuple):
    name: str
    worked: str
    """The formula, with numbers."""
    result: float | None
    formula: str
    meaning: str = ""


def _at_cursor(scene: Scene) -> int | None:
    nodes = scene.node, scene.moment.node
    return next((n for n in nodes if n is not None and n < scene.episode.parameters.count), None)


class AdamPanel(Panel):
    title = "Adam"

    def __init__(self, choose: Chooser = _at_cursor, hint: str = "] goes on") -> None:
        """`hint` names the key that reaches an update."""
        super().__init__()
        self._choose, self._hint = choose, hint

    def draw(self, canvas: Canvas, scene: Scene) -> None:
        param = self.node = self._choose(scene)
        if param is None:
            self.title = "Adam"
            canvas.notice("There is no update here.")
            return
        self.title = f"Adam · {label(scene.episode, param)}"
        if scene.moment.is_updated(param):
            lines, self.note = _lines(scene, param), _outcome(scene, param)
        else:
            lines = _blank_lines(scene, param)
            waiting = "sampling changes no weight" if scene.episode.is_sample else "not updated yet"
            self.note = f"{waiting}: {self._hint}"
        rows = max(1, min(3, (canvas.height + 1) // len(lines)))
        rows -= rows == 2 and canvas.height < 2 * len(lines)
        formulas = max(width_of(line.formula) for line in lines) + 3
        beside = canvas.width >= 6 + formulas + max(len(line.worked) for line in lines) + 16
        shown = self.row.window(len(lines), (canvas.height + (rows == 3)) // rows, len(lines) - 1)
        for i in shown:
            line, x, y = lines[i], 6, (i - shown.start) * rows
            canvas.put(0, y, line.name, "adam bold")
            if line.formula and (rows > 1 or beside or not line.worked):
                x = canvas.put(x, y, f"= {line.formula} ", "dim")
                if rows > 1 and x + len(line.meaning) < canvas.width:
                    canvas.right(canvas.width, y, line.meaning, "adam")
                x, y = (6, y + 1) if rows > 1 else (6 + formulas if beside else x, y)
            x = canvas.put(x, y, f"= {line.worked} = " if line.worked else "= ")
            colour = "faint" if line.result is None else "grad" if line.name == "g" else "data"
            canvas.put(x, y, number(line.result, 6), f"{colour} bold")
            if i == self.row.index and self.held:
                self.highlight(canvas, y)
                if line.name not in ("data", "set"):
                    value = "not computed yet" if line.result is None else exact(line.result)
                    self.detail = f"{line.name} = {value}  {line.meaning}"
        canvas.on_click(*canvas.rect, lambda x, y: self.pick(shown.start + y // rows))


def _outcome(scene: Scene, param: int) -> str:
    moved = (scene.moment.value(param) or 0) - scene.episode.graph.data[param]
    if not moved:
        return "it didn't move"
    coasting = not scene.moment.grad(param, cleared=False).value
    return f"it moved {'up' if moved > 0 else 'down'} by {number(abs(moved))}" + (
        ", with no gradient of its own" * coasting
    )


def _blank_lines(scene: Scene, param: int) -> list[Line]:
    """Before the update, only the gradient can be known."""
    g = scene.moment.grad(param)
    known = {"g": g.value} if g.status is Status.FINAL else {}
    if not (scene.run or scene.episode.moments):
        return [Line("g", "", known.get("g"), *TERMS["g"]), Line("data", "", None, SCRIPT_STEP)]
    return [Line(name, "", known.get(name), *words) for name, words in TERMS.items()]


def _lines(scene: Scene, param: int) -> list[Line]:
    episode = scene.episode
    update, before = episode.update, episode.moments
    assert update
    old, new = float(episode.graph.data[param]), float(update.data[param])
    g = scene.moment.grad(param, cleared=False).value
    w = dict(update.working(param)) if update.working else {}
    lines = [Line("g", "", g, *TERMS["g"])]
    if not (before and scene.run):  # a script has its own formulas: show only what was seen
        if before and update.moments:
            for name, then, now in zip("mv", before, update.moments):
                made = f"the script's update of {number(then[param])}"
                lines.append(Line(name, "", now[param], made, TERMS[name][1]))
        seen = [name for name in ("m_hat", "v_hat", "lr_t") if name in w]
        lines += [Line(name, "", w[name], "as in the script", TERMS[name][1]) for name in seen]
        return [*lines, Line("data", f"{number(old)} + {_term(new - old)}", new, SCRIPT_STEP)]

    n = {name: _term(value) for name, value in w.items()}
    t, settings = episode.number, scene.run.job.settings
    worked = {
        "m": f"{n['beta1']}·{_term(before.m[param])} + {_term(1 - w['beta1'])}·{n['grad']}",
        "v": f"{n['beta2']}·{_term(before.v[param])} + {_term(1 - w['beta2'])}·{n['grad']}²",
        "m_hat": f"{number(w['m'])} / (1 − {n['beta1']}^{t})",
        "v_hat": f"{n['v']} / (1 − {n['beta2']}^{t})",
        "lr_t": f"{_term(settings.learning_rate)}·(1 − {t - 1}/{settings.num_steps})",
        "data": f"{number(old)} − {n['lr_t']}·{n['m_hat']}/(√{n['v_hat']} + {n['eps_adam']})",
    }
    lines += [Line(name, text, w[name], *TERMS[name]) for name, text in worked.items()]
    edited = w["data"] != new and new == new
    return [*lines, Line("set", "", new, "your edit")] if edited else lines


def _term(value: float) -> str:
    return f"({number(value)})" if value < 0 else number(value)
