"""From what a user asks for to a run."""

import os
from pathlib import Path
from typing import Any

from .data.loading import load_dataset
from .errors import InputError
from .model.settings import Settings
from .run.builtin import BuiltinRun
from .run.job import Job
from .storage.weights import start_from


def new_run(
    data: str | os.PathLike[str] | None = None,
    encoding: str | None = None,
    weights: str | os.PathLike[str] | None = None,
    **settings: Any,
) -> BuiltinRun:
    if unknown := settings.keys() - Settings._fields:
        raise InputError(f"no setting {min(unknown)!r}; there are: {', '.join(Settings._fields)}")
    dataset = load_dataset(data, encoding)
    if weights is None:
        return BuiltinRun(Job(dataset, Settings(**settings)))
    return BuiltinRun(
        Job(dataset, *start_from(Path(os.path.expanduser(weights)), dataset, settings))
    )
