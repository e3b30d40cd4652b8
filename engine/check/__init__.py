"""Looking for mistakes in a user's script."""
