"""A draw: how one random number became a token."""

import numpy as np

from ..recording.episode import Draw
from ..recording.moment import Moment
from ..text import number
from .explanation import Explanation, quoted_token, told

DRAW = (
    "Lay the probabilities end to end, from 0 to 1. A random number u lands in one token's "
    "stretch, and that token is drawn, so a token is drawn as often as its probability says. It "
    "becomes the next input. BOS marks the end of a document as well as its start."
)
GREEDY = (
    "Temperature 0 is the limit of ever sharper probabilities: the likeliest token is always "
    "taken, so every sample from the same weights and the same start is the same."
)
GIVEN = (
    "A prompt or `force` puts a token in place of the draw. The model reads it just as if it had "
    "drawn it, which is all that prompting is."
)


def explain_draw(moment: Moment) -> Explanation:
    episode, draw = moment.episode, moment.draw
    assert draw
    token, chance = quoted_token(episode, draw.token), _chance(draw)
    ended = episode.vocabulary is not None and draw.token == episode.vocabulary.bos
    is_last = len(moment.draws) == len(episode.draws)
    then = "It is the next input."
    if is_last:
        then = "BOS ends the sample." if ended else "The sample goes no further."
    elif ended:
        then = ""
    formula = [
        f"{quoted_token(episode, int(other))}: {number(draw.probs[other])}"
        for other in np.argsort(-draw.probs, kind="stable")[:3]
    ]
    formula = ["likeliest: " + ", ".join(formula)]
    if draw.given:
        what = f"{token} is given, not drawn; the model gave it probability {chance}."
        return told(what, then, formula, GIVEN)
    if draw.temperature == 0 and draw.probs[draw.token] == draw.probs.max():
        what = f"Temperature 0 takes the likeliest token, {token}, with no luck involved."
        return told(what, then, formula, GREEDY)
    ends = np.cumsum(draw.probs) / draw.probs.sum()
    start, end = ends[draw.token - 1] if draw.token else 0.0, ends[draw.token]
    if not start - 1e-12 <= draw.u <= end + 1e-12:
        return told(f"Drew {token}, whose probability was {chance}.", then, formula, DRAW)
    stretch = f"{number(start)} to {number(end)}"
    what = f"Drew {token}: u = {number(draw.u)} landed in its stretch, {stretch}."
    likelier = int((draw.probs > draw.probs[draw.token]).sum())
    rank = f"number {likelier + 1} of {len(draw.probs)}" if likelier else "and none was likelier"
    formula.append(f"{token} covers {stretch}, and u = {number(draw.u)}")
    return told(what, f"Its probability was {chance}, {rank}. {then}".strip(), formula, DRAW)


def _chance(draw: Draw) -> str:
    return number(draw.probs[draw.token] / draw.probs.sum())
