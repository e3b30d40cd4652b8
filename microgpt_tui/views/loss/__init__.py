"""The loss view's panels."""
