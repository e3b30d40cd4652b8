"""The world as of one event. Immutable, so a panel can read it while the cursor moves on."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Ints, Mask
from ..lazy import lazy
from .backward import Backward, Gradients, Status
from .episode import Draw, Episode, Fault, Moments, Phase, Update
from .trace import Site


class Frame(NamedTuple):
    function: str
    site: Site
    call: int | None
    """Its index in the trace; None for the optimizer's frame."""


class Gradient(NamedTuple):
    """One node's entry in `Gradients`."""

    value: float
    status: Status
    arrived: int
    uses: int


@dataclass(frozen=True)
class Moment:
    """The cursor, standing on an event that has just run.

    Methods that take an array of node ids accept any shape, and −1 for "no node".
    """

    episode: Episode
    phase: Phase
    event: int
    """From 1."""

    @property
    def events(self) -> int:
        return self.episode.phases[self.phase]

    @property
    def key(self) -> tuple[int, int, int]:
        """Sorts moments in the order that they happen."""
        return self.episode.index, self.phase.rank, self.event

    def at(self, event: int) -> "Moment":
        return Moment(self.episode, self.phase, int(event))

    @lazy
    def node(self) -> int | None:
        """The operation that ran or handed on its gradient, or the parameter that was updated."""
        episode = self.episode
        if self.phase is Phase.BACKWARD and episode.backward:
            return int(episode.backward.order[self.event - 1])
        if self.phase is Phase.ADAM and episode.update:
            return int(episode.update.order[self.event - 1])
        node = int(episode.sequence[self.event - 1])
        return node if node >= 0 else None

    @property
    def draw(self) -> Draw | None:
        """The draw that this event is, if it is one."""
        return self.draws[-1] if self.node is None else None

    @lazy
    def draws(self) -> list[Draw]:
        """The draws made so far."""
        episode = self.episode
        return [
            draw for draw, event in zip(episode.draws, episode.draw_events) if event <= self.event
        ]

    @property
    def fault(self) -> Fault | None:
        """Set on the faulty event itself."""
        fault = self.episode.fault
        return fault if fault and (fault.phase, fault.event) == (self.phase, self.event) else None

    @lazy
    def frontier(self) -> int:
        """Nodes below this id exist."""
        if self.phase is not self.episode.first_phase:
            return len(self.episode.graph)
        return self.draws[-1].frontier if self.node is None else self.node + 1

    @property
    def mark(self) -> int:
        """The event's place in the trace. An update comes after all of it."""
        if self.phase is Phase.ADAM:
            return len(self.episode.trace.site)
        return self.draws[-1].mark if self.node is None else int(self.episode.origin[self.node])

    @lazy
    def stack(self) -> list[Frame]:
        """Outermost first. A backward step has the stack that made its node."""
        episode = self.episode
        if self.phase is Phase.ADAM and episode.update:
            return [Frame(episode.update.function, episode.update.site, None)]
        calls = episode.trace.calls
        return [Frame(calls[i].function, site, i) for i, site in episode.trace.stack(self.mark)]

    @property
    def document(self) -> Episode:
        """The episode as seen by the document being worked on, which matters in a batch."""
        return self.episode.document_of(self.node)

    @property
    def position(self) -> int | None:
        """The token position being worked on."""
        if self.node is None:
            return self.draws[-1].position
        return None if self.phase is Phase.ADAM else self.document.anatomy.position_of(self.node)

    @property
    def token(self) -> int | None:
        """The token being read or, at a draw, the one drawn."""
        if self.draw:
            return self.draw.token
        position, tokens = self.position, self.document.tokens
        return tokens[position] if position is not None and position < len(tokens) else None

    @property
    def text(self) -> str | None:
        """The sample so far."""
        vocabulary = self.episode.vocabulary
        if not (self.episode.is_sample and vocabulary):
            return None
        return vocabulary.decode(draw.token for draw in self.draws)

    @property
    def loss(self) -> float | None:
        return None if self.episode.loss is None else self.value(self.episode.loss)

    @property
    def backward(self) -> Backward | None:
        """The backward pass, once it has begun."""
        return None if self.phase is self.episode.first_phase else self.episode.backward

    @property
    def steps_done(self) -> int:
        """How many steps of the backward pass have run."""
        if self.phase is Phase.BACKWARD:
            return self.event
        return len(self.backward.order) if self.backward else 0

    def exists(self, nodes: Ints) -> Mask:
        return (nodes >= 0) & (nodes < self.frontier)

    def data(self, nodes: Ints) -> Floats:
        """NaN where a node doesn't exist yet."""
        data = self.episode.graph.data[nodes]
        if update := self._update_of(nodes):
            updated = self.updated(nodes)
            data[updated] = update.data[nodes[updated]]
        return np.where(self.exists(nodes), data, np.nan)

    def value(self, node: int) -> float | None:
        return float(self.data(np.array([node]))[0]) if 0 <= node < self.frontier else None

    def updated(self, nodes: Ints) -> Mask:
        """Which of these are parameters that this iteration has already updated."""
        if (update := self._update_of(nodes)) is None:
            return np.zeros(nodes.shape, bool)
        is_param = (nodes >= 0) & (nodes < len(update.data))
        return is_param & (update.event_of[np.where(is_param, nodes, 0)] <= self.event)

    def _update_of(self, nodes: Ints) -> Update | None:
        """The update under way, if it concerns these nodes. Otherwise it isn't worked out."""
        concerned = self.phase is Phase.ADAM and (nodes < self.episode.parameters.count).any()
        return self.episode.update if concerned else None

    def is_updated(self, node: int) -> bool:
        return bool(self.updated(np.array([node]))[0])

    def grads(self, nodes: Ints, cleared: bool = True) -> Gradients:
        """An update clears its parameter's gradient; `cleared=False` gives the one that it used."""
        if (backward := self.backward) is None:
            nothing = np.zeros(nodes.shape, np.int32)
            return Gradients(np.zeros(nodes.shape), nothing, nothing, nothing)
        grads = backward.as_of(self.steps_done, nodes)
        for field in grads:
            field[nodes < 0] = 0
        if cleared and (update := self._update_of(nodes)):
            updated = self.updated(nodes)
            grads.value[updated] = 0 if update.left is None else update.left[nodes[updated]]
        return grads

    def grad(self, node: int, cleared: bool = True) -> Gradient:
        value, status, arrived, uses = self.grads(np.array([node]), cleared)
        return Gradient(float(value[0]), Status(status[0]), int(arrived[0]), int(uses[0]))

    def grad_values(self, nodes: Ints, cleared: bool = True) -> Floats:
        """NaN where the backward pass hasn't reached a node."""
        grads = self.grads(nodes, cleared)
        return np.where(grads.status == Status.UNREACHED, np.nan, grads.value)

    @lazy
    def weights(self) -> Floats:
        """Every parameter."""
        return self.data(np.arange(self.episode.parameters.count))

    @lazy
    def moments(self) -> Moments | None:
        """Adam's m and v for every parameter."""
        before = self.episode.moments
        update = self.episode.update if self.phase is Phase.ADAM else None
        if not (before and update and update.moments):
            return before
        updated = update.event_of <= self.event
        return Moments(*(np.where(updated, new, old) for new, old in zip(update.moments, before)))

    def made_at(self, node: int) -> "Moment | None":
        """The event that makes a node; for a constant, the operation that uses it."""
        episode = self.episode
        event = episode.events_before(node) + 1
        if node < episode.parameters.count or event > episode.phases[episode.first_phase]:
            return None
        return Moment(episode, episode.first_phase, event)

    def final_at(self, node: int) -> "Moment | None":
        """The backward step that completes a node's gradient, if any adds to it."""
        episode = self.episode
        if episode.backward is None or Phase.BACKWARD not in episode.phases:
            return None
        step = 1 if node == episode.loss else int(episode.backward.final_at(np.array([node]))[0])
        reached = 0 < step <= episode.phases[Phase.BACKWARD]
        return Moment(episode, Phase.BACKWARD, step) if reached else None
