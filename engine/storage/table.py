"""Losses and their documents, as CSV."""

import csv
import io
from collections.abc import Iterator
from itertools import chain, islice, repeat, zip_longest

from ..progress import Progress
from ..recording.timeline import Run

FORMULA_STARTS = tuple("=+-@\t\r＝＋－＠'")
"""What makes a spreadsheet evaluate a cell; and the apostrophe, so that escapes can be undone."""
ROWS_AT_ONCE = 10_000


def loss_table(run: Run, original: Run, progress: Progress) -> Iterator[bytes]:
    """An edited run has the `original` losses in a fourth column."""
    curves = [each.all_losses(progress) for each in ([run, original] if run.edits else [run])]
    total = max(map(len, curves))
    docs = chain(map(run.doc, range(len(curves[0]))), repeat(None))
    losses = zip_longest(*(map(float, curve) for curve in curves))
    rows = (
        (number, loss, as_text(doc or ""), *others)
        for number, (doc, (loss, *others)) in enumerate(zip(docs, losses), 1)
    )
    header = ",".join(["iteration", "loss", "document", "original_loss"][: 2 + len(curves)])
    yield f"{header}\r\n".encode("utf-8-sig")  # Excel needs the byte-order mark to read UTF-8
    for done in range(0, total, ROWS_AT_ONCE):
        progress("writing", done, total)
        text = io.StringIO()
        csv.writer(text, quoting=csv.QUOTE_NONNUMERIC).writerows(islice(rows, ROWS_AT_ONCE))
        yield text.getvalue().encode()


def as_text(doc: str) -> str:
    return f"'{doc}" if doc.startswith(FORMULA_STARTS) else doc
