"""Finding what a position ends with: its logits, their softmax, and the loss that it takes."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..arrays import Ints
from .graph import LOG, Graph
from .kinds import log_sum_exp
from .vectors import Linear, Softmax, Vectors


class Output(NamedTuple):
    head: Linear | None = None
    logits: Ints | None = None
    scaled: Ints | None = None
    probs: Ints | None = None
    """By token, with −1 for those left off a shortlist."""
    loss: int = -1
    target_edge: int = -1
    """The edge by which the loss reads one of `probs`, if it does."""

    def target(self, graph: Graph) -> int | None:
        tokens: Ints
        if self.target_edge >= 0 and self.probs is not None:
            tokens = np.flatnonzero(self.probs == graph.operands[self.target_edge])
        elif self.loss >= 0 and self.logits is not None:
            scores = self.logits if self.scaled is None else self.scaled
            tokens = _surprises(graph, scores, np.array([self.loss]))[1]
        else:
            return None
        return int(tokens[0]) if len(tokens) == 1 else None


def find_output(
    vectors: Vectors,
    linears: Sequence[Linear],
    softmaxes: Sequence[Softmax],
    nodes: Ints,
    tokens: int,
) -> Output:
    """From one position's matrix products, softmaxes other than attention's, and nodes.
    `tokens` is how many rows the embedding table has."""
    head = linears[-1] if linears else None
    softmax = softmaxes[-1] if softmaxes else None
    if softmax is None or (head and softmax.node < head.output[-1]):
        # A script may sample from the logits' plain numbers.
        is_last = head and len(head.output) == tokens and nodes[-1] - head.output[-1] <= 3 * tokens
        return Output(head, head.output) if head and is_last else Output()
    logits, scaled, probs = softmax.scores, softmax.scores, softmax.probs
    bases = vectors.base[softmax.scores]
    offered = bases >= 0
    places = np.searchsorted(head.output[:-1], bases[offered]) if head else bases
    if head and (head.output[places] == bases[offered]).all():
        logits, (scaled, probs) = head.output, np.full((2, len(head.output)), -1)
        scaled[places], probs[places] = softmax.scores[offered], softmax.probs[offered]
    elif head and len(head.output) != len(logits):
        head = None
    same = ((scaled == logits) | (scaled < 0)).all()
    output = Output(head, logits, None if same else scaled, probs if probs.max() >= 0 else None)
    return _with_loss(vectors, output, scaled, nodes[nodes >= softmax.node])


def _with_loss(vectors: Vectors, output: Output, scores: Ints, tail: Ints) -> Output:
    graph = vectors.graph
    logs = tail[vectors.kind[tail] == LOG]
    if len(logs) == 1 and output.probs is not None:
        reader = log = int(logs[0])
        # A script may add a little to the probability first.
        while (operand := graph.operands[graph.start[reader]]) > vectors.base[log] >= 0:
            reader = operand
        if operand in output.probs:
            after = tail[tail > log]
            negations = after[graph.local[graph.start[after]] == -1]
            negations = negations[vectors.operand(negations, 0) == log]
            loss = int(negations[0]) if len(negations) else -1
            return output._replace(loss=loss, target_edge=int(graph.start[reader]))
    places, _ = _surprises(graph, scores, tail)
    losses = tail[places]
    agree = len(losses) and np.ptp(graph.data[losses]) == 0
    return output._replace(loss=int(losses[0])) if agree else output


def _surprises(graph: Graph, scores: Ints, nodes: Ints) -> tuple[Ints, ...]:
    """Which of the nodes hold −log of a token's probability, and which token's."""
    z = np.where(scores < 0, -np.inf, graph.data[scores])
    with np.errstate(all="ignore"):
        surprises, data = log_sum_exp(z) - z, graph.data[nodes]
        order = np.argsort(surprises)
        low, high = np.searchsorted(surprises[order], [data * (1 - 1e-9), data * (1 + 1e-9)])
    # log Σ exp(z − max) is the surprise at the likeliest token, though no loss.
    places = np.flatnonzero((high > low) & (graph.op[nodes] != LOG))
    return places, order[low[0] : high[0]]
