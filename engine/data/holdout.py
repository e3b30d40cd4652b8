"""Setting documents aside, for no run to train on."""

from dataclasses import replace
from numbers import Real
from random import Random

from ..errors import InputError
from .dataset import Dataset, Holdout


def hold_out(dataset: Dataset, share: float) -> Dataset:
    """Only the data and the share decide which documents go. All copies of one go together."""
    if isinstance(share, bool) or not isinstance(share, Real) or not 0 <= share < 1:
        raise InputError(f"--holdout is a share from 0 to below 1, such as 0.1, not {share!r:.40}")
    whole = dataset.whole
    if not share:
        return whole
    distinct = sorted(set(whole.docs))
    if len(distinct) < 2:
        raise InputError(f"{whole.name} needs two different documents for one to be held out")
    Random(0).shuffle(distinct)
    held = distinct[: max(1, min(len(distinct) - 1, round(share * len(distinct))))]
    gone = set(held)
    kept = tuple(doc for doc in whole.docs if doc not in gone)
    return replace(whole, docs=kept, holdout=Holdout(float(share), tuple(held), whole))
