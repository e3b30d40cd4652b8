"""Listing the commands."""

from ...errors import CommandError
from ..command import COMMANDS, Result, command, did_you_mean
from ..debugger import Debugger


@command("help [COMMAND]", "list the commands, or explain one")
def help_command(debugger: Debugger, text: str) -> Result:
    if text and text not in COMMANDS:
        raise CommandError(f"no command {text!r:.40}{did_you_mean(text, COMMANDS)}")
    shown = [COMMANDS[text]] if text else list(COMMANDS.values())
    lines = [f"{found.usage:<28}  {found.summary}" for found in shown]
    return Result({"commands": {found.usage: found.summary for found in shown}}, "\n".join(lines))
