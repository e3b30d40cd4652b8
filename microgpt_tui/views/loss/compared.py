"""An edited run beside the original: where the losses part, and both sets of samples."""

from functools import partial
from itertools import zip_longest

from ...canvas.canvas import Canvas, fit, width_of
from ...engine.analysis.comparison import RECENT, Comparison, compare
from ...engine.arrays import Floats
from ...engine.debugger.experiments import describe
from ...engine.text import exact, number
from ...widgets.panel import Panel
from ...widgets.scene import Scene


def _comparison(scene: Scene) -> Comparison:
    original, run = scene.original, scene.run
    return scene.later("comparison", run, partial(compare, original, run)).needed()


class LossesComparedPanel(Panel):
    title = "Edited · against the original run"
    enter_does = "goes there"

    def draw(self, canvas: Canvas, scene: Scene) -> None:
        found = _comparison(scene)
        run, parted, changed = scene.run, found.parted, found.changed_samples
        planned = run.num_iterations or max(len(each.losses) for each in found)
        means = [_recent_mean(each.losses, planned) for each in found]
        rows = [(f"mean of the last {min(RECENT, planned)}", means)]
        words, self.note = "Every loss is the same.", ":undo takes an edit back"
        if parted:
            words, self.note = f"The losses first part in iteration {parted:,}.", ":undo"
            there = [each.losses[parted - 1 : parted].tolist() for each in found]
            rows.insert(0, ("loss there", [number(x[0], 7) if x else "a fault" for x in there]))
            exactly = " → ".join(exact(x[0]) if x else "a fault" for x in there)
            self.detail = f"iteration {parted:,}: loss {exactly}"
            self.destination = f"{parted} forward end"
            self.hint("enter", "goes there")
        y = canvas.paragraph(0, words, "bold")
        left = min(20, canvas.width - 22)
        for name, (old, new) in [("", ["original", "edited"]), *rows]:
            cells = (fit(old, 11, right=True), "violet"), (fit(new, 11, right=True), "accent")
            canvas.spans(0, y, (fit(name, left), "dim"), *cells)
            y += 1
        if run.num_samples:
            words = f"Samples changed: {len(changed)} of {run.num_samples} (view 8)."
            y = canvas.paragraph(y, words, "")
        for edit in run.edits[::-1][: canvas.height]:
            y = canvas.paragraph(y, f"• {describe(run, edit)}")


def _recent_mean(losses: Floats, planned: int) -> str:
    return number(losses[-RECENT:].mean(), 5) if len(losses) == planned else "a fault"


class SamplesComparedPanel(Panel):
    title = "Edited · the samples at the end"
    enter_does = "goes there"

    def draw(self, canvas: Canvas, scene: Scene) -> None:
        found = _comparison(scene)
        changed, originals = found.changed_samples, found.original.samples
        pairs = list(zip_longest(originals, found.edited.samples, fillvalue="(none)"))
        widest = max(map(width_of, ["original", *originals[:100]]))
        width = min(widest + 2, (canvas.width - 7) // 2)
        canvas.spans(5, 0, (fit("original", width + 2), "violet"), ("edited", "accent"))
        for i, y in self.rows(canvas, 1, len(pairs), changed[0] - 1 if changed else 0):
            old, new = (text or "(empty)" for text in pairs[i])
            styles = ("dim", "dim") if old == new else ("violet", "accent bold")
            x = canvas.spans(0, y, (f"{i + 1:4} ", "dim"), (fit(old, width - 1), styles[0]))
            canvas.spans(x, y, (" = " if old == new else " → ", "dim"), (new, styles[1]))
            if i == self.row.index:
                self.detail = f"sample {i + 1}: {old} → {new}"
                self.destination = f"sample {i + 1} end"
        self.note = f"{len(changed)} of {len(pairs)} differ"
        self.note += f", from sample {changed[0]}" if changed else ""
