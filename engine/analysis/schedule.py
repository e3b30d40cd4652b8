"""The parts of Adam that depend on nothing but the iteration."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ..arrays import Floats, Ints
from ..model import gpt
from ..model.settings import Settings
from ..recording.edits import Branch, Edit, settings_at


class Schedule(NamedTuple):
    lr_t: Floats
    m_share: Floats
    v_share: Floats
    """1 − beta ** t: how much of its proper size each average has reached since starting at 0."""


def schedule(first: Settings, edits: Sequence[Edit], steps: Ints) -> Schedule:
    """Read off the model's own formula, by giving it every step at once."""
    found = np.empty((3, len(steps)))
    for start in sorted({0, *(edit.episode for edit in edits if isinstance(edit, Branch))}):
        later: Any = steps[steps >= start]
        _, m, v, m_hat, v_hat, lr_t = gpt.adam(0, 1, 0, 0, later, settings_at(first, edits, start))
        found[:, steps >= start] = lr_t, m / m_hat, v / v_hat
    return Schedule(*found)
