"""One sample, token by token, and the draw that chose the selected token."""

from typing import NamedTuple

import numpy as np

from ...canvas.canvas import Canvas, fit
from ...canvas.shades import short
from ...engine.analysis.temperature import redrawn
from ...engine.arrays import Floats, Ints
from ...engine.debugger.location import goto_command
from ...engine.debugger.moves import last_moment
from ...engine.progress import Progress
from ...engine.recording.cut import NO_CUT, Cut
from ...engine.recording.episode import Draw, Episode
from ...engine.recording.moment import Moment
from ...engine.text import exact
from ...widgets.controls import Controls
from ...widgets.panel import Panel, scrolled
from ...widgets.scene import Scene, need
from ...widgets.wording import percent
from .draw import draw_line
from .samples import SamplesPanel, open_as_prompt, weights_key

LEFT, CELL = 7, 7


class SamplePosition(NamedTuple):
    """One position of the sample at the cursor or, in training, of a live sample."""

    moment: Moment
    position: int
    live: bool
    temperature: float | None
    """The one to show. The run's own samples may have been drawn at another."""
    cut: Cut = NO_CUT
    """The one to show. The run's own samples were drawn with none."""

    @property
    def is_supposed(self) -> bool:
        """What is on show isn't what the draw really used."""
        is_own = not (self.live or self.moment.episode.is_prompt)
        return self.temperature != self.own_temperature or (is_own and bool(self.cut))

    @property
    def own_temperature(self) -> float | None:
        """None if the draw isn't known to be from softmax(logits ÷ temperature)."""
        draws = self.moment.episode.draws[: self.position + 1]
        return draws[-1].temperature if draws else self.temperature

    @property
    def can_retry(self) -> bool:
        """Whether it is known what the same u would pick at another temperature."""
        in_order = all(draw.order is None for draw in self.moment.episode.draws)
        return in_order and self.own_temperature is not None

    @property
    def draw(self) -> Draw | None:
        draws = self.moment.draws
        return draws[self.position] if self.position < len(draws) else None

    @property
    def before(self) -> str:
        """The text that the model has read."""
        episode = self.moment.episode
        tokens = (draw.token for draw in self.moment.draws[: self.position])
        return episode.vocabulary.decode(tokens) if episode.vocabulary else ""

    def nodes(self, table: Ints | None) -> Ints | None:
        return table[self.position] if table is not None and self.position < len(table) else None

    @property
    def logits(self) -> Floats | None:
        """Once they are all in, and all numbers."""
        nodes = self.nodes(self.moment.episode.anatomy.logits)
        logits = None if nodes is None else self.moment.data(nodes)
        return logits if logits is not None and np.isfinite(logits).all() else None

    @property
    def retried(self) -> Draw | None:
        """The draw, had the same u met the temperature on show."""
        draw, logits = self.draw, self.logits
        same = not self.is_supposed and self.temperature != 0
        if same or draw is None or logits is None or self.temperature is None:
            return draw
        return redrawn(draw, logits, self.temperature, self.cut)


