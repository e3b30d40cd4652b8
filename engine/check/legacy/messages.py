"""What the script's process and ours tell each other. Plain data, which needs no NumPy."""

import math
from array import array
from bisect import bisect_right
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple, TypeAlias

from ...recording.trace import Site, Trace

IntArray: TypeAlias = "array[int]"
FloatArray: TypeAlias = "array[float]"


class Line(NamedTuple):
    file: str
    line: int


class Crash(NamedTuple):
    error: str
    lines: list[Line]
    """The script's own lines that were running, outermost first."""


class Tokens(NamedTuple):
    """The script's vocabulary."""

    labels: tuple[str, ...]
    bos: int


@dataclass(slots=True)
class Drawn:
    probs: list[float]
    u: float
    token: int
    temperature: float | None
    made: int = 0
    """How many nodes the sample had made."""
    mark: int = 0


@dataclass
class BackwardTape:
    """The gradients that a script's backward pass really wrote."""

    loss: int
    order: IntArray
    initial: FloatArray
    """By node: the gradient that the first contribution met."""
    final: FloatArray
    before: FloatArray
    """By edge: the operand's gradient before the write."""
    after: FloatArray
    upstream: FloatArray
    """By edge: the user's gradient at the time."""
    writes: list[tuple[int, int, tuple[str, int]]]
    """Each write that passed gradient along an edge: the user, the edge, its file and line."""
    seed: float = 1.0

    def drop_evidence(self) -> None:
        """Only `check` reads these."""
        del self.writes[:], self.before[:], self.upstream[:]


@dataclass
class UpdateTape:
    function: str
    site: Site
    lines: range
    order: list[int] = field(default_factory=list)
    data: list[float] = field(default_factory=list)
    """By parameter, as are the rest."""
    left: list[float] = field(default_factory=list)
    grad: list[float] = field(default_factory=list)
    source: str = ""
    working: dict[str, FloatArray] = field(default_factory=dict)
    moments: tuple[list[float], list[float]] | None = None


@dataclass
class Tape:
    """One episode's graph, laid out as `Graph` is. An empty operation name marks a leaf."""

    shapes: dict[str, tuple[int, ...]]
    ops: list[str]
    start: IntArray
    operands: IntArray
    local: FloatArray
    data: FloatArray
    exponents: dict[int, float]
    first_made: int
    """Between the parameters and this node lie older nodes that the episode uses."""
    tangled: bool
    """The chain rule can't be read off the graph: some node's backward step reads the gradients
    of other nodes, or its operands are younger than it is."""
    marks: IntArray = field(default_factory=lambda: array("i"))
    """The mark of each node from `first_made` on."""
    trace: Trace | None = None
    backward: BackwardTape | None = None
    update: UpdateTape | None = None
    moments: tuple[list[float], list[float]] | None = None

    def edges(self, node: int) -> range:
        return range(self.start[node], self.start[node + 1])

    @cached_property
    def operations(self) -> list[int]:
        return [node for node, op in enumerate(self.ops) if op]

    def event_of(self, node: int) -> int:
        """The forward event that makes an operation."""
        return bisect_right(self.operations, node)


@dataclass
class Finished:
    """An iteration or a sample is over. It has a tape if it was recorded."""

    is_sample: bool = False
    loss: float | None = None
    doc: str | None = None
    draws: list[Drawn] = field(default_factory=list)
    operated: bool = False
    updated: bool = False
    crash: Crash | None = None
    tape: Tape | None = None
    output: int = 0
    """How many bytes the script had printed."""

    @property
    def has_events(self) -> bool:
        return bool(self.draws or (any(self.tape.ops) if self.tape else self.operated))

    @property
    def is_ruined(self) -> bool:
        return not math.isfinite(self.loss or 0)

    def repeats(self, other: "Finished") -> bool:
        """Whether two runs count as the same. Sets add gradients up in any order."""
        ours, theirs = (
            (e.loss is None, e.doc, e.updated, [draw.token for draw in e.draws])
            for e in (self, other)
        )
        close = math.isclose(self.loss or 0, other.loss or 0, rel_tol=1e-9)
        return ours == theirs and (close or (self.is_ruined and other.is_ruined))


class Found(NamedTuple):
    """The script has made its first node."""


class Plan(NamedTuple):
    """What the script's variables say of its run, as it makes its first operation."""

    steps: int | None
    vocabulary: Tokens | None


class Asking(NamedTuple):
    """An episode is beginning, and the script waits to hear whether to record it."""

    like_training: bool
    output: int
    """How many bytes the script has printed."""


class Nudge(NamedTuple):
    """An order to change one number, and to say what loss comes of it."""

    is_weight: bool
    place: int
    """Among the weights, or among the nodes that the episode makes."""
    was: float
    data: float


Order = bool | Nudge
"""The answer to `Asking`. True is to record, and False to run unrecorded."""


class Ended(NamedTuple):
    crash: Crash | None


class Refused(NamedTuple):
    """The script can't be followed any further."""

    reason: str


Severity = Literal["error", "warning"]
Kind = Literal[
    "wrong-derivative",
    "wrong-backward",
    "stale-gradient",
    "non-finite",
    "crash",
    "never-updated",
    "unused-parameter",
]


class Finding(NamedTuple):
    kind: Kind
    severity: Severity
    file: str
    line: int
    message: str
    goto: str | None = None
    """The debugger command that goes to the evidence."""


class Report(NamedTuple):
    findings: list[Finding]
    iterations: int
    operations: tuple[str, ...]
    """The operations whose derivatives were measured."""
    crash: Crash | None
    goto_crash: str | None = None
