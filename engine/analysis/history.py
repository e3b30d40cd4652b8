"""One parameter through a whole run, and the documents that moved it."""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Ints
from ..progress import Progress, silent
from ..run.builtin import BuiltinRun
from ..run.episodes import iteration

MOST_POINTS = 100_000
"""A longer history keeps this many iterations, evenly spaced."""
BLOCK = 4096
"""Iterations held in memory at once while adding up each document's share."""


class History(NamedTuple):
    """One entry an iteration. It stops short of an iteration that faults."""

    iterations: Ints
    """From 1."""
    data: Floats
    """The value that the iteration ran with."""
    grad: Floats
    m: Floats
    v: Floats
    """m and v as the iteration's update left them."""
    updated: Floats
    """The value that the update left."""


class Influence(NamedTuple):
    doc: str
    iteration: int
    """The first one that trains on this document, from 1."""
    moved: float


class Movement(NamedTuple):
    iterations: int
    total: float
    """How far training moved the parameter: the sum of every document's share."""
    largest: list[Influence]


def history(
    run: BuiltinRun, param: int, progress: Progress = silent, end: int | None = None
) -> History:
    """The first `end` iterations, or all of them. Safe to call from any thread."""
    return histories(run, range(param, param + 1), progress, end)[0]


def histories(
    run: BuiltinRun, params: range, progress: Progress = silent, end: int | None = None
) -> list[History]:
    """Several neighbouring parameters, for the price of one replay."""
    end = run.num_iterations if end is None else end
    return _tables(islice(_rows(run, params, end, progress), 0, None, stride(end)), len(params))


def stride(iterations: int) -> int:
    """How many iterations lie between the entries of a history this long."""
    return max(1, -(-iterations // MOST_POINTS))


def movement(
    run: BuiltinRun, param: int, end: int, count: int, progress: Progress = silent
) -> Movement:
    """The `count` documents that moved a parameter most in the first `end` iterations.

    An update is a multiple of m, and m is a fading sum of gradients. So every update divides
    exactly among the documents so far, and a document goes on pushing after its own iteration.
    """
    settings, docs = run.job.settings, run.job.docs
    beta1, beta2 = settings.beta1, settings.beta2
    moved, in_m = np.zeros((2, min(len(docs), end)))  # by document: its share of each
    rows, done = _rows(run, range(param, param + 1), end, progress), 0
    while len((block := _tables(islice(rows, BLOCK), 1)[0]).iterations):
        done, steps = int(block.iterations[-1]), block.iterations - 1
        lr_t = settings.learning_rate * (1 - steps / settings.num_steps)
        root = np.sqrt(block.v / (1 - beta2**block.iterations)) + settings.eps_adam
        reach = -lr_t / (1 - beta1**block.iterations) / root  # how far one unit of m moves it
        for i in reversed(range(len(reach) - 1)):
            reach[i] += beta1 * reach[i + 1]  # now and, fading, for the rest of the block
        added, which = (1 - beta1) * block.grad, steps % len(docs)
        moved += in_m * beta1 * reach[0]
        np.add.at(moved, which, added * reach)
        in_m *= beta1 ** len(steps)
        np.add.at(in_m, which, added * beta1 ** (steps[-1] - steps))

    shares: dict[str, Influence] = {}
    for index in np.flatnonzero(moved).tolist():  # a data set may hold a document twice
        known = shares.get(docs[index], Influence(docs[index], index + 1, 0.0))
        shares[known.doc] = known._replace(moved=known.moved + float(moved[index]))
    largest = sorted(shares.values(), key=lambda share: -abs(share.moved))[:count]
    return Movement(done, float(moved.sum()), largest)


def _rows(run: BuiltinRun, params: range, end: int, progress: Progress) -> Iterator[Floats]:
    """For each iteration: History's fields down, and the parameters across."""
    trainer, part = run.trainer, slice(params.start, params.stop)
    for before, after, _, grad in trainer.steps(0, end, progress):
        progress("following the weight", before.step, end)
        weights = trainer.weights(before)
        if grad is None:
            backward = iteration(run.job, before.step, weights, before.moments, run.edits).backward
            assert backward
            grad = backward.grad
        updated, m, v = after.numbers[:, part]
        yield np.array([np.full(len(params), after.step), weights[part], grad[part], m, v, updated])


def _tables(rows: Iterator[Floats], params: int) -> list[History]:
    tables = np.fromiter(rows, np.dtype((float, (len(History._fields), params)))).T
    return [History(iterations.astype(np.int64), *columns) for iterations, *columns in tables]
