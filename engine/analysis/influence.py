"""The documents that moved a parameter.

Under SGD a step is a multiple of the gradient. Under momentum or Adam it is a multiple of a fading
sum of gradients, so a document goes on pushing after its own iteration. Either way each step
divides exactly among the documents so far. Which holds, if any, is read from the run's numbers.
"""

import math
from collections.abc import Mapping
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from ..arrays import Floats
from ..progress import Progress, silent
from ..recording.edits import SetWeight
from ..recording.timeline import Run, Step

FEWEST_PARAMETERS = 8
"""With fewer, almost any rule fits."""
GRADIENT = ""
"""Stands beside the names of the optimizer's state."""


class Influence(NamedTuple):
    doc: str
    iteration: int
    """The first one in which this document moves the parameter, from 1."""
    moved: float


class Movement(NamedTuple):
    iterations: int
    total: float
    """How far training moved the parameter: the sum of every document's share."""
    largest: list[Influence]
    is_causal: bool
    """Each share is due to that document's gradient. Otherwise, as with weight decay, it is only
    how far the parameter moved in that document's iterations."""


class FadingFit(NamedTuple):
    fade: float
    gain: float
    is_unique: bool


def movement(run: Run, param: int, end: int, count: int, progress: Progress = silent) -> Movement:
    """The `count` documents that moved a parameter most in the first `end` iterations."""
    moved: list[float] = []
    series: dict[str, list[float]] = {}
    rules: list[dict[str, float]] = []
    previous: Mapping[str, Floats] = {}
    edits = [edit for edit in run.edits if isinstance(edit, SetWeight) and edit.in_update]
    for step in run.steps(0, end, progress):
        progress("following the weight", step.number, end)
        overruled = [edit.param for edit in edits if edit.episode == step.number]
        moved.append(0.0 if param in overruled else step.updated[param] - step.data[param])
        for name, numbers in {GRADIENT: step.grad, **step.state}.items():
            series.setdefault(name, []).append(numbers[param])
        if step.number.bit_count() == 1 and not overruled:  # iterations 1, 2, 4, 8 …
            rules.append(_fading_sums(step, previous))
        if (step.number + 1).bit_count() == 1:
            previous = {name: numbers.copy() for name, numbers in step.state.items()}

    shares, is_causal = np.array(moved), False
    for name, fade in rules[-1].items() if rules else ():
        fades = [rule.get(name, math.inf) for rule in rules]
        steady = all(math.isnan(other) or abs(other - fade) < 1e-6 for other in fades)
        if steady and len(series[name]) == len(moved):
            split = _split(shares, np.array(series[name]), np.array(series[GRADIENT]), fade)
            if abs(split.sum() - shares.sum()) <= 1e-9 * np.abs(shares).sum():
                shares, is_causal = split, True
                break

    first = run.episode(0, progress)
    in_batches = first is not None and len(first.documents) > 1
    by_doc: dict[str | int, Influence] = {}
    for index in np.flatnonzero(shares).tolist():
        doc = None if in_batches else run.doc(index)
        key = index if doc is None else doc
        unnamed = "a batch of documents" if in_batches else "an unknown document"
        known = by_doc.get(key) or Influence(unnamed if doc is None else doc, index + 1, 0.0)
        by_doc[key] = known._replace(moved=known.moved + float(shares[index]))
    largest = sorted(by_doc.values(), key=lambda share: -abs(share.moved))[:count]
    return Movement(len(moved), float(shares.sum()), largest, is_causal)


def _split(moved: Floats, sums: Floats, grads: Floats, fade: float) -> Floats:
    """By iteration: how far its gradient moves the parameter, then and in all later steps."""
    fade = 0.0 if math.isnan(fade) else fade
    added = np.where(grads == 0, 0, sums - fade * np.append(0, sums[:-1]))
    per_unit = np.divide(moved, sums, out=np.zeros(len(sums)), where=sums != 0)
    reach = list(accumulate(per_unit[::-1].tolist(), lambda later, now: now + fade * later))
    shares: Floats = added * np.array(reach[::-1])
    return shares


def _fading_sums(step: Step, previous: Mapping[str, Floats]) -> dict[str, float]:
    """The fading sums of gradients that this step is a multiple of, each with the factor by which
    it fades. That is NaN while the sum has no past."""
    if len(step.data) < FEWEST_PARAMETERS:
        return {}
    found = {GRADIENT: 0.0} if _is_multiple(step, GRADIENT) else {}
    for name, now in step.state.items():
        before = previous.get(name, 0 * now)
        if (fit := fading_fit(before, step.grad, now)) and _is_multiple(step, name):
            found[name] = fit.fade if before.any() else math.nan
    return found


def fading_fit(before: Floats, added: Floats, after: Floats) -> FadingFit | None:
    """If after = fade × before + gain × added, for every parameter alike."""
    terms = np.stack([before, added], axis=1)
    if not np.isfinite([before, added, after]).all():
        return None
    factors, _, rank, _ = np.linalg.lstsq(terms, after)
    fits = np.abs(terms @ factors - after).max() <= 1e-9 * np.abs(after).max()
    return FadingFit(float(factors[0]), float(factors[1]), bool(rank == 2)) if fits else None


def _is_multiple(step: Step, name: str) -> bool:
    """Whether every parameter moves by the same multiple of this, or else by a multiple that only
    shrinks as another part of the state grows, as with Adam's v."""
    numbers, moved = step.state.get(name, step.grad), step.updated - step.data
    if moved[numbers == 0].any():
        return False
    live = np.abs(numbers) > 1e-200
    multiples = moved[live] / numbers[live] * np.sign(moved @ numbers)
    rounding = 1e-15 * (np.abs(step.data) + np.abs(step.updated))[live] / np.abs(numbers[live])
    low, high = multiples - rounding, multiples + rounding
    if low.max(initial=0) <= high.min(initial=np.inf):
        return True
    orders = (np.argsort(other[live]) for key, other in step.state.items() if key != name)
    return high.min() >= 0 and any(
        (low[order] <= np.minimum.accumulate(high[order])).all() for order in orders
    )
