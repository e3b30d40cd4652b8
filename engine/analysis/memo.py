"""Results that are kept for as long as their run is, which never changes."""

from collections.abc import Hashable
from typing import Any
from weakref import WeakKeyDictionary

from ..recording.timeline import Run

_memos: WeakKeyDictionary[Run, dict[Hashable, dict[Any, Any]]] = WeakKeyDictionary()


def memo(run: Run, name: Hashable) -> dict[Any, Any]:
    """The same dictionary each time. What goes in it must not refer to the run."""
    return _memos.setdefault(run, {}).setdefault(name, {})
