"""The loss of one set of weights on many documents, with no training."""

from typing import NamedTuple

import numpy as np

from ..progress import Progress, silent
from ..recording.moment import Moment
from ..recording.timeline import Run


class Evaluation(NamedTuple):
    """Means of the documents' losses."""

    unseen: float
    training: float


def evaluate(run: Run, moment: Moment, progress: Progress = silent) -> Evaluation:
    """For a run that has unseen documents."""
    unseen, training = run.split(progress)
    losses = run.document_losses(moment, unseen + training, progress)
    return Evaluation(*(float(part.mean()) for part in np.split(losses, [len(unseen)])))
