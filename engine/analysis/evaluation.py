"""The loss of one set of weights on many documents, with no training."""

from collections.abc import Sequence
from os.path import commonprefix
from typing import NamedTuple

import numpy as np

from ..arrays import Floats
from ..progress import Progress, silent
from ..recording.moment import Moment
from ..replay.edits import ablated
from ..replay.job import Job
from ..replay.run import Run
from ..replay.tape import TOKENS


class Evaluation(NamedTuple):
    """Means of the documents' losses."""

    unseen: float
    training: float


def split(job: Job) -> tuple[list[str], list[str]]:
    """The documents that the run never trains on, not even as a twin, and those that it does."""
    training = job.docs[: job.settings.num_steps]
    seen = set(training)
    return [doc for doc in job.docs[len(training) :] if doc not in seen], training


def evaluate(run: Run, moment: Moment, progress: Progress = silent) -> Evaluation:
    """For a run that has unseen documents."""
    unseen, training = split(run.job)
    losses = document_losses(run, moment, unseen + training, progress)
    return Evaluation(*(float(part.mean()) for part in np.split(losses, [len(unseen)])))


def document_losses(
    run: Run, moment: Moment, docs: Sequence[str], progress: Progress = silent
) -> Floats:
    """Each document's loss under the weights at a moment, with its ablated heads cut off.

    In alphabetical order, a document can keep the positions that it shares with the one before.
    """
    from ..replay.kernels.passes import forward

    job, sampler = run.job, run.sampler(moment)
    tape = job.training_tape(progress)
    program, surprises = ablated(tape, run.edits, sampler.index), np.ravel(tape.vectors("loss_t"))
    slots, local = tape.slots.copy(), np.zeros((len(tape.slots), 2))
    slots[: len(sampler.weights)] = sampler.weights
    tokens, offsets = job.encode(docs)
    choices, cuts, starts = tape.choices([]), program.cuts.tolist(), offsets.tolist()
    losses, previous = np.empty(len(docs)), ""
    for done, index in enumerate(sorted(range(len(docs)), key=docs.__getitem__)):
        progress("testing documents", done, len(docs))
        n = min(tape.positions, starts[index + 1] - starts[index])
        choices[TOKENS : TOKENS + n + 1] = tokens[starts[index] : starts[index] + n + 1]
        shared = min(n, len(commonprefix([previous, docs[index]])))  # noqa: RUF071
        forward(program, cuts[shared], cuts[n], choices, slots, local)
        losses[index], previous = slots[surprises[:n]].cumsum()[-1] * (1 / n), docs[index]
    return losses
