"""An update: which way one parameter moved and what pushed it, or how far whole matrices did."""

import math
import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..analysis.sizes import changes, size_of
from ..analysis.update import Formula, formulas, gradient_used, is_overruled
from ..model import gpt
from ..model.settings import Settings
from ..recording.episode import Episode
from ..recording.labels import label
from ..recording.moment import Moment
from ..text import counted, number
from .explanation import Explanation, clipped, compose, short_name

ADAM = (
    "Adam keeps two running averages for each weight: m, of its gradient, and v, of its gradient "
    "squared. Both start at 0, which m_hat and v_hat correct for. The weight moves against m_hat, "
    "divided by √v_hat, so the step depends on how steady the gradient has been and hardly on its "
    "size. lr_t scales the step."
)
ANY_OPTIMIZER = (
    "An optimizer uses the gradients to change the weights. Moving a weight a little against its "
    "gradient lowers the loss on the document that the gradient came from."
)


def explain_update(episode: Episode, param: int) -> Explanation:
    assert episode.update
    name = clipped(label(episode, param))
    old, new = float(episode.graph.data[param]), float(episode.update.data[param])
    if is_overruled(episode, param):
        what = f"{name} becomes {number(new)}, because you set it."
        change = f"{name}: {number(old, 6)} → {number(new, 6)}"
        return compose(what, "The optimizer's own step is overruled.", [change], ANY_OPTIMIZER)
    what = f"{name} stays at {number(new)}."
    if new != old:
        what = f"{name} {'rises' if new > old else 'falls'} by {number(abs(new - old))}"
        what += f" to {number(new)}."
    found, grad = formulas(episode, param), gradient_used(episode, param)
    lines = [line for formula in found for line in _lines(formula)]
    if grad is None:
        return compose(what, "The update didn't read its gradient.", lines, ANY_OPTIMIZER)
    adam = _why_adam(episode, param, grad, found[-1])
    why = adam or f"Its gradient was {number(grad)}."
    if episode.backward and grad != (left := episode.backward.grad[param]):
        why = f"The script changed its gradient from {number(left)} to {number(grad)} first."
    return compose(what, why, lines, ADAM if adam else ANY_OPTIMIZER)


def _lines(formula: Formula) -> list[str]:
    result = "" if formula.result is None else number(formula.result)
    numbers = " = ".join(filter(None, [formula.worked, result]))
    sides = filter(None, [formula.text, numbers])
    return [f"{'' if i else formula.name:6} = {side}" for i, side in enumerate(sides)]


def _why_adam(episode: Episode, param: int, grad: float, step: Formula) -> str:
    """Empty unless the step has Adam's names, and the model's own `adam` gives the same numbers."""
    update, old = episode.update, float(episode.graph.data[param])
    named = {"lr_t", "m_hat", "v_hat"} <= {*re.findall(r"\w+", step.text)}
    if not (named and episode.moments and update and update.moments and update.working):
        return ""
    working: Any = update.working(param)
    m_before, v_before = (float(average[param]) for average in episode.moments)
    given = {name: working[name] for name in ("beta1", "beta2", "eps_adam") if name in working}
    rate = working.get("lr_t", math.nan)
    settings = Settings(**given, learning_rate=rate, num_steps=10**30)  # lr_t has already decayed
    try:
        new, m, v, *_ = gpt.adam(old, grad, m_before, v_before, episode.number - 1, settings)
    except (ValueError, ArithmeticError):
        return ""
    recorded = [numbers[param] for numbers in (update.data, *update.moments)]
    if not np.allclose([new, m, v], recorded, rtol=1e-14, atol=0):
        return ""
    moved = update.data[param] - old
    if grad == 0 and m == 0:
        return "It has no gradient from this document, and no momentum from earlier ones."
    if rate == 0:
        return "The learning rate is 0, so nothing moves."
    if moved == 0:
        return "The step is too small to change the number."
    if rate < 0:
        return f"The learning rate is negative, and its gradient was {number(grad)}."
    if grad == 0:
        return f"Its gradient is 0, but momentum from earlier documents (m = {number(m)}) moves it."
    if (grad > 0) == (moved > 0):
        return f"Its gradient, {number(grad)}, asks for the opposite, but momentum outweighs it."
    said = f"The weight moves against its gradient, {number(grad)}"
    if episode.number == 1 and math.isclose(abs(moved), rate, rel_tol=0.01):
        return f"{said}; a first step is about lr_t, however steep the slope."
    if m_before == 0 or settings.beta1 == 0:
        return f"{said}, with no momentum from before."
    if (m_before > 0) == (grad > 0):
        return f"{said}, and momentum agrees."
    return f"{said}, which outweighs its momentum."


def explain_matrices(moment: Moment, matrices: Sequence[str]) -> Explanation:
    """How far the update has moved them."""
    moves = {name: changes(moment, moment.episode.parameters[name]).ravel() for name in matrices}
    every = np.concatenate(list(moves.values()))
    done = every[~np.isnan(every)]
    names = ", ".join(clipped(short_name(name)) for name in matrices[:4]) + "…" * (len(moves) > 4)
    count = counted(len(every), "weight")
    count = count if len(done) == len(every) else f"{len(done):,} of {count} so far"
    what = f"The update moves {names} ({count}), typically by {number(size_of(done), 2)}"
    what += f" and at most by {number(np.abs(done).max(initial=0), 2)}."
    still = int((done == 0).sum())
    lines = [
        f"{name}: moved by {number(size_of(moved), 3)}"
        for name, moved in list(moves.items())[:12]
        if not np.isnan(moved).all()
    ]
    why = f"{still:,} of them didn't move." if still else ""
    if not done.any():
        what, why = f"The update has reached {names} ({count}), and has moved nothing.", ""
    return compose(what, why, lines, ANY_OPTIMIZER, "A typical move is the root mean square.")
