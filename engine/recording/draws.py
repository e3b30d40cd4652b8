"""What a script's draws meant: which token each weight stood for, and which was drawn."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Ints
from .anatomy import Anatomy
from .episode import Draw, Episode
from .kinds import log_sum_exp
from .tokens import document_text


class RawDraw(NamedTuple):
    """A use of a random number while sampling, as it can be seen from outside the script."""

    frontier: int
    mark: int
    u: float
    weights: Sequence[float] | None = None
    """As offered, at any scale. If they weren't seen, the last softmax stands for them."""
    place: int | None = None
    """Which was picked; None for a hand-rolled draw, where u decides."""
    options: Sequence[int] | None = None
    """What was offered with the weights, if that was a list of whole numbers."""
    temperature: float | None = None


def add_tokens(episode: Episode, raws: Sequence[RawDraw] = ()) -> None:
    """Fill in a script's `draws` and `tokens` from its graph, and `doc` if that is unknown."""
    if episode.is_sample:
        episode.draws, episode.tokens = _read_draws(episode, raws)
    else:
        episode.tokens, doc = document_text(episode.anatomy, episode.trace, episode.vocabulary)
        episode.doc = doc if episode.doc is None or len(episode.anatomies) > 1 else episode.doc
        episode.draws, _ = _read_draws(episode, raws)
    if episode.vocabulary and max(episode.tokens, default=0) >= len(episode.vocabulary):
        episode.vocabulary = None


def _read_draws(episode: Episode, raws: Sequence[RawDraw]) -> tuple[list[Draw], list[int]]:
    """A sample's draws, and its tokens: those that it read, then the last that it drew."""
    draws: list[Draw] = []
    places = [_place(episode, raw.frontier - 1) for raw in raws]
    for index, (raw, (anatomy, position)) in enumerate(zip(raws, places)):
        following = None
        if position is not None and position + 1 < anatomy.positions:
            following = anatomy.tokens[position + 1]
        elif index + 1 < len(raws) and places[index + 1][0] is not anatomy:
            following = places[index + 1][0].tokens[-1]
        if draw := _draw(episode, raw, anatomy, position, following):
            draws.append(draw._replace(position=index) if position is None else draw)
    read = episode.anatomies[-1].tokens
    return draws, [*read, draws[-1].token] if read and draws else []


def _place(episode: Episode, node: int) -> tuple[Anatomy, int | None]:
    """The last position that had been started."""
    started = [a for a in episode.anatomies if a.positions and a.position_starts[0] <= node]
    if not started:
        return episode.anatomies[0], None
    return started[-1], sum(start <= node for start in started[-1].position_starts) - 1


def _draw(
    episode: Episode, raw: RawDraw, anatomy: Anatomy, position: int | None, following: int | None
) -> Draw | None:
    """`following` is the token that the model read next, which outranks any other evidence."""

    def row(nodes: Ints | None) -> Floats | None:
        if nodes is None or position is None or nodes[position].max() < 0:
            return None
        return np.where(nodes[position] < 0, 0, episode.graph.data[nodes[position]])

    weights = row(anatomy.probs) if raw.weights is None else np.array(raw.weights, float)
    if weights is None:
        return None
    logits, ends = row(anatomy.logits), weights.cumsum()
    place = raw.place
    if place is None:
        landed = np.searchsorted(ends[:-1], raw.u * ends[-1], "right")
        place = int(weights.argmax() if raw.temperature == 0 else landed)
    tokens = np.arange(len(weights)) if raw.options is None else np.array(raw.options)
    if logits is not None and (tokens == np.arange(len(weights))).all():
        tokens = _tokens_of(weights, logits, raw.temperature)
    size = max(tokens.max() + 1, 0 if logits is None else len(logits), (following or 0) + 1)
    probs = np.bincount(tokens, weights, size).astype(float)
    if abs(ends[-1] - 1) > 1e-9 and ends[-1] > 0:
        probs /= ends[-1]
    token = int(tokens[place]) if following is None else following
    order = None if np.array_equal(tokens, np.arange(size)) else tokens.tolist()
    given = raw.place is not None and token != tokens[place]
    temperature = raw.temperature if _explains(raw.temperature, logits, probs) else None
    return Draw(
        position or 0, raw.frontier, raw.mark, probs, raw.u, token, temperature, given, order
    )


def _explains(temperature: float | None, logits: Floats | None, probs: Floats) -> bool:
    """Whether the chances are just the softmax of the logits at this temperature."""
    if not temperature or logits is None or len(logits) != len(probs):
        return temperature == 0
    scaled = logits / temperature
    return np.allclose(probs, np.exp(scaled - log_sum_exp(scaled)), 1e-9, 1e-300)


def _tokens_of(weights: Floats, logits: Floats, temperature: float | None) -> Ints:
    """The token behind each weight, going by weight ∝ exp(logit / temperature)."""
    places, ranked = np.arange(len(weights)), np.argsort(-logits, kind="stable")
    offered = np.flatnonzero(weights > 0)
    if len(weights) == len(logits):
        by_logit = weights[ranked]
        if (np.diff(by_logit[by_logit > 0]) <= 0).all():
            return places
    if len(weights) > len(logits) or not len(offered):
        return places
    offered = offered[np.argsort(-weights[offered], kind="stable")]
    gaps = np.log(weights[offered[0]]) - np.log(weights[offered])
    drops = logits[ranked[0]] - logits[ranked]
    scales = [temperature or 1, 1]
    if len(offered) > 2 and gaps[1] > 0:  # as if the two heaviest were the two likeliest
        scales.append(drops[1] / gaps[1])
    for scale in scales:
        for heaviest in drops[: len(logits) - len(offered) + 1]:
            wanted = heaviest + gaps * scale
            found = np.searchsorted(drops[:-1], wanted - 1e-9)
            if (abs(drops[found] - wanted) < 1e-9).all() and len(set(found)) == len(found):
                places[offered] = ranked[found]
                return places
    if len(offered) == len(weights) < len(logits):  # a shortlist is of the likeliest
        places[offered] = ranked[: len(offered)]
    return places
