"""Runs commands off the screen's thread, in order. A quick one still finishes within its key."""

import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import Any

from ..engine.errors import Interrupted
from ..engine.progress import Progress

MOST_REPEATS = 3
"""A key held down through slow commands queues no more than this."""

Work = Callable[[Progress], Any]
Done = Callable[[Future[Any]], None]


class Meter:
    """A Progress that the screen can read, and stop."""

    def __init__(self) -> None:
        self.report, self.stopped, self.began = ("working", 0, 0), False, time.monotonic()

    def __call__(self, what: str, done: int, total: int) -> None:
        self.report = what, done, total
        if self.stopped:
            raise Interrupted

    def __str__(self) -> str:
        what, done, total = self.report
        return f"{what} {done:,}/{total:,}" if total else f"{what} {done:,}" if done else what


class CommandQueue:
    def __init__(self, post: Callable[[Callable[[], None]], object]) -> None:
        """`post` has a function called on the screen's thread, from any thread."""
        self._post = post
        self._thread = ThreadPoolExecutor(1, "commands")
        self._waiting: deque[tuple[str, Work, Done]] = deque()
        self.patience = 0.0
        """Seconds to hold the screen for a command before going on without it."""
        self.meter: Meter | None = None
        """Set while a command is running."""

    def submit(self, name: str, work: Work, done: Done, repeats: int = MOST_REPEATS) -> None:
        recent = [waiting[0] for waiting in self._waiting][-repeats:]
        if recent != [name] * repeats:
            self._waiting.append((name, work, done))
            self._run_waiting()

    def set_aside(self) -> Callable[[], None]:
        """Take out the waiting commands. The function that is returned puts them back."""
        waiting, self._waiting = self._waiting, deque()

        def resume() -> None:
            self._waiting += waiting
            self._run_waiting()

        return resume

    def interrupt(self) -> None:
        self._waiting.clear()
        if self.meter:
            self.meter.stopped = True

    def close(self) -> None:
        self.interrupt()
        self._thread.shutdown()

    def _run_waiting(self) -> None:
        while self._waiting and not self.meter:
            _, work, done = self._waiting.popleft()
            self.meter = Meter()
            future = self._thread.submit(work, self.meter)
            if not wait([future], self.patience).done:
                self._finish_later(future, done)
                return
            self.meter = None
            done(future)

    def _finish_later(self, future: Future[Any], done: Done) -> None:
        def finish() -> None:
            self.meter = None
            done(future)
            self._run_waiting()

        future.add_done_callback(lambda _: self._post(finish))
