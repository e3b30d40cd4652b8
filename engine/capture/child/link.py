"""The child's end of the pipes to its parent, and the log that holds what is too big for them."""

import _thread
import os
import pickle
import signal
import sys
from contextlib import suppress
from queue import SimpleQueue
from typing import Any, NoReturn

import numpy as np

from ..messages import Request, ScriptOrder, Span

RECENT = 12


class ParentLink:
    """Takes standard input and output for itself. The script prints to standard error."""

    def __init__(self) -> None:
        self.process = os.getpid()
        self._in, self._out = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)
        self._output = os.dup(2)
        self.order: ScriptOrder = pickle.load(self._in)
        self.requests: SimpleQueue[Request | None] = SimpleQueue()
        self.has_ended = False
        self._log = open(self.order.log, "ab")  # noqa: SIM115
        self.logged = 0
        self._recent: list[tuple[bytes, Span]] = []
        _thread.start_new_thread(self._listen, ())

    def send(self, message: object) -> None:
        try:
            self._log.flush()
            self._out.write(pickle.dumps(message, pickle.HIGHEST_PROTOCOL))
            self._out.flush()
        except BrokenPipeError:
            self.leave()

    def put(self, thing: Any) -> Span:
        return self._append(pickle.dumps(thing, pickle.HIGHEST_PROTOCOL))

    def put_array(self, numbers: np.ndarray[Any, Any]) -> Span:
        """An iteration's weights are the last one's results, and are written only once."""
        content = numbers.tobytes()
        same = (place for place, (known, _) in enumerate(self._recent) if known == content)
        place = next(same, None)
        entry = (content, self._append(content)) if place is None else self._recent.pop(place)
        self._recent = [entry, *self._recent[:RECENT]]
        return entry[1]

    def _append(self, content: bytes) -> Span:
        self._log.write(content)
        self.logged += len(content)
        return Span(self.logged - len(content), len(content))

    def printed(self) -> int:
        return os.fstat(self._output).st_size

    def leave(self) -> NoReturn:
        """End the script and whatever it started. Unlike an exception, this can't be caught."""
        with suppress(Exception):
            sys.stdout.flush()
        if sys.platform != "win32":
            os.killpg(0, signal.SIGKILL)
        os._exit(1)

    def _listen(self) -> None:
        """The pipe closes when the parent ends, however it ends."""
        with suppress(EOFError, OSError, pickle.UnpicklingError):
            while True:
                self.requests.put(pickle.load(self._in))
        if not self.has_ended:
            self.leave()
        self.requests.put(None)
