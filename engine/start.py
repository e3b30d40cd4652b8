"""The one place that makes runs: from a user's options, or from a saved recipe."""

import os
from pathlib import Path
from typing import Any

from .data.loading import Source, load_dataset
from .errors import InputError
from .model.settings import Settings
from .recording.recipe import Recipe
from .run.builtin import BuiltinRun
from .run.job import Job
from .storage.weights import read_weights


def run_from(recipe: Recipe) -> BuiltinRun:
    return BuiltinRun(Job(*recipe))


def new_run(
    data: Source | None = None,
    encoding: str | None = None,
    weights: Source | None = None,
    column: str | int | None = None,
    **settings: Any,
) -> BuiltinRun:
    if unknown := settings.keys() - Settings._fields:
        raise InputError(f"no setting {min(unknown)!r}; there are: {', '.join(Settings._fields)}")
    dataset = load_dataset(data, encoding, column)
    if weights is None:
        return run_from(Recipe(dataset, Settings(**settings)))
    return run_from(read_weights(Path(os.path.expanduser(weights)), dataset, settings))
