"""Reading a script's run while it is still training."""

import sys
from collections.abc import Iterator
from itertools import count

from ..capture.episodes import ScriptEpisode
from ..capture.run import ScriptRun
from ..progress import Progress
from ..recording.timeline import Step
from .difference import Incomparable


def episode_of(
    run: ScriptRun, number: int, is_sample: bool, progress: Progress
) -> ScriptEpisode | None:
    index = run.index_of(number, is_sample, progress)
    episode = None if index is None else run.episode(index, progress)
    return episode if isinstance(episode, ScriptEpisode) else None


def in_order(run: ScriptRun, progress: Progress) -> Iterator[Step | int]:
    """Each iteration up to a faulty one, and the number of each sample, in the order made."""
    steps = run.steps(0, sys.maxsize, progress)
    for index in count():
        if (outcome := run.outcome(index, progress)) and outcome.is_sample:
            yield outcome.number
        elif step := next(steps, None):
            progress("comparing", step.number, run.num_iterations or 0)
            yield step
        else:
            return


def ended_well(run: ScriptRun, progress: Progress) -> None:
    """A run that ends badly has no numbers to compare from there on."""
    last = run.episode(run.last_index(progress))
    if last and last.fault:
        where = f"{'sample' if last.is_sample else 'iteration'} {last.number}"
        raise Incomparable(
            f"no difference was found, but {run.title} stops at {where}: {last.fault.message}"
        )
