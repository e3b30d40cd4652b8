"""The built-in model's loss on many documents, with no training."""

from collections.abc import Sequence

import numpy as np

from ..arrays import Floats
from ..progress import Progress
from .ablation import ablated
from .sampler import Sampler

CHUNK_WORK = 4_000_000
"""Parameters times documents between reports of progress."""


def document_losses(sampler: Sampler, docs: Sequence[str], progress: Progress) -> Floats:
    """They go in alphabetical order, so that neighbours share their first positions."""
    from ..compile.kernels.score import score

    job = sampler.job
    tape = job.training_tape(progress)
    program = ablated(tape, sampler.edits, sampler.index), tape.tape.pool, tape.cuts
    surprises, slots = np.ravel(tape.vectors("loss_t")), tape.tape.values.copy()
    slots[: len(sampler.weights)] = sampler.weights
    order = sorted(range(len(docs)), key=docs.__getitem__)
    losses, size = np.empty(len(docs)), max(1, CHUNK_WORK // job.parameters.count)
    for first in range(0, len(docs), size):
        progress("testing documents", first, len(docs))
        chunk = order[first : first + size]
        found, encoded = np.empty(len(chunk)), job.encode([docs[i] for i in chunk])
        score(*program, surprises, *encoded, tape.choices([]), slots, found)
        losses[chunk] = found
    return losses
