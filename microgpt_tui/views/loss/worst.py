"""The run's iterations, worst loss first."""

from ...canvas.canvas import Canvas, fit
from ...engine.analysis.corpus import worst_first
from ...engine.text import exact, number
from ...widgets.controls import Controls
from ...widgets.panel import Panel
from ...widgets.scene import NothingToShow, Scene
from ...widgets.wording import loss_text
from .curve import document_at


class WorstPanel(Panel):
    title = "Worst documents"
    enter_does = "goes there"

    def draw(self, canvas: Canvas, scene: Scene) -> None:
        run, losses = scene.run, scene.run.losses
        ranked = scene.later(
            "worst", (run, len(losses)), lambda _: (losses, worst_first(losses))
        ).value
        if not (ranked and len(ranked[0])):
            raise NothingToShow("No iteration has finished yet.")
        losses, order = ranked
        self.title = f"Worst {_noun(scene)}s · {_extent(len(losses), run.num_iterations)}"
        canvas.put(0, 0, "  loss  iteration  document", "dim")
        now = scene.step
        for i, y in self.rows(canvas, 1, len(order)):
            step, past = int(order[i]), scene.loss_is_known(int(order[i]))
            doc = document_at(scene, step)
            canvas.spans(
                0,
                y,
                (f" {loss_text(losses[step])}", "data" if past else "dim"),
                (f"{step + 1:11,}", "dim"),
                (" ▸" if step == now else "  ", "accent bold"),
                (doc, "accent bold" if step == now else "" if past else "dim"),
            )
            if i == self.row.index:
                self.destination = f"{step + 1} forward end"
                self.detail = f"iteration {step + 1:,}  loss = {exact(losses[step])}  {doc}"
        self.note = "x goes to the worst, then the next"


def go_to_worst(controller: Controls) -> None:
    """From one of the worst, go on to the next."""
    scene = controller.scene
    if not len(losses := scene.run.losses):
        controller.say("No iteration has finished yet. } runs one.")
        return
    order, now = worst_first(losses)[:100].tolist(), scene.step
    moment = scene.moment
    arrived = now in order and moment.node is not None and moment.node == moment.episode.loss
    rank = (order.index(now) + 1) % len(order) if arrived and moment.phase == "forward" else 0
    step, extent = order[rank], _extent(len(losses), scene.run.num_iterations)
    which = f"Worst {_noun(scene)} {extent}" + f", number {rank + 1}" * (rank > 0)
    words = f"{which}: loss {number(losses[step])}, {fit(document_at(scene, step), 16)}".strip(", ")
    controller.visit(f"{step + 1} forward end", lambda: controller.say(words))


def _noun(scene: Scene) -> str:
    return "document" if document_at(scene, 0) else "iteration"


def _extent(done: int, planned: int | None) -> str:
    return "of the whole run" if done == planned else f"up to iteration {done:,}"
