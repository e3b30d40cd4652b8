"""Cutting heads out of the built-in model's tape."""

from collections.abc import Iterable
from functools import lru_cache

import numpy as np

from ..arrays import Ints
from ..recording.edits import Edit, ablated_heads
from ..recording.trace import Marks
from .model_tape import ModelTape


def ablated(tape: ModelTape, edits: Iterable[Edit], episode: int) -> Ints:
    """The tape's code, with the heads that are ablated by this episode cut off."""
    heads = ablated_heads(edits, episode)
    return _without(tape, heads) if heads else tape.tape.code


@lru_cache(maxsize=4)
def _without(tape: ModelTape, heads: frozenset[tuple[int, int]]) -> Ints:
    code = tape.tape.code.copy()
    for call in tape.trace.calls:
        latest: dict[str, object] = {}
        for _, name, value in call.bindings:
            latest[name] = value
            if (
                name == "head_out"
                and isinstance(value, Marks)
                and (latest["li"], latest["h"]) in heads
            ):
                code[np.array(value.nested), 0] *= -1
    return code
