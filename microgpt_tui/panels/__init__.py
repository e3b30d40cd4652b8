"""A folder for each view. A panel draws a Scene on a Canvas, and keeps only its own cursor."""
