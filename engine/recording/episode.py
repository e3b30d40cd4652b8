"""One iteration or one sample, complete: the unit in which a run is recorded."""

from collections.abc import Callable, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Ints
from ..data.dataset import Vocabulary
from ..lazy import lazy
from .anatomy import Anatomy
from .backward import Backward
from .discovery import discover
from .edits import Edit
from .graph import Graph
from .parameters import Parameters
from .tokens import document_text
from .trace import Name, Site, Trace


class Phase(StrEnum):
    FORWARD = "forward"
    BACKWARD = "backward"
    ADAM = "adam"
    SAMPLE = "sample"

    @property
    def rank(self) -> int:
        """Its place in the order that phases happen."""
        return list(Phase).index(self)


class Fault(NamedTuple):
    """The event at which the run ended badly."""

    phase: Phase
    event: int
    message: str


class Draw(NamedTuple):
    position: int
    frontier: int
    """How many nodes had been made."""
    mark: int
    probs: Floats
    u: float
    token: int
    temperature: float | None = None
    given: bool = False
    """The token was forced or came from a prompt, whatever u would have picked."""
    order: Sequence[int] | None = None
    """The tokens on offer as they were laid end to end, if that wasn't all of them in order."""

    @property
    def intervals(self) -> Floats:
        """By token, the start and end of the u that picks it. NaN for one that isn't on offer."""
        tokens = np.arange(len(self.probs)) if self.order is None else np.array(self.order)
        edges, found = np.cumsum([0, *self.probs[tokens]]), np.full((len(self.probs), 2), np.nan)
        found[tokens] = np.stack([edges[:-1], edges[1:]], 1) / (edges[-1] or 1)
        return found

    @property
    def by_chance(self) -> bool:
        """Whether it was u that picked the token."""
        start, end = self.intervals[self.token]
        return not self.given and self.temperature != 0 and start - 1e-12 <= self.u <= end + 1e-12


class Moments(NamedTuple):
    m: Floats
    v: Floats


@dataclass(frozen=True, eq=False)
class Update:
    """What the optimizer did. Arrays are by parameter."""

    order: Ints
    """The parameter of each event."""
    data: Floats
    moments: Moments | None
    function: str
    site: Site
    lines: range
    """The source lines that each event runs through."""
    working: Callable[[int], Mapping[str, float]] | None = None
    """The formula's variables for one parameter: lr_t, beta1, beta2, eps_adam, m_hat, v_hat …"""
    left: Floats | None = None
    """The gradients left afterwards, where a script didn't set them all to zero."""
    whole_working: Callable[[], Mapping[str, Floats]] | None = None
    """`working` for every parameter at once. A variable that they share is an array of one, and
    NaN stands where a script's update didn't set one."""
    grad: Floats | None = None
    """The gradient as a script's update last read it, perhaps clipped; NaN if it never did."""
    source: str = ""
    """The text of `lines`."""
    state: Mapping[str, tuple[Floats, Floats]] = field(default_factory=dict)
    """Before and after: what a script's optimizer keeps for each weight, by the script's names."""

    @lazy
    def event_of(self) -> Ints:
        """By parameter: the event that updates it, or one past them all."""
        events = np.full(len(self.data), len(self.order) + 1, np.int32)
        events[self.order] = np.arange(1, len(self.order) + 1)
        return events


