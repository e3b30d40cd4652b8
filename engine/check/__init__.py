"""Looking for the mistakes in a script."""
