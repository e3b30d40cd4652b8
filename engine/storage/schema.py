"""Turning records into JSON and back, by their type hints. Nothing read is trusted."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import fields, is_dataclass
from enum import Enum
from functools import cache
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, get_args, get_origin, get_type_hints

from ..errors import InputError
from ..recording.edits import Ablate, Branch, Force, SetNode, SetWeight

KINDS = {
    SetWeight: "set-weight",
    SetNode: "set-node",
    Ablate: "ablate",
    Force: "force",
    Branch: "branch",
}
"""Records that share a list say which they are, under the key "kind"."""

_hints = cache(get_type_hints)


class Damaged(Exception):
    """What is wrong with a file, as a phrase."""


@contextmanager
def reporting_damage(path: Path) -> Iterator[None]:
    try:
        yield
    except Damaged as error:
        raise InputError(f"{path} is damaged: {error}") from error


def check_version(path: Path, version: object, known: int) -> None:
    if type(version) is not int or version < 1:
        raise Damaged(f"version can't be {version!r:.40}")
    if version > known:
        raise InputError(
            f"{path} is from a newer microgpt-tui (format version {version!r:.20}, "
            f"and this one reads {known}): upgrade to open it"
        )


def to_json(value: Any) -> Any:
    if is_dataclass(value):
        kind = {"kind": KINDS[type(value)]} if type(value) in KINDS else {}
        return kind | {field.name: to_json(getattr(value, field.name)) for field in fields(value)}
    if hasattr(value, "_asdict"):
        return value._asdict()
    return [to_json(item) for item in value] if isinstance(value, list) else value


def from_json(hint: Any, value: Any, what: str) -> Any:
    """`what` names the value in an error message."""
    options = get_args(hint)
    if isinstance(hint, UnionType) and NoneType in options:
        return None if value is None else from_json(options[0], value, what)
    if isinstance(hint, UnionType) and isinstance(value, dict):
        for option in options:
            if value.get("kind") == KINDS[option]:
                return from_json(option, {k: v for k, v in value.items() if k != "kind"}, what)
    elif get_origin(hint) is list and isinstance(value, list):
        return [from_json(options[0], item, f"{what}[{i}]") for i, item in enumerate(value)]
    elif get_origin(hint) is dict and isinstance(value, dict):
        return {key: from_json(options[1], it, f"{what}.{key:.40}") for key, it in value.items()}
    elif is_dataclass(hint) or hasattr(hint, "_fields"):
        if isinstance(value, dict):
            return _record(hint, value, what)
    elif isinstance(hint, type) and issubclass(hint, Enum):
        if value in list(hint):
            return hint(value)
    elif hint is float:
        if type(value) in (int, float) and abs(value) <= sys.float_info.max:
            return float(value)
    elif type(value) is hint:
        return value
    raise Damaged(f"{what} can't be {value!r:.40}")


def _record(hint: Any, value: dict[str, Any], what: str) -> Any:
    hints, prefix = _hints(hint), f"{what}." if what else ""
    if odd := value.keys() ^ hints.keys():
        key = min(odd)
        raise Damaged(f"{prefix}{key:.40} is {'missing' if key in hints else 'not expected'}")
    return hint(**{key: from_json(hints[key], item, prefix + key) for key, item in value.items()})
