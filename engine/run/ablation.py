"""Cutting heads out of the built-in model's tape."""

from collections.abc import Iterable
from functools import lru_cache

import numpy as np

from ..compile.tape import MUTED, Program, Tape
from ..recording.edits import Edit, ablated_heads
from ..recording.trace import Marks


def ablated(tape: Tape, edits: Iterable[Edit], episode: int) -> Program:
    """The tape's program, with the heads that are ablated by this episode cut off."""
    heads = ablated_heads(edits, episode)
    return _without(tape, heads) if heads else tape.program


@lru_cache(maxsize=4)
def _without(tape: Tape, heads: frozenset[tuple[int, int]]) -> Program:
    code = tape.program.code.copy()
    for call in tape.trace.calls:
        latest: dict[str, object] = {}
        for _, name, value in call.bindings:
            latest[name] = value
            if (
                name == "head_out"
                and isinstance(value, Marks)
                and (latest["li"], latest["h"]) in heads
            ):
                code[np.array(value.nested), 0] = MUTED
    return tape.program._replace(code=code)
