"""From what a user asks for to a run."""

import os
from typing import Any

from .data.loading import load_dataset
from .errors import InputError
from .model.settings import Settings
from .replay.job import Job
from .replay.run import Run


def new_run(
    data: str | os.PathLike[str] | None = None, encoding: str | None = None, **settings: Any
) -> Run:
    if unknown := settings.keys() - Settings._fields:
        raise InputError(f"no setting {min(unknown)!r}; there are: {', '.join(Settings._fields)}")
    return Run(Job(load_dataset(data, encoding), Settings(**settings)))
