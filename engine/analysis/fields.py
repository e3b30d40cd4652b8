"""The six numbers that belong to each parameter, as of a moment."""

from enum import StrEnum
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Ints
from ..progress import Progress, silent
from ..recording.episode import Episode
from ..recording.moment import Moment
from ..recording.timeline import Timeline
from .sizes import changes


class Field(StrEnum):
    DATA = "data"
    GRAD = "grad"
    M = "m"
    V = "v"
    UPDATE = "update"
    CHANGE = "change"


class Past(NamedTuple):
    """By parameter, as an episode begins; None for what there is no record of."""

    start: Floats | None = None
    """Its value when the run began."""
    update: Floats | None = None
    """What its latest update added to it."""


def past(timeline: Timeline, episode: Episode, progress: Progress = silent) -> Past:
    last = episode.index - (episode.number if episode.is_sample else 1)
    run = timeline.run
    first, latest = run.episode(0, progress), min(last + 1, len(run.losses))
    start = first.graph.data[: first.parameters.count] if first else None
    step = next(run.steps(latest - 1, latest, progress), None) if latest > 0 else None
    if start is None or len(start) != episode.parameters.count:
        return Past()
    return Past(start, step.updated - step.data if step else None)


class Fields(NamedTuple):
    timeline: Timeline
    cursor: Moment
    past: Past

    def values(self, field: Field, nodes: Ints) -> Floats:
        """NaN where there is no such number yet. A gradient stays after Adam has used it."""
        if field is Field.GRAD:
            return self.cursor.grad_values(nodes, cleared=False)
        moment, (start, update) = self.timeline.in_run(self.cursor), self.past
        unknown = np.full(nodes.shape, np.nan)
        if field in (Field.M, Field.V):
            return moment.moments[field is Field.V][nodes] if moment.moments else unknown
        data = moment.data(nodes)
        with np.errstate(all="ignore"):
            if field is Field.CHANGE:
                return unknown if start is None else data - start[nodes]
            if field is Field.UPDATE:
                earlier = unknown if update is None else update[nodes]
                return np.where(moment.updated(nodes), changes(moment, nodes), earlier)
        return data

    def largest(self, field: Field, nodes: Ints) -> tuple[float, int] | None:
        """The largest size, and the parameter that has it."""
        sizes = np.abs(self.values(field, nodes.ravel()))
        index = int(np.fmax(sizes, -1).argmax())
        return (float(sizes[index]), int(nodes.flat[index])) if sizes[index] >= 0 else None
