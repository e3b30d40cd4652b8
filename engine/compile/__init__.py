"""The tape that a traced model is written to, and the compiled loops that run it."""
