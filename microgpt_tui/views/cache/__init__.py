"""The cache view's panels."""
