"""Holding a script at any effect that the overlay can't contain, until the user agrees.

The question goes in `FOLDER/question`. The parent answers by making `FOLDER/allow-KIND`.
"""

import json
import os
import re
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from time import sleep
from traceback import walk_stack
from types import FrameType
from typing import Any

from .libraries import LIBRARIES

WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC
FILES = {
    *("open", "os.chflags", "os.chmod", "os.chown", "os.link", "os.mkdir", "os.remove"),
    *("os.removexattr", "os.rename", "os.rmdir", "os.setxattr", "os.symlink", "os.truncate"),
    *("os.utime", "sqlite3.connect"),
}
PROGRAMS = {
    "os.system": 0,
    "os.startfile": 0,
    "os.exec": 1,
    "os.posix_spawn": 1,
    "os.spawn": 2,
    "subprocess.Popen": 1,
    "_winapi.CreateProcess": 0,
    "webbrowser.open": 0,
    "_posixsubprocess.fork_exec": 0,
}
"""Audit events, and which argument holds the command."""
NETWORK = {
    "socket.bind": 1,
    "socket.connect": 1,
    "socket.sendto": 1,
    "socket.sendmsg": 1,
    "socket.getaddrinfo": 0,
    "socket.gethostbyname": 0,
    "socket.gethostbyaddr": 0,
}
DIRECT = {
    **dict.fromkeys(("ctypes.dlopen", "ctypes.dlsym"), "call C code through ctypes"),
    **dict.fromkeys(("os.kill", "os.killpg"), "send a signal to a process"),
    **dict.fromkeys(("winreg.CreateKey", "winreg.SetValue"), "change the registry"),
    **dict.fromkeys(("winreg.DeleteKey", "winreg.DeleteValue"), "change the registry"),
}
"""Libraries do these for their own housekeeping, so only the script's own calls count."""
QUERIES = "fc-list", "system_profiler", "uname", "lscpu", "ldconfig", "ver"
"""Programs that libraries run to learn about the machine."""
SHELL = re.compile(r'^/bin/sh -c (.*)|^\S*cmd\.exe /c "(.*)"$')
SCREEN_COMMANDS = "", "clear", "cls"


class _Thread(threading.local):
    suspended = False


thread = _Thread()


@contextmanager
def suspended(state: bool = True) -> Iterator[None]:
    """For our own work in the script's process: this thread has no overlay and no guard."""
    before, thread.suspended = thread.suspended, state
    try:
        yield
    finally:
        thread.suspended = before


class Guard:
    EVENTS = frozenset((*FILES, *PROGRAMS, *NETWORK, *DIRECT))

    def __init__(self, folder: str) -> None:
        self._folder = folder
        if os.name == "posix":
            _audit_spawned_workers()

    def examine(self, event: str, arguments: tuple[Any, ...]) -> None:
        caller = next((frame for frame in _frames() if not _is_plumbing(frame)), sys._getframe())
        if event in FILES:
            file = arguments[0]
            only_reads = event == "open" and not arguments[2] & WRITING
            if not (only_reads or isinstance(file, int) or file in (os.devnull, ":memory:")):
                self.ask(f"change {_words(file)} by a route that can't be redirected", "files")
        elif event in PROGRAMS:
            if event.startswith("_winapi") and any(map(_is_subprocess, _frames())):
                return  # its own event, which holds the whole command, came first
            command = SHELL.sub(r"\1\2", _words(arguments[PROGRAMS[event]]))
            is_query = os.path.basename(command.partition(" ")[0]) in QUERIES
            if command not in SCREEN_COMMANDS and (_is_own(caller) or not is_query):
                self.ask(f"run `{command}`", "programs")
        elif event in NETWORK:
            address = arguments[NETWORK[event]]
            host, port, *_ = address if isinstance(address, tuple) else (address, None)
            is_probe = event == "socket.bind" and port == 0
            if address and not (is_probe or caller.f_code.co_name.endswith("socketpair")):
                self.ask(f"use the network ({_words(host)})", "network")
        elif _is_own(caller) and arguments[0] != os.getpid():
            self.ask(DIRECT[event], event.partition(".")[0])

    def ask(self, what: str, kind: str) -> None:
        """Returns once this kind of effect is allowed. Otherwise the parent ends the process."""
        question, *answers = (
            os.path.join(self._folder, name) for name in ("question", "allow-all", f"allow-{kind}")
        )
        own = next(filter(_is_own, _frames()), None)
        place = [own.f_code.co_filename, own.f_lineno] if own else ["", 0]
        with suspended():
            while not any(map(os.path.exists, answers)):
                if not os.path.exists(question):
                    draft = f"{question}-{os.getpid()}-{threading.get_ident()}"
                    try:
                        with open(draft, "w") as file:
                            json.dump([what, kind, *place], file)
                        os.replace(draft, question)
                    except FileNotFoundError:  # the parent has gone, and the folder with it
                        os._exit(1)
                sleep(0.02)


def _audit_spawned_workers() -> None:
    """`multiprocessing` starts a fresh Python through this function, which has no audit event."""
    import _posixsubprocess

    plain = _posixsubprocess.fork_exec

    def fork_exec(*arguments: Any) -> int:
        sys.audit("_posixsubprocess.fork_exec", arguments[0])
        return plain(*arguments)

    vars(_posixsubprocess)["fork_exec"] = fork_exec


def _frames() -> Iterator[FrameType]:
    return (frame for frame, _ in walk_stack(sys._getframe()))


def _is_own(frame: FrameType) -> bool:
    is_script = frame.f_globals.get("__name__") == "__main__" and "__file__" in frame.f_globals
    return is_script or not frame.f_code.co_filename.startswith(("<", *LIBRARIES))


def _is_subprocess(frame: FrameType) -> bool:
    return frame.f_globals.get("__name__") == "subprocess"


def _is_plumbing(frame: FrameType) -> bool:
    """Whether a frame only passes on its caller's wish."""
    module = frame.f_globals.get("__name__")
    return module in (__name__, f"{__package__}.overlay", "ctypes", "subprocess", "os")


def _words(value: Any) -> str:
    if isinstance(value, list | tuple):
        return " ".join(map(_words, value))
    text = os.fsdecode(value) if isinstance(value, bytes | os.PathLike) else str(value)
    return text if len(text) <= 100 else text[:99] + "…"
