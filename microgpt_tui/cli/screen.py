"""Runs the app on the terminal."""

import os
import sys
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from ..engine.errors import InputError
from ..engine.progress import Progress

if TYPE_CHECKING:
    from ..engine.debugger.debugger import Debugger


def need_terminal() -> None:
    if not (sys.stdin and sys.stdin.isatty() and sys.stderr.isatty()):
        raise InputError("the debugger needs a terminal; without one, use `microgpt-tui batch`")


def show(title: str, start: Callable[[Progress], "Debugger"], commands: Sequence[str] = ()) -> None:
    """Open the app. `start` runs once the screen is up, and its error ends the program."""
    need_terminal()
    # Read as Textual is imported. With the kitty protocol, a bare Shift is a key press, and
    # text from an input method arrives as escape codes.
    os.environ["TEXTUAL_DISABLE_KITTY_KEY"] = "1"
    from ..app import DebuggerApp

    for name in "COLUMNS", "LINES":  # Textual would believe these over the window
        os.environ.pop(name, None)
    sys.setswitchinterval(0.001)  # a key needn't wait long for work in another thread
    app = DebuggerApp(title, start, commands)
    try:
        app.run()
    finally:
        app.controller.close()
    if isinstance(app.return_value, Exception):
        raise app.return_value
    sys.exit(app.return_code)
