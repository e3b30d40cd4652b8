"""The parts of Adam that depend on nothing but the iteration."""

from typing import Any, NamedTuple

import numpy as np

from ..arrays import Floats, Ints
from ..model import gpt
from ..model.settings import Settings


class Schedule(NamedTuple):
    lr_t: Floats
    m_share: Floats
    v_share: Floats
    """1 − beta ** t: how much of its proper size each average has reached since starting at 0."""


def schedule(settings: Settings, steps: Ints) -> Schedule:
    """Read off the model's own formula, by giving it every step at once."""
    every_step: Any = steps
    _, m, v, m_hat, v_hat, lr_t = gpt.adam(0, 1, 0, 0, every_step, settings)
    return Schedule(*np.array([lr_t, m / m_hat, v / v_hat]))
