"""How one set of weights reads one text: where each head looks, and what it expects next."""

from typing import NamedTuple

import numpy as np

from ..arrays import Floats
from ..errors import CommandError
from ..progress import Progress, silent
from ..recording.moment import Moment
from ..recording.timeline import Run
from .habits import reading
from .temperature import chances


class Reading(NamedTuple):
    tokens: list[int]
    """BOS, the text, and BOS again. Position i reads tokens[i]."""
    probs: Floats
    """[position, token], at temperature 1."""
    attention: Floats | None
    """[layer, head, query, key], with NaN where there is no weight."""

    @property
    def following(self) -> Floats:
        """By position, the probability of the token that does come next."""
        return self.probs[range(len(self.probs)), self.tokens[1 : len(self.probs) + 1]]


def read_text(run: Run, moment: Moment, text: str, progress: Progress = silent) -> Reading:
    assert run.vocabulary
    episode, size = reading(run, moment, text, progress), len(text) + 1
    anatomy, data = episode.anatomy, episode.graph.data
    if anatomy.logits is None:
        raise CommandError(f"found no logits in {run.title}")
    probs = np.array([chances(row, 1) for row in data[anatomy.logits[:size]]])
    nodes = None if anatomy.attention is None else anatomy.attention[:, :, :size, :size]
    attention = None if nodes is None else np.where(nodes < 0, np.nan, data[nodes])
    return Reading(run.vocabulary.encode(text), probs, attention)
