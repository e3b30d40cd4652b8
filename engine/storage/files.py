"""Writing a file whole or not at all, and opening one that may be anything."""

import os
import shutil
import stat
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from ..errors import CommandError, InputError


def write_atomically(path: Path, chunks: Iterable[bytes], replace: bool) -> None:
    """Unless `replace`, a file that is already there raises FileExistsError, and is left alone."""
    real = Path(os.path.realpath(path))
    draft = real.parent / f".microgpt-tui-{os.urandom(6).hex()}.tmp"
    try:
        if real.exists() and not real.is_file():
            raise CommandError(f"can't write {path}: it isn't an ordinary file")
        if real.exists() and not replace:
            raise FileExistsError
        with draft.open("xb") as file:
            if real.exists():
                shutil.copymode(real, draft)
            file.writelines(chunks)
            file.flush()
            os.fsync(file.fileno())
        if not replace:
            real.touch(exist_ok=False)  # claim the name, in case someone else just has
        draft.replace(real)
    except FileExistsError:
        raise
    except OSError as error:
        raise CommandError(f"can't write {path}: {error.strerror}") from error
    finally:
        with suppress(OSError):
            draft.unlink()


def check_readable(path: Path, most_bytes: int, what: str) -> None:
    """Refuse what is missing, too large, or a folder, pipe or device."""
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            raise InputError(f"can't read {path}: it isn't an ordinary file")
        path.open("rb").close()
    except OSError as error:
        raise InputError(f"can't read {path}: {error.strerror}") from error
    if status.st_size > most_bytes:
        raise InputError(f"{path} is too large to be {what}: the limit is {most_bytes >> 20} MiB")
