"""How large a vector is, and how far an update has moved the weights."""

import numpy as np

from ..arrays import Floats, Ints
from ..recording.moment import Moment


def size_of(values: Floats) -> float:
    """The root mean square of those that are known, or NaN."""
    known = values[~np.isnan(values)]
    return float(np.hypot.reduce(np.abs(known)) / len(known) ** 0.5) if len(known) else np.nan


def changes(moment: Moment, nodes: Ints) -> Floats:
    """How far the update has moved each of these parameters; NaN where it hasn't come yet."""
    with np.errstate(all="ignore"):
        moved = moment.data(nodes) - moment.episode.graph.data[nodes]
    return np.where(moment.updated(nodes), moved, np.nan)
