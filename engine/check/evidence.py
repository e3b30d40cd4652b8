"""What was seen of a script, with the findings so far and the list of what has been checked."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from ..arrays import Floats, Ints, Mask
from ..capture.episodes import ScriptEpisode
from ..capture.messages import Crash, Finished, SourceLine
from ..lazy import lazy
from ..recording.anatomy import HeadNodes
from ..recording.backward import Backward
from ..recording.heads import find_heads
from ..recording.labels import indexed
from ..recording.vectors import Softmax, Vectors
from .experiment.observer import Observations
from .verdict import Finding, Severity

FELT = 1e-7
"""A gradient this large is no rounding error, and moves a weight under any usual optimizer."""


class Specimen:
    """An episode, with what the laws work out about it."""

    def __init__(self, episode: ScriptEpisode) -> None:
        self.episode, self.graph = episode, episode.graph
        self.first_made = episode.parameters.count + episode.older

    @lazy
    def vectors(self) -> Vectors:
        return Vectors(self.graph, self.episode.parameters)

    @lazy
    def parts(self) -> tuple[list[HeadNodes], list[Softmax]]:
        """The attention heads, and the other softmaxes."""
        return find_heads(self.vectors)

    @lazy
    def chain_rule(self) -> Backward:
        """The gradients that follow from the slopes which the script claims."""
        assert self.episode.loss is not None
        return Backward.run(self.graph, self.episode.loss)

    @lazy
    def reached(self) -> Mask:
        """By node: whether the loss was computed from it."""
        graph, reached = self.graph, np.zeros(len(self.graph), bool)
        reached[self.chain_rule.order] = True
        reached[graph.operands[np.repeat(reached, np.diff(graph.start))]] = True
        return reached

    def stack(self, node: int) -> list[tuple[int, SourceLine]]:
        """The calls under way as a node was made, outermost first."""
        episode = self.episode
        stack = episode.trace.stack(int(episode.origin[node]))
        return [(call, SourceLine(*site[:2])) for call, site in stack]

    def line(self, node: int) -> SourceLine | None:
        return next((line for _, line in reversed(self.stack(node))), None)

    def line_beside(self, node: int, other: int) -> SourceLine | None:
        """The line that led to `node`, in the innermost call that also led to `other`."""
        calls = {call for call, _ in self.stack(other)}
        return next((line for call, line in reversed(self.stack(node)) if call in calls), None)

    def goto(self, node: int) -> str:
        episode = self.episode
        event = max(1, episode.events_before(node + 1))
        if episode.is_sample:
            return f"goto sample {episode.number} {event}"
        return f"goto {episode.number} forward {event}"

    def weight_name(self, param: int) -> str:
        return indexed(*self.episode.parameters.locate(param), None)


@dataclass
class Evidence:
    script: str
    iterations: list[Specimen]
    """The model's first few, which are unfolded. The last may have been cut short by a crash."""
    samples: list[Specimen]
    nudged: list[tuple[Specimen, ScriptEpisode]]
    """Iterations, each with its twin from a run whose weights began a hair away."""
    history: list[Finished]
    """Every iteration of the model that was followed."""
    last: Specimen
    seen: Observations | None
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

    @property
    def whole(self) -> list[Specimen]:
        """The unfolded iterations that have a backward pass, and only finite results."""
        return [
            one
            for one in self.iterations
            if one.episode.loss is not None and not one.episode.finished.is_ruined
        ]

    def numbers(self, finished: Finished, name: str) -> Floats:
        return self.last.episode.process.numbers(finished.numbers[name])

    def born(self, matrix: str) -> Sequence[SourceLine]:
        """The lines that were running as a matrix was made, innermost first."""
        return self.seen.born.get(matrix, ()) if self.seen else ()

    def report(
        self, kind: str, severity: Severity, at: SourceLine | None, message: str, goto: str | None
    ) -> None:
        self.findings.append(Finding(kind, severity, *(at or (self.script, 1)), message, goto))

    def has(self, *kinds: str) -> bool:
        """An error of one of these kinds or, given none, of any."""
        errors = {found.kind for found in self.findings if found.severity == "error"}
        return bool(errors.intersection(kinds) if kinds else errors)

    def covers(self, law: str, is_checked: object) -> bool:
        (self.checked if is_checked else self.unchecked).append(law)
        return bool(is_checked)


def listed(names: Sequence[str], most: int = 8) -> str:
    return ", ".join(names[:most]) + f" and {len(names) - most} more" * (len(names) > most)


def users_of(specimen: Specimen, nodes: Ints) -> Ints:
    graph = specimen.graph
    return graph.users(np.flatnonzero(np.isin(graph.operands, nodes)))
