"""The script's process: run it, record it, and then stay to answer requests."""

import atexit
import builtins
import linecache
import os
import random
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from traceback import extract_tb
from types import CodeType, FrameType
from typing import Any, NoReturn

from ... import disk_cache
from ...addresses import address
from ..messages import Crash, Ended, Refused, Reply, SourceLine
from ..nodes import NodeClass
from ..ports import array_node
from . import guard, overlay, prompting
from .accelerator import Accelerator
from .draws import watch_draws
from .hooks import Host, drop_our_frames
from .link import ParentLink
from .recorder import Shared, workings
from .scope import is_own
from .server import Calls, Server
from .variation import vary
from .watcher import Watcher

MOST_PROMPTS = 20


class Child:
    def __init__(self, link: ParentLink) -> None:
        self._link, self._order = link, link.order
        self._host = Host(self._experimenting if link.order.experiment else self._recording)
        self._host.on_constructor = self._refuse_arrays
        self._watcher: Watcher | None = None
        self._server: Server | None = None
        self._prompts = 0

    def run(self) -> None:
        order, crash = self._order, None
        file, lines = os.path.abspath(order.script), order.source.splitlines(keepends=True)
        linecache.cache[file] = len(order.source), None, lines, file
        watch_draws(lambda: self._watcher)
        random.seed(order.seed)
        vary(order.variation, order.withheld)
        builtins.input = self._input
        if sys.platform != "win32":
            os.register_at_fork(after_in_child=self._let_go)
        threading.excepthook = self._thread_died
        disk_cache.access.append(guard.suspended)
        try:
            self._host.run(order.script, order.source, order.arguments, overlay.install)
            for thread in threading.enumerate():
                if not (thread.daemon or thread is threading.current_thread()):
                    thread.join()
        except BaseException as error:
            if os.getpid() != self._link.process:
                raise
            crash = self._crash(error)
        if os.getpid() == self._link.process:
            self._end(crash)

    def _recording(self, kind: NodeClass) -> Accelerator:
        inner = cache(lambda: workings(kind))

        def follows(code: CodeType) -> bool:
            file = code.co_filename
            return file == prompting.__file__ or (is_own(file) and address(code) not in inner())

        for function in prompting.divide, prompting.softmax:
            setattr(prompting, function.__name__, self._host.function(function))
        accelerator = Accelerator(kind, follows)
        shared = Shared(accelerator, self._link, follows)
        calls = Calls(lambda thing: isinstance(thing, kind.cls))
        self._server = Server(shared, calls)
        self._watcher = accelerator.observer = Watcher(shared, self._stop)
        self._host.on_call, self._host.sweeps.on_update = calls.note, self._watcher.swept
        return accelerator

    def _experimenting(self, kind: NodeClass) -> Accelerator:
        accelerator = Accelerator(kind, None)
        accelerator.is_on = False
        accelerator.observer = self._order.experiment(accelerator, self._conclude)
        return accelerator

    def _conclude(self, result: Callable[[], Any]) -> NoReturn:
        """An experiment has seen enough."""
        assert self._host.accelerator
        with self._host.accelerator.paused():
            self._reply(result)
        self._link.leave()

    def _reply(self, work: Callable[[], Any]) -> None:
        try:
            self._link.send(Reply(work()))
        except Exception as error:
            self._link.send(Reply(None, f"{type(error).__name__}: {error}"))

    def _end(self, crash: Crash | None) -> None:
        """Returns when the parent has no more to ask."""
        accelerator, server = self._host.accelerator, self._server
        sys.settrace(None)
        if self._watcher:
            self._watcher.end(crash)
        elif accelerator:
            accelerator.observer.end()  # type: ignore[union-attr]
        self._let_go()
        with suppress(Exception):
            atexit._run_exitfuncs()
        self._link.has_ended = True
        self._link.send(Ended(crash, accelerator is not None))
        if accelerator:
            accelerator.observer = server
        while request := self._link.requests.get():
            self._reply(lambda: getattr(server, request.method)(*request.arguments))

    def _stop(self, crash: Crash | None = None) -> NoReturn:
        self._end(crash)
        os._exit(0)

    def _thread_died(self, death: threading.ExceptHookArgs) -> None:
        """Some scripts train in a thread, to get a deeper stack."""
        if death.exc_value and self._watcher and self._watcher.thread is death.thread:
            self._stop(self._crash(death.exc_value))
        threading.__excepthook__(death)

    def _let_go(self) -> None:
        """What the script does on its way out, or in a copy made by `fork`, goes unwatched."""
        sys.settrace(None)
        if accelerator := self._host.accelerator:
            accelerator.kind.constructor.tell(None)
            accelerator.observer = None
        self._watcher = self._host.on_call = self._host.sweeps.on_update = None

    def _refuse_arrays(self, frame: FrameType) -> None:
        if reason := array_node(frame):
            self._refuse(reason)

    def _refuse(self, reason: str) -> NoReturn:
        self._link.send(Refused(reason))
        self._link.leave()

    def _input(self, prompt: Any = "") -> str:
        """Nobody is typing. A script that won't take that for an answer is ended."""
        print(prompt)
        self._prompts += 1
        if self._prompts > MOST_PROMPTS:
            self._stop()
        raise EOFError("EOF when reading a line")

    def _crash(self, error: BaseException) -> Crash | None:
        if isinstance(error, SystemExit) and error.code in (None, 0):
            return None
        if isinstance(error, EOFError) and self._prompts:
            if not (self._watcher and self._watcher.thread):
                self._refuse("it needs an answer from the keyboard before its first operation")
            return None
        drop_our_frames(error)
        steps = extract_tb(error.__traceback__)
        lines = [
            SourceLine(step.filename, step.lineno or 1) for step in steps if is_own(step.filename)
        ]
        if isinstance(error, SystemExit):
            status = f"exited with status {error.code}"
            return Crash(status if isinstance(error.code, int) else f"exited: {error.code}", lines)
        if isinstance(error, SyntaxError) and error.filename and error.lineno:
            lines.append(SourceLine(error.filename, error.lineno))
        sys.__excepthook__(type(error), error, error.__traceback__)
        text = error.msg if isinstance(error, SyntaxError) else str(error)
        return Crash(f"{type(error).__name__}: {text}".removesuffix(": "), lines)


def main() -> None:
    Child(ParentLink()).run()
