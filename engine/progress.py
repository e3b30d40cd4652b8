"""How long work reports on itself, and how it is stopped."""

from collections.abc import Callable

Progress = Callable[[str, int, int], None]
"""Called as (what, done, total) every few milliseconds; total is 0 when unknown.

The callback may raise `Interrupted`, so callers leave their state whole around each call.
"""


def silent(what: str, done: int, total: int) -> None:
    """The progress callback for callers who don't watch."""
