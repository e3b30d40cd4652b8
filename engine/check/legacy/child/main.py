"""Running the script as `python SCRIPT` would, with a watcher on its Value class."""

import builtins
import os
import sys
import threading
import traceback
from importlib.machinery import SourceFileLoader
from types import FrameType, ModuleType
from typing import Any, NoReturn

from ....capture.child import overlay
from ....capture.ports import array_node
from ....capture.source import compile_script
from ...checker import Checker
from ..messages import Crash, Found, Line
from .draws import watch_draws
from .job import Job
from .link import Link
from .nodes import NodeClass
from .scope import is_own, own_folders
from .watcher import Watcher

OUR_FRAMES = 12
"""Room on the stack for our own calls, so that the script overflows no sooner than it would."""


class Host:
    def __init__(self, link: Link, job: Job) -> None:
        self.link, self.job = link, job
        self.watcher: Watcher | None = None
        self._prompts = 0
        link.cut_short = self._stop

    def run(self, script: str, arguments: list[str]) -> None:
        file = os.path.abspath(script)
        module = _become_main(file, [script, *arguments])
        watch_draws(lambda: self.watcher)
        builtins.input = self._input
        os.register_at_fork(after_in_child=self._forked)
        threading.excepthook = self._thread_died
        threading.settrace(self._look_for_class)
        crash = None
        try:
            code = compile_script(file)
            overlay.install()
            sys.settrace(self._look_for_class)
            exec(code, vars(module))
            for thread in threading.enumerate():
                if not (thread.daemon or thread is threading.current_thread()):
                    thread.join()
        except BaseException as error:
            if os.getpid() != self.link.process:
                raise
            sys.settrace(None)
            crash = self._crash(error)
        if os.getpid() == self.link.process:
            self._end(crash)

    def _end(self, crash: Crash | None) -> None:
        sys.settrace(None)
        if self.watcher:
            self.watcher.end(crash)
        self.job.ended(crash)
        self._let_go()
        if self.link.is_copy:
            self.link.leave()

    def _stop(self, crash: Crash | None = None) -> NoReturn:
        """End this process alone: its copies are still of use."""
        self._end(crash)
        os._exit(0)

    def _thread_died(self, death: threading.ExceptHookArgs) -> None:
        """Some scripts train in a thread, to get a deeper stack."""
        if death.exc_value and self.watcher and self.watcher.thread is death.thread:
            self._stop(self._crash(death.exc_value))
        threading.__excepthook__(death)

    def _look_for_class(self, frame: FrameType, event: str, arg: object) -> None:
        if self.watcher:
            sys.settrace(None)  # another thread has found it
        elif frame.f_code.co_name == "__init__" and (reason := array_node(frame)):
            self.job.refuse(reason)
        elif frame.f_code.co_name == "__init__" and (kind := NodeClass.made_by(frame)):
            sys.settrace(None)
            threading.settrace(None)
            self.link.send(Found())
            self.watcher = Watcher(kind, self.job)

    def _forked(self) -> None:
        if not self.link.own_business:
            self._let_go()

    def _let_go(self) -> None:
        """What the script does on its way out, or in a copy made by `fork`, goes unwatched."""
        sys.settrace(None)
        if self.watcher:
            self.watcher.release()
        self.watcher = None

    def _input(self, prompt: Any = "") -> str:
        """Nobody is typing. A script that won't take that for an answer is ended."""
        print(prompt)
        self._prompts += 1
        if self._prompts > 20:
            self._stop()
        raise EOFError("EOF when reading a line")

    def _crash(self, error: BaseException) -> Crash | None:
        if isinstance(error, SystemExit) and error.code in (None, 0):
            return None
        if isinstance(error, EOFError) and self._prompts:
            if not (self.watcher and self.watcher.has_begun):
                self.job.refuse("it needs an answer from the keyboard before its first operation")
            return None
        steps = [
            step for step in traceback.extract_tb(error.__traceback__) if is_own(step.filename)
        ]
        lines = [Line(step.filename, step.lineno or 1) for step in steps]
        if isinstance(error, SystemExit):
            status = f"exited with status {error.code}"
            return Crash(status if isinstance(error.code, int) else f"exited: {error.code}", lines)
        if isinstance(error, SyntaxError) and error.filename and error.lineno:
            lines.append(Line(error.filename, error.lineno))
        shown = traceback.TracebackException.from_exception(error)
        shown.stack = traceback.StackSummary.from_list(steps)
        print("".join(shown.format()), end="", file=sys.__stderr__)
        text = error.msg if isinstance(error, SyntaxError) else str(error)
        return Crash(f"{type(error).__name__}: {text}".removesuffix(": "), lines)


def _become_main(file: str, argv: list[str]) -> ModuleType:
    folder = os.path.dirname(os.path.realpath(file))
    own_folders.append(os.path.dirname(file))
    sys.argv = argv
    sys.path.insert(0, folder)
    for name in [name for name in sys.modules if name not in sys.builtin_module_names]:
        beside = os.path.join(folder, f"{name}.py")
        if name != "__main__" and beside != os.path.realpath(file) and os.path.isfile(beside):
            del sys.modules[name]  # the script's own file of that name comes first
    sys.setrecursionlimit(sys.getrecursionlimit() + OUR_FRAMES)
    module = sys.modules["__main__"] = ModuleType("__main__")
    module.__file__, module.__loader__ = file, SourceFileLoader("__main__", file)
    vars(module).update(__builtins__=builtins, __cached__=None)
    return module


def main() -> None:
    _, pipes, script, *arguments = sys.argv[1:]
    link = Link(*map(int, pipes.split(",")))
    Host(link, Checker(link)).run(script, arguments)
