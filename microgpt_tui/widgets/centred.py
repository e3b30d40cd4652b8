"""A panel that is about one node at a time."""

from .panel import Panel


class CentredPanel(Panel):
    _centre: int | None = None
    _placed = False

    def pick(self, row: int, column: int = 0) -> None:
        super().pick(row, column)
        self._placed = True

    def centre_on(self, node: int | None) -> None:
        """Reset the cursor for a new node, unless `pick` was called since the last frame."""
        if node != self._centre and not self._placed:
            self.release()
        self._centre, self._placed = node, False
