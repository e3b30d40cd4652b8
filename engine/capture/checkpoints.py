"""Paused copies of the script's process, from which a past episode can be recorded after all.

A copy is cut off from the world, so it repeats no side effect. It is believed only while it does
what the original did.
"""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, suppress

from .channel import Channel
from .messages import Asking, Finished, Nudge

SECONDS_APART = 1.5
PATIENCE = 30
"""A copy is stuck if an episode takes this many seconds, plus this many times the slowest yet."""


class Checkpoints:
    def __init__(self) -> None:
        self.most = 2
        self._paused: dict[int, Channel] = {}
        """By the index of the episode that each is about to begin."""
        self._since = self._slowest = 0.0

    def __bool__(self) -> bool:
        return bool(self._paused)

    def passing(self, script: Channel, index: int, seconds: float, now: bool = False) -> None:
        """A script has taken `seconds` over one episode, and waits to begin episode `index`."""
        self._since, self._slowest = self._since + seconds, max(self._slowest, seconds)
        due = now or self._since > SECONDS_APART
        if due and index not in self._paused and (copy := script.copy()):
            self._add(index, copy)

    def replay(
        self, wanted: range, history: Sequence[Finished], waiting: Callable[[int], None]
    ) -> Iterator[tuple[int, Finished]]:
        """Record the last wanted episode, and any others of them on the way, if possible."""
        index = max((start for start in self._paused if start < wanted.stop), default=None)
        if index is None or not (copy := self._paused[index].copy()):
            return
        self._since = 0
        try:
            while index < wanted.stop:
                began = time.monotonic()
                copy.order(index in wanted)
                finished = self._hear(copy, waiting, index)
                if not (isinstance(finished, Finished) and finished.repeats(history[index])):
                    return
                if finished.tape:
                    yield index, finished
                index += 1
                if not isinstance(self._hear(copy, waiting, index), Asking):
                    return
                self.passing(copy, index, time.monotonic() - began, now=index == wanted.stop)
        finally:
            copy.close()

    def loss_after(self, nudge: Nudge, index: int, history: Sequence[Finished]) -> float | None:
        """An iteration's loss, as the script itself computes it. NaN if it fails to."""
        if index not in self._paused:
            list(self.replay(range(index, index), history, lambda _: None))
        if index not in self._paused or not (copy := self._paused[index].copy()):
            return None
        with closing(copy):
            copy.order(nudge)
            finished = self._hear(copy, lambda _: None, index)
        loss = finished.loss if isinstance(finished, Finished) else None
        return math.nan if loss is None else loss

    def close(self) -> None:
        while self._paused:
            self._paused.popitem()[1].close()

    def _hear(self, copy: Channel, waiting: Callable[[int], None], index: int) -> object:
        deadline = time.monotonic() + PATIENCE * (1 + self._slowest)

        def impatiently() -> None:
            waiting(index)
            if time.monotonic() > deadline:
                raise TimeoutError

        with suppress(TimeoutError):
            while not isinstance(message := copy.receive(impatiently), Asking | Finished | None):
                pass
            return message
        return None

    def _add(self, index: int, copy: Channel) -> None:
        """The first stays, and the rest thin out with their distance from the newest."""
        self._paused[index], self._since = copy, 0
        while len(starts := sorted(self._paused)) > self.most:
            gaps = {
                start: (after - before) / abs(start - index) ** 0.5
                for before, start, after in zip(starts, starts[1:], [*starts[2:], 2 * starts[-1]])
                if start != index
            }
            self._paused.pop(min(gaps, key=gaps.__getitem__)).close()
