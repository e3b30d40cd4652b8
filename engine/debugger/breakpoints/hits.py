"""Every stop of some breakpoints, over a whole run."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import islice

import numpy as np

from ...analysis.memo import memo
from ...progress import Progress, silent
from ...recording.episode import Phase
from ...recording.timeline import Run
from ..moves import Mover
from .kinds import Breakpoint
from .search import Search, Stop

MOST_LISTED = 100_000


@dataclass(frozen=True, eq=False)
class Hits:
    total: int
    listed: list[Stop]
    """The first of them."""
    by_iteration: Counter[int]


def find_hits(run: Run, points: Sequence[Breakpoint], progress: Progress = silent) -> Hits:
    """An event at which several of them stop counts once."""
    latest: dict[object, Hits] = memo(run, "hits")
    key = tuple((point.number, point.command) for point in points)
    if found := latest.get(key):
        return found
    total, listed, by_iteration = 0, list[Stop](), Counter[int]()
    for stops in Search(run, Mover(run, -1, progress).edge(), points, progress).phases(1):
        stops.events.pop(None, None)
        if count := len(reduce(np.union1d, stops.events.values())):
            total += count
            if stops.phase is not Phase.SAMPLE:
                by_iteration[stops.number] += count
            listed += islice(stops.stops(1), MOST_LISTED - len(listed))
    latest.clear()
    latest[key] = hits = Hits(total, listed, by_iteration)
    return hits
