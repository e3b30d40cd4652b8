"""Everything that a panel may read, as of one frame."""

from collections.abc import Callable, Hashable, Sequence
from copy import copy
from dataclasses import dataclass, field
from functools import cached_property
from typing import Generic, NamedTuple, Protocol, TypeVar

from ..engine.analysis.grains import Grain
from ..engine.arrays import Floats, Ints
from ..engine.compare.shelf import Shelf
from ..engine.debugger.breakpoints.kinds import Breakpoint
from ..engine.debugger.debugger import Debugger
from ..engine.debugger.pins import Display, Pins, displayed
from ..engine.progress import Progress
from ..engine.recording.cut import NO_CUT, Cut
from ..engine.recording.episode import Episode
from ..engine.recording.labels import Coordinates, place
from ..engine.recording.moment import Frame, Moment
from ..engine.recording.timeline import Run, Timeline
from ..engine.text import token_text

T = TypeVar("T")


class NothingToShow(Exception):
    """Raised in a panel's `draw`, with the reason to put in the middle of the panel."""


def need(value: T | None, why_not: str) -> T:
    """Something that a panel can't be drawn without."""
    if value is None:
        raise NothingToShow(why_not)
    return value


class Later(NamedTuple, Generic[T]):
    value: T | None
    """The latest result under this name, perhaps for an earlier key."""
    fresh: bool
    """The value is for the key that was asked for."""
    status: str = ""
    """While it isn't: how far the work has got, or why it stopped."""

    @property
    def current(self) -> T | None:
        """The value, unless it is for an earlier key."""
        return self.value if self.fresh else None

    def needed(self) -> T:
        """The current value. Until there is one, the panel shows only the status."""
        return need(self.current, self.status)


class Worker(Protocol):
    def __call__(self, name: str, key: Hashable, work: Callable[[Progress], T]) -> Later[T]: ...


@dataclass(frozen=True)
class Scene:
    """Taken between commands, so it holds still while a slow one runs."""

    timeline: Timeline
    """The run, or the prompt that is open."""
    original: Run
    """The run before any edit."""
    moment: Moment
    depth: int
    frame: Frame | None
    selected: int | None
    breakpoints: tuple[Breakpoint, ...]
    temperature: float | None
    """For samples asked for in mid-run: the user's, or else the run's own if that is known."""
    later: Worker
    """For anything slow: `later(name, key, work)` runs `work` off the screen's thread whenever
    `key` changes, and the screen is redrawn when it is done."""
    grain: Grain = Grain.SCALAR
    pins: Pins = Pins()  # noqa: RUF009
    displays: tuple[Display, ...] = ()
    cut: Cut = NO_CUT
    runs: Shelf = field(default_factory=Shelf)
    marks: tuple[str, ...] = ()

    @classmethod
    def of(cls, debugger: Debugger, later: Worker) -> "Scene":
        moment, selected, temperature = debugger.moment, debugger.selected, debugger.temperature
        if selected is not None and not 0 <= selected < len(moment.episode.graph):
            selected = None
        return cls(
            timeline=debugger.timeline,
            original=debugger.original,
            moment=moment,
            depth=debugger.depth,
            frame=debugger.frame,
            selected=selected,
            breakpoints=tuple(map(copy, debugger.breakpoints)),
            temperature=debugger.run.temperature if temperature is None else temperature,
            later=later,
            grain=debugger.grain,
            cut=debugger.cut,
            runs=debugger.runs,
            pins=debugger.pins,
            displays=displayed(debugger, debugger.pins),
            marks=tuple(debugger.marks),
        )

    @property
    def run(self) -> Run:
        return self.timeline.run

    @cached_property
    def episode(self) -> Episode:
        """Of a batch, the document that the pinned node belongs to, or else the cursor's."""
        whole = self.moment.episode
        if self.selected is None or self.selected < whole.parameters.count:
            return self.moment.document
        return whole.document_of(self.selected)

    @property
    def batch(self) -> Sequence[Episode]:
        """The documents that this iteration trains on. A sample is one, however it is made."""
        return [self.episode] if self.episode.is_sample else self.moment.episode.documents

    @cached_property
    def place(self) -> Coordinates:
        """The event's position, layer and head, if it is in the document on show."""
        if self.episode is not self.moment.document:
            return Coordinates(None, None, None)
        return place(self.episode, self.moment.node or 0)

    @property
    def position(self) -> int | None:
        """The cursor's position, if it is in the document on show."""
        return self.moment.position if self.episode is self.moment.document else None

    @property
    def node(self) -> int | None:
        """The node in the inspector: the one that the user picked, or else the event's."""
        return self.moment.node if self.selected is None else self.selected

    @property
    def run_moment(self) -> Moment:
        """Where the cursor stands in the run. From a prompt, that is the moment that it left."""
        return self.timeline.in_run(self.moment)

    @property
    def iteration(self) -> int:
        """The cursor's iteration or, from a sample, the last one."""
        episode = self.run_moment.episode
        return len(self.timeline.losses) if episode.is_sample else episode.number

    @property
    def trained(self) -> int:
        """How many iterations have finished, as of the cursor."""
        return self.run.trained(self.run_moment)

    @property
    def step(self) -> int:
        """The iteration that the cursor is in or, in a sample, the last before it. From 0."""
        episode = self.run_moment.episode
        return max(0, self.trained - 1) if episode.is_sample else episode.number - 1

    def loss_is_known(self, step: int) -> bool:
        """Whether an iteration, from 0, has its loss as of the cursor."""
        moment = self.run_moment
        is_now = step == moment.episode.number - 1
        return step < self.trained or (is_now and moment.loss is not None)

    def numbers(self, nodes: Ints, gradients: bool) -> Floats:
        """Their gradients or their data, as of the cursor."""
        return self.moment.grad_values(nodes) if gradients else self.moment.data(nodes)

    def token(self, token: int) -> str:
        return token_text(self.episode.vocabulary, token)

    def position_label(self, position: int) -> str:
        """The token that a position reads; in a sample, a dot until it has been drawn."""
        tokens = self.episode.anatomy.tokens or self.episode.tokens
        if self.episode.is_sample and position > len(self.moment.draws):
            return "·"
        return self.token(tokens[position]) if position < len(tokens) else str(position)

    @property
    def positions(self) -> int:
        """How many positions to make room for. A sample's length isn't known until it ends."""
        if self.episode.is_sample:
            return min((self.moment.position or 0) + 1, self.episode.anatomy.positions)
        return self.episode.anatomy.positions
