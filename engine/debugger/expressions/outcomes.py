"""The names that have a value without an episode being unfolded."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from ...arrays import Floats, Ints
from ...data.dataset import Vocabulary
from ...recording.nodes import Nodes
from ...recording.parameters import Parameters
from ...recording.timeline import Outcome
from .scope import NameScope
from .values import SINGLE, Numbers, Reference, Value, common, numbers, shaped

LOSS = 2**30
"""Stands for the loss's node, whose id differs from one iteration to the next."""


class NeedsEpisode(Exception):
    """The expression reads what only a recording has."""


@dataclass
class OutcomeScope(NameScope):
    """A row for each of some iterations, or for one sample."""

    outcomes: Sequence[Outcome]
    parameters: Parameters = field(default_factory=lambda: Parameters({}))
    vocabulary: Vocabulary | None = None
    fields: dict[str, Floats] = field(default_factory=dict)
    """[row, parameter]: any of data, grad, m and v."""

    def only(self, rows: Ints) -> Self:
        fields = {name: table[rows] for name, table in self.fields.items()}
        return replace(self, outcomes=[self.outcomes[row] for row in rows], fields=fields)

    def name(self, name: str) -> Value:
        _, is_sample, loss, doc, _ = self.outcomes[0]
        match name:
            case "iteration" | "sample":
                counts = [outcome.number for outcome in self.outcomes]
                return numbers(counts, is_sample == (name == "sample"), int)
            case "loss":
                return None if loss is None else Reference(Nodes(LOSS))
            case "doc" if doc is not None or is_sample:
                common(np.arange(len(self.outcomes)))
                return doc
            case "text" if not is_sample:
                return None
        raise NeedsEpisode

    def node(self, node: int) -> Reference:
        raise NeedsEpisode

    def read(self, reference: Reference) -> Numbers:
        nodes, name = reference.nodes.flat, reference.field or "data"
        if nodes.tolist() == [LOSS] and name == "data":
            return numbers(np.array([outcome.loss for outcome in self.outcomes]))
        if name not in self.fields or (nodes == LOSS).any():
            raise NeedsEpisode
        return shaped(self.fields[name][:, nodes], True, SINGLE)
