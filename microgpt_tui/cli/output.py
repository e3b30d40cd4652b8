"""Results go to standard output; progress, notes and errors to standard error."""

import json
import math
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING

import click

from ..engine.progress import Progress, silent
from ..engine.text import visible_lines

if TYPE_CHECKING:
    from rich.progress import Progress as Bar

BAR_DELAY = 0.1
"""Seconds of work before a progress bar appears."""


def say(text: str) -> None:
    click.echo(visible_lines(text))


def note(text: str) -> None:
    click.echo(visible_lines(text), err=True)


def say_json(data: object) -> None:
    click.echo(json.dumps(_finite(data), allow_nan=False))


def _finite(data: object) -> object:
    """JSON has no infinity or NaN, so they go as strings."""
    if isinstance(data, dict):
        return {key: _finite(value) for key, value in data.items()}
    if isinstance(data, list | tuple):
        return [_finite(item) for item in data]
    return str(data) if isinstance(data, float) and not math.isfinite(data) else data


@contextmanager
def progress_bar(delay: float = BAR_DELAY) -> Iterator[Progress]:
    """Shown only on a terminal, and wiped afterwards."""
    if not sys.stderr.isatty():
        yield silent
        return
    began, bar = time.monotonic(), None
    with ExitStack() as stack:

        def report(what: str, done: int, total: int) -> None:
            nonlocal bar
            if time.monotonic() - began >= delay:
                bar = bar or stack.enter_context(_new_bar())
                bar.update(bar.task_ids[0], description=what, completed=done, total=total or None)

        yield report


def _new_bar() -> "Bar":
    from rich.console import Console
    from rich.progress import MofNCompleteColumn
    from rich.progress import Progress as Bar

    columns = *Bar.get_default_columns(), MofNCompleteColumn()
    bar = Bar(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False)
    bar.add_task("")
    return bar
