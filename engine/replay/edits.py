"""Changes that a user can make to a run. `episode` is an index on the timeline."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from ..recording.trace import Marks
from .tape import MUTED, Program, Tape


@dataclass(frozen=True)
class SetWeight:
    """A parameter takes a new value as an episode begins."""

    episode: int
    param: int
    value: float


@dataclass(frozen=True)
class SetNode:
    """An operation's result is replaced as soon as it is made. Its local derivatives stay."""

    episode: int
    node: int
    value: float


@dataclass(frozen=True)
class Ablate:
    """A head's output is multiplied by zero, from an episode to the end of the run."""

    episode: int
    layer: int
    head: int


@dataclass(frozen=True)
class Force:
    """A draw gives this token. It still uses up its random number."""

    episode: int
    position: int
    token: int


Edit = SetWeight | SetNode | Ablate | Force


def ablated(tape: Tape, edits: Iterable[Edit], episode: int) -> Program:
    """The tape's program, with the heads that are ablated by this episode cut off."""
    heads = {(e.layer, e.head) for e in edits if isinstance(e, Ablate) and e.episode <= episode}
    if not heads:
        return tape.program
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


def set_nodes(edits: Iterable[Edit], episode: int) -> dict[int, float]:
    return {e.node: e.value for e in edits if isinstance(e, SetNode) and e.episode == episode}
