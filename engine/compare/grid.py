"""Comparing settings of the built-in model."""

import math
from collections.abc import Sequence
from functools import partial
from itertools import product

from ..analysis.held_out import held_out_documents, letter_pairs, split_of
from ..data.holdout import hold_out
from ..errors import CommandError, InputError
from ..limits import SIZES, check_setting, check_settings, flag
from ..model.settings import Settings
from ..recording.recipe import Recipe
from ..recording.timeline import Run
from ..start import run_from
from .study import Contender, Plan, check_size

HOLDOUT = 0.1
OF_THE_DATA = "data", "column", "encoding", "holdout"
Values = dict[str, list[int | float]]


def read_values(words: Sequence[str]) -> Values:
    """Each word is NAME=A,B…"""
    found: Values = {}
    for word in words:
        written, _, values = word.partition("=")
        name = written.strip().lstrip("-").replace("-", "_")
        if name in OF_THE_DATA:
            raise InputError(f"losses on different data aren't comparable, so {name} can't vary")
        if name not in Settings._fields:
            raise InputError(f"no setting {name!r:.40}; there are: {', '.join(Settings._fields)}")
        if name in found or not values:
            raise InputError(f"give {name} once, with its values, as in {name}=A,B")
        found[name] = [check_setting(name, _number(text)) for text in values.split(",")]
    return found


def _number(text: str) -> object:
    """Or else the text, for `check_setting` to refuse."""
    for kind in int, float:
        try:
            return kind(text)
        except ValueError:
            continue
    return text


def count_grid(values: Values) -> int:
    """One value alone is set against the setting as it was."""
    return max(math.prod(map(len, values.values())), 1 + bool(values))


def plan_grid(recipe: Recipe, values: Values, seeds: int) -> Plan:
    check_size(count_grid(values), seeds)
    cells = [dict(zip(values, cell)) for cell in product(*values.values())]
    if values and len(cells) == 1:
        cells.insert(0, {name: getattr(recipe.settings, name) for name in values})
    for name in filter(values.get, SIZES if recipe.weights is not None else ()):
        raise InputError(f"the given weights fix {flag(name)}, so it can't vary")
    variants, named = [], [name for name in values if len(values[name]) > 1] or values
    for cell in cells:
        label = " ".join(f"{name}={cell[name]}" for name in named) or "as set"
        try:
            settings = recipe.settings._replace(**cell)  # type: ignore[arg-type]
            variants.append((label, check_settings(settings, len(recipe.dataset.vocabulary))))
        except InputError as error:
            raise InputError(f"{label}: {error}") from None
    return _plan(recipe, variants)


def _plan(recipe: Recipe, variants: Sequence[tuple[str, Settings]]) -> Plan:
    if not recipe.dataset.holdout:
        recipe = recipe._replace(dataset=hold_out(recipe.dataset, HOLDOUT))
    contenders = [
        Contender(label, partial(_run, recipe._replace(settings=settings)))
        for label, settings in variants
    ]
    first = contenders[0].make(0)
    try:
        docs = held_out_documents(first)
    except CommandError as error:
        raise InputError(f"nothing to score the runs on: {error}") from None
    docs, notes = fitting(docs, {settings.block_size for _, settings in variants})
    pairs = letter_pairs(split_of(first)[1], docs, len(recipe.dataset.vocabulary), first.block_size)
    return Plan(contenders, docs, pairs, notes)


def fitting(docs: list[str], block_sizes: set[int]) -> tuple[list[str], list[str]]:
    """Those that all models read equally far, and a note if that leaves some out."""
    least = min(block_sizes, default=0)
    short = [doc for doc in docs if len(doc) < least]
    if len(block_sizes) < 2 or len(short) == len(docs):
        return docs, []
    if not short:
        raise InputError(
            f"block_size {least} cuts every held-out document short, so the losses would be "
            "over different text, and aren't comparable"
        )
    return short, [f"Only documents that fit block_size {least} are scored, so all read the same."]


def _run(recipe: Recipe, seed: int) -> Run:
    settings = recipe.settings._replace(seed=recipe.settings.seed + seed)
    return run_from(recipe._replace(settings=settings))
