"""The data view's panels."""
