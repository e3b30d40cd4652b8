"""Results that are kept for as long as their run or episode is, neither of which changes."""

from collections.abc import Callable, Hashable
from functools import wraps
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

K = TypeVar("K")
T = TypeVar("T")
_memos: WeakKeyDictionary[object, dict[Hashable, dict[Any, Any]]] = WeakKeyDictionary()


def memo(owner: object, name: Hashable) -> dict[Any, Any]:
    """The same dictionary each time. What goes in it must not refer to the owner."""
    return _memos.setdefault(owner, {}).setdefault(name, {})


def remembered(function: Callable[[K], T]) -> Callable[[K], T]:
    """Works it out once for each owner."""

    @wraps(function)
    def recall(owner: K) -> T:
        known: dict[None, T] = memo(owner, function)
        return known[None] if known else known.setdefault(None, function(owner))

    return recall
