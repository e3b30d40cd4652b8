"""What the panels of the weights view share."""

import numpy as np

from ...engine.arrays import Floats
from ...widgets.panel import Panel


class GridPanel(Panel):
    """One of several pages of numbers: a matrix, a stage or a layer."""

    def __init__(self) -> None:
        super().__init__()
        self.page, self.pages = self.new_cursor(), 1
        self.values: Floats = np.zeros((0, 0))
        """As last drawn."""
        self.why_blank = "no numbers yet"
        """While all of them are NaN: why, and which key brings some."""
        self._rank = 0

    def pick(self, row: int, column: int = 0) -> None:
        super().pick(row, column)
        self.page.held = True

    @property
    def shows_gradients(self) -> bool:
        return False

    def turn(self, way: int) -> None:
        self.page.move_to((self.page.index + way) % self.pages)

    def find_largest(self) -> int | None:
        """Go to the cell of largest size or, from there, to the next. Returns its rank, from 1."""
        sizes = np.abs(self.values).ravel()
        order = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes == sizes)]
        if not len(order):
            return None
        width, last = self.values.shape[1], self._rank % len(order)
        again = self.held and order[last] == self.row.index * width + self.column.index
        self._rank = (last + 1) % len(order) if again else 0
        self.pick(*divmod(int(order[self._rank]), width))
        return self._rank + 1
