"""A draw: how one random number became a token."""

import numpy as np

from ..recording.episode import Draw, Episode
from ..recording.moment import Moment
from ..text import number
from .explanation import Explanation, compose, quoted_token

DRAW = (
    "Lay the probabilities end to end, from 0 to 1. A random number u lands in one token's "
    "stretch, and that token is drawn, so a token is drawn as often as its probability says. It "
    "becomes the next input. BOS marks the end of a document as well as its start."
)
CHOICE = (
    "The script draws from a list of its own, whose places aren't known to be tokens. Each choice "
    "is drawn as often as its share of the list's weights says."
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
    probs, by_token = draw.probs / draw.probs.sum(), _draws_tokens(episode)

    def called(choice: int) -> str:
        return quoted_token(episode, choice) if by_token else f"choice {choice}"

    token, chance = called(draw.token), number(probs[draw.token])
    then = _what_follows(episode, draw, by_token)
    likeliest = np.argsort(-probs, kind="stable")[:3].tolist()
    formula = ["likeliest: " + ", ".join(f"{called(i)}: {number(probs[i])}" for i in likeliest)]
    if draw.given:
        what = f"{token} is given, not drawn; the model gave it probability {chance}."
        return compose(what, then, formula, GIVEN)
    if draw.temperature == 0 and probs[draw.token] == probs.max():
        what = f"Temperature 0 takes the likeliest token, {token}, with no luck involved."
        return compose(what, then, formula, GREEDY)
    story, (start, end) = DRAW if by_token else CHOICE, draw.intervals[draw.token]
    if not draw.by_chance:
        return compose(f"Drew {token}, whose probability was {chance}.", then, formula, story)
    stretch = f"{number(start)} to {number(end)}"
    what = f"Drew {token}: u = {number(draw.u)} landed in its stretch, {stretch}."
    likelier = int((probs > probs[draw.token]).sum())
    rank = f"number {likelier + 1} of {len(probs)}" if likelier else "and none was likelier"
    formula.append(f"{token} covers {stretch}, and u = {number(draw.u)}")
    return compose(what, f"Its probability was {chance}, {rank}. {then}".strip(), formula, story)


def _draws_tokens(episode: Episode) -> bool:
    """Whether the choices are the vocabulary. A script may draw a place in a shortlist instead."""
    vocabulary, tokens = episode.vocabulary, episode.tokens
    return all(
        (vocabulary is None or len(draw.probs) == len(vocabulary))
        and [*tokens[draw.position + 1 : draw.position + 2]] in ([], [draw.token])
        for draw in episode.draws
    )


def _what_follows(episode: Episode, draw: Draw, by_token: bool) -> str:
    if draw is episode.draws[-1]:
        ended = by_token and episode.vocabulary and draw.token == episode.vocabulary.bos
        return "BOS ends the sample." if ended else "The sample goes no further."
    if draw.position + 1 >= len(episode.tokens):
        return ""
    following = quoted_token(episode, episode.tokens[draw.position + 1])
    return "It is the next input." if by_token else f"The next input is {following}."
