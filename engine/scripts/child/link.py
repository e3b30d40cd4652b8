"""The child's end of the line to its parent."""

import _thread
import os
import pickle
import signal
import sys
from contextlib import suppress
from typing import NoReturn


class Link:
    def __init__(self, orders: int, messages: int, lifeline: int) -> None:
        self._orders, self._messages = orders, messages
        self._output = os.dup(1)
        for pipe in orders, messages, lifeline:
            os.set_inheritable(pipe, False)
        _thread.start_new_thread(self._outlive_nobody, (lifeline,))

    def send(self, message: object) -> None:
        body = pickle.dumps(message, pickle.HIGHEST_PROTOCOL)
        try:
            with open(self._messages, "wb", closefd=False) as pipe:
                pipe.write(len(body).to_bytes(8) + body)
        except BrokenPipeError:
            self.leave()

    def wait_for_order(self) -> bool:
        order = os.read(self._orders, 1)
        return order == b"1" if order else self.leave()

    def printed(self) -> int:
        return os.fstat(self._output).st_size

    def leave(self) -> NoReturn:
        """End the script and whatever it started. Unlike an exception, this can't be caught."""
        with suppress(Exception):
            sys.stdout.flush()
        os.killpg(0, signal.SIGKILL)
        os._exit(1)

    def _outlive_nobody(self, lifeline: int) -> None:
        """Nothing is ever written to this pipe. It closes when the parent ends, however it ends."""
        os.read(lifeline, 1)
        os.killpg(0, signal.SIGKILL)
