"""The command language, a file to each family. Importing a file registers its commands."""

from . import aside, explaining, helping, moving, printing

__all__ = ["aside", "explaining", "helping", "moving", "printing"]
