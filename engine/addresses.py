"""`id`, without its audit event: under a script's overlay, that makes it six times as slow."""

from collections.abc import Callable

address: Callable[[object], int] = object.__hash__
