"""Reading a script's run while it is still training."""

import sys
from collections.abc import Iterator
from itertools import count
from typing import NamedTuple

from ..capture.episodes import ScriptEpisode
from ..capture.run import ScriptRun
from ..progress import Progress
from ..recording.timeline import Step
from .difference import Incomparable


class RunReader(NamedTuple):
    run: ScriptRun
    progress: Progress

    def episode(self, number: int, is_sample: bool = False) -> ScriptEpisode | None:
        index = self.run.index_of(number, is_sample, self.progress)
        return None if index is None else self.run.unfolded(index)

    def in_order(self) -> Iterator[Step | int]:
        """Each iteration up to a faulty one, and the number of each sample, in the order made."""
        run, progress = self
        steps = run.steps(0, sys.maxsize, progress)
        for index in count():
            if (outcome := run.outcome(index, progress)) and outcome.is_sample:
                yield outcome.number
            elif step := next(steps, None):
                progress("comparing", step.number, run.num_iterations or 0)
                yield step
            else:
                return

    def refuse_fault(self) -> None:
        """A run that ends badly has no numbers to compare from there on."""
        last = self.run.unfolded(self.run.last_index(self.progress))
        if last.fault:
            where = f"{last.kind} {last.number}"
            stops = f"{self.run.title} stops at {where}: {last.fault.message}"
            raise Incomparable(f"no difference was found, but {stops}")
