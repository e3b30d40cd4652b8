"""The script's process, from outside: starting it, hearing from it, and ending it."""

import os
import signal
import socket
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Literal

from ...capture.effects import Effects, Overlay
from ...capture.ports import refuse_port
from ...capture.source import compile_script
from ...errors import InputError
from .channel import Channel
from .messages import Crash, Ended, Found, Refused

_ROOT = str(Path(__file__).parents[__name__.count(".")])
_BOOT = (
    "import sys; sys.path.insert(0, sys.argv.pop(1));"
    f"from {__package__}.child.main import main; sys.path.pop(0); main()"
)


class ScriptProcess:
    """The script has no terminal: it reads nothing, and what it prints is kept in a file."""

    def __init__(
        self, job: Literal["run", "check"], script: str, arguments: Sequence[str], effects: Effects
    ) -> None:
        compile_script(script)
        refuse_port(script)
        self._overlay = Overlay(script, effects)
        self.script = script
        self._found = False
        self._output = tempfile.TemporaryFile("a+b")  # noqa: SIM115
        ours, theirs = socket.socketpair()
        self.channel = Channel(ours)
        lifeline, self._lifeline = os.pipe()
        pipes = theirs.detach(), lifeline
        command = [sys.executable, "-P", "-u", "-c", _BOOT, _ROOT, job, ",".join(map(str, pipes))]
        self._process = subprocess.Popen(
            [*command, script, *arguments],
            stdin=subprocess.DEVNULL,
            stdout=self._output,
            stderr=self._output,
            pass_fds=pipes,
            start_new_session=True,
            env=os.environ
            | self._overlay.environment
            | {"PYTHONIOENCODING": "utf-8:backslashreplace"},
        )
        for pipe in pipes:
            os.close(pipe)

    def receive(self, waiting: Callable[[], None]) -> object:
        """The next message. `waiting` is called often, and may raise without losing anything."""

        def watching() -> None:
            waiting()
            self._overlay.poll()

        if (message := self.channel.receive(watching)) is None:
            return Ended(None) if self._output.closed else self._vanished()
        if isinstance(message, Refused):
            raise InputError(f"can't follow {self.script}: {message.reason}")
        if isinstance(message, Found):
            self._found = True
            return self.receive(waiting)
        return message

    def output(self, start: int = 0, end: int | None = None) -> str:
        size = os.fstat(self._output.fileno()).st_size if end is None else end
        return os.pread(self._output.fileno(), max(0, size - start), start).decode(errors="replace")

    def explain(self, crash: Crash) -> str:
        """An exit status says little, so it comes with the last line that the script printed."""
        size = os.fstat(self._output.fileno()).st_size
        last = self.output(max(0, size - 400)).strip().rpartition("\n")[2]
        bare = crash.error.startswith("exited with") and last
        return f"{crash.error} after printing: {last}" if bare else crash.error

    def nothing_to_follow(self) -> InputError:
        """Why a script that ended well gave no iteration."""
        if not self._found:
            return self._no_class()
        return InputError(f"{self.script} ended before it ran any operation on its Value class")

    def wait(self, seconds: float) -> None:
        """Give a script that has ended the time to write out its files."""
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(seconds)

    def close(self) -> None:
        if not self._output.closed:
            self._output.close()
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._process.pid, signal.SIGKILL)
            self._process.wait()
            self.channel.close()
            os.close(self._lifeline)
            self._overlay.close()

    def _vanished(self) -> Ended:
        """The process went without a word: `os._exit`, a signal, or no memory left."""
        self.wait(1)
        status = self._process.returncode or 0
        how = f"exited with status {status}" if status >= 0 else f"killed by signal {-status}"
        return Ended(Crash(how, []) if status else None)

    def _no_class(self) -> InputError:
        return InputError(
            f"found no Value class in {self.script}: looked for a class of scalar nodes, "
            "with data and grad, that the script makes and computes with"
        )
