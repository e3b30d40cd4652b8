"""Finding the settings with which the original's Adam comes nearest to a script's updates."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ..arrays import Floats
from ..model import gpt
from ..model.settings import Settings
from ..recording.timeline import Step

USUAL = {
    "learning_rate": (1e-5, 0.5, min),
    "eps_adam": (0, 1.1e-5, min),
    "beta1": (0.5, 1, min),
    "beta2": (0.5, 1, max),
}
"""Where each setting tends to lie, and which of several numbers there is likeliest to be it."""
POWERS = {"beta1": 1, "beta2": 2}
"""Of the gradient, in the average that each governs."""
FITTED = (*USUAL, "num_steps")
WEIGHTS_FITTED = 400
FEWEST_STEPS = 20
"""A smaller number may stand in a script for any reason."""


def adam_settings(
    steps: Sequence[Step],
    stated: set[float],
    used: set[float],
    planned: int | None,
    count_steps: Callable[[], int],
) -> Settings:
    """From the first few steps: any settings that give those are the script's. If none do, there
    is a slip, and it mustn't pass for a setting. Then only the numbers that are `used` in the
    update are believed. `stated` is every number written in the script."""
    fitted = _fit(steps[:2], Settings())
    length = round(fitted.num_steps)
    is_stated = length in stated and math.isclose(length, fitted.num_steps, rel_tol=1e-6)
    if not (is_stated and length >= (planned or FEWEST_STEPS)):
        length = planned or count_steps()
    settings = Settings(num_steps=length)
    free, believed = dict[str, Any](), dict[str, Any]()
    for name, (low, high, choose) in USUAL.items():
        value, usual = getattr(fitted, name), getattr(settings, name)
        exact = [x for x in stated if math.isclose(x, value, rel_tol=1e-6)]
        free[name] = exact[0] if exact else float(f"{value:.9g}")
        offers = [x for x in used if low < x < high] or [usual]
        sure = [x for x in (free[name], usual) if x in offers]
        sure[:0] = [x for x in offers if name in POWERS and _averages(steps[0], x, POWERS[name])]
        believed[name] = sure[0] if sure else choose(offers)
    for choice in believed, free:
        if np.abs(_errors(steps, settings._replace(**choice))).max(initial=0) < 1e-7:
            return settings._replace(**choice)
    return settings._replace(**believed)


def _averages(first: Step, beta: float, power: int) -> bool:
    """Whether the optimizer keeps such an average, judged by its first step."""
    return any(
        np.allclose(x, (1 - beta) * first.grad**power, 1e-9, 0) for x in first.state.values()
    )


def _errors(steps: Sequence[Step], settings: Settings) -> Floats:
    """How far the size of each weight's move is from the original's, as a logarithm."""
    some = slice(None, None, len(steps[0].data) // WEIGHTS_FITTED + 1)
    m = v = 0.0
    errors = []
    with np.errstate(all="ignore"):
        for index, step in enumerate(steps):
            moved = np.abs(step.updated - step.data)[some]
            due, m, v, *_ = gpt.adam(0.0, step.grad[some], m, v, index, settings)  # type: ignore[arg-type]
            errors.append(np.log(moved / np.abs(due))[moved > 1e-7])
    return np.asarray(np.nan_to_num(np.concatenate(errors), posinf=0, neginf=0))


def _fit(steps: Sequence[Step], start: Settings) -> Settings:
    """Gauss-Newton, on scales that keep each setting in its range."""

    def settings(x: Floats) -> Settings:
        rate, eps, rest1, rest2 = np.exp(np.clip(x[:4], -34, [5, 0, -1e-9, -1e-9])).tolist()
        values: tuple[Any, ...] = rate, eps, 1 - rest1, 1 - rest2, 1 / (x[4] or 1e-30)
        return start._replace(**dict(zip(FITTED, values)))

    x = np.log([start.learning_rate, start.eps_adam, 1 - start.beta1, 1 - start.beta2, 1])
    x[4] = 1 / max(2, start.num_steps)
    for _ in range(30):
        errors = _errors(steps, settings(x))
        if np.abs(errors).max(initial=0) < 1e-12:
            break
        slopes = [(_errors(steps, settings(x + d)) - errors) / 1e-6 for d in np.eye(5) * 1e-6]
        move = np.linalg.lstsq(np.transpose(slopes), -errors, rcond=1e-8)[0]
        x += np.clip(move, [-1, -2, -0.5, -0.5, -0.1], [1, 2, 0.5, 0.5, 0.1])
    return settings(x)
