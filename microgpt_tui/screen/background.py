"""Slow things that panels ask for, worked out while the screen carries on."""

import time
from collections.abc import Callable, Hashable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass
from typing import Any, TypeVar

from ..engine.errors import MicrogptError
from ..engine.progress import Progress, silent
from ..widgets.scene import Later
from .command_queue import Meter

T = TypeVar("T")
BRIEF = 0.008
"""Seconds. A frame waits this long for work that was this quick last time. Slower work starts
this much later, so that the frame reaches the terminal first."""


@dataclass
class _Task:
    key: Hashable
    future: Future[Any]
    meter: Meter


class Background:
    """A Scene's `later`. Each name has one task at a time; a new key stops the old one."""

    def __init__(self, redraw: Callable[[], object]) -> None:
        """`redraw` is called from another thread."""
        self._redraw = redraw
        self._threads = ThreadPoolExecutor(16, "panels")  # many may be waiting for a script
        self._tasks: dict[str, _Task] = {}
        self._values: dict[str, Any] = {}
        self._slow: dict[str, bool] = {}
        self.waits = False
        """Until it is set, all work counts as slow, so that none holds up the first frame."""

    def __call__(self, name: str, key: Hashable, work: Callable[[Progress], T]) -> Later[T]:
        task = self._tasks.get(name)
        if task and task.key != key and not task.future.done():
            task.key, task.meter.stopped = object(), True  # so its old key, too, restarts it
        if task is None or (task.key != key and task.future.done()):
            if task:
                self._collect(name, task)
            task = self._tasks[name] = self._begin(name, key, work)
        if not task.future.done():
            return Later(self._values.get(name), False, str(task.meter))
        problem = self._collect(name, task)
        return Later(self._values.get(name), not problem, problem)

    @property
    def busy(self) -> bool:
        return any(not task.future.done() for task in self._tasks.values())

    def interrupt(self) -> bool:
        """Returns whether any work was running that hadn't been told to stop already."""
        running = [task.meter for task in self._tasks.values() if not task.future.done()]
        is_news = not all(meter.stopped for meter in running)
        for meter in running:
            meter.stopped = True
        return is_news

    def close(self) -> None:
        self.interrupt()
        self._threads.shutdown(cancel_futures=True)

    def _begin(self, name: str, key: Hashable, work: Callable[[Progress], T]) -> _Task:
        meter, slow = Meter(), self._slow.get(name, not self.waits)

        def timed() -> T:
            time.sleep(BRIEF * slow)
            began = time.perf_counter()
            try:
                return work(meter)
            finally:
                self._slow[name] = time.perf_counter() - began > BRIEF

        future = self._threads.submit(timed)
        if slow or not wait([future], BRIEF).done:
            future.add_done_callback(lambda _: self._redraw())
        return _Task(key, future, meter)

    def _collect(self, name: str, task: _Task) -> str:
        """Keep a finished task's value, or return why it has none."""
        try:
            self._values[name] = task.future.result()
        except MicrogptError as error:
            return str(error)
        except MemoryError:
            return "out of memory"
        return ""


def at_once(name: str, key: Hashable, work: Callable[[Progress], T]) -> Later[T]:
    """A Scene's `later` for a picture that has only one frame."""
    try:
        return Later(work(silent), True)
    except MicrogptError as error:
        return Later(None, False, str(error))
