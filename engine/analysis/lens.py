"""The logit lens: what the model would predict if it stopped at each stage."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Ints
from ..progress import Progress, silent
from ..recording.episode import Episode
from ..recording.graph import Graph
from ..recording.names import Weight
from .walks import ancestors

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
    anatomy = episode.anatomy
    head, shapes = anatomy.matrix(Weight.OUTPUT), {s.output.shape[1:] for s in anatomy.stages}
    if head is None or anatomy.head_input is None or shapes != {head.shape[1:]}:
        return False
    last = episode.graph.data[anatomy.stages[-1].output[:1]]
    return anatomy.head_input.min() >= 0 and _normed(episode, 0, last) is not None


def lens(episode: Episode, progress: Progress = silent) -> Lens:
    """With the last norm and output matrix that the forward pass used, and their order of sums."""
    anatomy, data = episode.anatomy, episode.graph.data
    head = data[anatomy.matrix(Weight.OUTPUT)]
    stream = data[np.stack([stage.output for stage in anatomy.stages], 1)]
    found = []
    for position, stages in enumerate(stream):
        progress("applying the output matrix", position, len(stream))
        normed = _normed(episode, position, stages)
        logits = project(stages * np.nan if normed is None else normed, head)
        if anatomy.logits is not None and anatomy.logits.shape[1] == len(head):
            own = data[anatomy.logits[position]]
            if not episode.edits:
                logits += own - logits[-1]  # a bias, if there is one
            logits[-1] = own
        probs = _softmax(logits)
        guesses = np.argsort(-probs, axis=1, kind="stable")[:, :GUESSES]
        following = [token for token in episode.tokens[position + 1 :][:1] if token < len(head)]
        target = probs[:, following[0]] if following else np.full(len(probs), np.nan)
        found.append((guesses, np.take_along_axis(probs, guesses, 1), target))
    return Lens(*map(np.stack, zip(*found)))


def _normed(episode: Episode, position: int, stages: Floats) -> Floats | None:
    """Each stage's vector, put through whatever stands between the last stage and the output
    matrix. None if that isn't made of sums, products and powers."""
    graph, anatomy = episode.graph, episode.anatomy
    assert anatomy.head_input is not None
    stream, wanted = anatomy.stages[-1].output[position], anatomy.head_input[position]
    values = dict(zip(stream.tolist(), stages.T))
    first = stream.min()
    steps = ancestors(graph, wanted.tolist(), lambda node: node > first and node not in values)
    for node, operands in steps.items():
        if any(operand in values for operand in operands):
            if (formula := _formula(graph, node)) is None:
                return None
            with np.errstate(all="ignore"):
                values[node] = formula(*(values.get(n, graph.data[n]) for n in operands))
    return np.stack([values[n] for n in wanted], 1) if values.keys() >= set(wanted) else None


def _formula(graph: Graph, node: int) -> Callable[..., Floats] | None:
    """One that gives the node's recorded number."""
    inputs, result = graph.data[graph.operands_of(node)], graph.data[node]
    with np.errstate(all="ignore"):
        if len(inputs) != 1:
            known = (np.add, np.multiply, np.subtract, np.divide) if len(inputs) == 2 else ()
            return next((f for f in known if f(*inputs) == result), None)
        if (slope := graph.local[graph.start[node]]) == 1:
            return lambda x: result + (x - inputs[0])
        power = slope * inputs[0] / result
    k = next((k for k in (1, 2, -1, 0.5, -0.5) if math.isclose(k, power)), None)
    return None if k is None else lambda x: result * (x / inputs[0]) ** k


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
