"""An iteration or a sample of the built-in model, unfolded from a tape into single operations."""

import ast
import inspect
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import numpy as np

from ..arrays import Floats
from ..compile import unfolding
from ..compile.plan import TOKENS
from ..compile.tape import NODE
from ..lazy import lazy
from ..model import gpt
from ..model.settings import Settings
from ..recording.backward import Backward
from ..recording.edits import Edit, set_in_update, set_nodes
from ..recording.episode import Episode, Fault, Moments, Update
from ..recording.faults import first_fault, forward_fault
from ..recording.trace import Choice, Site, Slot
from .ablation import ablated
from .job import Job
from .model_tape import ModelTape

CONSTANTS = ("learning_rate", "num_steps", "beta1", "beta2", "eps_adam")
WORKING = ("step", *CONSTANTS, "grad", "data", "m", "v", "m_hat", "v_hat", "lr_t")


@dataclass(eq=False, kw_only=True)
class Replayed(Episode):
    job: Job
    tape: ModelTape
    slots: Floats

    @lazy
    def backward(self) -> Backward | None:
        if self.loss is None or self._forward_fault:
            return None
        return Backward.run(self.graph, self.loss)

    @lazy
    def update(self) -> Update | None:
        from ..compile.kernels.adam import update

        if self.backward is None or self.moments is None:
            return None
        count = self.parameters.count
        data, after = self.graph.data[:count].copy(), Moments(*(x.copy() for x in self.moments))
        grad, scratch = self.backward.grad[:count], np.empty(count, np.uint32)
        settings = self.job.kernel_settings(self.edits, self.index)
        update(data, grad, *after, self.index, settings, scratch)
        set_in_update(data, self.edits, self.index)
        order = np.arange(count, dtype=np.int32)
        before = self.graph.data[:count], grad, *self.moments
        working = partial(_working, before, self.index, settings)
        whole = cache(partial(whole_working, before, self.index, settings))
        site, lines, source = _adam_source()
        return Update(
            order, data, after, "adam", site, lines, working, whole_working=whole, source=source
        )

    @lazy
    def fault(self) -> Fault | None:
        return first_fault(self)

    @lazy
    def _forward_fault(self) -> Fault | None:
        return forward_fault(self)

    def plain(self, name: str, value: object) -> object:
        if name == "tokens":
            return tuple(self.tokens)
        if name == "n":
            return len(self.tokens) - 1
        if isinstance(value, tuple):
            return tuple(self.plain("", item) for item in value)
        if isinstance(value, Choice):
            return self.tokens[value - TOKENS] if value - TOKENS < len(self.tokens) else None
        return float(self.slots[value]) if isinstance(value, Slot) else value

    def exponent(self, node: int) -> float | None:
        op, *_, tag = self.tape.tape.code[self.origin[node]]
        return self.tape.operators[tag].exponent if op == NODE else None

    def is_ablated(self, node: int) -> bool:
        mark, code = self.origin[node], ablated(self.tape, self.edits, self.index)
        return bool(code[mark, 0] < 0 and self.node_of[mark] == node)


class _ExactPowers(np.ndarray[Any, Any]):
    """NumPy's own ** squares and takes roots, which can differ from pow in the last bit."""

    def __pow__(self, k: Any) -> Any:  # type: ignore[override]
        return np.float_power(self, k)


def whole_working(before: Sequence[Floats], step: int, settings: Settings) -> dict[str, Floats]:
    """Adam's variables, given arrays of data, grad, m and v. What all share is an array of one."""
    data, grad, m, v = (np.array(numbers).view(_ExactPowers) for numbers in before)
    with np.errstate(all="ignore"):  # an overflow is shown and not raised
        results = gpt.adam(data, grad, m, v, step, settings)  # type: ignore[arg-type]
    given = step, *(getattr(settings, name) for name in CONSTANTS), grad
    return {name: np.asarray(x).ravel() for name, x in zip(WORKING, (*given, *results))}


def _working(
    before: Sequence[Floats], step: int, settings: Settings, param: int
) -> dict[str, float]:
    """Not a method: an episode that its own Update referred to would wait for the collector."""
    working = whole_working([numbers[param : param + 1] for numbers in before], step, settings)
    return {name: column.item() for name, column in working.items()}


def unfold(
    job: Job,
    tape: ModelTape,
    index: int,
    weights: Floats,
    tokens: Sequence[int],
    input: float,
    edits: Sequence[Edit],
) -> Replayed:
    """Run `tokens` through the tape. The caller adds what makes it an iteration or a sample."""
    positions, slots = len(tokens) - 1, tape.tape.values.copy()
    slots[: len(weights)], slots[tape.input] = weights, input
    layout, edited = tape.layout(positions), set_nodes(edits, index)
    program = ablated(tape, edits, index), tape.tape.pool, layout, tape.choices(tokens)
    graph, node_of = unfolding.unfold(*program, tape.operators, len(weights), slots, edited)
    return Replayed(
        index=index,
        number=index + 1,
        is_sample=False,
        graph=graph,
        parameters=job.parameters,
        trace=tape.trace,
        origin=layout.origin,
        node_of=node_of,
        vocabulary=job.vocabulary,
        tokens=tokens,
        skipped=tape.skipped(positions),
        job=job,
        tape=tape,
        slots=slots,
        edits=edits,
    )


def iteration(
    job: Job, step: int, weights: Floats, moments: Moments, edits: Sequence[Edit]
) -> Replayed:
    doc = job.doc(step)
    tokens = job.tokens(doc)
    episode = unfold(job, job.tape_for(step), step, weights, tokens, 1 / (len(tokens) - 1), edits)
    episode.doc, episode.loss, episode.moments = doc, len(episode.graph) - 1, moments
    return episode


@cache
def _adam_source() -> tuple[Site, range, str]:
    """The statement that changes the parameter, and all the lines that work up to it."""
    function = next(
        node
        for node in ast.parse(inspect.getsource(gpt)).body
        if isinstance(node, ast.FunctionDef) and node.name == gpt.adam.__name__
    )
    _, first, *_, last, _ = function.body
    file = gpt.adam.__code__.co_filename
    site = Site(file, last.lineno, last.lineno, last.col_offset, last.end_col_offset or 0)
    text = inspect.getsource(gpt).splitlines(keepends=True)[first.lineno - 1 : last.lineno]
    return site, range(first.lineno, last.lineno + 1), "".join(text)
