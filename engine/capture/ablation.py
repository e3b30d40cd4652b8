"""Telling a script's process which of its sums are an attention head's output."""

import numpy as np

from ..compile.tape import GATHER, MUTED
from ..errors import CommandError
from .episodes import ScriptEpisode
from .messages import Mute


def mute_head(episode: ScriptEpisode, layer: int, head: int) -> Mute:
    """Judged from one iteration, for all of the run."""
    heads, trace = episode.anatomy.heads, episode.trace
    if (nodes := heads.get((layer, head, 0))) is None:
        raise CommandError(f"found no layer {layer} head {head} in the script")
    slots, site = episode.origin[nodes.out], episode.site(int(nodes.out[0]))
    is_there = trace.is_at(site)[: episode.recording.size]
    sums = np.flatnonzero(is_there & np.isin(episode.code[: len(is_there), 0], (GATHER, MUTED)))
    sums = sums[episode.node_of[sums] >= 0]
    period = len(sums) // sum(anatomy.positions for anatomy in episode.anatomies)
    if site is None or not np.isin(slots, sums[:period]).all():
        raise CommandError(
            "a head can be ablated only where its output is a compiled "
            "sum(w * v for ...), made one position at a time"
        )
    return Mute(0, site, period, frozenset(np.searchsorted(sums, slots).tolist()))
