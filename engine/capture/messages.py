"""What the script's process and ours tell each other."""

import math
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ..arrays import Floats, Ints
from ..compile.tape import Operator
from ..recording.cut import Cut
from ..recording.edits import Edit
from ..recording.trace import Site, Trace
from .source import place


class SourceLine(NamedTuple):
    file: str
    line: int


class Crash(NamedTuple):
    error: str
    lines: list[SourceLine]
    """The script's own lines that were running, outermost first."""


class Uncompiled(NamedTuple):
    """Code that runs as plain Python, and why."""

    file: str
    line: int
    reason: str
    is_whole: bool = False
    """It keeps the whole script from being compiled."""

    def __str__(self) -> str:
        what = "the whole script" if self.is_whole else "this"
        return f"{place(self.file, self.line)}: {what} runs as plain Python, because {self.reason}"


class Tokens(NamedTuple):
    """The script's vocabulary."""

    labels: tuple[str, ...]
    bos: int


# From us to the script's process


class Mute(NamedTuple):
    """From an episode on, whatever is multiplied by one of these weights is cut to 0."""

    episode: int
    weights: frozenset[int]


class ScriptOrder(NamedTuple):
    """The first message."""

    script: str
    source: str
    arguments: tuple[str, ...]
    log: str
    seed: int
    """For `random`, so that a script which doesn't seed it can be run again."""
    edits: tuple[Edit | Mute, ...] = ()
    """A SetNode counts only the nodes that its episode makes."""
    experiment: Any = None
    """Record nothing and compile nothing. `experiment(accelerator, conclude)` makes an observer,
    which calls `conclude` with what works out the reply."""
    folder: str | None = None
    """The working folder, or None for ours."""
    variation: int = 0
    """Unless 0, it is mixed into every seed that the script gives `random`."""
    withheld: frozenset[str] = frozenset()
    """Documents to take out of any list that the script shuffles."""
    most_episodes: int | None = None
    """Stop the script after this many."""


class Setup(NamedTuple):
    """What to run the model with."""

    weights: Floats
    mutes: tuple[Mute, ...]


class SampleOrder(NamedTuple):
    luck: str
    """Seeds its draws."""
    bos: int
    given: list[int]
    """The tokens that it begins with."""
    temperature: float
    block_size: int
    cut: Cut


class Request(NamedTuple):
    """Once the script has ended: call a method of its `Server`."""

    method: str
    arguments: tuple[Any, ...]


# From the script's process to us


class Span(NamedTuple):
    """Some bytes of the log."""

    start: int
    size: int


class ScriptPlan(NamedTuple):
    """What the script's variables say of its run, as it makes its first operation."""

    steps: int | None
    block_size: int | None
    vocabulary: Tokens | None
    documents: list[str] | None
    modules: tuple[tuple[str, str], ...] = ()
    """The path and the text of each of the user's own that has been imported."""


class Drawn(NamedTuple):
    mark: int
    u: float
    weights: list[float] | None
    place: int | None
    options: list[int] | None
    temperature: float | None
    is_given: bool = False


class CompiledCall(NamedTuple):
    tape: int
    base: int
    inputs: list[Any]
    """Runs of slots, each a buffer of int32."""
    choices: list[int]
    drawn: list[float]
    muted: list[int]


class Watched(NamedTuple):
    """The gradients that a script's own backward pass wrote."""

    order: Ints
    after: Floats
    initial: Floats
    final: Floats
    local: Floats
    """The slopes, with any that only the pass could show."""


class Updated(NamedTuple):
    function: str
    site: Site
    lines: range
    order: Span
    working: dict[str, Span | float]
    """The numbers that its lines name: one for each weight, or one for them all."""


@dataclass
class Recording:
    """Enough to unfold an episode, with no script running. It stands in the log."""

    shapes: dict[str, tuple[int, ...]]
    size: int
    calls: list[CompiledCall]
    nodes: Any
    """The nodes that Python made. The first `older` were made before the episode."""
    older: int
    data: Floats
    trace: Trace
    marks: list[tuple[int, int, int]]
    """The trace's marks, in runs: each a count, a site and a call."""
    draws: list[Drawn]
    loss: int | None = None
    first: int = 0
    """The earliest slot that the loss depends on."""
    mirrored: bool = False
    initial: Floats | None = None
    """The gradients that `nodes` began the backward pass with."""
    watched: Watched | None = None
    update: Updated | None = None


@dataclass
class Finished:
    """An iteration or a sample is over."""

    recording: Span
    numbers: dict[str, Span]
    """By weight: "data", and any of "initial", "grad", "used", "updated" and "left"."""
    state: dict[str, tuple[Span, Span]]
    """What the optimizer keeps, before and after."""
    is_sample: bool
    loss: float | None
    doc: str | None
    is_sound: bool
    """Its loss, gradients and weights are all finite."""
    crash: Crash | None = None
    output: int = 0
    """How many bytes the script had printed."""
    tapes: dict[int, Span] = field(default_factory=dict)
    operators: list[Operator] = field(default_factory=list)
    """Those that are new, as `tapes` are."""
    uncompiled: list[Uncompiled] = field(default_factory=list)

    @property
    def is_ruined(self) -> bool:
        return not (self.is_sound and math.isfinite(self.loss or 0))


class Began(NamedTuple):
    """The first episode is beginning, after this many bytes of output."""

    output: int


class Ended(NamedTuple):
    crash: Crash | None
    found_class: bool = True


class Refused(NamedTuple):
    """The script can't be followed any further."""

    reason: str


class Reply(NamedTuple):
    value: Any
    error: str = ""