class SamplePanel(Panel):
    """`column` is a position."""

    title = "Draw"

    def __init__(self, live: SamplesPanel) -> None:
        """In training, it shows the sample that is selected in `live`."""
        super().__init__()
        self._live = live
        self._shown: object = None
        self._status = ""

    def choice(self, scene: Scene) -> SamplePosition | None:
        live = not scene.episode.is_sample
        if self._shown != (shown := None if live else (scene.timeline.prompt, scene.episode.index)):
            self._shown = shown
            self.release()  # a position picked in one sample means nothing in the next
        if (moment := self._live_sample(scene) if live else scene.moment) is None:
            return None
        count, logits = _positions(moment), moment.episode.anatomy.logits
        follow = 0 if live else count - 1
        if follow == len(moment.draws) > 0 and (
            logits is None or follow >= len(logits) or not moment.exists(logits[follow]).any()
        ):
            follow -= 1  # nothing to see yet: stay with the last draw
        choice = SamplePosition(moment, self.column.clamp(count, follow), live, scene.temperature)
        if choice.can_retry:
            choice = choice._replace(cut=scene.cut)
        if live or scene.temperature is None or not choice.can_retry:
            return choice._replace(temperature=choice.own_temperature)
        return choice

    def _live_sample(self, scene: Scene) -> Moment | None:
        run, which = scene.run, self._live.row.index

        def write(progress: Progress) -> Episode:
            episode = run.prompted(scene.moment, (), scene.temperature, progress, which, scene.cut)
            _ = episode.phases, episode.anatomy.logits, episode.anatomy.probs
            return episode

        episode, _, self._status = scene.later("live sample", (weights_key(scene), which), write)
        return last_moment(episode) if episode else None

    def enter(self, controller: Controls) -> None:
        if choice := self.choice(scene := controller.scene):
            if choice.live:
                controller.run(open_as_prompt(scene, choice.before), self.release)
            elif choice.draw:
                there = choice.moment.at(scene.episode.draw_events[choice.position])
                controller.run(goto_command(there), self.release)

    def draw(self, canvas: Canvas, scene: Scene) -> None:
        choice = need(self.choice(scene), self._status)
        self.title = f"Draw · {self._subject(scene, choice)}"
        self.note = "← → position"
        self.enter_does = "steps through it" if choice.live else "goes there"
        self.hint("enter", self.enter_does)
        roomy = canvas.height >= 8
        y = self._draw_tokens(canvas, scene, choice, roomy) + roomy
        draw, retried = choice.draw, choice.retried
        if draw is None or retried is None:
            canvas.part(0, y).notice("This token hasn't been drawn yet. n runs to its draw.")
            return
        self.detail = (
            f"position {draw.position}  u = {exact(draw.u)}  "
            f"chance of {scene.token(draw.token)} = {exact(draw.probs[draw.token])}"
        )
        if not choice.is_supposed:
            draw_line(canvas.part(0, y), scene, retried, 1 + 2 * roomy)
        else:
            y += draw_line(canvas.part(0, y), scene, draw)
            draw_line(canvas.part(0, y), scene, retried, supposed=True)

    def _subject(self, scene: Scene, choice: SamplePosition) -> str:
        if choice.live:
            return f"live sample {self._live.row.index + 1}, from the weights at the cursor"
        if scene.timeline.prompt is not None:
            return "your prompt" + ": esc goes back to the run" * (not self.muted)
        own = choice.own_temperature
        return f"sample {scene.episode.number}" + ("" if own is None else f", temperature {own:g}")

    def _draw_tokens(
        self, canvas: Canvas, scene: Scene, choice: SamplePosition, roomy: bool
    ) -> int:
        draws, count = choice.moment.draws, _positions(choice.moment)
        names = ("token", "chance", "u")[: 2 + roomy]
        for y, name in enumerate(names):
            canvas.put(0, y, name, "dim")
        shown = self.column.window(count, (canvas.width - LEFT) // CELL)
        for x, i in zip(range(LEFT, canvas.width, CELL), shown):
            texts, style = ["_", "·", "·"], "dim"
            if i < len(draws):
                draw, style = draws[i], "bold" if draws[i].given else "good bold"
                certain = draw.temperature == 0 and not draw.given
                chance = percent(1 if certain else draw.probs[draw.token])
                u = "given" if draw.given else "" if certain else short(draw.u, 5)
                texts = [scene.token(draw.token), chance, u]
            styles = style + " reverse" * (i == choice.position), "data", "dim"
            for y, (text, style) in enumerate(zip(texts[: len(names)], styles)):
                canvas.put(x, y, fit(f"{text} ", CELL, right=True), style)
        self.pickable(canvas, LEFT, 0, range(len(names)), shown, CELL)
        self.note = scrolled(shown, count, "tokens") or self.note
        return len(names)


def _positions(moment: Moment) -> int:
    """Those drawn, and one more if the model is at work on it."""
    return len(moment.draws) + (moment.draw is None)
