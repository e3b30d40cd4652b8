"""The cursor, and the commands that move it and ask about it."""

from . import commands  # noqa: F401  (importing them fills the table of commands)
