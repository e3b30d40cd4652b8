"""The user's files as a script sees them: its own changes, laid over the real ones.

A real file is copied into `FOLDER/files` before it is changed. `FOLDER/gone` lists the real paths
that have been deleted. Every path here is absolute and, once resolved, free of links.
"""

import errno
import os
import shutil
from collections.abc import Iterator
from contextlib import suppress
from os.path import dirname, isdir, islink, join, lexists, normcase

MOST_LINKS = 40


def failure(number: int) -> OSError:
    return OSError(number, os.strerror(number))


class Layers:
    def __init__(self, folder: str) -> None:
        self.files, self._journal = join(folder, "files"), join(folder, "gone")
        self._gone: set[str] = set()
        self._read = 0

    def private(self, path: str) -> str:
        """Where the script's version of a path is kept."""
        drive, rest = os.path.splitdrive(path)
        return join(self.files, drive.replace(":", "").replace("\\", "%"), rest.lstrip(os.sep))

    def public(self, path: str) -> str:
        """The reverse of `private`. Any other path stays as it is."""
        if not path.startswith(self.files + os.sep):
            return path
        rest = path.removeprefix(self.files)
        if os.name == "nt":
            drive, _, rest = rest[1:].partition(os.sep)
            return (drive.replace("%", "\\") if "%" in drive else f"{drive}:") + os.sep + rest
        return rest

    def deleted(self) -> set[str]:
        """Read from the journal, which the script's forked workers share."""
        if os.path.getsize(self._journal) > self._read:
            with open(self._journal, "rb") as journal:
                entries = journal.read()
            self._gone, self._read = set(os.fsdecode(entries).split("\0")[:-1]), len(entries)
        return self._gone

    def is_hidden(self, path: str) -> bool:
        """Whether the real file, or a folder above it, has been deleted."""
        gone, path = self._gone, normcase(path)
        while gone and path not in gone and path != dirname(path):
            path = dirname(path)
        return path in gone

    def find(self, path: str) -> str:
        """The path to read. A folder that is in both layers is the real one."""
        private = self.private(path)
        if self.is_hidden(path) or (lexists(private) and not (isdir(private) and isdir(path))):
            return private
        return path

    def resolve(self, path: str, follow: bool = True, links: int = 0) -> str:
        """Like `realpath`, through both layers. `follow` is about the last name alone."""
        if links > MOST_LINKS:
            raise failure(errno.ELOOP)
        self.deleted()
        drive, rest = os.path.splitdrive(path)
        done, names = drive + os.sep, [name for name in rest.split(os.sep) if name not in ("", ".")]
        for depth, name in enumerate(names, 1):
            if name == ".." and not isdir(self.find(done)):
                return join(done, "nowhere")  # there is no way through, so nothing is found
            folder, done = done, dirname(done) if name == ".." else join(done, name)
            if (follow or depth < len(names)) and islink(found := self.find(done)):
                done = self.resolve(join(folder, os.readlink(found)), True, links + 1)
        return done

    def names(self, folder: str) -> list[str]:
        names = os.listdir(self.find(folder))
        with suppress(FileNotFoundError):
            names += os.listdir(self.private(folder))
        return [name for name in dict.fromkeys(names) if lexists(self.find(join(folder, name)))]

    def vacancy(self, path: str) -> str:
        """The private path at which to make something new."""
        if lexists(self.find(path)):
            raise failure(errno.EEXIST)
        return self.copy(path)

    def copy(self, path: str, contents: bool = True) -> str:
        """The private path to change, holding whatever the script would have found there."""
        private, found, folder = self.private(path), self.find(path), self.find(dirname(path))
        os.stat(join(folder, "."))  # fails as the script's own call would, if it is no folder
        if not (lexists(private) or os.access(found if lexists(found) else folder, os.W_OK)):
            raise failure(errno.EACCES)
        os.makedirs(dirname(private), exist_ok=True)
        if found == path and lexists(path):
            if isdir(path) and not islink(path):
                os.makedirs(private, exist_ok=True)
            elif contents:
                shutil.copy2(path, private, follow_symlinks=False)
            else:
                open(private, "wb").close()
                shutil.copymode(path, private)
        return private

    def remove(self, path: str, is_folder: bool) -> None:
        os.lstat(found := self.find(path))
        if is_folder != (isdir(found) and not islink(found)):
            raise failure(errno.ENOTDIR if is_folder else errno.EISDIR)
        if is_folder and self.names(path):
            raise failure(errno.ENOTEMPTY)
        if lexists(private := self.private(path)):
            (os.rmdir if is_folder else os.remove)(private)
        self.hide(path)

    def tree(self, path: str) -> Iterator[str]:
        """A path and everything under it."""
        yield path
        if isdir(found := self.find(path)) and not islink(found):
            for name in self.names(path):
                yield from self.tree(join(path, name))

    def hide(self, path: str) -> None:
        if lexists(path) and not self.is_hidden(path):
            with open(self._journal, "ab") as journal:
                journal.write(os.fsencode(normcase(path)) + b"\0")
