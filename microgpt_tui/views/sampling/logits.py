"""From logits to chances: what the temperature does to each token."""

from collections.abc import Callable

import numpy as np

from ...canvas.canvas import Canvas, fit
from ...canvas.shades import bar, largest
from ...engine.analysis.temperature import chances
from ...engine.arrays import Floats, Ints
from ...engine.recording.names import Variable
from ...engine.text import counted, exact
from ...widgets.controls import Controls
from ...widgets.panel import Panel
from ...widgets.scene import NothingToShow, Scene
from ...widgets.wording import fit_number, not_found, percent
from .draw import chance_nodes
from .sample import SamplePanel, SamplePosition
from .samples import open_as_prompt

NUMBER = 7
Column = tuple[Floats, Ints | None]
"""A number for each token and, where the sample itself computed them, their nodes."""


class LogitsPanel(Panel):
    """`column` runs over the logit, the scaled logit, the chance at 1 and the chance."""

    title = "Logits"
    from_top = True

    def __init__(self, sample: SamplePanel) -> None:
        super().__init__()
        self._sample, self._token = sample, 0

    def enter(self, controller: Controls) -> None:
        if not self.open_live(controller, self.column.index, controller.selection.inspect):
            super().enter(controller)

    def open_live(self, controller: Controls, column: int, then: Callable[[int], None]) -> bool:
        """A live sample isn't on the timeline, but the same numbers are in a prompt of its text.
        `then` gets the selected token's node there. False if the sample isn't a live one."""
        scene = controller.scene
        if not ((choice := self._sample.choice(scene)) and choice.live):
            return False
        position, token = choice.position, self._token

        def opened() -> None:
            now = controller.scene
            columns = self._columns(SamplePosition(now.moment, position, False, now.temperature))
            nodes = columns[column][1] if columns[column][1] is not None else columns[0][1]
            if nodes is not None:
                then(int(nodes[token]))

        controller.run(open_as_prompt(scene, choice.before), opened)
        return True

    def draw(self, canvas: Canvas, scene: Scene) -> None:
        if (choice := self._sample.choice(scene)) is None:
            raise NothingToShow(
                "A sample's logits, and the chances that they give, will show here."
            )
        if not (columns := self._columns(choice)):
            raise NothingToShow(not_found(Variable.LOGITS))
        self.title += f" · what follows {choice.before[-20:] or 'BOS'}"
        table, column = _Table(canvas.width, choice, columns), self.column.clamp(4)
        table.draw_headings(canvas)
        order, drawn = table.order, table.drawn
        place = order.index(drawn) if drawn in order else 0
        pinned = place >= canvas.height - 1 > 2  # keep it in sight, below the likeliest
        body = canvas.part(0, 0, height=canvas.height - pinned)
        for i, y in self.rows(body, 1, len(order), 0 if pinned else place):
            table.draw_row(body, y, scene, order[i])
            for j, x in enumerate(table.xs):
                self.pickable(body, x, y, [i], [j], NUMBER)
            if i == self.row.index:
                self.mark(body, table.xs[column], y, NUMBER)
        if pinned:
            table.draw_row(canvas, body.height, scene, order[place])
            self.pickable(canvas, 0, body.height, [place])
        self._select(scene, choice, order[self.row.index], columns[column])
        words = "◀ would be drawn" if choice.is_supposed else "◀ drawn"
        words = "◀ given" if choice.draw and choice.draw.given else words
        words += f", rank {place + 1}" * pinned
        if count := int((table.lost > 0).sum()):
            lost = percent(table.lost.sum()).strip()
            self.add_note(
                f"{count} cut, with {lost}"
                if canvas.width < 60
                else f"{choice.cut} cuts {counted(count, 'token')}, which had {lost}"
            )
        self.add_note("n runs to the draw" if drawn is None else words)

    def _select(self, scene: Scene, choice: SamplePosition, token: int, column: Column) -> None:
        (values, nodes), self._token = column, token
        self.enter_does = "inspect" * (choice.live or nodes is not None)
        if nodes is not None and nodes[token] >= 0 and not choice.live:
            self.node = int(nodes[token])
            return
        name = ("logit", "scaled logit", "chance at 1", "chance")[self.column.index]
        value = exact(values[token]) if values[token] == values[token] else "·"
        self.detail = f"{name} of {scene.token(token)} = {value}"

    def _columns(self, choice: SamplePosition) -> list[Column]:
        moment, draw, logits = choice.moment, choice.draw, choice.logits
        episode, temperature = moment.episode, choice.temperature
        nodes = [choice.nodes(episode.anatomy.logits), choice.nodes(episode.anatomy.scaled), None]
        nodes.append(chance_nodes(episode, choice.position))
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
        supposed = temperature == 0 or temperature != choice.own_temperature
        if temperature is not None and (supposed or columns[1][1] is None):
            with np.errstate(over="ignore"):
                columns[1] = columns[0][0] * temperature**-1 if temperature else blank, None
        if temperature is not None and (supposed or choice.cut):
            final = blank if logits is None else choice.cut.apply(chances(logits, temperature))
            columns[3] = final, None
        return columns


