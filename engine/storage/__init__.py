"""The files that users keep and share: saved moments, weights, tables and graphs."""
