"""How a saved moment names a user's script, and how the script is found again."""

import hashlib
import math
import os
from dataclasses import dataclass
from pathlib import Path

from ..errors import CommandError, InputError
from ..progress import Progress
from ..recording.recipe import Invocation
from ..recording.timeline import Run
from ..start import shown, source_text
from ..text import number, visible
from .data_record import places_of, recorded_path
from .files import check_readable
from .schema import Damaged

MOST_BYTES = 256 * 2**20


@dataclass(frozen=True)
class ModuleRecord:
    path: str
    """From the script's folder."""
    sha256: str


@dataclass(frozen=True)
class ScriptRecord:
    path: str
    sha256: str
    modules: list[ModuleRecord]
    arguments: list[str]
    folder: str
    """The working folder."""
    seed: int
    iteration: int
    loss: float | None
    """That of `iteration`, before any edit. It shows whether the script's input is the same."""


def script_record(run: Run, iteration: int, folder: Path) -> ScriptRecord:
    """For a file in `folder`, whose cursor is in or after `iteration`."""
    how = run.invocation
    assert how
    if how.seed is None:
        raise CommandError("`compare` varied this script's seed and data, so it can't be saved")
    hashes, home = {file: _hash(text) for file, text in run.files.items()}, Path(how.file).parent
    losses = run.losses[:iteration].tolist()
    return ScriptRecord(
        path=recorded_path(how.file, folder),
        sha256=hashes.pop(how.file),
        modules=[
            ModuleRecord(Path(os.path.relpath(file, home)).as_posix(), digest)
            for file, digest in hashes.items()
            if Path(file).drive == home.drive
        ],
        arguments=[*how.arguments],
        folder=recorded_path(os.path.realpath(how.folder), folder),
        seed=how.seed,
        iteration=len(losses),
        loss=losses[-1] if losses and math.isfinite(losses[-1]) else None,
    )


def find_script(record: ScriptRecord, saved: Path, script: str | None = None) -> Invocation:
    """The script that the file `saved` was made with, unchanged. Nothing is run."""
    paths = [record.path, record.folder, *(module.path for module in record.modules)]
    if "\0" in "".join([*paths, *record.arguments]) or any(Path(p).anchor for p in paths[2:]):
        raise Damaged("its script has an impossible path or argument")
    places = [Path(script)] if script else places_of(record.path, saved.parent)
    trouble = None
    for path in filter(os.path.isfile, places):
        files = {path: record.sha256} | {path.parent / m.path: m.sha256 for m in record.modules}
        if odd := next((file for file in files if _hash_of(file) != files[file]), None):
            fate = "has changed" if os.path.exists(odd) else "has gone"
            trouble = trouble or InputError(
                f"{visible(shown(str(odd)))} {fate} since {saved} was saved, and the moment "
                "belongs to the earlier code. Put that back, or name a copy of it with --script"
            )
            continue
        homes = places_of(record.folder, saved.parent)[1:-1]
        folder = os.path.abspath(next(filter(os.path.isdir, homes), path.parent))
        file = shown(str(path)) if folder == os.getcwd() else os.path.abspath(path)
        return Invocation(file, tuple(record.arguments), folder, record.seed)
    raise trouble or InputError(
        f"can't find {visible(script or Path(record.path).name):.80}, the script that {saved} was "
        "saved with: put it beside that file, or name it with --script"
    )


def check_repeats(record: ScriptRecord, saved: Path, run: Run, progress: Progress) -> None:
    """Another platform's `exp` may differ in the last bit, so the loss need only be close."""
    if record.loss is None:
        return
    is_reached = run.index_of(record.iteration, False, progress) is not None
    loss = run.losses[record.iteration - 1] if is_reached else None
    if loss is None or not math.isclose(loss, record.loss, rel_tol=1e-6):
        last = run.episode(run.last_index(progress), progress) if loss is None else None
        now = f"is now {number(loss, 7)}" if is_reached else "is no longer reached"
        cause = "Its data has changed, or it has randomness that `random.seed` doesn't fix"
        raise InputError(
            f"{run.title} doesn't repeat the run in {saved}: iteration {record.iteration:,} had "
            f"the loss {number(record.loss, 7)}, and {now}. "
            + (last.fault.message if last and last.fault else cause)
        )


def _hash(text: str) -> str:
    """Of the code, so line endings and a notebook's outputs may change."""
    return hashlib.sha256(text.rstrip().encode(errors="replace")).hexdigest()


def _hash_of(path: Path) -> str | None:
    try:
        check_readable(path, MOST_BYTES, "a script")
        return _hash(source_text(str(path)))
    except InputError:
        return None
