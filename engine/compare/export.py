"""The kinds of file that results can be written as."""

from collections.abc import Callable
from pathlib import Path

from ..errors import InputError
from .figure import as_svg
from .report import as_csv
from .results import Results

WRITERS = {".csv": as_csv, ".svg": as_svg}


def writer_for(path: Path) -> Callable[[Results], bytes]:
    if (writer := WRITERS.get(path.suffix.lower())) is None:
        raise InputError(f"a comparison exports as {' or '.join(WRITERS)}, and {path} is neither")
    return writer
