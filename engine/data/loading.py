"""Finding the data set that the user means, and reading it."""

import os
from contextlib import suppress
from pathlib import Path

from ..errors import InputError
from ..text import visible
from .dataset import Dataset
from .documents import parse
from .limits import MAX_FILE_BYTES, MAX_FILE_MEGABYTES

BUILTIN = "builtin"
MAKEMORE = "makemore"
DEFAULT_FILE = "input.txt"
GIVEN_NAMES = Path(__file__).with_name("given_names.txt")


def load_dataset(
    source: str | os.PathLike[str] | None = None, encoding: str | None = None
) -> Dataset:
    """Read a file with one document a line, or raise `InputError`.

    The strings "builtin" and "makemore" name those lists; a path object is always a file. With
    no source it is ./input.txt if that exists, else the built-in list. `encoding` is for a file
    that has no byte-order mark and isn't UTF-8.
    """
    if source is None:
        source = DEFAULT_FILE if os.path.lexists(DEFAULT_FILE) else BUILTIN
    if source == BUILTIN:
        return _named_list("built-in names", BUILTIN, _read(str(GIVEN_NAMES)))
    if source == MAKEMORE:
        from . import makemore

        return _named_list("makemore names", MAKEMORE, makemore.fetch())
    return _file(os.fspath(source), encoding)


def _named_list(name: str, source: str, raw: bytes) -> Dataset:
    return Dataset(name, source, parse(raw, name))


def _file(path: str, encoding: str | None) -> Dataset:
    if not path:
        raise InputError(f"--data needs a file's name, {BUILTIN} or {MAKEMORE}")
    if not os.path.lexists(path):
        path = os.path.expanduser(path)  # Shells leave the ~ of --data=~/names.txt alone.
    try:
        docs = parse(_read(path), _shown(path), encoding)
    except MemoryError:
        raise InputError(
            f"{_shown(path)} does not fit in memory: give --data a smaller file"
        ) from None
    whole = Path(path).absolute()
    is_descriptor = whole.parent.name == "fd" and whole.name.isdigit()  # As `<(...)` gives.
    return Dataset(
        "piped data" if is_descriptor else _shown(whole.name), str(whole), docs, encoding
    )


def _read(path: str) -> bytes:
    """Read in pieces, because a pipe or a device has no size to ask for, and may never end."""
    name = _shown(path)
    pieces, size = [], 0
    try:
        with open(path, "rb") as file:
            while size <= MAX_FILE_BYTES and (piece := file.read(2**20)):
                pieces.append(piece)
                size += len(piece)
    except FileNotFoundError:
        raise InputError(f"{name}: no such file") from None
    except (OSError, ValueError) as error:
        if os.path.isdir(path):
            raise InputError(f"{name} is a folder: give --data a text file in it") from None
        reason = getattr(error, "strerror", None) or "not a possible file name"
        raise InputError(f"can't read {name}: {reason.lower()}") from None
    if size > MAX_FILE_BYTES:
        raise InputError(
            f"{name} is over the limit of {MAX_FILE_MEGABYTES} MB: give --data a smaller file"
        )
    return b"".join(pieces)


def _shown(path: str) -> str:
    """A path fit for the screen. Under an ASCII locale its other letters arrive as raw bytes."""
    with suppress(UnicodeError):
        path = path.encode(errors="surrogateescape").decode()
    return visible(path)
