"""Whether a recorded loss is the usual one: the mean of −ln p over the positions."""

import math
from collections.abc import Sequence

import numpy as np

from ..progress import Progress
from ..recording.episode import Episode
from ..recording.timeline import Run

TINY = 1e-320
"""Keeps the logarithm of a chance of 0 finite."""


def is_cross_entropy(document: Episode, positions: slice = slice(None)) -> bool:
    """Whether the loss at each position is −ln of its target's probability."""
    anatomy, data = document.anatomy, document.graph.data
    probs, targets, losses = anatomy.probs, anatomy.targets, anatomy.position_losses
    if probs is None or targets is None or losses is None or len(targets) != len(losses):
        return False
    chances = data[probs[range(len(losses)), targets]]
    return np.allclose(data[losses][positions], -np.log(chances[positions] + TINY))


def is_surprise(document: Episode, position: int | None) -> bool:
    """Whether a position's loss is −ln of the probability of the token that really comes next."""
    if position is None or not is_cross_entropy(document, here := slice(position, position + 1)):
        return False
    return [*document.tokens[1:][here]] == [*(document.anatomy.targets or ())[here]]


def is_mean(episode: Episode, documents: Sequence[Episode]) -> bool:
    """Whether the loss is the mean over these documents, by position or by document."""
    found = [each.anatomy.position_losses for each in documents]
    losses = [episode.graph.data[nodes] for nodes in found if nodes is not None]
    if episode.loss is None or len(losses) < len(found):
        return False
    means = np.concatenate(losses).mean(), np.mean([each.mean() for each in losses])
    return bool(np.isclose(means, episode.graph.data[episode.loss], atol=0).any())


def guessing_loss(run: Run, progress: Progress) -> float | None:
    """The loss of equal chances for every token, if the run's loss is a mean cross-entropy."""
    first = run.episode(0, progress)
    if not (first and run.vocabulary and all(map(is_cross_entropy, first.documents))):
        return None
    return math.log(len(run.vocabulary)) if is_mean(first, first.documents) else None
