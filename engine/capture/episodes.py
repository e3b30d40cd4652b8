"""A tape from the script's process, as the Episode that the debugger reads."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..data.dataset import Vocabulary
from ..recording.backward import Backward
from ..recording.draws import RawDraw, add_tokens
from ..recording.episode import Episode, Fault, Moments, Phase, Update
from ..recording.faults import backward_fault, forward_fault, update_fault
from ..recording.graph import CONST, OP_NAMES, PARAM, Graph
from ..recording.parameters import Parameters
from .formulas import is_built_in, spread
from .messages import Finished, Tape, Tokens


@dataclass(frozen=True)
class ScriptVocabulary(Vocabulary):
    """A script's tokens may be words, and its BOS may stand anywhere."""

    tokens: Tokens

    def __len__(self) -> int:
        return len(self.tokens.labels)

    @property
    def bos(self) -> int:
        return self.tokens.bos

    def decode(self, tokens: Iterable[int]) -> str:
        return "".join(self.label(token) for token in tokens if token != self.bos)

    def label(self, token: int) -> str:
        if token == self.bos:
            return "BOS"
        return (self.tokens.labels[token] if 0 <= token < len(self) else "") or f"<{token}>"


def make_vocabulary(tokens: Tokens) -> Vocabulary:
    labels = tokens.labels[:-1] if tokens.bos == len(tokens.labels) - 1 else tokens.labels
    return ScriptVocabulary("".join(label[:1] or " " for label in labels), tokens)


@dataclass(eq=False, kw_only=True)
class ScriptEpisode(Episode):
    tape: Tape
    crash: str | None = None
    """How the script died, if it did so after this episode's last event."""

    @cached_property
    def backward(self) -> Backward | None:
        if not ((seen := self.tape.backward) and seen.order):
            return None
        initial = np.asarray(seen.initial)
        carried = np.count_nonzero(initial) > bool(seen.seed)
        order, after, final = map(np.asarray, (seen.order, seen.after, seen.final))
        return Backward(self.graph, seen.loss, order, after, final, initial if carried else None)

    @cached_property
    def update(self) -> Update | None:
        if (seen := self.tape.update) is None:
            return None
        return Update(
            np.array(seen.order, np.int32),
            np.array(seen.data),
            _moments(seen.moments),
            seen.function,
            seen.site,
            seen.lines,
            self._working,
            np.array(seen.left) if any(seen.left) else None,
            grad=np.array(seen.grad),
            source=seen.source,
        )

    @property
    def fault(self) -> Fault | None:
        if self._non_finite or not self.crash:
            return self._non_finite
        if self.update:
            return Fault(Phase.ADAM, len(self.update.order), self.crash)
        if self.backward:
            return Fault(Phase.BACKWARD, len(self.backward.order), self.crash)
        return Fault(self.first_phase, len(self.sequence), self.crash)

    @cached_property
    def _non_finite(self) -> Fault | None:
        """Only where it does harm: a mask may hold −∞ on purpose."""
        if self.loss is not None and not math.isfinite(self.graph.data[self.loss]):
            return forward_fault(self)
        if self.backward and not np.isfinite(self.backward.grad[: self.parameters.count]).all():
            return backward_fault(self)
        return update_fault(self)

    def exponent(self, node: int) -> float | None:
        return self.tape.exponents.get(node)

    def _working(self, param: int) -> Mapping[str, float]:
        assert self.tape.update and self.update
        held = {name: numbers[param] for name, numbers in self.tape.update.working.items()}
        working = {name: int(x) if name == "step" else x for name, x in held.items() if x == x}
        if not math.isnan(grad := self.tape.update.grad[param]):
            working["grad"] = grad
        if moments := self.update.moments:
            working |= {"m": float(moments.m[param]), "v": float(moments.v[param])}
        return working | {"data": float(self.update.data[param])}


def make_episode(
    finished: Finished, tape: Tape, index: int, number: int, vocabulary: Vocabulary | None
) -> ScriptEpisode:
    trace, parameters = tape.trace, Parameters(tape.shapes)
    assert trace
    count, marks = parameters.count, np.asarray(tape.marks)
    origin = np.concatenate([np.arange(count), np.full(tape.first_made - count, count), marks])
    node_of = np.full(len(trace.site), -1, np.int32)
    node_of[:count] = np.arange(count)
    node_of[marks] = np.arange(tape.first_made, len(tape.data))
    episode = ScriptEpisode(
        index=index,
        number=number,
        is_sample=finished.is_sample,
        graph=_graph(tape, count),
        parameters=parameters,
        trace=trace,
        origin=origin.astype(np.int32),
        node_of=node_of,
        loss=tape.backward.loss if tape.backward else None,
        moments=_moments(tape.moments),
        vocabulary=vocabulary,
        doc=finished.doc,
        tape=tape,
    )
    raws = [
        RawDraw(tape.first_made + d.made, d.mark, d.u, d.probs, d.token, None, d.temperature)
        for d in finished.draws
    ]
    add_tokens(episode, raws)
    return episode


def _graph(tape: Tape, parameters: int) -> Graph:
    """An operation shares a built-in one's code only if it really computes the same."""
    kinds: dict[tuple[str, int], list[int]] = {}
    for node in tape.operations:
        kinds.setdefault((tape.ops[node], min(3, len(tape.edges(node)))), []).append(node)
    op, names = np.full(len(tape.data), CONST, np.int32), list(OP_NAMES)
    op[:parameters] = PARAM
    for (name, _), nodes in kinds.items():
        examples = [
            (
                [tape.data[tape.operands[e]] for e in tape.edges(n)],
                tape.exponents.get(n),
                tape.data[n],
            )
            for n in spread(nodes)
        ]
        if is_built_in(name, examples):
            op[nodes] = OP_NAMES.index(name)
        else:
            op[nodes] = len(names)
            names.append(name)
    start, operands, local, data = map(
        np.asarray, (tape.start, tape.operands, tape.local, tape.data)
    )
    return Graph(op, start, operands, local, data, tuple(names))


def _moments(moments: tuple[list[float], list[float]] | None) -> Moments | None:
    return Moments(*map(np.array, moments)) if moments else None
