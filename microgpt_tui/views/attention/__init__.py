"""The attention view's panels."""
