"""The command language, a file to each family. Importing a file registers its commands."""

from importlib import import_module

# In the order that help lists them.
FAMILIES = """moves marks variables breakpoints gradients learned overview explain edits branch
compare prompt files scripts diff help"""
for family in FAMILIES.split():
    import_module(f"{__name__}.{family}")
