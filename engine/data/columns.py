"""One column of a .csv or .tsv file. `name` is what the messages call the file."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import chain, islice

from ..errors import InputError
from ..text import visible

WHOLE_LINES = "0"
"""The column that stands for the whole line, as in awk."""
FIRST_ROWS = 100
"""The delimiter and the header are found from this many rows."""
NUMBER = re.compile(r"[-+]?\d[\d.,]*")

Row = list[str]


def read_column(text: str, name: str, column: str | None) -> tuple[list[str], str]:
    """The column's cells, and its heading if it has one."""
    text = re.sub(r"\Asep=.\n", "", text)  # Excel's hint
    delimiter = max("\t,;", key=lambda each: _rows_split(text, each))
    if not _rows_split(text, delimiter):
        delimiter = "\t"  # one column, whose cells may hold commas
    rows = _rows(text, name, delimiter)
    first = list(islice(rows, FIRST_ROWS))
    used = {index for _, row in first for index, cell in enumerate(row) if cell}
    if column is None and (len(used) < 2 or not _rows_split(text, delimiter)):
        return [delimiter.join(filter(None, row)) for _, row in chain(first, rows)], ""

    top = _top([row for _, row in first], max(used, default=0) + 1)
    header = first[top][1] if first else []
    folded = [cell.casefold() for cell in header]
    if column and column.isdecimal() and 0 < int(column[:9]) <= len(header):
        index = int(column[:9]) - 1
        has_header = len(used) > 1 and not _has_number(header)
    elif column and folded.count(column.casefold()) == 1:
        index, has_header = folded.index(column.casefold()), True
    else:
        listed = ", ".join(f"{n} '{visible(cell):.30}'" for n, cell in enumerate(header[:20], 1))
        trouble = f"no single column '{visible(column):.40}'" if column else "several columns"
        raise InputError(
            f"{name} has {trouble}: choose from {listed}{', …' * (len(header) > 20)} "
            "with --column NAME or NUMBER, or use --column 0 for whole lines"
        )
    cells = []
    for line, row in chain(first[top + has_header :], rows):
        if any(row[len(header) :]):
            raise InputError(
                f"{name}, line {line}: more cells than the {len(header)} of the first row; "
                f"put quotes around a cell that holds {delimiter!r}"
            )
        cells += row[index : index + 1]
    return cells, header[index] if has_header else ""


def _top(rows: list[Row], width: int) -> int:
    """Where the table begins: below any title, and any row of headings that span columns."""
    top = next((at for at, row in enumerate(rows) if any(row[1:])), 0)
    if [_has_number(row) for row in rows[top : top + 3]] == [False, False, True]:
        top += not all(rows[top][1:width]) and all(rows[top + 1][:width])
    return top


def _has_number(row: Row) -> bool:
    return any(map(NUMBER.fullmatch, row))


def _rows_split(text: str, delimiter: str) -> int:
    """How many of the first rows have several cells; 0 unless at least half do."""
    lines = filter(str.strip, text[: csv.field_size_limit()].splitlines(keepends=True))
    rows = list(islice(csv.reader(lines, delimiter=delimiter), FIRST_ROWS))
    count = sum(len(row) > 1 for row in rows)
    return count if 2 * count >= len(rows) else 0


def _rows(text: str, name: str, delimiter: str) -> Iterator[tuple[int, Row]]:
    """Each row that isn't blank, with its line number. A line break in a cell becomes a space."""
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=True)
    line = 1
    try:
        for row in reader:
            if any(row := [cell.replace("\n", " ").strip() for cell in row]):
                yield line, row
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"{name}, line {line}: {visible(str(error))}; check its quotes, "
            "or use --column 0 for whole lines"
        ) from None
