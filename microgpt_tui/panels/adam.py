"""One parameter's Adam update, line by line, with its numbers."""

import numpy as np

from ..drawing.canvas import Canvas
from ..engine.recording.labels import label
from ..engine.text import exact, number
from ..ui.panel import Panel
from ..ui.scene import Scene


class AdamPanel(Panel):
    title = "Adam"
    param: int | None = None
    """Set by a view to show this parameter and not the one at the cursor."""

    def draw(self, canvas: Canvas, scene: Scene) -> None:
        moment, episode = scene.moment, scene.episode
        param = next(
            (
                n
                for n in (self.param, scene.node, moment.node)
                if n is not None and n < episode.parameters.count
            ),
            None,
        )
        self.title = "Adam" if param is None else f"Adam · {label(episode, param)}"
        update = episode.update
        if param is None or update is None or not moment.updated(np.array([param]))[0]:
            waiting = "Not updated yet. Adam comes after the backward pass: ] goes there."
            canvas.notice(waiting if update else "There is no update here.")
            return
        self.node = param
        lines = _lines(scene, param)
        tall = canvas.height >= 2 * len(lines)
        formulas = max(len(line[1]) for line in lines) + 3
        beside = (
            not tall and canvas.width >= 7 + formulas + max(len(line[2]) for line in lines) + 14
        )
        for i in (
            shown := self.row.window(len(lines), canvas.height // (1 + tall), len(lines) - 1)
        ):
            name, written, worked, result = lines[i]
            x, y = 6, (i - shown.start) * (1 + tall)
            canvas.put(0, y, name, "adam bold")
            if written and (tall or beside):
                canvas.put(x, y, f"= {written}", "dim")
                x, y = (x, y + 1) if tall else (x + formulas, y)
            x = canvas.put(x, y, f"= {worked} " if worked else "")
            canvas.spans(
                x, y, ("= ", ""), (number(result, 6), "grad bold" if name == "g" else "data bold")
            )
            if i == self.row.index and self.held:
                self.highlight(canvas, y)
                self.detail = f"{name} = {exact(result)}" if name != "data" else ""


def _lines(scene: Scene, param: int) -> list[tuple[str, str, str, float]]:
    """(name, formula, the formula with numbers, result). Of a script, only what was seen."""
    episode = scene.episode
    update, before = episode.update, episode.moments
    assert update
    old, new = float(episode.graph.data[param]), float(update.data[param])
    g = scene.moment.grad(param, cleared=False).value
    lines = [("g", "the gradient from the backward pass", "", g)]
    w = update.working(param) if update.working else {}
    if not (before and scene.run):
        if before and update.moments:
            for name, then, now in zip("mv", before, update.moments):
                lines.append(
                    (name, f"what the script made of {number(then[param])}", "", now[param])
                )
        return [
            *lines,
            ("data", "data + the script's step", f"{number(old)} + {number(new - old)}", new),
        ]

    def n(value: float) -> str:
        return f"({number(value)})" if value < 0 else number(value)

    b1, b2, t, settings = w["beta1"], w["beta2"], episode.number, scene.run.job.settings
    lines += [
        ("m", "β₁·m + (1−β₁)·g", f"{n(b1)}·{n(before.m[param])} + {n(1 - b1)}·{n(g)}", w["m"]),
        ("v", "β₂·v + (1−β₂)·g²", f"{n(b2)}·{n(before.v[param])} + {n(1 - b2)}·{n(g)}²", w["v"]),
        ("m_hat", "m / (1 − β₁^t)", f"{number(w['m'])} / (1 − {n(b1)}^{t})", w["m_hat"]),
        ("v_hat", "v / (1 − β₂^t)", f"{n(w['v'])} / (1 − {n(b2)}^{t})", w["v_hat"]),
        (
            "lr_t",
            "rate·(1 − step/steps)",
            f"{n(settings.learning_rate)}·(1 − {t - 1}/{settings.num_steps})",
            w["lr_t"],
        ),
        (
            "data",
            "data − lr_t·m_hat/(√v_hat + ε)",
            f"{number(old)} − {n(w['lr_t'])}·{n(w['m_hat'])}"
            f"/(√{n(w['v_hat'])} + {n(w['eps_adam'])})",
            w["data"],
        ),
    ]
    return lines if w["data"] == new or new != new else [*lines, ("set", "your edit", "", new)]
