"""Opening the user's editor at a line."""

import json
import os
import shlex
import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path, PureWindowsPath

from ..errors import CommandError, InputError
from ..recording.cells import is_notebook
from ..start import source_text

SPELLINGS = {
    "--goto {file}:{line}": "code code-insiders codium cursor windsurf",
    "{file}:{line}": "subl sublime_text zed hx helix",
    "--line {line} {file}": "pycharm pycharm64 charm idea kate mate",
    "-n{line} {file}": "notepad++",
    "{file}": "notepad wordpad write open xdg-open idle thonny spyder edit",
}
"""Editors that don't take the usual `+LINE FILE`."""


def editor_command(file: str, line: int) -> list[str]:
    words = _chosen_editor()
    name = PureWindowsPath(words[0]).stem.lower()
    spelling = next((s for s in SPELLINGS if name in SPELLINGS[s].split()), "+{line} {file}")
    line = _line_in_notebook(file, line) if is_notebook(file) else line
    return [*words, *(word.format(file=file, line=line) for word in spelling.split())]


def find_editor() -> str:
    name = _chosen_editor()[0]
    if not (program := shutil.which(os.path.expanduser(name))):
        raise CommandError(f"can't find the editor {name}: name yours in VISUAL or EDITOR")
    return program


def run_editor(command: list[str]) -> None:
    """It has the terminal until it ends. Our standard output is kept for results."""
    try:
        status = subprocess.call([find_editor(), *command[1:]], stdout=2)
    except OSError as error:
        raise CommandError(f"can't start the editor {command[0]}: {error.strerror}") from error
    if status:
        ending = f"exited with status {status}" if status > 0 else "was stopped"
        raise CommandError(f"{command[0]} {ending}, so nothing was reloaded")


def _chosen_editor() -> list[str]:
    is_windows = sys.platform == "win32"
    text = os.environ.get("VISUAL", "").strip() or os.environ.get("EDITOR", "").strip()
    if not text and not os.isatty(0):
        raise CommandError("there is no terminal to edit in: name an editor in VISUAL or EDITOR")
    text = text or ("notepad" if is_windows else "nano" if shutil.which("nano") else "vi")
    if shutil.which(text):  # a path with spaces, and no quotes
        return [text]
    try:
        words = shlex.split(text, posix=not is_windows)
    except ValueError as error:
        raise CommandError(f"can't read the editor's command {text!r:.80}: {error}") from error
    return [word.strip('"') for word in words] if is_windows else words


def _line_in_notebook(file: str, line: int) -> int:
    """An editor shows the JSON, where each line of code is a string."""
    with suppress(InputError, OSError, IndexError):
        code = source_text(file).split("\n")
        wanted = json.dumps(code[line - 1], ensure_ascii=False)[:-1]
        lines = Path(file).read_text("utf-8", "replace").split("\n")
        spellings = wanted + '\\n",', wanted + '"'
        found = [n for n, text in enumerate(lines, 1) if text.strip() in spellings]
        return found[code[: line - 1].count(code[line - 1])]
    return 1
