"""Compiled loops over a tape. Imported only when first needed, since Numba is slow to load."""
