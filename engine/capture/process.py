"""The script's process, from outside: starting it, hearing from it, and ending it."""

import os
import pickle
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from ..compile.tape import Operator, Tape
from ..errors import CommandError, InputError, Interrupted, MicrogptError
from .effects import Effects, OverlayFolder
from .messages import (
    Began,
    Crash,
    Ended,
    Finished,
    Refused,
    Reply,
    Request,
    ScriptOrder,
    ScriptPlan,
    Span,
)
from .source import place

_ROOT = str(Path(sys.modules[__name__.partition(".")[0]].__path__[0]).parent)
_BOOT = (
    "import sys; sys.path.insert(0, sys.argv.pop(1));"
    f"from {__package__}.child.main import main; sys.path.pop(0); main()"
)
AHEAD = 2**30
"""The script is left to wait once it has logged this many bytes more than anyone has asked for."""


class ScriptProcess:
    """The script has no terminal: it reads nothing, and what it prints is kept in a file.

    It runs on by itself, and a thread takes in what it reports.
    """

    def __init__(self, order: ScriptOrder, effects: Effects, reports: bool = True) -> None:
        """Only a process that `reports` tells `effects` which files it wanted to change."""
        self.script = order.script
        self.plan = ScriptPlan(None, None, None, None)
        self.episodes: list[Finished] = []
        self.began = 0
        """How many bytes it printed before its first episode."""
        self.ended: Ended | None = None
        self.refusal = ""
        self.operators: list[Operator] = []
        self._spans: dict[int, Span] = {}
        self._tapes: dict[int, Tape] = {}
        self._replies: list[Reply] = []
        self._asked, self._allowed, self._is_closed = 0, AHEAD, False
        self._changed, self._reading, self._asking = (
            threading.Condition(),
            threading.Lock(),
            threading.Lock(),
        )
        self._overlay = OverlayFolder(order.script, effects, reports)
        self._folder = tempfile.TemporaryDirectory(
            prefix="microgpt-tui-", ignore_cleanup_errors=True
        )
        log, output = (Path(self._folder.name, name) for name in ("log", "output"))
        log.touch()
        with output.open("ab") as printed:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-u", "-c", _BOOT, _ROOT],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=printed,
                start_new_session=True,
                cwd=order.folder,
                env=os.environ
                | self._overlay.environment
                | {"PYTHONIOENCODING": "utf-8:backslashreplace"},
            )
        self.pid = self._process.pid
        self._log, self._output = log.open("rb", buffering=0), output.open("rb", buffering=0)
        self._listener = threading.Thread(
            target=self._listen, args=(order._replace(log=str(log)),), daemon=True
        )
        self._listener.start()

    def wait(self, arrived: Callable[[], object], waiting: Callable[[], None]) -> None:
        """Until `arrived`, or the script's end. `waiting` is called often, and may raise."""
        self._wait(lambda: arrived() or self.ended, waiting)
        if self.refusal and not arrived():
            raise InputError(f"can't follow {self.script}: {self.refusal}")

    def ask(self, request: Request | None, waiting: Callable[[], None]) -> Any:
        """The answer to a request or, given none, to the order's experiment."""
        if request:
            self.wait(lambda: False, waiting)
        with self._asking:
            number, self._asked = self._asked, self._asked + 1
            if request:
                self._send(request)
        self._wait(lambda: len(self._replies) > number or not self._listener.is_alive(), waiting)
        if len(self._replies) <= number:
            raise (
                self.nothing_to_follow() if not request else CommandError(f"{self.script} has gone")
            )
        reply, self._replies[number] = self._replies[number], Reply(None)
        if reply.error:
            raise CommandError(f"running {self.script} failed: {reply.error}")
        return reply.value

    def read(self, span: Span) -> bytes:
        return self._read(self._log, span)

    def numbers(self, span: Span, dtype: type = float) -> np.ndarray[Any, Any]:
        return np.frombuffer(self.read(span), dtype).copy()

    def tape(self, number: int) -> Tape:
        if number not in self._tapes:
            self._tapes[number] = pickle.loads(self.read(self._spans[number]))
        return self._tapes[number]

    def output(self, start: int = 0, end: int | None = None) -> str:
        size = self.printed if end is None else end
        content = self._read(self._output, Span(start, max(0, size - start)))
        return content.decode(errors="replace").replace("\r\n", "\n")

    @property
    def printed(self) -> int:
        return 0 if self._is_closed else os.fstat(self._output.fileno()).st_size

    def explain(self, crash: Crash) -> str:
        """An exit status says little, so it comes with the last line that the script printed."""
        last = self.output(max(0, self.printed - 400)).strip().rpartition("\n")[2]
        bare = crash.error.startswith("exited with") and last
        error = f"{crash.error} after printing: {last}" if bare else crash.error
        return error + "".join(f" at {place(*at)}" for at in crash.lines[-1:])

    def nothing_to_follow(self) -> MicrogptError:
        """Why a script that has ended gave no episode."""
        ended = self.ended or Ended(None)
        if self.refusal:
            return InputError(f"can't follow {self.script}: {self.refusal}")
        if ended.crash:
            name = Path(self.script).name
            return MicrogptError(
                f"{name} crashed before its first operation: {self.explain(ended.crash)}"
            )
        if ended.found_class:
            return InputError(f"{self.script} ended before it ran any operation on its Value class")
        return InputError(
            f"found no Value class in {self.script}: looked for a class of scalar nodes, "
            "with data and grad, that the script makes and computes with"
        )

    def close(self) -> None:
        with self._changed:
            if self._is_closed:
                return
            self._is_closed, has_ended = True, self.ended
            self._changed.notify_all()
        process = self._process
        assert process.stdin and process.stdout
        if has_ended and self._overlay.changes():  # let it write out the files that it left open
            with suppress(OSError, subprocess.TimeoutExpired):
                process.stdin.close()
                process.wait(5)
        with suppress(ProcessLookupError, PermissionError):
            process.kill() if sys.platform == "win32" else os.killpg(process.pid, signal.SIGKILL)
        process.wait()
        self._listener.join()
        with self._reading:
            for file in process.stdin, process.stdout, self._log, self._output:
                with suppress(OSError):
                    file.close()
        self._folder.cleanup()
        self._overlay.close()

    @property
    def _logged(self) -> int:
        return self.episodes[-1].recording.start if self.episodes else 0

    def _read(self, file: Any, span: Span) -> bytes:
        with self._reading:
            if self._is_closed:
                raise Interrupted
            file.seek(span.start)
            return bytes(file.read(span.size))

    def _wait(self, arrived: Callable[[], object], waiting: Callable[[], None]) -> None:
        while not arrived():
            waiting()
            with self._changed:
                if self._is_closed:
                    raise Interrupted
                self._overlay.poll()
                self._allowed = self._logged + AHEAD
                self._changed.notify_all()
                self._changed.wait_for(arrived, 0.02)

    def _send(self, message: object) -> None:
        assert self._process.stdin
        with suppress(OSError, ValueError):
            self._process.stdin.write(pickle.dumps(message))
            self._process.stdin.flush()

    def _listen(self, order: ScriptOrder) -> None:
        assert self._process.stdout
        self._send(order)
        with suppress(EOFError, OSError, pickle.UnpicklingError):
            while not self._is_closed:
                message = pickle.load(self._process.stdout)
                with self._changed:
                    self._take(message)
                    self._changed.notify_all()
                    self._changed.wait_for(lambda: self._logged < self._allowed or self._is_closed)
        status = self._process.wait()  # it went without a word: `os._exit`, a signal, no memory
        how = f"exited with status {status}" if status >= 0 else f"killed by signal {-status}"
        with self._changed:
            self.ended = self.ended or Ended(
                Crash(how, []) if status and not self.refusal else None
            )
            self._changed.notify_all()

    def _take(self, message: object) -> None:
        if isinstance(new := message.value if isinstance(message, Reply) else message, Finished):
            self._spans |= new.tapes
            self.operators += new.operators
        match message:
            case Finished():
                self.episodes.append(message)
            case ScriptPlan():
                self.plan = message
            case Began(output):
                self.began = output
            case Reply():
                self._replies.append(message)
            case Refused(reason):
                self.refusal = reason
            case Ended():
                self.ended = message
