"""Every name that a run has, whether or not it has a value at the cursor."""

import ast
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from typing import TYPE_CHECKING

from ...recording.episode import Episode
from ...recording.trace import Trace

if TYPE_CHECKING:
    from ..debugger import Debugger

OF_THE_EVENT = ("op", "data", "grad", "token", "position", "event", "phase")
OF_THE_EPISODE = ("loss", "doc", "iteration", "sample", "text", "attention", "keys", "values")


class Catalogue:
    """The nearest names come first: finding the others can take a moment."""

    def __init__(self, debugger: "Debugger") -> None:
        self._debugger = debugger

    def __contains__(self, name: str) -> bool:
        return any(name == known for known in self)

    def __iter__(self) -> Iterator[str]:
        yield from (*OF_THE_EVENT, *OF_THE_EPISODE, "BOS")
        yield from self._debugger.moment.episode.parameters
        yield from self.variables()

    def variables(self) -> Iterator[str]:
        for episode in self.episodes():
            yield from episode.trace.history
            yield from working_names(episode)
        for trace in self.traces():
            yield from trace.history
        if not self._debugger.builtin:
            for file in {site.file for site in self._debugger.moment.episode.trace.sites}:
                yield from _assigned(self._debugger.timeline.source(file))

    def episodes(self) -> Iterator[Episode]:
        """The cursor's and, if that doesn't train, the built-in run's first."""
        episode, run = self._debugger.moment.episode, self._debugger.builtin
        yield episode
        if run and not episode.update and (first := run.episode(0)):
            yield first

    def traces(self) -> Iterator[Trace]:
        """All of the built-in model's. Of a script's, only the cursor's is known."""
        yield self._debugger.moment.episode.trace
        if run := self._debugger.builtin:
            yield run.job.training_tape().trace
            yield run.job.sampling_tape(1, run.job.settings.temperature == 0).trace


def working_names(episode: Episode) -> list[str]:
    """The variables of the optimizer's formula."""
    update = episode.update
    if not (update and update.working and len(update.order)):
        return []
    return list(update.working(int(update.order[0])))


@lru_cache(maxsize=8)
def parsed(source: str) -> ast.Module:
    with suppress(SyntaxError, ValueError):
        return ast.parse(source)
    return ast.Module([], [])


def _assigned(source: str) -> Iterator[str]:
    for part in ast.walk(parsed(source)):
        if isinstance(part, ast.Name) and isinstance(part.ctx, ast.Store):
            yield part.id
