"""The functions that a chapter may call. Nodes are given and returned as ids."""

import math
from typing import Any

import numpy as np

from ..engine.analysis.cache import cache_nodes, savings
from ..engine.debugger.debugger import Debugger
from ..engine.debugger.location import goto_command
from ..engine.errors import CommandError
from ..engine.explain import explain
from ..engine.explain.explanation import quoted_token
from ..engine.explain.operation import Operation
from ..engine.progress import Progress
from ..engine.recording.episode import Episode
from ..engine.recording.labels import label
from ..engine.recording.moment import Moment
from .buggy_script import BuggyScript


class FullText(str):
    """Text that is shown whole, where a document would be cut short."""


class Lookups:
    def __init__(self, debugger: Debugger, buggy: BuggyScript | None, progress: Progress) -> None:
        self.debugger, self._buggy, self._progress = debugger, buggy, progress
        self.latest: dict[str, Any] = {}
        """What the page's last command gave."""

    @property
    def _episode(self) -> Episode:
        return self.debugger.moment.episode

    # Finding nodes

    def here(self) -> int | None:
        return self.debugger.moment.node

    def entry(self, variable: str, position: int, index: int) -> int:
        """Among all the nodes that were first called `variable` at a position, end to end."""
        nodes = self._episode.anatomy.vectors(variable)
        assert nodes is not None, variable
        return int(nodes[position, index])

    def operand(self, node: int, index: int) -> int:
        return self._episode.graph.operands_of(node)[index]

    def steepest(self) -> int:
        """The weight with the largest gradient in this iteration."""
        episode = self._episode
        assert episode.backward
        return int(np.abs(episode.backward.grad[: episode.parameters.count]).argmax())

    def coasting(self) -> str:
        """The `goto` for the first update of a weight that has momentum and no gradient."""
        for episode in self.debugger.timeline.episodes(0, 1, self._progress):
            if episode.backward and episode.moments:
                idle = episode.backward.grad[: episode.parameters.count] == 0
                if (push := np.abs(episode.moments.m) * idle).any():
                    return f"goto {episode.number} adam {push.argmax() + 1}"
        raise CommandError("every weight of this run has a gradient in every iteration")

    # Finding events: each gives a `goto` command

    def made(self, node: int, offset: int = 0) -> str:
        return _goto(self.debugger.moment.made_at(node), offset)

    def final(self, node: int, offset: int = 0) -> str:
        return _goto(self.debugger.moment.final_at(node), offset)

    # Reading a node, even ahead of the cursor

    def name(self, node: int) -> FullText:
        return FullText(label(self._episode, node))

    def value(self, node: int) -> float:
        """For a weight, as the iteration began."""
        return float(self._episode.graph.data[node])

    def local(self, node: int, index: int) -> float:
        graph = self._episode.graph
        return float(graph.local[graph.edges(node)[index]])

    # Other things on show

    def spelled(self, token: int) -> FullText:
        return FullText(quoted_token(self._episode, token))

    def explanation(self) -> FullText:
        return FullText(explain(self.debugger.moment).line)

    def worked(self) -> FullText:
        """This event's arithmetic, as the explanation gives it."""
        node = self.here()
        assert node is not None
        return FullText(Operation(self._episode, node).in_numbers)

    def operations(self, cached: bool) -> int:
        """For all the tokens so far, as the Savings panel counts them."""
        cache = cache_nodes(self._episode)
        assert cache is not None
        found = savings(self.debugger.moment, cache)
        return int(found.run.sum() + (0 if cached else found.saved.sum()))

    def next_u(self) -> float:
        return self._episode.draws[len(self.debugger.moment.draws)].u

    def drawn(self) -> int:
        return self.debugger.moment.draws[-1].token

    def asked_temperature(self) -> float:
        """The one that the `temperature` command has set, or 0."""
        return self.debugger.temperature or 0.0

    def result(self, key: str) -> Any:
        return self.latest[key]

    def findings(self) -> FullText:
        """What `check` says of the script."""
        assert self._buggy
        findings = self._buggy.findings(self._progress)
        lines = [f"line {found.line}: {found.kind}: {found.message}" for found in findings]
        return FullText(" ".join(lines))

    # Arithmetic that the debugger's expressions lack

    def ln(self, x: float) -> float:
        return math.log(x)

    def rms(self, numbers: list[float]) -> float:
        return math.sqrt(np.mean(np.square(numbers)))

    def argmax(self, numbers: list[float]) -> int:
        return int(np.argmax(numbers))

    def positives(self, numbers: list[float]) -> int:
        return sum(x > 0 for x in numbers)

    def distinct(self, items: list[str]) -> int:
        return len(set(items))

    def sharpened(self, shares: list[float], factor: float) -> list[float]:
        """What a softmax would have given, had its inputs been `factor` times as large."""
        powers = np.power(shares, factor)
        return list(map(float, powers / powers.sum()))


def _goto(moment: Moment | None, offset: int) -> str:
    if moment is None:
        raise CommandError("this run never gets there")
    return goto_command(moment.at(moment.event + offset))
