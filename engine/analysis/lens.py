"""The logit lens: what the model would predict if it stopped at each stage."""

import math
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Ints
from ..progress import Progress, silent
from ..recording.episode import Episode

GUESSES = 12


class Lens(NamedTuple):
    """Each array starts [position, stage]."""

    guesses: Ints
    """The likeliest tokens, in order."""
    probs: Floats
    """Theirs, at temperature 1."""
    target: Floats
    """The probability of the token that does come next; NaN where that isn't known."""


def can_look(episode: Episode) -> bool:
    head, stream = episode.parameters.get("lm_head"), episode.anatomy.stream
    shapes = {nodes.shape[1:] for nodes in stream.values()}
    return head is not None and shapes == {head.shape[1:]}


def lens(episode: Episode, progress: Progress = silent) -> Lens:
    """With the lm_head that the forward pass used, and its order of operations."""
    anatomy, data = episode.anatomy, episode.graph.data
    head = data[episode.parameters["lm_head"]]
    stream = data[np.stack(list(anatomy.stream.values()), 1)]
    found = []
    for position, stages in enumerate(stream):
        progress("applying lm_head", position, len(stream))
        logits = project(stages, head)
        if anatomy.logits is not None and anatomy.logits.shape[1] == len(head):
            logits[-1] = data[anatomy.logits[position]]  # the same, unless one has been edited
        probs = _softmax(logits)
        guesses = np.argsort(-probs, axis=1, kind="stable")[:, :GUESSES]
        following = [token for token in episode.tokens[position + 1 :][:1] if token < len(head)]
        target = probs[:, following[0]] if following else np.full(len(probs), np.nan)
        found.append((guesses, np.take_along_axis(probs, guesses, 1), target))
    return Lens(*map(np.stack, zip(*found)))


def project(vectors: Floats, head: Floats) -> Floats:
    """Added up from left to right, as the model does it and a matrix product doesn't."""
    logits = np.zeros((len(vectors), len(head)))
    with np.errstate(all="ignore"):
        for weights, inputs in zip(head.T, vectors.T):
            logits += inputs[:, None] * weights
    return logits


def _softmax(logits: Floats) -> Floats:
    """NumPy's exp and reciprocal can differ from the model's in the last bit."""
    with np.errstate(all="ignore"):
        shifted = logits - logits.max(axis=1, keepdims=True)
    exps = np.array([list(map(math.exp, row)) for row in shifted.tolist()])
    probs: Floats = exps * [[total**-1] for total in exps.cumsum(axis=1)[:, -1].tolist()]
    return probs
