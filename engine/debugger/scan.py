"""Going through a run's episodes on several threads, and giving back what is found in order."""

from collections import deque
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from itertools import islice
from threading import Event
from typing import NamedTuple, TypeVar

import numpy as np

from ..errors import CommandError, Interrupted
from ..progress import Progress
from ..recording.episode import Episode
from ..recording.timeline import Outcome, Timeline

T = TypeVar("T")
THREADS = 2
LONGEST_BLOCK = 50
"""Episodes that one thread goes through in a row."""


class Scanned(NamedTuple):
    episode: Episode
    sound: bool = False
    """As in `Outcome`."""
    previous: Episode | None = None
    """The episode before it, if that is at hand."""
    tick: Callable[[], None] = lambda: None
    """To be called now and then. It raises `Interrupted` once the scan has been given up."""


def scan(
    timeline: Timeline,
    indices: range,
    read: Callable[[Scanned], T],
    doing: str,
    progress: Progress,
    wanted: Callable[[Outcome, int], bool] = lambda outcome, index: True,
) -> Generator[T, None, None]:
    """What `read` makes of each episode, as far as the run goes. Those whose outcome and index
    aren't `wanted` are never unfolded. Close the iterator to stop its threads."""
    cancelled, way = Event(), indices.step

    def tick(*_: object) -> None:
        if cancelled.is_set():
            raise Interrupted

    def read_block(block: range) -> tuple[list[T | CommandError], bool]:
        """Always forwards, which is the cheap way to walk a run. False if the run ends first."""
        found, episodes, previous = list[T | CommandError](), None, None
        for index in block[::way]:
            tick()
            outcome = timeline.outcome(index, tick)
            if outcome and not wanted(outcome, index):
                episodes = previous = None
                continue
            episodes = episodes or timeline.episodes(index, 1, tick)
            if (episode := next(episodes, None)) is None:
                return found, False
            try:
                found.append(
                    read(Scanned(episode, bool(outcome and outcome.sound), previous, tick))
                )
            except CommandError as error:  # it counts only if the caller reads on as far as this
                found.append(error)
            previous = episode
        return found, True

    def report(index: int) -> None:
        iterations = timeline.num_iterations
        total = (iterations or 0) + (timeline.num_samples or 0)
        progress(doing, index, total if iterations and total > index else 0)

    _keep_freed_memory()
    blocks, goes_on, ahead = _blocks(indices), True, 1  # most stops are near: begin with one block
    queue: deque[tuple[range, Future[tuple[list[T | CommandError], bool]]]] = deque()
    with ThreadPoolExecutor(THREADS, "search") as pool:
        try:
            while goes_on:
                queue += (
                    (b, pool.submit(read_block, b)) for b in islice(blocks, ahead - len(queue))
                )
                if not queue:
                    return
                (block, future), ahead = queue.popleft(), 2 * THREADS
                report(block.start)
                while wait([future], timeout=0.02).not_done:
                    report(block.start)
                results, goes_on = future.result()
                for result in results[::way]:
                    if isinstance(result, CommandError):
                        raise result
                    yield result
        finally:
            cancelled.set()


def _blocks(indices: range) -> Iterator[range]:
    """Ever longer ones, the nearest first."""
    done = 0
    while block := indices[done : done + min(1 + done // 4, LONGEST_BLOCK)]:
        yield block
        done += len(block)


def _keep_freed_memory() -> None:
    """Once glibc has freed a block this large, it reuses smaller ones instead of unmapping them.
    Otherwise every episode's arrays are paged in afresh."""
    np.empty(30 * 2**20, np.uint8)
