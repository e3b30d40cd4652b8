"""The Textual widgets and screens that show a controller."""
