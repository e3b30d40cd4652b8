"""The functions that a chapter may call. Nodes are given and returned as ids."""

import math
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np

from ..engine.analysis.cache import cache_nodes, savings
from ..engine.debugger.debugger import Debugger
from ..engine.debugger.location import goto_command
from ..engine.errors import CommandError
from ..engine.explain.explanation import quoted_token
from ..engine.explain.operation import Operation
from ..engine.progress import Progress
from ..engine.recording.backward import Backward
from ..engine.recording.episode import Episode
from ..engine.recording.labels import label
from ..engine.recording.moment import Moment
from ..engine.text import token_text
from .scripts import retype


class FullText(str):
    """Text that is shown whole, where a document would be cut short."""


class Lookups:
    def __init__(self, debugger: Debugger, progress: Progress, may_retype: bool) -> None:
        self.debugger, self._progress, self._may_retype = debugger, progress, may_retype
        self._files = dict(debugger.files)
        self.latest: dict[str, Any] = {}
        """What the page's last command gave."""

    @property
    def _episode(self) -> Episode:
        return self.debugger.moment.episode

    @property
    def _backward(self) -> Backward:
        if not self._episode.backward:
            raise CommandError("there is no backward pass here")
        return self._episode.backward

    # Finding nodes

    def here(self) -> int | None:
        return self.debugger.moment.node

    def entry(self, variable: str, position: int, index: int) -> int:
        """Among all the nodes that were first called `variable` at a position, end to end."""
        nodes = self._episode.anatomy.vectors(variable)
        if nodes is None:
            raise CommandError(f"no position has a variable {variable!r:.40}")
        return int(nodes[position, index])

    def operand(self, node: int, index: int) -> int:
        return self._episode.graph.operands_of(node)[index]

    def steepest(self) -> int:
        """The weight with the largest gradient in this iteration."""
        return int(np.abs(self._backward.grad[: self._episode.parameters.count]).argmax())

    def commonest(self) -> int:
        """The token of the data's commonest character."""
        run = self.debugger.run
        if not (run.vocabulary and run.documents):
            raise CommandError("found no documents")
        ((char, _),) = Counter("".join(run.documents[:1000])).most_common(1)
        return run.vocabulary.ids[char]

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

    def final_grad(self, node: int) -> float:
        return float(self._backward.grad[node])

    def chances(self) -> list[float]:
        """What each position gives the token that really comes next."""
        tokens, positions = self._episode.tokens, range(self._episode.anatomy.positions)
        return [self.value(self.entry("probs", at, tokens[at + 1])) for at in positions]

    def local(self, node: int, index: int) -> float:
        graph = self._episode.graph
        return float(graph.local[graph.edges(node)[index]])

    # Other things on show

    def spelled(self, token: int) -> FullText:
        return FullText(quoted_token(self._episode, token))

    def letter(self, token: int) -> str:
        """As a command takes it."""
        return f'"{token_text(self._episode.vocabulary, token)}"'

    def nearest(self, token: int) -> FullText:
        found = self.debugger.execute(f"embeddings {self.letter(token)}", self._progress)
        return FullText(f"'{found.data['tokens'][0]['nearest'][0]['token']}'")

    def row_of(self, code: str) -> int:
        """The Source panel's first row that holds it."""
        if not (frame := self.debugger.frame):
            raise CommandError("this event has no source")
        source = self.debugger.timeline.source(frame.site.file)
        return source.count("\n", 0, source.index(code))

    def events(self) -> int:
        """In this phase."""
        return self.debugger.moment.events

    def worked(self) -> FullText:
        """This event's arithmetic, as the explanation gives it."""
        if (node := self.here()) is None:
            raise CommandError("a draw has no arithmetic to work")
        return FullText(Operation(self._episode, node).in_numbers)

    def operations(self, cached: bool) -> int:
        """For all the tokens so far, as the Savings panel counts them."""
        if (cache := cache_nodes(self._episode)) is None:
            raise CommandError("found no keys and values here")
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

    def compared(self) -> bool:
        return self.debugger.runs.study is not None

    def verdict(self) -> FullText:
        """On the last of the runs being compared, once they have all finished."""
        from ..engine.compare.results import results_of

        if not (study := self.debugger.runs.study):
            raise CommandError("nothing has been compared")
        study.finish(self._progress)
        last = results_of(study).standings[-1]
        verdict = last.against_first.verdict if last.against_first else "unclear"
        return FullText(f"{last.label} → {verdict}")

    def reloaded(self) -> bool:
        """Whether the script's text has changed since the page began, and has been run."""
        return any(
            self._files.get(file, text) != text for file, text in self.debugger.files.items()
        )

    def retyped(self, old: str, new: str) -> str:
        """Edit the tour's scratch copy as the user would, and reload it."""
        if not (self._may_retype and (how := self.debugger.invocation)):
            raise CommandError("a lesson can't change a file")
        retype(Path(how.file), old, new)
        self.debugger.execute("reload", self._progress)
        return "where"

    # Arithmetic that the debugger's expressions lack

    def ln(self, x: float) -> float:
        return math.log(x)

    def rms(self, numbers: list[float]) -> float:
        return math.sqrt(np.mean(np.square(numbers)))

    def argmax(self, numbers: list[float]) -> int:
        return int(np.argmax(numbers))

    def positives(self, numbers: list[float]) -> int:
        return sum(x > 0 for x in numbers)


def _goto(moment: Moment | None, offset: int) -> str:
    if moment is None:
        raise CommandError("this run never gets there")
    return goto_command(moment.at(moment.event + offset))
