"""One file a panel. A panel draws a Scene on a Canvas, and keeps only its own cursor."""
