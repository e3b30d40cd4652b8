"""The screen without a terminal: figures for `export`, `batch` and Python."""

from functools import partial

from .engine.debugger.command import COMMANDS, Result
from .engine.debugger.commands.help import describe
from .engine.debugger.debugger import Debugger
from .engine.debugger.figure import Figure
from .engine.progress import Progress, silent
from .views import ANSWERED_IN, answering

WITHOUT_SCREEN = "view", "inspect"
"""The screen's own commands that choose what a figure shows."""


def execute(debugger: Debugger, line: str, progress: Progress = silent) -> Result:
    """Run a command, and leave `debugger.look` as the screen would be after it."""
    debugger.screenshot = partial(svg, debugger)
    name, *rest = line.split(maxsplit=1) or [""]
    if name == "help":
        return _help("".join(rest).strip())
    result = None if name in WITHOUT_SCREEN else debugger.execute(line, progress)
    if result and answering(line) not in ANSWERED_IN:
        return result
    from .screen.commands import SCREEN_COMMANDS
    from .screen.controller import Controller

    screen = Controller.offscreen(debugger)
    if result:
        screen.show_answer(name, result.data)
    else:
        SCREEN_COMMANDS[name].action(screen, "".join(rest).strip())
    look = debugger.look = screen.look
    return result or Result({"view": look.view, "panel": look.panel, "node": debugger.selected})


def _help(name: str) -> Result:
    from .screen.commands import every_command

    every = every_command()
    return describe({known: every[known] for known in (*COMMANDS, *WITHOUT_SCREEN)}, name)


def svg(debugger: Debugger, figure: Figure) -> str:
    from .screen.controller import Controller

    return Controller.offscreen(debugger).figure(figure)
