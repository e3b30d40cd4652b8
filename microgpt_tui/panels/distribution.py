"""From logits to chances: what the temperature does to each token."""

from typing import TYPE_CHECKING

import numpy as np

from ..drawing.canvas import Canvas, fit
from ..drawing.shades import bar, largest
from ..engine.analysis.temperature import chances
from ..engine.arrays import Floats, Ints
from ..engine.recording.episode import Episode
from ..engine.text import exact, number
from ..ui.scene import Scene
from .listing import ListPanel
from .samples import open_as_prompt
from .spelling import Choice, SpellingPanel
from .wording import not_found, percent

if TYPE_CHECKING:
    from ..ui.workbench import Workbench

NUMBER = 7
Column = tuple[Floats, Ints | None]
"""A number for each token and, where the sample itself computed them, their nodes."""


class DistributionPanel(ListPanel):
    """`column` runs over the logit, the scaled logit, the chance at 1 and the chance."""

    title = "Logits"

    def __init__(self, spelling: SpellingPanel) -> None:
        super().__init__()
        self._spelling, self._token = spelling, 0
        self._scaled: tuple[Episode, Ints | None] | None = None

    def enter(self, bench: "Workbench") -> None:
        """A live sample isn't on the timeline, but the same numbers are in a prompt of its text."""
        scene = bench.scene
        if not (scene and (choice := self._spelling.choice(scene)) and choice.live):
            super().enter(bench)
            return
        position, token, column = choice.position, self._token, self.column.index

        def inspect() -> None:
            if now := bench.scene:
                columns = self._columns(Choice(now.moment, position, False, now.temperature))
                nodes = columns[column][1] if columns[column][1] is not None else columns[0][1]
                if nodes is not None:
                    bench.inspect(int(nodes[token]))

        bench.run(open_as_prompt(scene, choice.before), inspect)

    def draw(self, canvas: Canvas, scene: Scene) -> None:
        self.title = "Logits"
        if (choice := self._spelling.choice(scene)) is None:
            canvas.notice("A sample's logits, and the chances that they give, will show here.")
            return
        if not (columns := self._columns(choice)):
            canvas.notice(not_found("logits", "probs"))
            return
        self.title += f" · what follows {choice.before[-20:] or 'BOS'}"
        logits, scaled, plain, final = (values for values, _ in columns)
        order = np.lexsort((-final, -logits)).tolist()
        ends, drawn = np.cumsum(final), choice.retried
        stretch = 16 if canvas.width >= 84 else 0
        spare = canvas.width - 4 - 4 * NUMBER - stretch - 4
        bars = (spare // 2,) * 2 if spare >= 20 else (0, max(0, spare))
        xs = [4, 4 + NUMBER, 4 + 2 * NUMBER, 4 + 3 * NUMBER + bars[0] + bool(bars[0])]
        at = "" if choice.temperature is None else f"{choice.temperature:g}"
        headings = "logit", f"÷ {at}" * bool(at), "at 1", f"at {at}" if at else "chance"
        for x, heading in zip(xs, headings):
            canvas.put(x, 0, fit(heading, NUMBER, right=True), "dim")
        if bars[0] >= 12:
            canvas.put(xs[2] + NUMBER + 1, 0, "softmax alone", "dim")
            canvas.put(xs[3] + NUMBER + 1, 0, "with temperature", "dim")
        if stretch:
            canvas.right(canvas.width, 0, "its stretch of u", "dim")

        scale, column = max(largest(plain), largest(final)) or 1, self.column.clamp(4)
        place = order.index(drawn.token) if drawn and drawn.token < len(order) else 0
        for i, y in self.rows(canvas, 1, len(order), place):
            token = order[i]
            picked = drawn is not None and token == drawn.token
            canvas.put(
                0, y, fit(scene.token(token), 4, right=True), "good bold" if picked else "bold"
            )
            texts = (
                _fixed(logits[token]),
                _fixed(scaled[token]),
                percent(plain[token]),
                percent(final[token]),
            )
            for j, (x, text, style) in enumerate(zip(xs, texts, ("data", "", "dim", "data"))):
                selected = self.focused and (i, j) == (self.row.index, column)
                mark = (" reverse" if canvas.theme.shades else " underline") * selected
                canvas.put(x, y, text.rjust(NUMBER), style + mark)
                self.pickable(canvas, x, y, range(i, i + 1), range(j, j + 1), NUMBER)
            canvas.put(xs[2] + NUMBER + 1, y, bar(plain[token] / scale, bars[0]), "faint")
            share = bar(final[token] / scale, bars[1]).rstrip()
            x = canvas.put(xs[3] + NUMBER + 1, y, share, "good" if picked else "accent")
            canvas.put(x, y, " ◀" * picked, "good bold")
            if stretch and ends[-1] > 0:
                span = (
                    f"{abs(ends[token] - final[token]) / ends[-1]:.4f}–{ends[token] / ends[-1]:.4f}"
                )
                canvas.right(canvas.width, y, span, "good" if picked else "dim")
        self._select(scene, choice, order[self.row.index], columns[column])
        happened = choice.temperature == choice.own_temperature
        self.add_note(f"◀ {'would be ' * (not happened)}drawn" if drawn else "n runs to the draw")

    def _select(self, scene: Scene, choice: Choice, token: int, column: Column) -> None:
        (values, nodes), self._token = column, token
        if nodes is not None and not choice.live:
            self.node = int(nodes[token])
            return
        name = ("logit", "logit ÷ temperature", "chance at 1", "chance")[self.column.index]
        value = exact(values[token]) if values[token] == values[token] else "·"
        self.detail = (
            f"{name} of {scene.token(token)} = {value}" + "  · enter inspects" * choice.live
        )

    def _columns(self, choice: Choice) -> list[Column]:
        moment, draw, logits = choice.moment, choice.draw, choice.logits
        episode, temperature = moment.episode, choice.temperature
        if not self._scaled or self._scaled[0] is not episode:
            self._scaled = episode, episode.anatomy.vectors("scaled")
        tables = episode.anatomy.logits, self._scaled[1], None, episode.anatomy.probs
        nodes = [choice.nodes(table) for table in tables]
        known = [found for found in (*nodes, draw.probs if draw else None) if found is not None]
        if not known:
            return []
        blank = np.full(len(known[-1]), np.nan)
        columns: list[Column] = [
            (moment.data(found), found)
            if found is not None and len(found) == len(blank)
            else (blank, None)
            for found in nodes
        ]
        if draw and columns[3][1] is None:
            columns[3] = draw.probs, None
        if logits is not None and len(logits) != len(blank):
            return columns
        columns[2] = blank if logits is None else chances(logits, 1), None
        if temperature is not None and (temperature == 0 or temperature != choice.own_temperature):
            with np.errstate(over="ignore"):
                columns[1] = columns[0][0] * temperature**-1 if temperature else blank, None
            columns[3] = blank if logits is None else chances(logits, temperature), None
        return columns


def _fixed(value: float) -> str:
    if value != value:
        return "·"
    return f"{value:.2f}".replace("-", "−") if abs(value) < 99 else number(value, 1)
