"""The built-in model's loss on many documents, with no training."""

from collections.abc import Sequence
from os.path import commonprefix

import numpy as np

from ..arrays import Floats
from ..compile.plan import TOKENS
from ..progress import Progress
from .ablation import ablated
from .sampler import Sampler


def document_losses(sampler: Sampler, docs: Sequence[str], progress: Progress) -> Floats:
    """In alphabetical order, a document keeps the positions that it shares with the one before."""
    from ..compile.kernels.passes import forward

    job = sampler.job
    tape = job.training_tape(progress)
    code, surprises = (
        ablated(tape, sampler.edits, sampler.index),
        np.ravel(tape.vectors("loss_t")),
    )
    slots, pool = tape.tape.values.copy(), tape.tape.pool
    slots[: len(sampler.weights)] = sampler.weights
    tokens, offsets = job.encode(docs)
    choices, cuts, starts = tape.choices([]), tape.cuts.tolist(), offsets.tolist()
    losses, previous = np.empty(len(docs)), ""
    for done, index in enumerate(sorted(range(len(docs)), key=docs.__getitem__)):
        progress("testing documents", done, len(docs))
        n = min(tape.positions, starts[index + 1] - starts[index])
        choices[TOKENS : TOKENS + n + 1] = tokens[starts[index] : starts[index] + n + 1]
        shared = min(n, len(commonprefix([previous, docs[index]])))  # noqa: RUF071
        forward(code, pool, cuts[shared], cuts[n], choices, slots)
        losses[index], previous = slots[surprises[:n]].cumsum()[-1] * (1 / n), docs[index]
    return losses
