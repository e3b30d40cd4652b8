"""Checking many scripts at once, such as a class's homework."""

import os
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from threading import Event

from ..capture.effects import Effects
from ..errors import Interrupted, MicrogptError
from ..progress import Progress, silent
from .check import TIMEOUT, check
from .verdict import Verdict


def check_all(
    scripts: Sequence[tuple[str, Effects]],
    arguments: Sequence[str] = (),
    progress: Progress = silent,
    timeout: float = TIMEOUT,
) -> Iterator[Verdict]:
    """A verdict for each, in order, whatever it does. The work is in the scripts' processes."""
    stopped, latest = Event(), ("", 0, 0)

    def report(*state: object) -> None:
        nonlocal latest
        latest = state  # type: ignore[assignment]
        if stopped.is_set():
            raise Interrupted

    def verdict(script: str, effects: Effects) -> Verdict:
        try:
            return check(script, arguments, report, effects, timeout)
        except MicrogptError as error:
            return Verdict(script, tuple(arguments), [], 0, [], ["everything"], str(error))

    pool = ThreadPoolExecutor(os.cpu_count(), "check")
    try:
        futures = [pool.submit(verdict, *pair) for pair in scripts]
        for future in futures:
            while not wait([future], 0.05).done:
                done = sum(other.done() for other in futures)
                progress(*(latest if len(futures) == 1 else ("checking", done, len(futures))))
            yield future.result()
    finally:
        stopped.set()
        pool.shutdown(cancel_futures=True)
