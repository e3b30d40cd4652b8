"""Results that are kept for as long as their run or episode is, neither of which changes."""

from collections.abc import Hashable
from typing import Any
from weakref import WeakKeyDictionary

_memos: WeakKeyDictionary[object, dict[Hashable, dict[Any, Any]]] = WeakKeyDictionary()


def memo(owner: object, name: Hashable) -> dict[Any, Any]:
    """The same dictionary each time. What goes in it must not refer to the owner."""
    return _memos.setdefault(owner, {}).setdefault(name, {})
