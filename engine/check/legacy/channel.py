"""Our end of the line to the script's process, or to a copy of it."""

import pickle
import select
import socket
from collections.abc import Callable
from contextlib import suppress

from .messages import Order


class Channel:
    def __init__(self, line: socket.socket) -> None:
        self._line, self._received = line, bytearray()

    def receive(self, waiting: Callable[[], None]) -> object:
        """The next message, or None if the other end has gone.

        `waiting` is called often, and may raise without losing anything.
        """
        received = self._received
        while len(received) < (end := 8 + int.from_bytes(received[:8])):
            waiting()
            try:
                if select.select([self._line], [], [], 0.02)[0]:
                    if not (chunk := self._line.recv(1 << 20)):
                        return None
                    received += chunk
            except (OSError, ValueError):  # reset there, or closed here
                return None
        message = pickle.loads(received[8:end])
        del received[:end]
        return message

    def order(self, order: Order) -> None:
        """Let the script go on with the episode that it asked about."""
        with suppress(OSError):
            self._line.send(pickle.dumps(order))

    def copy(self) -> "Channel | None":
        """Fork a script that is waiting for an order. The copy waits for the same one."""
        ours, theirs = socket.socketpair()
        with theirs, suppress(OSError):
            socket.send_fds(self._line, [b"copy"], [theirs.fileno()])
        if (copy := Channel(ours)).receive(lambda: None):
            return copy
        copy.close()
        return None

    def close(self) -> None:
        """A copy ends when it finds its line closed."""
        self._line.close()
