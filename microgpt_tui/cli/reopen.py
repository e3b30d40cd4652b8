"""`open`: going back to a saved moment."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ..engine.limits import flag
from .options import column_option, commands_option, given
from .output import progress_bar
from .screen import show

if TYPE_CHECKING:
    from ..engine.debugger.debugger import Debugger

SAVED_FILE = click.Path(path_type=Path, readable=False)

open_option = click.option(
    "--open", metavar="FILE", type=SAVED_FILE, help="Begin at a saved moment."
)


@click.command("open")
@click.argument("file", type=SAVED_FILE)
@click.option("--data", metavar="FILE", help="Where its data is now, or 'makemore' to download it.")
@click.option("--encoding", metavar="NAME", help="Of the data file. [as it was saved]")
@column_option
@commands_option
def reopen(file: Path, commands: tuple[str, ...], **data_options: Any) -> None:
    """Reopen a saved moment."""
    from ..engine.debugger.snapshots import load, restore

    opened = load(file, **data_options)
    show(opened.original.title, partial(restore, opened), commands)


def take_saved(options: dict[str, Any]) -> "Debugger | None":
    """Take `batch`'s --open out of `options`, and open the file if there is one."""
    from ..engine.debugger.snapshots import load, restore

    if (file := options.pop("open")) is None:
        return None
    data_options = {name: options.pop(name) for name in ("data", "encoding", "column")}
    if others := list(given(options)):
        raise click.UsageError(f"a saved moment has its own settings: leave {flag(others[0])} out")
    opened = load(file, **data_options)
    with progress_bar() as progress:
        return restore(opened, progress)
