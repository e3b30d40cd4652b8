"""The one place that makes runs: from a user's options, or from a saved recipe."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .capture.source import changed_files, place, remember, shown, source_text
from .capture.standalone import line_in_copy, write_standalone
from .data.holdout import hold_out
from .data.loading import Source, load_dataset
from .errors import InputError, NeedsConsent
from .model.settings import Settings
from .recording.recipe import Invocation, Recipe
from .recording.timeline import Run
from .run.builtin import BuiltinRun
from .run.job import Job
from .storage.weights import read_weights

if TYPE_CHECKING:  # imported on first use, to keep the built-in model's start quick
    from .capture.effects import Effects

__all__ = [
    "Launcher",
    "changed_files",
    "line_in_copy",
    "new_run",
    "place",
    "remember",
    "run_from",
    "shown",
    "source_text",
    "write_standalone",
]


def run_from(recipe: Recipe) -> BuiltinRun:
    return BuiltinRun(Job(*recipe))


def new_run(
    data: Source | None = None,
    encoding: str | None = None,
    weights: Source | None = None,
    column: str | int | None = None,
    holdout: float = 0,
    **settings: Any,
) -> BuiltinRun:
    if unknown := settings.keys() - Settings._fields:
        raise InputError(f"no setting {min(unknown)!r}; there are: {', '.join(Settings._fields)}")
    dataset = hold_out(load_dataset(data, encoding, column), holdout)
    if weights is None:
        return run_from(Recipe(dataset, Settings(**settings)))
    return run_from(read_weights(Path(os.path.expanduser(weights)), dataset, settings))


class Launcher:
    """Starts a user's scripts, on the terms that the user has set."""

    def __init__(
        self, allow_effects: bool = False, keep_files: Path | None = None, run_saved: bool = False
    ) -> None:
        self._terms = allow_effects, keep_files
        self.run_saved = run_saved
        """A saved moment's script is run unasked."""
        self.agreed: set[object] = set()
        """The saved moments' scripts that the user has agreed to run."""
        self._script = ""
        self._held: tuple[Invocation, Run] | None = None

    @cached_property
    def effects(self) -> "Effects":
        from .capture.effects import Effects

        return Effects(*self._terms)

    @property
    def note(self) -> str:
        """Once its runs are closed: which files the last script wanted to change."""
        return self._script and self.effects.note(self._script)

    def start(self, invocation: Invocation) -> Run:
        from .capture.run import ScriptRun, script_order

        script, arguments, folder, seed = invocation
        self._script = script = script if folder == os.getcwd() else invocation.file
        order = script_order(script, arguments, seed)._replace(folder=folder)
        return ScriptRun(script, arguments, self.effects, order=order)

    @contextmanager
    def trying(self, invocation: Invocation) -> Iterator[Run]:
        """A run that is closed if the block fails. One that waits for the user's consent is kept,
        and given to the next try."""
        if self._held and (self._held[0] != invocation or changed_files(self._held[1].files)):
            self.close()
        run = self._held[1] if self._held else self.start(invocation)
        self._held = None
        try:
            yield run
        except NeedsConsent:
            self._held = invocation, run
            raise
        except BaseException:
            run.close()
            raise

    def close(self) -> None:
        if self._held:
            self._held[1].close()
        self._held = None
