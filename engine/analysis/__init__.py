"""Questions about a recording: where a number came from, and whether it is right."""
