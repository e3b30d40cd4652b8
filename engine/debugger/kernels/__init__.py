"""Compiled code that lets a search pass over whole iterations."""
