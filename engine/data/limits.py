"""How large a data set may be."""

MAX_FILE_MEGABYTES = 64
MAX_FILE_BYTES = MAX_FILE_MEGABYTES * 2**20

MAX_VOCABULARY = 20_000
"""Distinct characters, not counting white space."""
