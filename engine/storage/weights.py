"""Weights as a safetensors file, under the names that microgpt.py gives its matrices."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from ..arrays import Floats
from ..data.dataset import Dataset
from ..errors import InputError
from ..limits import check_settings, flag
from ..model.settings import Settings
from ..model.weights import shapes
from ..recording.episode import Phase
from ..recording.moment import Moment
from ..recording.recipe import Recipe, Training
from ..recording.timeline import Timeline
from .files import check_readable
from .schema import Damaged, check_version, from_json, reporting_damage, to_json

FORMAT = "microgpt-tui weights"
VERSION = 1
MOST_BYTES = 64 * 2**20
FLOATS = ("F64", "F32", "F16")


def encode_weights(timeline: Timeline, moment: Moment) -> bytes:
    """The weights as of a moment, with as much as is known of how they were made."""
    from safetensors.numpy import save

    run, moment = timeline.run, timeline.in_run(moment)
    episode, metadata = moment.episode, {"format": FORMAT, "version": str(VERSION)}
    if episode.vocabulary:
        metadata["vocab"] = episode.vocabulary.chars
    if (recipe := run.recipe) and (settings := run.settings):
        done = min(episode.index + (moment.phase is Phase.ADAM), settings.num_steps)
        metadata["settings"] = json.dumps(settings._asdict())
        if training := recipe.training(done):
            metadata["trained_on"] = json.dumps(to_json(training))
    elif (attention := episode.anatomy.attention) is not None:
        metadata["n_head"] = str(attention.shape[1])
    return save({name: moment.weights[ids] for name, ids in episode.parameters.items()}, metadata)


def read_weights(path: Path, dataset: Dataset, given: Mapping[str, Any]) -> Recipe:
    """A file's weights, and the `given` settings with the model's shape filled in from it."""
    with reporting_damage(path):
        matrices, metadata = _read(path)
        shape = _shape(path, matrices, metadata)
        trained_on = _recorded(metadata, "trained_on", list[Training])
        if any(run.iterations < 0 for run in trained_on or []):
            raise Damaged("trained_on has a negative count")
    for name, size in shape.items():
        if given.get(name, size) != size:
            raise InputError(
                f"{path} holds a model with {flag(name)} {size}, not {given[name]}: "
                f"leave {flag(name)} out"
            )
    _check_vocabulary(path, dataset, metadata.get("vocab"), len(matrices["wte"]))
    if "n_head" not in shape and "n_head" not in given:
        raise InputError(f"{path} doesn't say how many heads its model has: add --n-head")
    settings = check_settings(Settings(**shape | dict(given)), len(dataset.vocabulary))
    wanted = shapes(len(dataset.vocabulary), settings)
    for name in sorted(wanted.keys() | matrices.keys()):
        if name not in matrices or matrices[name].shape != wanted.get(name):
            trouble = "has the wrong shape" if name in wanted else "is no part of it"
            trouble = trouble if name in matrices else "is missing"
            raise _foreign(path, f"{name:.40} {trouble}")
    weights = np.concatenate([matrices[name].ravel() for name in wanted], dtype=float)
    return Recipe(dataset, settings, weights, trained_on)


def _read(path: Path) -> tuple[dict[str, Floats], dict[str, str]]:
    from safetensors import SafetensorError, safe_open

    check_readable(path, MOST_BYTES, "this model's weights")
    try:
        with safe_open(path, "numpy") as file:
            metadata, names = file.metadata() or {}, file.keys()
            if metadata.get("format") == FORMAT:
                version = metadata.get("version", "")
                check_version(path, int(version[:18]) if version.isdecimal() else version, VERSION)
            else:
                metadata = {}
            for name in names:
                if file.get_slice(name).get_dtype() not in FLOATS:
                    raise _foreign(path, f"{name:.40} isn't one of {', '.join(FLOATS)}")
            matrices = {name: file.get_tensor(name) for name in names}
    except (SafetensorError, OSError, ValueError):
        raise InputError(f"{path} is damaged, or isn't a safetensors file") from None
    for name, matrix in matrices.items():
        if not np.isfinite(matrix).all():
            raise Damaged(f"{name:.40} isn't all finite")
    return matrices, metadata


def _shape(
    path: Path, matrices: Mapping[str, Floats], metadata: Mapping[str, str]
) -> dict[str, Any]:
    """The matrices show all of the shape but the number of heads."""
    for name in "wte", "wpe", "layer0.attn_wq":
        if name not in matrices or matrices[name].ndim != 2:
            raise _foreign(path, f"it has no matrix {name}")
    block_size, width = matrices["wpe"].shape
    layers = sum(name.endswith(".attn_wq") for name in matrices)
    shape = {"n_layer": layers, "n_embd": width, "block_size": block_size}
    if settings := _recorded(metadata, "settings", Settings):
        shape["n_head"] = settings.n_head
    elif heads := _recorded(metadata, "n_head", int):
        shape["n_head"] = heads
    return shape


def _recorded(metadata: Mapping[str, str], key: str, hint: Any) -> Any:
    try:
        return from_json(hint, json.loads(metadata[key]), key) if key in metadata else None
    except (ValueError, RecursionError):
        raise Damaged(f"{key} isn't JSON") from None


def _foreign(path: Path, reason: str) -> InputError:
    return InputError(f"{path} doesn't hold this model's weights: {reason}")


def _check_vocabulary(path: Path, dataset: Dataset, chars: str | None, tokens: int) -> None:
    ours = dataset.vocabulary
    if tokens == len(ours) and chars in (None, ours.chars):
        return
    differences = []
    if chars is not None:
        for owner, these, those in (
            (path.name, chars, ours.chars),
            (dataset.name, ours.chars, chars),
        ):
            if only := "".join(sorted(set(these) - set(those))):
                differences.append(f"only {owner} has {only[:20]!r}{'…' * (len(only) > 20)}")
    if chars is not None and tokens == len(ours) and not differences:
        differences = ["its tokens are in another order"]
    detail = "; ".join(differences) or f"{tokens} tokens, not {len(ours)}"
    raise InputError(
        f"{path} has a different vocabulary from {dataset.name} ({detail}): "
        "give the data that it was trained on with --data"
    )
