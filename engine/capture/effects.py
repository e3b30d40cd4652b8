"""What a script under inspection may do to the world: the parent's side of `child/overlay.py`."""

import filecmp
import json
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from ..errors import InputError, NeedsConsent
from ..text import listed
from .child.layers import Layers
from .child.overlay import VARIABLE
from .source import place, shown

MOST_NAMED = 6


class Change(NamedTuple):
    verb: str
    """create, change or delete."""
    path: str


@dataclass
class Effects:
    """What the user allows a script and, once its process is closed, what it wanted to change."""

    allow: bool = False
    """Programs, the network and the like go ahead unasked."""
    keep: Path | None = None
    """A new or empty folder, to take copies of the files that the script wrote."""
    changes: list[Change] = field(default_factory=list)

    def __post_init__(self) -> None:
        if self.keep and self.keep.exists() and (self.keep.is_file() or any(self.keep.iterdir())):
            raise InputError(f"--keep-files needs a new or empty folder, and {self.keep} isn't")

    def note(self, script: str) -> str:
        """What to tell the user at the end. Empty if the script changed nothing."""
        wishes = []
        for verb in "change", "delete", "create":
            if paths := [change.path for change in self.changes if change.verb == verb]:
                wishes.append(f"{verb} {listed(paths, MOST_NAMED)}")
        if not wishes:
            return ""
        way = "--keep-files FOLDER keeps what it writes"
        if self.keep:
            way = f"what it wrote before it stopped is in {self.keep}"
        return f"{script} wanted to {'; '.join(wishes)}. Your files are untouched; {way}."


class OverlayFolder:
    """One process's private folder. Start the process with `environment` added to its own."""

    def __init__(self, script: str, effects: Effects, reports: bool = True) -> None:
        """Only the process that `reports` has its files listed and kept: not an edited run's."""
        self._script, self._effects, self._reports = script, effects, reports
        self._temporary = tempfile.TemporaryDirectory(
            prefix="microgpt-tui-", ignore_cleanup_errors=True
        )
        self._folder = Path(self._temporary.name).resolve()
        self._layers = Layers(str(self._folder))
        self.environment = {
            VARIABLE: str(self._folder),
            "MPLBACKEND": "agg",
        }  # no window to wait on
        (self._folder / "gone").touch()
        if effects.allow:
            (self._folder / "allow-all").touch()

    def poll(self) -> None:
        """Call this while waiting. It raises NeedsConsent for as long as the script is held."""
        question = self._folder / "question"
        try:
            what, kind, file, line = json.loads(question.read_bytes())
        except OSError:
            return
        if (answer := self._folder / f"allow-{kind}").exists():
            question.unlink(missing_ok=True)
            return
        wish = f"{place(file, line) if file else self._script} wants to {what}"
        raise NeedsConsent(
            f"{wish}; --allow-effects allows that",
            f"{wish}. That can't be contained or undone. Allow it, and others like it?",
            answer.touch,
        )

    def changes(self) -> list[Change]:
        """How the script's view differs from the real files, so far."""
        layers = self._layers
        gone = [path for path in layers.deleted() if not os.path.lexists(layers.private(path))]
        found = [Change("delete", p) for p in gone if not layers.is_hidden(os.path.dirname(p))]
        found += [
            Change("change" if os.path.lexists(path) else "create", path)
            for path in self._written()
        ]
        changes = [Change(verb, shown(path)) for verb, path in found]
        return sorted(changes, key=lambda change: (os.path.isabs(change.path), change.path))

    def close(self) -> None:
        """Call this once the process has ended."""
        if self._folder.exists():
            try:
                if self._reports:
                    self._effects.changes = self.changes()
                    if self._effects.keep:
                        self._keep(self._effects.keep)
            finally:
                self._temporary.cleanup()

    def _written(self) -> Iterator[str]:
        """The files, links and empty folders that aren't as they really are."""
        for private in Path(self._layers.files).rglob("*"):
            path = self._layers.public(str(private))
            if private.is_dir() and not private.is_symlink():
                if not (os.path.isdir(path) or any(private.iterdir())):
                    yield path
            elif not _is_same(private, Path(path)):
                yield path

    def _keep(self, folder: Path) -> None:
        """Laid out as they would have been under the working folder, or else under the root."""
        for path in self._written():
            private, name = Path(self._layers.private(path)), Path(shown(path))
            copy = folder / name.relative_to(name.anchor)
            copy.parent.mkdir(parents=True, exist_ok=True)
            if not copy.is_dir():  # a file there is from before a reload
                copy.unlink(missing_ok=True)
                shutil.move(private, copy)


def _is_same(private: Path, real: Path) -> bool:
    with suppress(OSError):
        if private.is_symlink():
            return private.readlink() == real.readlink()
        same_mode = private.stat().st_mode == real.stat().st_mode
        return same_mode and filecmp.cmp(private, real, shallow=False)
    return False
