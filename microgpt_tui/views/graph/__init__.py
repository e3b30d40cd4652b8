"""The graph view's panels."""
