"""What the panels of several views are built from."""
