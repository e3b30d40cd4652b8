"""`batch`: debugger commands, with no screen."""

from contextlib import closing
from typing import TYPE_CHECKING, Any

import click

from ..engine.errors import MicrogptError
from .options import commands_option, given, json_option, make_run, settings_options
from .output import note, progress_bar, say, say_json
from .reopen import open_option, open_saved, run_script_option, take_launcher
from .scripts import OWN_SETTINGS, ScriptCommand, effects_options, open_script

if TYPE_CHECKING:
    from ..engine.debugger.debugger import Debugger


@click.command(cls=ScriptCommand)
@settings_options
@open_option
@click.option("--script", metavar="SCRIPT", help="Debug your own script. This executes it.")
@run_script_option
@effects_options
@commands_option
@json_option
def batch(commands: tuple[str, ...], as_json: bool, **options: Any) -> None:
    """Run debugger commands, with no screen. `-x help` lists them."""
    from ..screenshot import execute

    if not commands:
        raise click.UsageError("batch needs at least one -x COMMAND; try -x help")
    with closing(_debugger(options)) as debugger:
        for line in commands:
            try:
                with progress_bar() as progress:
                    result = execute(debugger, line, progress)
            except MicrogptError as error:
                if as_json:
                    say_json({"error": str(error)})
                raise MicrogptError(str(error)) from error
            if as_json:
                say_json(result.data)
            elif result.text:
                say(result.text)


def _debugger(options: dict[str, Any]) -> "Debugger":
    from ..engine.debugger.debugger import Debugger

    launcher, file, arguments = take_launcher(options), *map(options.pop, ("open", "arguments"))
    if arguments and (file or not options["script"]):
        raise click.UsageError(f"{arguments[0]} needs --script" + ", and no --open" * bool(file))
    if file:
        return open_saved(file, options, launcher)
    if script := options.pop("script"):
        if given(options):
            raise click.UsageError(OWN_SETTINGS)
        with progress_bar() as progress:
            return open_script(script, arguments, launcher)(progress)
    run = make_run(options)
    if run.warning:
        note(run.warning)
    return Debugger(run, launcher=launcher)
