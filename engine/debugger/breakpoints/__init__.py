"""Breakpoints and watchpoints, and the search for where they stop."""
