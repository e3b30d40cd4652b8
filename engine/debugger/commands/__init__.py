"""The command language, a file to each family. Importing a file registers its commands."""

from . import aside, asking, editing, explaining, helping, keeping, moving, printing, stopping

__all__ = [
    "aside",
    "asking",
    "editing",
    "explaining",
    "helping",
    "keeping",
    "moving",
    "printing",
    "stopping",
]
