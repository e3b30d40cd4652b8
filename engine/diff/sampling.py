"""Comparing the chances with which a script draws its tokens."""

import numpy as np

from ..arrays import Floats
from ..capture.episodes import ScriptEpisode
from ..model.settings import Settings
from ..recording.episode import Episode, Phase
from ..recording.moment import Moment
from ..text import token_text
from .difference import Difference, Pair, apart, figures_at
from .forward import forward_difference


def temperature_of(sample: ScriptEpisode, stated: set[float]) -> float:
    """The script's variable of that name, or else what the first draw's chances show."""
    raw, logits, usual = sample.recording.draws[0], sample.anatomy.logits, Settings().temperature
    if raw.temperature is not None:
        return abs(raw.temperature)
    chances = sample.draws[0].probs
    if logits is None or len(chances) != logits.shape[1] or np.count_nonzero(chances) < 2:
        return usual
    top = chances.argsort()[::-1][:2]
    with np.errstate(all="ignore"):
        scores = sample.graph.data[logits[sample.draws[0].position, top]]
        shown = float(f"{np.diff(scores)[0] / np.diff(np.log(chances[top]))[0]:.10g}")
    # Dividing the chances by a temperature does nothing, and multiplying the logits inverts it.
    divisor = float(f"{1 / sum(raw.weights or [1]):.10g}")
    if shown == 1 and divisor in stated:
        return divisor
    if shown == 1 / usual and usual in stated and _multiplies(sample, usual):
        return usual
    return shown if 0 < shown < np.inf else usual


def _multiplies(sample: Episode, factor: float) -> bool:
    scaled, graph = sample.anatomy.scaled, sample.graph
    return scaled is not None and factor in graph.data[graph.operands_of(int(scaled[0].max()))]


def chances_of(sample: Episode) -> list[Floats]:
    """At each draw, or at each position of one that has none."""
    if sample.draws or sample.anatomy.probs is None:
        return [draw.probs for draw in sample.draws]
    return [*sample.graph.data[sample.anatomy.probs]]


def sample_difference(pair: Pair, skip: int = 0) -> Difference | None:
    """`skip` is how many positions a prompt takes before the first draw."""
    expected, got, _, rounding = pair
    for index, (due, draw) in enumerate(zip(chances_of(expected)[skip:], got.draws)):
        held = np.append(draw.probs, np.zeros(len(due)))[: len(due)]
        if (wrong := apart(due, held, rounding)).any():
            token = int(wrong.argmax())
            name = f"chance of {token_text(got.vocabulary, token)}"
            figures = figures_at(due, held, token)
            at_draw = draw_difference(got, index, name, "the chances of the next token", *figures)
            found = forward_difference(pair)
            return found if found and found.moment.event <= at_draw.moment.event else at_draw
    return None


def draw_difference(
    got: ScriptEpisode, index: int, name: str, what: str, due: float, held: float, note: str = ""
) -> Difference:
    moment = Moment(got, Phase.SAMPLE, got.draw_events[index])
    line = moment.stack[-1].site if moment.stack else None
    return Difference(moment, line, name, f"{what} at draw {index + 1}", due, held, note)
