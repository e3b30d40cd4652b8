"""Panels that come up over any view."""
