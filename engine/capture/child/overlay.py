"""Sending a script's changes to files into a private folder, from which it can read them back.

Python's file functions are replaced by ones that go through `Layers`. `guard` stops the rest.
"""

import errno
import importlib
import io
import os
import re
import stat
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial, update_wrapper
from types import ModuleType
from typing import Any, Self
from urllib.parse import quote, unquote

from .guard import WRITING, Guard, suspended, thread
from .layers import Layers, failure

VARIABLE = "MICROGPT_TUI_OVERLAY"
"""The environment variable that names the private folder."""
READERS = "stat", "lstat", "access", "readlink", "getxattr", "listxattr", "statvfs", "chdir"
CHANGERS = (
    *("chmod", "fchmod", "lchmod", "chown", "fchown", "lchown", "chflags", "lchflags"),
    *("utime", "truncate", "setxattr", "removexattr"),
)
MAKERS = "mkdir", "mkfifo", "mknod"
ON_LINKS = "lstat", "readlink", "lchmod", "lchown", "lchflags", "islink", "lexists"
WINDOWS_TESTS = "exists", "lexists", "isdir", "isfile", "islink"
"""From Python 3.12, these functions of `os.path` don't call `os.stat` there."""
DATABASES = {
    "sqlite3.dbapi2": ("_sqlite3", "connect", ("", "-wal", "-journal")),
    "dbm.gnu": ("_gdbm", "open", ("",)),
    "dbm.ndbm": ("_dbm", "open", (".db", ".dir", ".pag")),
}
"""Modules whose C code opens files: that code's module and function, and the files' endings."""
SQLITE_ATTACH = 24
DEVICES = re.compile(
    r"/dev/(null$|std|fd\b)|/proc/self/" if os.name == "posix" else r"(?i)(nul|con)$"
)
"""Paths that lead nowhere, or to what the process already has open."""
PATH_KEYWORDS = "path", "file", "src", "database", "dst"

Function = Callable[..., Any]


def install() -> None:
    """Call this just before the script starts. Without `VARIABLE`, it does nothing."""
    if folder := os.environ.pop(VARIABLE, None):
        sys.dont_write_bytecode = True
        sys.modules.pop("tempfile", None)  # it keeps `os.unlink` in default arguments
        Overlay(folder).install()


class Redirected:
    """Stands for a built-in function. Like one, it doesn't turn into a method inside a class."""

    def __init__(self, plain: Function, instead: Function) -> None:
        update_wrapper(self, plain)
        self._plain, self._instead = plain, instead

    def __call__(self, /, *args: Any, **options: Any) -> Any:
        if thread.suspended:
            return self._plain(*args, **options)
        args += tuple(options.pop(name) for name in PATH_KEYWORDS if name in options)
        thread.suspended = True
        try:
            return self._instead(self._plain, *args, **options)
        except OSError as error:  # name the paths that the script gave
            for field, path in zip(("filename", "filename2"), args):
                if field == "filename" or error.filename2:
                    setattr(error, field, os.fspath(path) if _is_path(path) else path)
            raise
        finally:
            thread.suspended = False

    def __reduce__(self) -> str:
        return self._plain.__name__


def _is_path(path: object) -> bool:
    return isinstance(path, str | bytes | os.PathLike)


def _is_device(path: Any) -> bool:
    return bool(DEVICES.match(os.fsdecode(path)))


