"""Cutting a forked copy of the script off from the world, so that it can run again unnoticed."""

import builtins
import fcntl
import io
import os
import stat
import sys
import threading
import time
from collections.abc import Callable, Container
from contextlib import suppress
from functools import partial
from importlib.machinery import ExtensionFileLoader
from itertools import count
from typing import Any, NoReturn

WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC
HARMLESS = (
    *("array.", "builtins.id", "code.", "compile", "cpython.", "exec", "function.", "gc.", "glob."),
    *(
        "import",
        "marshal.",
        "object.",
        "os.listdir",
        "os.scandir",
        "os.walk",
        "pathlib.",
        "pickle.",
    ),
    *("sys.", "tempfile.", "time."),
)
"""How the audit events that reach nothing outside the process begin."""
SKIPPED = ("chmod", "fsync", "mkdir", "remove", "rename", "replace", "rmdir", "system", "unlink")
"""The original has already done these."""
UNAUDITED = ("mmap", "_sqlite3", "_dbm", "_gdbm", "_tkinter", "_ctypes", "multiprocessing.queues")
"""Modules that can write through what they already hold, and raise no audit event."""


def can_be_copied() -> bool:
    """A fork keeps only the thread that makes it."""
    working = [thread for thread in threading.enumerate() if not thread.daemon]
    alone = working == [threading.current_thread()] == [threading.main_thread()]
    return alone and not any(map(_is_unaudited, sys.modules.copy().items()))


def _is_unaudited(entry: tuple[str, object]) -> bool:
    """Compiled code from elsewhere may do anything."""
    name, module = entry
    package, loader = name.partition(".")[0], getattr(module, "__loader__", None)
    foreign = isinstance(loader, ExtensionFileLoader) and package not in sys.stdlib_module_names
    return foreign or name in UNAUDITED


def part_with_files(ours: Container[int]) -> None:
    """A file that is being read gets a position of its own. All else leads to the null device."""
    for number in map(int, os.listdir("/dev/fd")):
        if number not in ours:
            with suppress(OSError):  # the listing's own descriptor has gone
                os.fstat(number)
                other = _reopened(number)
                os.dup2(other, number)
                os.close(other)


def _reopened(number: int) -> int:
    is_read = not fcntl.fcntl(number, fcntl.F_GETFL) & WRITING
    if is_read and stat.S_ISREG(os.fstat(number).st_mode):
        with suppress(OSError):
            other = os.open(f"/proc/self/fd/{number}", os.O_RDONLY)
            os.lseek(other, os.lseek(number, 0, os.SEEK_CUR), os.SEEK_SET)
            return other
    return os.open(os.devnull, os.O_RDWR)


def forbid_effects(is_ours: Callable[[], bool], stop: Callable[[], NoReturn]) -> None:
    """Files are written to the null device. Any other effect calls `stop` before it happens."""
    harmless: set[str] = set()

    def audit(event: str, arguments: tuple[Any, ...]) -> None:
        if event in harmless:
            return
        if event.startswith(HARMLESS):
            harmless.add(event)
        elif not (is_ours() or (event == "open" and _changes_nothing(*arguments))):
            stop()

    sys.dont_write_bytecode = True
    builtins.open = io.open = partial(_open, io.open)
    vars(os).update(dict.fromkeys(SKIPPED, lambda *args, **kwargs: 0))
    sys.addaudithook(audit)


def stop_clocks() -> None:
    """A loop with a time limit must not end sooner for our having paused it."""
    for name in "time", "monotonic", "perf_counter":
        setattr(time, name, count(getattr(time, name)(), 1e-6).__next__)


def _changes_nothing(file: object, mode: object, flags: int) -> bool:
    return isinstance(file, int) or file == os.devnull or not flags & WRITING


def _open(plain: Any, file: Any, mode: str = "r", *args: Any, **kwargs: Any) -> Any:
    if not isinstance(file, int) and not {*mode}.isdisjoint("wax"):
        file, mode = os.devnull, mode.replace("x", "w")
    return plain(file, mode, *args, **kwargs)
