"""Compiled loops over a graph. Imported only when first needed, since Numba is slow to load."""
