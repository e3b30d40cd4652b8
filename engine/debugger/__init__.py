"""The cursor, and the commands that move it and ask about it."""
