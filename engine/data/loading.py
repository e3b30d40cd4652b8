"""Finding the data set that the user means, and reading it."""

import os
import re
import unicodedata
from contextlib import suppress
from pathlib import Path

from ..errors import InputError
from ..text import visible
from .columns import WHOLE_LINES, read_column
from .dataset import Dataset
from .documents import decode, documents, parse

MAX_FILE_BYTES = 64 * 2**20
BUILTIN = "builtin"
MAKEMORE = "makemore"
PIPED = "piped"
"""The source of data that can't be read a second time."""
PIPED_NAME = "piped data"
DESCRIPTOR = re.compile(r"/dev/stdin|/(dev|proc/\w+)/fd/\d+")
DEFAULT_FILE = "input.txt"
GIVEN_NAMES = Path(__file__).with_name("given_names.txt")

Source = str | os.PathLike[str]


def load_dataset(
    source: Source | None = None, encoding: str | None = None, column: str | int | None = None
) -> Dataset:
    """Read a file with one document a line, or raise `InputError`.

    The strings "builtin" and "makemore" name those lists; a path object is always a file. With
    no source it is ./input.txt if that exists, else the built-in list. `encoding` is for a file
    that has no byte-order mark and isn't UTF-8, and `column` is for a table.
    """
    if source is None:
        source = DEFAULT_FILE if os.path.lexists(DEFAULT_FILE) else BUILTIN
    column = None if column is None else unicodedata.normalize("NFC", str(column).strip())
    if source in (BUILTIN, MAKEMORE) and column not in (None, WHOLE_LINES):
        raise InputError("--column needs a table: name one with --data")
    if source == BUILTIN:
        return _named_list("built-in names", BUILTIN, _read(str(GIVEN_NAMES)))
    if source == MAKEMORE:
        from . import makemore

        return _named_list("makemore names", MAKEMORE, makemore.fetch())
    return _file(os.fspath(source), encoding, column)


def _named_list(name: str, source: str, raw: bytes) -> Dataset:
    return Dataset(name, source, parse(raw, name))


def _file(path: str, encoding: str | None, column: str | None) -> Dataset:
    if not path:
        raise InputError(f"--data needs a file's name, {BUILTIN} or {MAKEMORE}")
    if not os.path.lexists(path):
        path = os.path.expanduser(path)  # Shells leave the ~ of --data=~/names.txt alone.
    whole, name, heading = Path(path).absolute(), _shown(path), ""
    is_table = column is not None or whole.suffix.lower() in (".csv", ".tsv")
    try:
        text = decode(_read(path), name, encoding)
        if is_table and column != WHOLE_LINES and text.strip():
            cells, heading = read_column(text, name, column)
            text = "\n".join(cells)
        docs = documents(text, name if column is None else f"column {visible(column)} of {name}")
    except MemoryError:
        raise InputError(f"{name} does not fit in memory: give --data a smaller file") from None
    if not whole.is_file() or DESCRIPTOR.fullmatch(str(whole)):
        return Dataset(PIPED_NAME, PIPED, docs)
    title = _shown(whole.name) + (f" ({visible(heading):.30})" if heading else "")
    return Dataset(title, str(whole), docs, encoding, column)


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
            f"{name} is over the limit of {MAX_FILE_BYTES >> 20} MB: give --data a smaller file"
        )
    return b"".join(pieces)


def _shown(path: str) -> str:
    """A path fit for the screen. Under an ASCII locale its other letters arrive as raw bytes."""
    with suppress(UnicodeError):
        path = path.encode(errors="surrogateescape").decode()
    return visible(path)
