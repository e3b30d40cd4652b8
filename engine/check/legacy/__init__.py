"""A user's own script: running it in a child process, checking it, and starting a new one."""
