"""Listing the commands."""

from ...errors import CommandError
from ..command import COMMANDS, Result, command, did_you_mean
from ..debugger import Debugger


@command("help [COMMAND]", "list the commands, or explain one")
def help_command(debugger: Debugger, text: str) -> Result:
    return describe({name: (found.usage, found.summary) for name, found in COMMANDS.items()}, text)


def describe(commands: dict[str, tuple[str, str]], name: str) -> Result:
    """The usage and summary of one command or, with no name, of all."""
    if name and name not in commands:
        raise CommandError(f"no command {name!r:.40}{did_you_mean(name, commands)}")
    shown = dict([commands[name]] if name else commands.values())
    lines = [f"{usage:<28}  {summary}" for usage, summary in shown.items()]
    return Result({"commands": shown}, "\n".join(lines))