class _Table:
    """Where the columns go at one width, and what is in them."""

    def __init__(self, width: int, choice: SamplePosition, columns: list[Column]) -> None:
        self.temperature, retried = choice.temperature, choice.retried
        self.drawn = retried.token if retried else None
        self.logits, self.scaled, self.plain, self.final = (values for values, _ in columns)
        self.order: list[int] = np.lexsort((-self.final, -self.logits)).tolist()
        self.lost = np.zeros_like(self.final)
        """The chance of each token that is cut."""
        logits = choice.logits
        if choice.cut and self.temperature and logits is not None and len(logits) == len(self.lost):
            self.lost = chances(logits, self.temperature) * (self.final == 0)
        self.intervals = np.full((len(self.final), 2), np.nan)
        if retried and (retried.by_chance or retried.given):
            self.intervals = retried.intervals
        self.scale = max(largest(self.plain), largest(self.final)) or 1
        self.has_intervals = width >= 84
        self.has_scaled = columns[1][1] is not None
        spare = max(0, width - 4 * NUMBER - 8 - 16 * self.has_intervals)
        self.bars = (spare // 2, spare // 2) if spare >= 20 else (0, spare)
        self.xs = [4 + j * NUMBER for j in range(4)]
        self.xs[3] += self.bars[0] + bool(self.bars[0])

    def draw_headings(self, canvas: Canvas) -> None:
        at = "" if self.temperature is None else f"{self.temperature:g}"
        headings = (
            "logit",
            f"÷ {at}" if self.temperature else "scaled" * self.has_scaled,
            "at 1",
            f"at {at}" if at else "chance",
        )
        for x, heading in zip(self.xs, headings):
            canvas.put(x, 0, fit(heading, NUMBER, right=True), "dim")
        if self.bars[0] >= 14:
            words = "with temperature" + " and cut" * bool(self.lost.any()) if at else "as drawn"
            canvas.put(self.xs[2] + NUMBER + 1, 0, "softmax alone", "dim")
            canvas.put(self.xs[3] + NUMBER + 1, 0, words, "dim")
        if self.has_intervals:
            canvas.right(canvas.width, 0, "its stretch of u", "dim")

    def draw_row(self, canvas: Canvas, y: int, scene: Scene, token: int) -> None:
        drawn, plain, final = token == self.drawn, self.plain[token], self.final[token]
        lost = self.lost[token]
        style = "good bold" if drawn else "dim" if lost else "bold"
        canvas.put(0, y, fit(scene.token(token), 4, right=True), style)
        texts = (
            _fixed(self.logits[token]),
            _fixed(self.scaled[token]) if self.temperature or self.has_scaled else "",
            percent(plain),
            "cut" if lost else percent(final),
        )
        styles = "data", "", "dim", "violet" if lost else "data"
        for x, text, style in zip(self.xs, texts, styles):
            canvas.put(x, y, text.rjust(NUMBER), style)
        canvas.put(self.xs[2] + NUMBER + 1, y, bar(plain / self.scale, self.bars[0]), "faint")
        share = bar(final / self.scale, self.bars[1]).rstrip()
        x = canvas.put(self.xs[3] + NUMBER + 1, y, share, "good" if drawn else "accent")
        canvas.put(x, y, " ◀" * drawn, "good bold")
        if lost:
            had = f" had {percent(lost).strip()}" * (self.bars[1] >= 16)
            share = bar(lost / self.scale, self.bars[1]).rstrip()
            canvas.spans(x, y, (share, "faint"), (had, "dim"))
            return
        start, end = self.intervals[token]
        if self.has_intervals and end == end:
            canvas.right(canvas.width, y, f"{start:.4f}–{end:.4f}", "good" if drawn else "dim")


def _fixed(value: float) -> str:
    if value != value:
        return "·"
    text = f"{value:.2f}".replace("-", "−")
    return text if len(text) < NUMBER else fit_number(value, NUMBER - 1, NUMBER - 1)
