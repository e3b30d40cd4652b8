"""Losses and their documents, as CSV."""

import csv
import io
from collections.abc import Iterator
from itertools import chain, islice, repeat, zip_longest

from ..arrays import Floats
from ..progress import Progress
from ..recording.timeline import Timeline

FORMULA_STARTS = tuple("=+-@\t\r＝＋－＠'")
"""What makes a spreadsheet evaluate a cell; and the apostrophe, so that escapes can be undone."""
ROWS_AT_ONCE = 10_000


def loss_table(timeline: Timeline, original: Floats | None, progress: Progress) -> Iterator[bytes]:
    """The iterations run so far. An edited run has the `original` losses in a fourth column."""
    curves = [timeline.losses] if original is None else [timeline.losses, original]
    total = max(map(len, curves))
    docs = chain(map(timeline.run.doc, range(len(timeline.losses))), repeat(None))
    losses = zip_longest(*(map(float, curve) for curve in curves))
    rows = (
        (number, loss, _as_text(doc or ""), *others)
        for number, (doc, (loss, *others)) in enumerate(zip(docs, losses), 1)
    )
    yield ",".join(["iteration", "loss", "document", "original_loss"][: 2 + len(curves)]).encode()
    yield b"\r\n"
    for done in range(0, total, ROWS_AT_ONCE):
        progress("writing", done, total)
        text = io.StringIO()
        csv.writer(text, quoting=csv.QUOTE_NONNUMERIC).writerows(islice(rows, ROWS_AT_ONCE))
        yield text.getvalue().encode()


def _as_text(doc: str) -> str:
    return f"'{doc}" if doc.startswith(FORMULA_STARTS) else doc
