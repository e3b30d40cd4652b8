"""`open`: going back to a saved moment."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ..engine.limits import flag
from .options import column_option, commands_option, given
from .output import progress_bar
from .screen import show
from .scripts import effects_options, make_launcher

if TYPE_CHECKING:
    from ..engine.debugger.debugger import Debugger
    from ..engine.start import Launcher

SAVED_FILE = click.Path(path_type=Path, readable=False)

open_option = click.option(
    "--open", metavar="FILE", type=SAVED_FILE, help="Begin at a saved moment."
)
run_script_option = click.option(
    "--run-script", is_flag=True, help="Let a saved moment execute its script, unasked."
)


@click.command("open")
@click.argument("file", type=SAVED_FILE)
@click.option("--data", metavar="FILE", help="Where its data is now, or 'makemore' to download it.")
@click.option("--encoding", metavar="NAME", help="Of the data file. [as it was saved]")
@column_option
@click.option("--script", metavar="SCRIPT", help="Where its script is now.")
@run_script_option
@effects_options
@commands_option
def reopen(file: Path, commands: tuple[str, ...], **options: Any) -> None:
    """Reopen a saved moment."""
    from ..engine.debugger.snapshots import load, restore

    launcher = take_launcher(options)
    opened = load(file, **options)
    show(opened.title, partial(restore, opened, launcher=launcher), commands)


def take_launcher(options: dict[str, Any]) -> "Launcher":
    return make_launcher(*map(options.pop, ("allow_effects", "keep_files", "run_script")))


def open_saved(file: Path, options: dict[str, Any], launcher: "Launcher") -> "Debugger":
    """For `batch --open`, with the rest of its options."""
    from ..engine.debugger.snapshots import load, restore

    data_options = {name: options.pop(name) for name in ("data", "encoding", "column", "script")}
    if others := list(given(options)):
        raise click.UsageError(f"a saved moment has its own settings: leave {flag(others[0])} out")
    opened = load(file, **data_options)
    with progress_bar() as progress:
        return restore(opened, progress, launcher)
