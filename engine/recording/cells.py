"""Naming a line for people, which in a notebook goes by cell.

A notebook runs as one script, with a heading ahead of each cell. `linecache` holds that text.
"""

import linecache
import re
from os.path import abspath

HEADING = re.compile(r"(?:.*  )?# ── cell (\d+) ──$")


def heading_of(cell: int) -> str:
    return f"# ── cell {cell} ──"


def is_notebook(file: str) -> bool:
    return file.lower().endswith(".ipynb")


def cell_of(file: str, line: int) -> tuple[int, int] | None:
    """A notebook's cell, counting every kind from 1, and the line within it."""
    if is_notebook(file):
        lines = linecache.getlines(abspath(file))[:line]
        for back, text in enumerate(reversed(lines)):
            if heading := HEADING.match(text):
                return int(heading[1]), back
    return None


def line_of_cell(file: str, cell: int, line: int) -> int | None:
    """The reverse of `cell_of`."""
    lines = linecache.getlines(abspath(file))
    for number, text in enumerate(lines, 1):
        if (heading := HEADING.match(text)) and int(heading[1]) == cell:
            inside = number + line <= len(lines) and cell_of(file, number + line) == (cell, line)
            return number + line if inside else None
    return None


def line_label(file: str, line: int) -> str:
    """`24`, or in a notebook `cell 3:2`."""
    return "cell {}:{}".format(*cell) if (cell := cell_of(file, line)) else str(line)


def line_words(file: str, line: int) -> str:
    """`line 24`, or `cell 3:2`."""
    return line_label(file, line) if cell_of(file, line) else f"line {line}"


def line_fields(file: str, line: int) -> dict[str, int]:
    """The same, for JSON."""
    return {"cell": cell[0], "line": cell[1]} if (cell := cell_of(file, line)) else {"line": line}
