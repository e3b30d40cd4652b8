"""Attributes that are worked out when they are first read."""

from collections.abc import Callable
from contextlib import nullcontext
from functools import cached_property
from typing import Any, TypeVar

T = TypeVar("T")


class lazy(cached_property[T]):
    """Python 3.11's `cached_property` has one lock for all instances, so threads that work on
    different episodes would take turns. This one has none, as in later versions."""

    def __init__(self, function: Callable[[Any], T]) -> None:
        super().__init__(function)
        self.lock = nullcontext()
