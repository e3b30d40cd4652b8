"""The saved moment: a small JSON file from which a place in a run can be computed again."""

import base64
import hashlib
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ..arrays import Floats
from ..errors import CommandError, InputError
from ..limits import check_setting
from ..model.settings import Settings
from ..progress import Progress, silent
from ..recording.cut import Cut
from ..recording.edits import (
    BRANCHED,
    MOST_EDITS,
    Ablate,
    Branch,
    Edit,
    Force,
    SetNode,
    SetWeight,
    settings_at,
)
from ..recording.episode import Phase
from ..recording.recipe import Training
from ..recording.timeline import Run
from .data_record import DataRecord
from .files import check_readable
from .migration import from_version_1
from .presentation import Presentation
from .schema import Damaged, check_version, from_json, to_json
from .script_record import ScriptRecord

FORMAT = "microgpt-tui moment"
VERSION = 2
MOST_BYTES = 64 * 2**20
"""Room for the starting weights of the largest model."""
UNLIMITED = Settings(n_layer=2**62, n_head=2**62, block_size=2**62, num_steps=2**62)


@dataclass(frozen=True)
class Cursor:
    episode: int
    phase: Phase
    event: int


@dataclass(frozen=True)
class SavedPrompt:
    text: str
    temperature: float | None
    event: int


@dataclass(frozen=True)
class SavedBreakpoint:
    number: int
    command: str
    enabled: bool
    hits: int
    statement: str | None
    """For a breakpoint on a line: its name in `statements`, which outlasts the line's number."""


@dataclass(frozen=True)
class Saved:
    """The file's keys, as docs/file-formats.md describes them."""

    data: DataRecord | None
    settings: Settings | None
    script: ScriptRecord | None
    """In place of `data` and `settings`."""
    holdout: float
    cursor: Cursor
    depth: int
    selected: int | None
    temperature: float | None
    cut: Cut
    prompt: SavedPrompt | None
    breakpoints: list[SavedBreakpoint]
    edits: list[Edit]
    weights: str | None
    trained_on: list[Training] | None
    presentation: Presentation | None


def encode(saved: Saved) -> bytes:
    body = to_json(saved)
    whole = {"format": FORMAT, "version": VERSION, "checksum": _checksum(body)} | body
    content = (json.dumps(whole, indent=2, allow_nan=False) + "\n").encode()
    if len(content) > MOST_BYTES:
        raise CommandError("the piped data is too large to save: give it to --data as a file")
    return content


def read_saved(path: Path) -> Saved:
    """Raises Damaged, or InputError for what is no saved moment of a version that we know."""
    check_readable(path, MOST_BYTES, "a saved moment")
    content = path.read_bytes()
    try:
        body = json.loads(content)
    except (ValueError, RecursionError):
        raise InputError(f"{path} is damaged, or isn't a saved moment: it isn't JSON") from None
    if not isinstance(body, dict) or body.pop("format", None) != FORMAT:
        raise InputError(f"{path} is damaged, or isn't a moment that `save` wrote")
    check_version(path, version := body.pop("version", None), VERSION)
    has_checksum, checksum = "checksum" in body, body.pop("checksum", None)
    saved: Saved = from_json(Saved, from_version_1(body) if version == 1 else body, "")
    if has_checksum and checksum != _checksum(body):
        raise Damaged("it has changed since it was saved, and no longer matches its checksum")
    if (saved.data is None, saved.settings is None) != (saved.script is not None,) * 2:
        raise Damaged("it needs either a script, or data and settings")
    if not saved.cut.is_possible:
        raise Damaged("its top-k or top-p is impossible")
    try:
        for temperature in saved.temperature, saved.prompt and saved.prompt.temperature:
            check_setting("temperature", temperature or 0)
        for edit in saved.edits:
            for name in BRANCHED if isinstance(edit, Branch) else ():
                check_setting(name, getattr(edit, name))
    except InputError as error:
        raise Damaged(str(error)) from error
    return saved


def pack_weights(weights: Floats) -> str:
    return base64.b64encode(weights.astype("<f8").tobytes()).decode()


def unpack_weights(text: str) -> Floats:
    try:
        weights = np.frombuffer(base64.b64decode(text, validate=True), "<f8").astype(float)
    except ValueError:
        raise Damaged("its weights can't be decoded") from None
    if not np.isfinite(weights).all():
        raise Damaged("its weights aren't all finite")
    return weights


def check_against(saved: Saved, run: Run, progress: Progress = silent) -> None:
    """Kernels don't check their indices, so every one from a file is checked here."""
    if saved.weights is not None and len(unpack_weights(saved.weights)) != run.parameters.count:
        raise Damaged("its weights don't fit its settings")
    settings = saved.settings and settings_at(saved.settings, saved.edits)
    limits = settings or UNLIMITED
    if not 0 <= saved.cursor.episode < limits.num_steps + limits.num_samples:
        raise Damaged("its cursor is outside the run")
    if len({point.command for point in saved.breakpoints}) < len(saved.breakpoints):
        raise Damaged("it has a breakpoint twice")
    if len(saved.edits) > MOST_EDITS:
        raise Damaged(f"it has more than {MOST_EDITS:,} edits")
    if saved.edits and not settings:
        run.episode(0, progress)
    for place, edit in enumerate(saved.edits):
        if not _fits(edit, settings, run):
            raise Damaged(f"edits[{place}] is outside the run")


def _fits(edit: Edit, settings: Settings | None, run: Run) -> bool:
    """A script has no settings: its own process looks up episodes, heads and positions."""
    limits, count = settings or UNLIMITED, run.parameters.count
    episodes = range(limits.num_steps + limits.num_samples)
    match edit:
        case SetWeight():
            made_in = range(limits.num_steps) if edit.in_update else episodes
            return edit.episode - edit.in_update in made_in and 0 <= edit.param < count
        case SetNode():
            return edit.episode in episodes and count <= edit.node < 2**31
        case Ablate():
            is_head = 0 <= edit.layer < limits.n_layer and 0 <= edit.head < limits.n_head
            return edit.episode in episodes and is_head
        case Branch():
            return bool(settings) and 0 <= edit.episode < min(edit.num_steps, limits.num_steps)
        case Force():
            return (
                edit.episode in (episodes[limits.num_steps :] if settings else episodes)
                and 0 <= edit.position < limits.block_size
                and 0 <= edit.token < len(run.vocabulary or ())
            )


def _checksum(body: dict[str, Any]) -> str:
    """Of the content, not the bytes: line endings and indentation may change on the way."""
    return hashlib.sha256(json.dumps(body, sort_keys=True).encode()).hexdigest()
