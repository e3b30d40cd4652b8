"""Changes that a user can make to a run. `episode` is an index on the timeline."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields

from ..arrays import Floats
from ..model.settings import Settings


@dataclass(frozen=True)
class SetWeight:
    """A parameter takes a new value as an episode begins."""

    episode: int
    param: int
    value: float
    in_update: bool = False
    """It already shows in the previous iteration, as the result of the parameter's update."""


@dataclass(frozen=True)
class SetNode:
    """An operation's result is replaced as soon as it is made. Its local derivatives stay."""

    episode: int
    node: int
    value: float
    name: str = ""
    """What the node was called when it was set."""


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


@dataclass(frozen=True)
class Branch:
    """Training goes on with these settings, from an iteration's update to the end of the run."""

    episode: int
    num_steps: int
    learning_rate: float
    beta1: float
    beta2: float
    eps_adam: float


Edit = SetWeight | SetNode | Ablate | Force | Branch
MOST_EDITS = 10_000
BRANCHED = tuple(field.name for field in fields(Branch))[1:]
"""The settings that can change in mid-run."""


def settings_at(first: Settings, edits: Sequence[Edit], step: float = math.inf) -> Settings:
    """Those that an iteration runs with; by default, those that the run ends with."""
    for edit in reversed(edits):
        if isinstance(edit, Branch) and edit.episode <= step:
            return first._replace(**{name: getattr(edit, name) for name in BRANCHED})
    return first


def ablated_heads(edits: Iterable[Edit], episode: int) -> frozenset[tuple[int, int]]:
    """Each as (layer, head)."""
    return frozenset(
        (e.layer, e.head) for e in edits if isinstance(e, Ablate) and e.episode <= episode
    )


def unshared(ours: Sequence[Edit], theirs: Sequence[Edit]) -> list[Edit]:
    """The edits of both from where their lists part. Order counts, since a later edit wins."""
    same = [a == b for a, b in zip(ours, theirs)] + [False]
    return [*ours[same.index(False) :], *theirs[same.index(False) :]]


def set_nodes(edits: Iterable[Edit], episode: int) -> dict[int, float]:
    return {e.node: e.value for e in edits if isinstance(e, SetNode) and e.episode == episode}


def set_in_update(data: Floats, edits: Sequence[Edit], step: int) -> None:
    """Put in the weights that were set as this step's update made them."""
    for edit in edits:
        if isinstance(edit, SetWeight) and edit.in_update and edit.episode == step + 1:
            data[edit.param] = edit.value
