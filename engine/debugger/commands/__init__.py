"""The command language, a file to each family. Importing a file registers its commands."""

from . import aside, helping, moving

__all__ = ["aside", "helping", "moving"]
