"""The weights view's panels."""
