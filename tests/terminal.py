"""A program in a real pseudo-terminal, with its screen as text."""

import os
import time
from contextlib import suppress

import pexpect
import pyte

KEYS = {
    "up": "\x1b[A",
    "down": "\x1b[B",
    "right": "\x1b[C",
    "left": "\x1b[D",
    "enter": "\r",
    "tab": "\t",
    "escape": "\x1b",
    "space": " ",
    "backspace": "\x7f",
    "ctrl+c": "\x03",
}


class Terminal:
    def __init__(self, command, columns=160, rows=48, cwd=None, env=None):
        env = {**os.environ, "TERM": "xterm-256color", "COLORTERM": "truecolor", **(env or {})}
        self.screen = pyte.Screen(columns, rows)
        self.output = bytearray()
        self._stream = pyte.ByteStream(self.screen)
        program, *arguments = map(str, command)
        self.child = pexpect.spawn(program, arguments, dimensions=(rows, columns), cwd=cwd, env=env)
        self.child.delaybeforesend = None

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.child.close(force=True)

    @property
    def text(self):
        cells, columns = self.screen.buffer, range(self.screen.columns)
        rows = range(self.screen.lines)
        return "\n".join("".join(cells[y][x].data for x in columns).rstrip() for y in rows)

    def settle(self, quiet=0.05, limit=1.0):
        """Read until output pauses. Returns the clock's time at its last byte, or None."""
        deadline, last, chunks = time.perf_counter() + limit, None, []
        while time.perf_counter() < deadline:
            try:
                chunks.append(self.child.read_nonblocking(1 << 20, quiet))
            except (pexpect.TIMEOUT, pexpect.EOF):
                break
            last = time.perf_counter()
        self.output += b"".join(chunks)
        self._stream.feed(b"".join(chunks))
        return last

    def drain(self, seconds):
        """Throw output away for a while, faster than it could be interpreted."""
        deadline = time.perf_counter() + seconds
        while (left := deadline - time.perf_counter()) > 0:
            with suppress(pexpect.TIMEOUT):
                self.child.read_nonblocking(1 << 20, left)

    def wait_for(self, text, limit=60.0):
        deadline = time.monotonic() + limit
        while text not in self.text:
            assert time.monotonic() < deadline and not self.child.flag_eof, (text, self.text)
            self.settle(limit=0.2)
        return self

    def press(self, keys):
        """Keys separated by spaces."""
        for key in keys.split():
            self.child.send(KEYS.get(key, key))
            if key == "escape":  # or it would be read as Alt, with the next key
                time.sleep(0.5)
        return self

    def command(self, line):
        self.child.send(f":{line}\r")
        return self

    def resize(self, columns, rows):
        self.screen.resize(rows, columns)
        self.child.setwinsize(rows, columns)
        return self

    def finish(self, limit=60.0):
        """Wait for the program to end, and return its exit status."""
        deadline = time.monotonic() + limit
        while not self.child.flag_eof:
            assert time.monotonic() < deadline, self.text
            self.settle()
        self.child.wait()
        return self.child.exitstatus

    @property
    def restored(self):
        """The alternate screen is off, and the cursor is showing."""
        last = self.output.rfind
        return last(b"\x1b[?1049l") > last(b"\x1b[?1049h") and last(b"\x1b[?25h") > last(
            b"\x1b[?25l"
        )
