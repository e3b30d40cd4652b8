"""The loss on documents that a run never trains on: at one moment, and over the whole run."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ..arrays import Floats
from ..errors import CommandError
from ..progress import Progress, silent
from ..recording.episode import Phase
from ..recording.moment import Moment
from ..recording.timeline import Run
from .memo import memo

MOST_DOCUMENTS = 500
POINTS = 20
"""Stretches that the curve divides a run into."""


class Evaluation(NamedTuple):
    """Means of the documents' losses."""

    unseen: float
    training: float


def split_of(run: Run, progress: Progress = silent) -> tuple[list[str], list[str]]:
    """`Run.split`, which goes through every document, so is asked once."""
    known: dict[None, tuple[list[str], list[str]]] = memo(run, "split")
    return known.get(None) or known.setdefault(None, run.split(progress))


def evaluate(run: Run, moment: Moment, progress: Progress = silent) -> Evaluation:
    """On every document, for a run that has unseen ones."""
    unseen, training = split_of(run, progress)
    losses = run.document_losses(moment, unseen + training, progress)
    return Evaluation(*(float(part.mean()) for part in np.split(losses, [len(unseen)])))


def held_out_documents(run: Run, progress: Progress = silent) -> list[str]:
    """The same ones every time."""
    if not (unseen := split_of(run, progress)[0]):
        way = "--holdout 0.1 sets a tenth aside" if run.settings else "have it keep some back"
        raise CommandError(f"this run trains on every document, so none is left to test on: {way}")
    return unseen[:MOST_DOCUMENTS]


def held_out(run: Run, moment: Moment, progress: Progress = silent) -> float:
    """Under the weights that the moment's iteration began with, until its update is over."""
    episode, known = moment.episode, memo(run, "held-out losses")
    is_over = moment.phase is Phase.ADAM and moment.event == moment.events
    if (key := (episode.index, is_over)) not in known:
        at = moment if is_over else Moment(episode, episode.first_phase, 1)
        known[key] = run.document_losses(at, held_out_documents(run, progress), progress).mean()
    return float(known[key])


def after(run: Run, iterations: int, progress: Progress = silent) -> Moment | None:
    """The moment at which this many have finished, if there is one."""
    index = run.index_of(max(1, iterations), False, progress)
    if index is None or not (episode := run.episode(index, progress)):
        return None
    phase = list(episode.phases)[-1] if iterations else episode.first_phase
    return Moment(episode, phase, episode.phases[phase] if iterations else 1)


def held_out_points(run: Run, progress: Progress = silent) -> Iterator[tuple[int, float]]:
    """Iterations finished, and the loss then, from the run's start to its end."""
    held_out_documents(run, progress)
    steps = len(run.all_losses(progress))
    for done in sorted({steps * point // POINTS for point in range(POINTS + 1)}):
        if moment := after(run, done, progress):
            yield done, held_out(run, moment, progress)


def letter_pairs(
    training: Sequence[str], docs: Sequence[str], tokens: int, block_size: int | None
) -> Floats:
    """Each document's loss, were its next letter guessed from how often it follows the last one
    in `training`. Every count starts at 1, so that no pair is impossible."""

    def pairs(doc: str) -> list[tuple[str, str]]:
        return list(pairwise(["", *doc[:block_size], ""]))[:block_size]

    counts = Counter(pair for doc in training for pair in pairs(doc))
    totals = Counter[str]()
    for (first, _), count in counts.items():
        totals[first] += count

    def loss(doc: str) -> float:
        chances = [(counts[pair] + 1) / (totals[pair[0]] + tokens) for pair in pairs(doc)]
        return -sum(map(math.log, chances)) / len(chances)

    return np.array([*map(loss, docs)])


def line_to_beat(run: Run, progress: Progress = silent) -> float:
    """What counting letter pairs in the run's own documents scores on its held-out ones."""
    docs, training = held_out_documents(run, progress), split_of(run)[1]
    return float(letter_pairs(training, docs, len(run.vocabulary or ()), run.block_size).mean())
