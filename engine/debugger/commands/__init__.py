"""The command language, a file to each family. Importing a file registers its commands."""

from importlib import import_module

# In the order that help lists them.
for family in "moves variables breakpoints gradients explain edits prompt files help".split():  # noqa: SIM905
    import_module(f"{__name__}.{family}")
