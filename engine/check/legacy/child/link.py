"""The child's end of the line to its parent."""

import _thread
import os
import pickle
import random
import signal
import socket
import sys
import warnings
from collections.abc import Callable
from contextlib import suppress
from typing import NoReturn, cast

from ..messages import Asking, Order
from .isolation import can_be_copied, forbid_effects, part_with_files, stop_clocks


class Link:
    def __init__(self, line: int, lifeline: int) -> None:
        self.process = os.getpid()
        self.is_copy = False
        self.own_business = False
        """We are the ones forking or signalling, and not the script."""
        self.cut_short: Callable[[], NoReturn] = self.leave
        """What a copy does when the script is about to reach outside it."""
        self._line, self._lifeline = socket.socket(fileno=line), lifeline
        self._output = os.dup(1)
        self._copies: list[int] = []
        for number in line, lifeline:
            os.set_inheritable(number, False)
        _thread.start_new_thread(self._outlive_nobody, ())

    def send(self, message: object) -> None:
        body = pickle.dumps(message, pickle.HIGHEST_PROTOCOL)
        try:
            self._line.sendall(len(body).to_bytes(8) + body)
        except ConnectionError:
            self.leave()

    def ask(self, like_training: bool) -> Order:
        """What to do with the episode that is beginning. A copy made here asks again."""
        self.send(question := Asking(like_training, self.printed()))
        while True:
            try:
                order, lines, *_ = socket.recv_fds(self._line, 1024, 1)
            except ConnectionError:
                self.leave()
            if not lines:
                return cast(Order, pickle.loads(order)) if order else self.leave()
            if self._copy(lines[0]):
                self.send(question)

    def printed(self) -> int:
        return os.fstat(self._output).st_size

    def leave(self) -> NoReturn:
        """End the script and whatever it started. Unlike an exception, this can't be caught."""
        if not self.is_copy:
            with suppress(Exception):
                sys.stdout.flush()
            os.killpg(0, signal.SIGKILL)
        os._exit(1)

    def _copy(self, line: int) -> bool:
        """Fork, if that is safe. True in the copy, which talks to the parent over `line`."""
        self._copies = [copy for copy in self._copies if _is_running(copy)]
        state, child = random.getstate(), None
        self.own_business = True
        with suppress(OSError), warnings.catch_warnings(action="ignore"):
            child = os.fork() if can_be_copied() else None
        if child == 0:
            was_copy, self.is_copy, self.process = self.is_copy, True, os.getpid()
            random.setstate(state)  # a fork seeds it afresh
            self._line.close()
            self._line, self._copies = socket.socket(fileno=line), []
            self._line.setblocking(True)
            try:
                part_with_files((line, self._lifeline))
                _thread.start_new_thread(self._outlive_nobody, ())
            except (OSError, RuntimeError):
                self.leave()
            if not was_copy:
                stop_clocks()
                forbid_effects(lambda: self.own_business, self.cut_short)
        else:
            os.close(line)
            self._copies += [child] if child else []
        self.own_business = False
        return child == 0

    def _outlive_nobody(self) -> None:
        """Nothing is ever written to this pipe. It closes when the parent ends, however it ends."""
        os.read(self._lifeline, 1)
        self.own_business = True
        os.killpg(0, signal.SIGKILL)


def _is_running(child: int) -> bool:
    with suppress(ChildProcessError):
        return not os.waitpid(child, os.WNOHANG)[0]
    return False
