"""Numbers stored in the cache against operations saved, position by position."""

from ...canvas.canvas import Canvas, fit
from ...engine.analysis.cache import cache_nodes, savings
from ...engine.text import counted
from ...widgets.panel import Panel
from ...widgets.scene import NothingToShow, Scene, need
from ...widgets.wording import not_found
from .rows import SIDES

HEADINGS = "stored", "ops run", "ops saved"
LEFT = 6


class SavingsPanel(Panel):
    title = "Savings · all tokens so far, against rereading them"

    def draw(self, canvas: Canvas, scene: Scene) -> None:
        cache = need(cache_nodes(scene.episode), not_found(*SIDES))
        if scene.episode.is_sample and len(scene.episode.documents) > 1:
            raise NothingToShow(
                "This script saves nothing: it reads the text again for each new token."
            )
        found = savings(scene.moment, cache, scene.episode)
        stored, run, saved, refill = (int(column.sum()) for column in found)
        x = canvas.spans(0, 0, (f"{stored:,}", "data bold"), (" numbers stored, ", ""))
        canvas.spans(x, 0, (f"{saved:,}", "good bold"), (" operations saved", ""))
        without = f"{run:,} operations run; with no cache {run + saved:,}"
        canvas.put(0, 1, without + (f", {1 + saved / run:.1f}× as many" if saved else ""), "dim")
        count = len(found.run)
        if canvas.height < 4 or not count:
            return
        top = 2 + (canvas.height > count + 3)
        cell = max(10, len(f"{saved:,}") + 1)
        end = LEFT + cell * len(HEADINGS) + 1
        canvas.put(0, top, "token".rjust(LEFT) + "".join(h.rjust(cell) for h in HEADINGS), "dim")
        room = canvas.width - end
        if room >= 13:
            canvas.spans(
                end, top, ("█", "accent"), (" run ", "dim"), ("░", "good"), (" saved", "dim")
            )
        most = max(1, int((found.run + found.saved).max()))
        for i, y in self.rows(canvas, top + 1, count, count - 1):
            style = "accent bold" if i == scene.position else "dim"
            canvas.put(0, y, fit(scene.position_label(i), LEFT, right=True), style)
            numbers = zip(found[:3], ("data", "accent", "good"))
            canvas.spans(LEFT, y, *((f"{column[i]:{cell},}", ink) for column, ink in numbers))
            own, whole = (round(room * int(n) / most) for n in (found.run[i], found.saved[i]))
            own = min(room, max(1, own))
            canvas.spans(end, y, ("█" * own, "accent"), ("░" * min(whole, room - own), "good"))
        if refill and (y := top + count + 2) < canvas.height:
            canvas.paragraph(y, f"{refill:,} of those saved lead up to keys and values.")
        i = self.row.index
        self.detail = (
            f"Position {i} stored {counted(int(found.stored[i]), 'number')}, ran "
            f"{counted(int(found.run[i]), 'operation')}, and was spared {found.saved[i]:,}"
        )
