"""The Adam view's panels."""
