"""What was seen of a script, with the findings so far and the list of what has been checked."""

from dataclasses import dataclass, field

import numpy as np

from ..analysis.walks import by_chain_rule, in_loss, vectors_of
from ..arrays import Floats, Ints, Mask
from ..capture.episodes import ScriptEpisode
from ..capture.messages import Crash, Finished, SourceLine
from ..capture.process import ScriptProcess
from ..lazy import lazy
from ..recording.anatomy import HeadNodes
from ..recording.heads import find_heads
from ..recording.labels import indexed
from ..recording.vectors import Softmax, Vectors
from .experiment.observer import Observations
from .lines import Where
from .slopes import SlopeComparison
from .verdict import Finding, Severity

FELT = 1e-7
"""A gradient this large is no rounding error, and moves a weight under any usual optimizer."""


class Specimen:
    """An episode, with what the laws work out about it."""

    def __init__(self, episode: ScriptEpisode) -> None:
        self.episode, self.graph = episode, episode.graph
        self.number, self.weights = episode.number, episode.parameters
        self.first_made = self.weights.count + episode.older

    @property
    def vectors(self) -> Vectors:
        return vectors_of(self.episode)

    @lazy
    def parts(self) -> tuple[list[HeadNodes], list[Softmax]]:
        """The attention heads, and the other softmaxes."""
        return find_heads(self.vectors)

    @property
    def true_grad(self) -> Floats:
        """By node: the gradient that follows from the slopes which the script claims."""
        return by_chain_rule(self.episode).grad

    @property
    def reached(self) -> Mask:
        return in_loss(self.episode)

    @lazy
    def is_read(self) -> Mask:
        """By weight: whether any operation has it as an operand."""
        return np.bincount(self.graph.operands, minlength=len(self.graph))[: self.weights.count] > 0

    def users_of(self, nodes: Ints) -> Ints:
        return self.graph.users(np.flatnonzero(np.isin(self.graph.operands, nodes)))

    def stack(self, node: int) -> list[tuple[int, SourceLine]]:
        """The calls under way as a node was made, outermost first."""
        stack = self.episode.trace.stack(int(self.episode.origin[node]))
        return [(call, SourceLine(*site[:2])) for call, site in stack]

    def line(self, node: int) -> SourceLine | None:
        return next((line for _, line in reversed(self.stack(node))), None)

    def line_beside(self, node: int, other: int) -> SourceLine | None:
        """The line that led to `node`, in the innermost call that also led to `other`."""
        calls = {call for call, _ in self.stack(other)}
        return next((line for call, line in reversed(self.stack(node)) if call in calls), None)

    def goto(self, node: int) -> str:
        place = f"sample {self.number}" if self.episode.is_sample else f"{self.number} forward"
        return f"goto {place} {max(1, self.episode.events_before(node + 1))}"


@dataclass
class Logged:
    """An iteration that needn't be unfolded. It maps the names of `Finished.numbers` to arrays."""

    number: int
    finished: Finished
    process: ScriptProcess

    def __contains__(self, name: str) -> bool:
        return name in self.finished.numbers

    def __getitem__(self, name: str) -> Floats:
        return self.process.numbers(self.finished.numbers[name])


@dataclass
class Evidence:
    script: str
    iterations: list[Specimen]
    """The model's first few, which are unfolded. The last may have been cut short by a crash."""
    samples: list[Specimen]
    nudged: tuple[Specimen, SlopeComparison] | None
    """An iteration, against its twin from a run whose weights began a hair away."""
    history: list[Logged]
    """Every iteration of the model that was followed."""
    last: Specimen
    seen: Observations
    tried_out: set[str]
    """The matrices that were read before the first of `iterations`."""
    crash: Crash | None = None
    findings: list[Finding] = field(default_factory=list)
    checked: list[str] = field(default_factory=list)
    unchecked: list[str] = field(default_factory=list)
    maximised: tuple[SourceLine | None, str] | None = None
    """Where to look, if the loss is a log-likelihood. That is right only if the update climbs."""
    even_loss: float | None = None
    """ln V, if the loss is a mean over tokens."""

    @lazy
    def whole(self) -> list[Specimen]:
        """The unfolded iterations that have a backward pass, and only finite results."""
        with_loss = (one for one in self.iterations if one.episode.loss is not None)
        return [one for one in with_loss if not one.episode.finished.is_ruined]

    @lazy
    def updates(self) -> list[Logged]:
        """Those of `history` that end in an update."""
        return [one for one in self.history if "updated" in one]

    def unfolded(self, logged: Logged) -> ScriptEpisode | None:
        return next((x.episode for x in self.whole if x.episode.finished is logged.finished), None)

    def weight_name(self, param: int) -> str:
        return indexed(*self.iterations[0].weights.locate(param), None)

    def born(self, matrix: str) -> tuple[SourceLine, ...]:
        """The lines that were running as a matrix was made, innermost first."""
        return self.seen.born.get(matrix, ())

    def report(
        self, kind: str, severity: Severity, at: Where | None, message: str, goto: str | None
    ) -> None:
        file, line = at[:2] if at else (self.script, 1)
        self.findings.append(Finding(kind, severity, file, line, message, goto))

    def has(self, *kinds: str) -> bool:
        """An error of one of these kinds or, given none, of any."""
        errors = {found.kind for found in self.findings if found.severity == "error"}
        return bool(errors.intersection(kinds) if kinds else errors)

    def covers(self, law: str, is_checked: object) -> bool:
        (self.checked if is_checked else self.unchecked).append(law)
        return bool(is_checked)
