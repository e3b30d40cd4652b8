"""Files in the user's cache folder. One that is damaged, or can't be written, is made again."""

import sys
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext, suppress
from hashlib import sha256
from pathlib import Path

from platformdirs import user_cache_path

from .errors import CommandError
from .model import gpt, settings, value
from .storage.files import write_atomically

ROOT = user_cache_path("microgpt-tui", appauthor=False)
access: list[Callable[[], AbstractContextManager[object]]] = [nullcontext]
"""The last is entered around each use of the cache. A script's process lifts its overlay so."""


def digest(content: bytes) -> str:
    return sha256(content).hexdigest()[:32]


def digest_of(*patterns: str) -> str:
    """Of this Python, of the model as it was imported, and of these files of the engine's."""
    files = sorted(path for pattern in patterns for path in Path(__file__).parent.glob(pattern))
    files += [Path(str(module.__file__)) for module in (gpt, settings, value)]
    return digest(b"".join([sys.version.encode(), *map(Path.read_bytes, files)]))


def read(path: Path) -> bytes | None:
    with suppress(OSError), access[-1]():
        checksum, _, content = path.read_bytes().partition(b"\n")
        if checksum == _checksum(path, content):
            return content
    return None


def write(path: Path, content: bytes, most: int | None = None) -> None:
    """With `most`, only that many of the folder's newest files are kept."""
    with suppress(OSError, CommandError), access[-1]():  # a full or read-only disk
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, [_checksum(path, content), b"\n", content], replace=True)
        if most:
            for old in sorted(path.parent.iterdir(), key=lambda file: file.stat().st_mtime)[:-most]:
                old.unlink()


def _checksum(path: Path, content: bytes) -> bytes:
    return digest(path.name.encode() + content).encode()
