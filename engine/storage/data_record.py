"""How a saved moment names its data, and how the data is found again."""

import os
from dataclasses import dataclass, replace
from pathlib import Path

from ..data import makemore
from ..data.dataset import Dataset
from ..data.documents import parse
from ..data.loading import BUILTIN, MAKEMORE, PIPED, PIPED_NAME, Source, load_dataset
from ..errors import InputError
from ..text import visible


@dataclass(frozen=True)
class DataRecord:
    source: str
    """A list's name, PIPED, or a path that begins with ./ or ~/ or is absolute."""
    encoding: str | None
    column: str | None
    fingerprint: str
    text: str | None
    """Piped data itself, since there is no file to read again."""


def record_of(dataset: Dataset, folder: Path) -> DataRecord:
    """For a file in `folder`."""
    source = dataset.source
    if source not in (BUILTIN, MAKEMORE, PIPED):
        source = recorded_path(source, folder)
    text = "\n".join(dataset.docs) if source == PIPED else None
    return DataRecord(source, dataset.encoding, dataset.column, dataset.fingerprint, text)


def find_data(
    record: DataRecord,
    saved: Path,
    data: Source | None = None,
    encoding: str | None = None,
    column: str | int | None = None,
) -> Dataset:
    """The data that the file `saved` was made with. Only the user's own `data` can download."""
    encoding = encoding or record.encoding
    column = record.column if column is None else column
    if data is not None or record.source == BUILTIN or record.text is not None:
        if data is None and record.text is not None:
            docs = parse(record.text.encode(errors="replace"), str(saved))
            dataset = Dataset(PIPED_NAME, PIPED, docs)
        else:
            dataset = load_dataset(BUILTIN if data is None else data, encoding, column)
        if dataset.fingerprint != record.fingerprint:
            raise _different(saved, dataset.name)
        return dataset
    trouble, is_cached = None, record.source == MAKEMORE
    places = [makemore.cache_file()] if is_cached else places_of(record.source, saved.parent)
    for path in filter(os.path.isfile, places):
        try:
            dataset = load_dataset(path, None if is_cached else encoding, column)
        except InputError as error:
            trouble = trouble or InputError(f"can't use the data that {saved} names: {error}")
            continue
        if dataset.fingerprint != record.fingerprint:
            trouble = trouble or _different(saved, str(path))
        elif is_cached:
            return replace(dataset, name="makemore names", source=MAKEMORE)
        else:
            return dataset
    if is_cached:
        raise InputError(
            f"{saved} was saved with the makemore names, which aren't on this machine: "
            "add --data makemore to download them"
        )
    raise trouble or InputError(
        f"can't find {visible(Path(record.source).name):.80}, the data that {saved} was saved "
        "with: put it beside that file, or name it with --data"
    )


def recorded_path(file: str, folder: Path) -> str:
    """For a file in `folder`. It is relative where it can be, to keep folders private."""
    path = Path(file).parent.resolve() / Path(file).name
    for sign, base in (".", folder), ("~", Path.home()):
        if path.is_relative_to(base := base.resolve()):
            return f"{sign}/{path.relative_to(base).as_posix()}"
    return path.as_posix()


def places_of(source: str, folder: Path) -> list[Path]:
    """Where to look for a recorded path."""
    recorded = Path.home() / source[2:] if source.startswith("~/") else folder / source
    places = [folder / recorded.name, recorded, Path(recorded.name)]
    is_network_share = recorded.drive.startswith("\\\\") and recorded.drive != folder.drive
    return [place for place in places if not (is_network_share and place is recorded)]


def _different(saved: Path, name: str) -> InputError:
    return InputError(
        f"{saved} was saved with different data: the documents of {name} don't match its "
        "fingerprint. Name the right file with --data"
    )
