"""The source of a script or a notebook, and how to name a place in it.

A notebook becomes one script under its own file name, with a comment line ahead of each cell.
"""

import ast
import json
import linecache
import os
import re
import warnings
from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache
from importlib.util import decode_source
from os.path import abspath
from pathlib import Path
from types import CodeType

from ..errors import InputError
from ..recording.cells import heading_of, is_notebook, line_label

MAGIC = re.compile(r"(\s*)(?:([\w, ]+=)\s*)?([%!?].*|[\w.]+\?\??|(?:pip|conda|cd|ls|pwd)\b.*)$")
TIMED = re.compile(r"%(?:time|timeit|prun)\s+(?:-\w\s*\d*\s+)*(.+)")
PYTHON_CELLS = "%%time", "%%timeit", "%%capture", "%%prun"
"""Cell magics whose body is Python, to be run once."""
FUTURE = "from __future__ import annotations"


def shown(file: str) -> str:
    """A path as the user would write it."""
    path = Path(file).absolute()
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)


def place(file: str, line: int, name: str | None = None) -> str:
    """`mine.py:24` or `mine.ipynb:cell 3:2`. `name` stands in for the file's path."""
    return f"{name or shown(file)}:{line_label(file, line)}"


def read_source(script: str) -> str:
    """The Python to run. From here on, `linecache` has this text under the absolute path."""
    source = source_text(script)
    remember(script, source)
    return source


def source_text(script: str) -> str:
    try:
        data = Path(script).read_bytes()
        return _notebook(script, data) if is_notebook(script) else decode_source(data)
    except OSError as error:
        raise InputError(f"can't read {script}: {error.strerror}") from error
    except (SyntaxError, ValueError) as error:
        raise InputError(f"{script} is not a Python script in UTF-8") from error


def remember(script: str, source: str) -> None:
    file = abspath(script)
    lines = [line + "\n" for line in source.removesuffix("\n").split("\n")]
    linecache.cache[file] = len(source), None, lines, file


def changed_files(files: Mapping[str, str]) -> list[str]:
    """Those that no longer hold this text. It is quick enough to ask before every frame."""
    changed = []
    for file, text in files.items():
        with suppress(OSError, InputError):  # an editor may be half-way through saving it
            status = os.stat(file)
            now = _text_when(file, (status.st_mtime_ns, status.st_size, status.st_ino))
            changed += [file] * (now.rstrip() != text.rstrip())
    return changed


@lru_cache(maxsize=256)
def _text_when(file: str, stamp: object) -> str:
    return source_text(file)


def compile_script(script: str) -> CodeType:
    source, file = read_source(script), abspath(script)
    try:
        with warnings.catch_warnings(action="ignore"):
            return compile(source, file, "exec", dont_inherit=True)
    except SyntaxError as error:
        where = place(file, error.lineno, script) if error.lineno else script
        raise InputError(f"{where}: syntax error: {error.msg}") from error
    except ValueError as error:
        raise InputError(f"{script} is not a Python script") from error


def _notebook(script: str, data: bytes) -> str:
    try:
        notebook = json.loads(data)
        language = notebook.get("metadata", {}).get("kernelspec", {}).get("language", "python")
        cells = {
            number: re.split(r"\r\n|\r|\n", "".join(cell["source"]).rstrip())
            for number, cell in enumerate(notebook["cells"], 1)
            if cell["cell_type"] == "code"
        }
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise InputError(f"{script} is not a Jupyter notebook (format 4)") from error
    if not str(language).lower().startswith("python"):
        raise InputError(f"{script} is a notebook in {language}, not Python")
    lines = [line for n, cell in cells.items() for line in (heading_of(n), *_python(cell))]
    ahead = [FUTURE] * (FUTURE in lines)
    ahead += ["display = print"] * any("display(" in line for line in lines)
    lines = [f"# {line}" if line == FUTURE else line for line in lines]
    if ahead:
        lines[0] = f"{'; '.join(ahead)}  {lines[0]}"
    return "\n".join(lines) + "\n"


def _python(lines: list[str]) -> list[str]:
    """A cell, line for line, without what only IPython understands."""
    top = next((n for n, line in enumerate(lines) if line.strip()), 0)
    magic, *words = lines[top].split() or [""]
    if magic in PYTHON_CELLS:
        lines[top] = f"# {lines[top]}"
    elif magic.startswith("%%"):
        skipped = [f"# {line}" for line in lines]
        if magic in ("%%writefile", "%%file") and words:
            text, mode = "\n".join([*lines[top + 1 :], ""]), "a" if "-a" in words else "w"
            opening = f"open({words[-1]!r}, {mode!r}, encoding='utf-8')"
            skipped[top] = f"with {opening} as _file: _file.write({text!r})"
        return skipped
    # Only a line that Python rejects is a magic: `%` and `!` may begin a line of a string.
    for _ in range(len(lines)):
        number = _rejected(lines)
        if number is None or not (found := MAGIC.match(lines[number])):
            break
        indent, target, command = found[1], found[2] or "", found[3]
        if timed := TIMED.match(command):
            lines[number] = f"{indent}{target} {timed[1]}" if target else indent + timed[1]
        else:
            lines[number] = f"{indent}{f'{target} []' if target else 'pass'}  # skipped: {command}"
            while lines[number].endswith("\\") and (number := number + 1) < len(lines):
                lines[number] = f"# {lines[number]}"
    return lines


def _rejected(lines: list[str]) -> int | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            ast.parse("\n".join(lines))
    except SyntaxError as error:
        return min(error.lineno or 1, len(lines)) - 1
    return None
