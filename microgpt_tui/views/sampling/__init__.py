"""The sampling view's panels."""