class Overlay:
    def __init__(self, folder: str) -> None:
        self._layers, self._guard = Layers(folder), Guard(folder)
        self._opened: dict[int, str] = {}
        """The path of each descriptor, for calls such as `shutil.rmtree` that work through one."""
        self._changed = False
        """Until it is, reads go straight to the real files."""

    def install(self) -> None:
        table: dict[str, Function] = {
            **dict.fromkeys(READERS, self._read),
            **dict.fromkeys(CHANGERS, self._change),
            **dict.fromkeys(MAKERS, self._make),
            **dict.fromkeys(("remove", "unlink", "rmdir"), self._remove),
            **dict.fromkeys(("rename", "replace"), self._rename),
            **dict.fromkeys(("getcwd", "getcwdb"), self._getcwd),
            "open": self._open_descriptor,
            "listdir": self._listdir,
            "scandir": self._scandir,
            "link": self._link,
            "symlink": self._symlink,
        }
        plain = {getattr(os, name): how for name, how in table.items() if hasattr(os, name)}
        plain |= {io.open: self._open, io.open_code: self._read}
        if os.name == "nt":
            plain |= {getattr(os.path, name): self._read for name in WINDOWS_TESTS}
            vars(importlib.import_module("_winapi")).pop("CopyFile2", None)  # shutil can do without
        swaps = {id(function): Redirected(function, how) for function, how in plain.items()}
        for name, module in list(sys.modules.items()):
            if name.partition(".")[0] in sys.stdlib_module_names and type(module) is ModuleType:
                space = vars(module)
                space.update(
                    {key: swaps[id(old)] for key, old in space.items() if id(old) in swaps}
                )
        for able in os.supports_dir_fd, os.supports_fd, os.supports_follow_symlinks:
            able.update([swaps[id(function)] for function in able if id(function) in swaps])
        for name in DATABASES.keys() & sys.modules.keys():
            self._redirect_database(name)
        events, heed = self._guard.EVENTS | {"import", "os.fork"}, self._heed

        def audit(event: str, arguments: tuple[Any, ...]) -> None:
            if event in events:  # this runs at every `id()`, so it does nothing else
                heed(event, arguments)

        sys.addaudithook(audit)

    def _heed(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "import":
            if arguments[0] in DATABASES:
                self._redirect_database(arguments[0])
        elif event == "os.fork":
            self._changed = True  # the other process may write what this one reads
        elif not thread.suspended:
            self._guard.examine(event, arguments)

    # Paths

    def _absolute(self, path: Any, dir_fd: int | None = None) -> str:
        if isinstance(path, int):
            return self._opened.get(path) or os.readlink(f"/proc/self/fd/{path}")
        if not (path := os.fsdecode(path)):
            raise failure(errno.ENOENT)
        if not os.path.isabs(path):
            path = os.path.join(os.getcwd() if dir_fd is None else self._absolute(dir_fd), path)
        return self._layers.public(os.path.abspath(path) if os.name == "nt" else path)

    def _target(self, path: Any, dir_fd: int | None = None, follow: bool = False) -> str:
        """The path that a call is about to change."""
        self._changed = True
        if (path := self._absolute(path, dir_fd)).endswith(".py"):
            sys.path_importer_cache.clear()  # the real folder's date won't tell of a new module
        return self._layers.resolve(path, follow)

    def _is_plain(self, path: Any) -> bool:
        """Whether the overlay has no bearing on reading a path."""
        return not (self._changed and _is_path(path)) or _is_device(path)

    def _is_real(self, descriptor: int) -> bool:
        """Whether it was opened, for reading, on the user's own file."""
        with suppress(OSError):
            return os.path.samestat(os.fstat(descriptor), os.stat(self._absolute(descriptor)))
        return False

    # What stands in for each function. The function itself comes first.

    def _read(self, plain: Function, path: Any = ".", *args: Any, **options: Any) -> Any:
        if self._is_plain(path):
            return plain(path, *args, **options)
        follow = options.get("follow_symlinks", not plain.__name__.endswith(ON_LINKS))
        try:
            whole = self._layers.resolve(self._absolute(path, options.get("dir_fd")), follow)
        except OSError:
            return plain(path, *args, **options)
        found = self._layers.find(whole)
        return plain(os.fsencode(found) if isinstance(path, bytes) else found, *args, **options)

    def _change(self, plain: Function, path: Any, *args: Any, **options: Any) -> Any:
        if isinstance(path, int):
            if not self._is_real(path):
                return plain(path, *args, **options)
            plain = getattr(os, plain.__name__.removeprefix("f"))
        follow = options.get("follow_symlinks", plain.__name__ not in ON_LINKS)
        target = self._target(path, options.pop("dir_fd", None), follow)
        os.lstat(self._layers.find(target))
        return plain(self._layers.copy(target), *args, **options)

    def _make(self, plain: Function, path: Any, *args: Any, **options: Any) -> None:
        target = self._target(path, options.pop("dir_fd", None))
        plain(self._layers.vacancy(target), *args, **options)

    def _remove(self, plain: Function, path: Any, *, dir_fd: int | None = None) -> None:
        self._layers.remove(self._target(path, dir_fd), is_folder=plain.__name__ == "rmdir")

    def _rename(self, plain: Function, source: Any, target: Any, **options: Any) -> None:
        layers = self._layers
        source = self._target(source, options.get("src_dir_fd"))
        target = self._target(target, options.get("dst_dir_fd"))
        for path in [*layers.tree(source), *layers.tree(target)]:
            layers.copy(path)
        plain(layers.private(source), layers.private(target))
        layers.hide(source)
        layers.hide(target)

    def _link(self, plain: Function, source: Any, target: Any, **options: Any) -> None:
        source = self._layers.copy(self._target(source, options.get("src_dir_fd"), follow=True))
        plain(source, self._layers.vacancy(self._target(target, options.get("dst_dir_fd"))))

    def _symlink(self, plain: Function, text: Any, path: Any, *args: Any, **options: Any) -> None:
        self._make(partial(plain, text), path, *args, **options)

    def _getcwd(self, plain: Function) -> Any:
        """The script may have gone into a folder that only it has."""
        return _like(plain(), self._layers.public(os.getcwd()))

    def _listdir(self, plain: Function, path: Any = ".") -> Any:
        path = "." if path is None else path
        if not isinstance(path, int) and self._is_plain(path):
            return plain(path)
        names = self._layers.names(self._layers.resolve(self._absolute(path)))
        return [_like(path, name) for name in names]

    def _scandir(self, plain: Function, path: Any = ".") -> Any:
        path = "." if path is None else path
        if not isinstance(path, int) and self._is_plain(path):
            return plain(path)
        folder, shown = self._absolute(path), "" if isinstance(path, int) else os.fspath(path)
        return Listing([FolderEntry(folder, shown, name) for name in self._listdir(plain, path)])

    def _open_descriptor(
        self, plain: Function, path: Any, flags: int, mode: int = 0o777, *, dir_fd: Any = None
    ) -> int:
        if not flags & WRITING or _is_device(path):
            descriptor: int = self._read(plain, path, flags, mode, dir_fd=dir_fd)
        else:
            descriptor = plain(self._to_write(path, flags, dir_fd), flags, mode)
        self._opened[descriptor] = self._absolute(path, dir_fd)
        return descriptor

    def _to_write(self, path: Any, flags: int, dir_fd: int | None) -> str:
        is_new = flags & os.O_CREAT and flags & os.O_EXCL
        target = self._target(path, dir_fd, follow=not is_new)
        if is_new:
            return self._layers.vacancy(target)
        found = self._layers.find(target)
        if os.path.exists(found) and not (os.path.isfile(found) or os.path.isdir(found)):
            if found == target:
                self._guard.ask(f"write to {os.fsdecode(path)}", "devices")
            return found
        return self._layers.copy(target, contents=not flags & os.O_TRUNC)

    def _open(self, plain: Function, file: Any, *args: Any, **options: Any) -> Any:
        """Through an opener, so that the file keeps the name that the script gave."""
        own = options.pop("opener", None)

        def opener(path: Any, flags: int) -> Any:
            with suspended(False):
                return own(path, flags) if own else os.open(path, flags, 0o666)

        return plain(file, *args, opener=opener, **options)

    # Databases

    def _redirect_database(self, name: str) -> None:
        compiled, function, endings = DATABASES[name]
        with suppress(ImportError):
            plain = getattr(importlib.import_module(compiled), function)
            redirected = Redirected(plain, partial(self._open_database, endings))
            for module in compiled, name, name.partition(".")[0]:
                if getattr(sys.modules.get(module), function, None) is plain:
                    setattr(sys.modules[module], function, redirected)

    def _open_database(
        self, endings: tuple[str, ...], plain: Function, name: Any, *args: Any, **options: Any
    ) -> Any:
        path, query = os.fsdecode(name), ""
        if is_uri := options.get("uri") and path.startswith("file:"):
            path, _, query = unquote(path.removeprefix("file:")).partition("?")
        if path not in ("", ":memory:") and "mode=memory" not in query:
            target = self._target(path, follow=True)
            with suppress(OSError):  # the database has its own way of saying so
                for ending in endings:
                    self._layers.copy(target + ending)
            name = self._layers.private(target)
            name = f"file:{quote(name)}?{query}" if is_uri else name
        database = plain(name, *args, **options)
        if hasattr(database, "set_authorizer"):
            database.set_authorizer(self._authorize)
        return database

    def _authorize(self, action: int, file: str | None, *_: object) -> int:
        if action == SQLITE_ATTACH and file not in ("", ":memory:"):
            self._guard.ask(f"attach the database {file or ''}".strip(), "files")
        return 0


def _like(model: Any, path: str) -> Any:
    """A path as bytes, if the script's was."""
    return os.fsencode(path) if isinstance(model, bytes) else path


class FolderEntry:
    """An `os.DirEntry`, which Python doesn't let us make."""

    def __init__(self, folder: str, shown: Any, name: Any) -> None:
        self.name, self.path = name, os.path.join(shown, name)
        self._whole = os.path.join(folder, os.fsdecode(name))

    def __fspath__(self) -> Any:
        return self.path

    def stat(self, *, follow_symlinks: bool = True) -> os.stat_result:
        return os.stat(self._whole, follow_symlinks=follow_symlinks)

    def inode(self) -> int:
        return os.lstat(self._whole).st_ino

    def is_dir(self, *, follow_symlinks: bool = True) -> bool:
        return self._is(stat.S_IFDIR, follow_symlinks)

    def is_file(self, *, follow_symlinks: bool = True) -> bool:
        return self._is(stat.S_IFREG, follow_symlinks)

    def is_symlink(self) -> bool:
        return self._is(stat.S_IFLNK, False)

    def is_junction(self) -> bool:
        return False

    def _is(self, kind: int, follow: bool) -> bool:
        with suppress(OSError):
            return stat.S_IFMT(self.stat(follow_symlinks=follow).st_mode) == kind
        return False


class Listing(Iterator[FolderEntry]):
    """What `os.scandir` returns."""

    def __init__(self, entries: list[FolderEntry]) -> None:
        self._entries = iter(entries)

    def __next__(self) -> FolderEntry:
        return next(self._entries)

    def __enter__(self) -> Self:
        return self

    def close(self, *_: object) -> None:
        pass

    __exit__ = close
