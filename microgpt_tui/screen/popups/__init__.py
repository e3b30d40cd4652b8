"""What comes up over a view: text and keys. `terminal/popup.py` shows it."""
