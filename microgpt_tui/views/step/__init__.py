"""The step view's own panels."""