@dataclass(eq=False, kw_only=True)
class Episode:
    """Subclasses supply `backward` and `update`, and may leave the work until it is asked for."""

    index: int
    """Its place on the timeline, from 0."""
    number: int
    """Which iteration or sample it is, from 1."""
    is_sample: bool
    is_prompt: bool = False
    """A sample made from the user's text, which is no part of the run."""
    graph: Graph
    parameters: Parameters
    trace: Trace
    origin: Ints
    """By node: the mark that it belongs to. Never decreases."""
    node_of: Ints
    """By mark: the node that it stands for, or −1."""
    loss: int | None = None
    moments: Moments | None = None
    """Adam's averages as the episode begins."""
    crash: str | None = None
    """How a script died, if it did so after this episode's last event."""
    draws: Sequence[Draw] = ()
    vocabulary: Vocabulary | None = None
    tokens: Sequence[int] = ()
    """Position i reads tokens[i], and is followed by tokens[i + 1]."""
    doc: str | None = None
    edits: Sequence[Edit] = ()
    """Those of its run."""
    skipped: range = range(0)
    """Visits of the outermost call that the trace has and this shorter episode doesn't."""

    @property
    def backward(self) -> Backward | None:
        return None

    @property
    def update(self) -> Update | None:
        return None

    @property
    def fault(self) -> Fault | None:
        return None

    def plain(self, name: str, value: object) -> object:
        """A plain variable's value in this episode, given what the trace holds for it."""
        return value

    def exponent(self, node: int) -> float | None:
        """The constant k of a `pow` node."""
        return None

    def is_ablated(self, node: int) -> bool:
        """Whether this is an output of a head that has been cut off."""
        return False

    @property
    def kind(self) -> str:
        return "sample" if self.is_sample else "iteration"

    @property
    def first_phase(self) -> Phase:
        return Phase.SAMPLE if self.is_sample else Phase.FORWARD

    @lazy
    def sequence(self) -> Ints:
        """The node of each event in the first phase; draw k stands as −1 − k."""
        operations = self.graph.operations
        if not self.draws:
            return operations
        places = np.searchsorted(operations, [draw.frontier for draw in self.draws])
        return np.insert(operations, places, -1 - np.arange(len(self.draws)))

    @lazy
    def draw_events(self) -> list[int]:
        return [int(i) + 1 for i in np.flatnonzero(self.sequence < 0)] if self.draws else []

    @lazy
    def phases(self) -> dict[Phase, int]:
        """How many events each phase has, in order. A fault is the last event."""
        phases = {self.first_phase: len(self.sequence)}
        fault = self.fault
        if self.backward:
            phases[Phase.BACKWARD] = len(self.backward.order)
        if self.update:
            phases[Phase.ADAM] = len(self.update.order)
        if fault:
            order = list(phases)
            phases = {phase: phases[phase] for phase in order[: order.index(fault.phase)]}
            phases[fault.phase] = fault.event
        return {phase: count for phase, count in phases.items() if count}

    def events_before(self, node: int) -> int:
        """How many events of the first phase run before a node is made."""
        draws = sum(draw.frontier <= node for draw in self.draws)
        return int(np.searchsorted(self.graph.operations, np.int32(node))) + draws

    def first_node(self, mark: int) -> int:
        """The first node that belongs to this mark or a later one."""
        return int(np.searchsorted(self.origin, np.int32(mark)))

    def site(self, node: int) -> Site | None:
        index = self.trace.site[self.origin[node]]
        return self.trace.sites[index] if index >= 0 else None

    @lazy
    def _discovered(self) -> tuple[list[Anatomy], Ints | None]:
        anatomies, document_of = discover(self.graph, self.parameters)
        for anatomy in anatomies:
            anatomy.trace, anatomy.node_of = self.trace, self.node_of
        return anatomies, document_of

    @property
    def anatomies(self) -> list[Anatomy]:
        """One for each document of a batch, or each pass of a sample that keeps no cache."""
        return self._discovered[0]

    @lazy
    def anatomy(self) -> Anatomy:
        return self.anatomies[-1 if self.is_sample else 0]

    @property
    def documents(self) -> Sequence["Episode"]:
        """This episode as each of `anatomies` sees it, with its own `tokens` and `doc`."""
        return self._batch if len(self.anatomies) > 1 else [self]

    @lazy
    def _batch(self) -> list["Episode"]:
        _ = self.phases  # so that the copies share the backward pass and the update
        batch: list[Episode] = []
        for anatomy in self.anatomies:
            episode = self if anatomy is self.anatomy else copy(self)
            episode.__dict__.update(anatomy=anatomy, _batch=batch)
            if episode is not self and not self.is_sample:
                episode.tokens, episode.doc = document_text(anatomy, self.trace, self.vocabulary)
            batch.append(episode)
        return batch

    def documents_of(self, nodes: Ints) -> Ints:
        """For each node, its place in `documents`."""
        _, document_of = self._discovered
        return np.zeros_like(nodes) if document_of is None else document_of[nodes]

    def document_of(self, node: int | None) -> "Episode":
        """The one of `documents` that a node was made for."""
        _, document_of = self._discovered
        return self if node is None or document_of is None else self._batch[document_of[node]]

    @lazy
    def variables_final(self) -> dict[int, list[Name]]:
        """By backward step: the variables whose last gradient it completes."""
        if self.backward is None:
            return {}
        marks, starts, names = self.trace.variables
        nodes = self.node_of[marks]
        steps = np.where(nodes >= self.parameters.count, self.backward.final_at(nodes), 0)
        final: dict[int, list[Name]] = {}
        for step, name in zip(np.maximum.reduceat(steps, starts).tolist() if names else (), names):
            if step:
                final.setdefault(step, []).append(name)
        return final
