"""Each head over many documents: where it looks, what it is worth, and since when."""

import numpy as np

from ...canvas.canvas import Canvas
from ...canvas.chart import Plot
from ...canvas.plot import Curve
from ...canvas.shades import bars, heat, largest, levels
from ...engine.analysis.habits import (
    PLACES,
    Habits,
    Survey,
    past_surveys,
    survey,
    survey_past,
    survey_points,
)
from ...engine.analysis.history import stride
from ...engine.arrays import Floats
from ...engine.text import exact, number
from ...widgets.charted import ChartedPanel
from ...widgets.panel import Panel
from ...widgets.scene import NothingToShow, Scene, need
from ...widgets.weights_follower import WeightsFollower
from ...widgets.wording import head_name

FIGURES = *PLACES, "spread", "cost"
EDGES = 6, 15, 22, 29, 36, 44
"""Where the column of each figure begins."""
MEANINGS = (
    "mean attention on the token before",
    "mean attention on the first token",
    "mean attention on the token itself",
    "spread, from 0 for one token to 1 for all alike",
    "rise in the mean loss when it is silenced",
)
STYLES = "data", "accent", "good"


def _figure(surveys: list[Survey], figure: int) -> Floats:
    """[head, survey], with heads counted on through the layers."""
    tables = [np.dstack([each.shares, each.spread, each.cost])[..., figure] for each in surveys]
    return np.array([table.ravel() for table in tables]).T


class HabitsPanel(Panel):
    """`row` counts heads on through the layers, and `column` is one of FIGURES."""

    title = "Habits"
    enter_does = "goes to when it began"
    from_top = True

    def __init__(self) -> None:
        super().__init__()
        self._now = WeightsFollower[Survey]("habits")
        self._past = WeightsFollower[None]("past habits")

    def habits(self, scene: Scene) -> tuple[Habits | None, str, str]:
        """With the weights that they are about, and why any part is missing."""
        run = scene.run
        now = self._now(scene, None, lambda moment, progress: survey(run, moment, progress))
        if now.value is None:
            return None, now.when, now.status
        past = self._past(
            scene, None, lambda moment, progress: survey_past(run, run.trained(moment), progress)
        )
        habits = Habits(now.value, past_surveys(run, scene.trained))
        return habits, now.when, past.status or now.value.problem

    def head(self, now: Survey) -> int:
        """The selected one or, until the user picks, the one with the strongest habit."""
        return self.row.clamp(now.cost.size, int(now.shares.max(axis=2).argmax()))

    def draw(self, canvas: Canvas, scene: Scene) -> None:
        found, when, status = self.habits(scene)
        self.title = f"Habits · each head on fixed documents, {when}"
        habits = need(found, status)
        now, column = habits.now, self.column.clamp(len(FIGURES))
        layers, heads = now.cost.shape
        for name, end in zip(FIGURES, EDGES[1:]):
            canvas.right(end - 1, 0, name, "bold" if name == FIGURES[column] else "dim")
        trend, words = EDGES[-1] + 1, EDGES[-1] + len(survey_points(scene.run)) + 3
        canvas.put(trend, 0, "in training", "dim")
        canvas.put(words, 0, "habit", "dim")
        past = _figure([*habits.past.values(), now], column)[:, :-1]
        unmade = sum(point < min(habits.past, default=0) for point in survey_points(scene.run))
        steps = levels(past, largest(past) or 1)
        for index, y in self.rows(canvas, 1, layers * heads, self.head(now)):
            layer, head = divmod(index, heads)
            canvas.put(0, y, title := head_name(index, layers, heads), "bold")
            figures = now.figures(layer, head)
            for i, (name, x, end) in enumerate(zip(FIGURES, EDGES, EDGES[1:])):
                self._draw_figure(canvas.part(x, y, end - x, 1), name, figures, now.even)
                self.pickable(canvas, x, y, [index], [i], end - x)
            bars(canvas, trend + unmade, y, steps[index], "data")
            since = habits.since(layer, head)
            x = canvas.put(words, y, figures["habit"])
            began = habits.began(layer, head)
            if began and canvas.width - x > len(began) + 1:
                canvas.put(x, y, f", {began}", "dim")
            elif began and index == self.row.index:
                self.add_note(f"its habit was there {began}")
            if index == self.row.index:
                value = figures[FIGURES[column]]
                if since is not None:
                    self.destination = f"{since} adam end" if since else "start"
                self.enter_does = "goes to when it began" * (since is not None)
                error = f" ± {number(figures['error'], 2)}" * (FIGURES[column] == "cost")
                self.detail = f"{title}: {MEANINGS[column]} = {exact(value)}{error}"
                self.mark(canvas, EDGES[column], y, EDGES[column + 1] - EDGES[column])
        self.add_note(status or f"even is {now.even:.0%} · cost of silencing")

    def _draw_figure(
        self, canvas: Canvas, name: str, figures: dict[str, float], even: float
    ) -> None:
        """A share is coloured by how far it is from even. A cost within its noise is dim."""
        value, style = figures[name], ""
        text = f"{value:.0%}" if name in PLACES else f"{value:.2f}"
        if name == "cost":
            text = f"{value:+z.3f}".replace("-", "−") if value == value else "·"
            style = "bad bold" if value > 2 * figures["error"] else "dim"
        start = canvas.right(canvas.width - 1, 0, text, style)
        if name in PLACES:
            x = min(start, canvas.width - 4) - 2
            heat(canvas, x, 0, np.array([[value - even]]), even, "data", 1)


class HabitHistoryPanel(ChartedPanel):
    """The selected head's surveys up to the cursor, joined by straight lines."""

    title = "Over training"

    def __init__(self, table: HabitsPanel) -> None:
        super().__init__()
        self._table = table

    def draw(self, canvas: Canvas, scene: Scene) -> None:
        habits, _, status = self._table.habits(scene)
        if not habits or len(habits.past) < 2:
            raise NothingToShow(status or "Move on through training, and habits are charted here.")
        now, surveys, points = habits.now, list(habits.past.values()), list(habits.past)
        index, iterations = self._table.head(now), survey_points(scene.run)[-1]
        self.title += f" · {head_name(index, *now.cost.shape)}, at {len(points)} points so far"
        self.stride, roomy = stride(iterations), canvas.height >= 10

        def curve(figure: int, style: str) -> Curve:
            at = np.arange(1, points[-1] + 1, self.stride)
            return Curve(np.interp(at, points, _figure(surveys, figure)[index], np.nan), style)

        def plots() -> list[Plot]:
            shares = Plot([curve(*pair) for pair in enumerate(STYLES)], now.even, "even")
            return [shares, *[Plot([curve(FIGURES.index("cost"), "grad")], 0.0)] * roomy]

        area = canvas.part(0, not roomy)
        chart = self.chart(area, scene, iterations, (scene.run, index, *points), plots)
        names = [(f"━ {name}  ", style) for name, style in zip(PLACES, STYLES)]
        canvas.spans(0, 0, ("attention on  ", "bold"), *names)
        if roomy:
            canvas.put(0, chart.frames[1].area.y - 1, "cost of silencing it", "grad bold")
        self.detail = f"iteration {self.iteration:,}"
