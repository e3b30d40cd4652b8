"""Documents and tokens: where they come from and how they are read."""
