"""Every name that a run has, whether or not it has a value at the cursor."""

import ast
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache

from ...recording.episode import Episode
from ...recording.timeline import Timeline
from ...recording.trace import Trace

OF_THE_EVENT = ("op", "data", "grad", "token", "position", "event", "phase")
OF_THE_EPISODE = ("loss", "doc", "iteration", "sample", "text", "attention", "keys", "values")
HELD_OUT = "held_out"


@dataclass(frozen=True)
class KnownNames:
    """Those of the cursor's episode come first: finding the others can take a moment."""

    timeline: Timeline
    episode: Episode

    def __contains__(self, name: str) -> bool:
        return any(name == known for known in self)

    def __iter__(self) -> Iterator[str]:
        yield from (*OF_THE_EVENT, *OF_THE_EPISODE, HELD_OUT, "BOS")
        yield from self.episode.parameters
        yield from self.variables()

    @property
    def complete(self) -> bool:
        """The traces hold all that can run. A script may have code that hasn't been reached."""
        return self.timeline.run.settings is not None

    @cached_property
    def update(self) -> list[str]:
        return update_variables(self.episode)

    def variables(self) -> Iterator[str]:
        yield from self.episode.trace.history
        for trace in self.traces():
            yield from trace.history
        for episode in self.episodes():
            yield from update_variables(episode)
        if not self.complete:
            for file in {site.file for site in self.episode.trace.sites}:
                yield from _assigned(self.timeline.source(file))

    def episodes(self) -> Iterator[Episode]:
        """The cursor's and, if that doesn't train, the run's first."""
        yield self.episode
        if not self.episode.update and (first := self.timeline.run.episode(0)):
            yield first

    def traces(self) -> Iterator[Trace]:
        yield self.episode.trace
        yield from self.timeline.run.traces()


def update_variables(episode: Episode) -> list[str]:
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
