"""What can be known about some iterations from their tapes alone.

Arrays have four axes: step, kind of event, token position, and item of a list. An axis along
which nothing varies has length 1.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from ...arrays import Floats, Ints
from ...progress import Progress
from ...recording.episode import Phase
from ...recording.graph import ADD, OP_NAMES
from ...run.ablation import ablated
from ...run.builtin import BuiltinRun
from ...run.episodes import set_in_update
from ...run.trainer import Step
from ..expressions.scope import Scope
from ..expressions.values import Numbers, Reference, Value, Wrong, common, from_python, numbers

OPERATIONS = OP_NAMES[ADD:]
KIND_OPS = (*OPERATIONS, *OPERATIONS, "adam")
KIND_PHASES = (*[Phase.FORWARD] * len(OPERATIONS), *[Phase.BACKWARD] * len(OPERATIONS), Phase.ADAM)
OF_THE_POSITION = {"token", "position"}
AXES = (
    {"iteration", "doc", "loss", "n", "tokens", *OF_THE_POSITION},
    {"op", "phase"},
    OF_THE_POSITION,
)
"""The names that vary along each axis."""
OF_SAMPLES = {"sample", "text"}
KNOWN_NAMES = OF_SAMPLES.union(*AXES)
SLACK = 1 + 1e-9
"""For a sum that is rounded in another order."""


class Range(NamedTuple):
    low: Floats
    high: Floats


@dataclass(frozen=True)
class Outline:
    run: BuiltinRun
    steps: range
    """Each has been trained, and has no fault."""
    progress: Progress
    visits: Ints | None = None
    """If given, only the events of marks that aren't −1 in it are of interest."""

    @cached_property
    def documents(self) -> Ints:
        """[step, place]: its tokens from BOS to BOS, then −1."""
        job = self.run.job
        tokens, offsets = job.trained_tokens
        docs = np.array(self.steps) % (len(offsets) - 1)
        places = offsets[docs, None] + np.arange(job.training_tape().positions + 1)
        return np.where(places <= offsets[docs + 1, None], tokens.take(places, mode="clip"), -1)

    @cached_property
    def lengths(self) -> Ints:
        """By step: how many positions it has."""
        lengths: Ints = (self.documents >= 0).sum(axis=1) - 1
        return lengths

    @cached_property
    def most_events(self) -> Ints:
        """By step: none of its phases has more."""
        tape = self.run.job.training_tape()
        lengths, which = np.unique(self.lengths, return_inverse=True)
        nodes = np.array([tape.sizes[0][tape.marks(length)].sum() for length in lengths])
        most: Ints = nodes[which] + self.run.job.parameters.count
        return most

    def updated(self, step: Step) -> Floats:
        """The parameters as a step's updates leave them."""
        weights: Floats = step.after.numbers[0].copy()
        set_in_update(weights, self.run.edits, step.before.step)
        return weights

    def of_interest(self, marks: Ints) -> Ints:
        return marks if self.visits is None else marks[self.visits[marks] >= 0]

    def of_events(self, field: str) -> Range:
        """The range of `data` or `grad` at each kind of event."""
        ranges = self._event_ranges[field]
        by_kind = np.concatenate([ranges[:, ADD:], ranges[:, ADD:], ranges[:, :1]], axis=1)
        if field == "grad":
            by_kind[:, : len(OPERATIONS)] = 0  # it has no value there, so any range will do
        return Range(by_kind[:, :, :1, None], by_kind[:, :, 1:, None])

    def of_slots(self, slots: Ints, field: str) -> Range:
        """The range that each slot's data, grad, m or v moves through in an iteration."""
        from ..kernels.extremes import swings

        tape, count = self.run.job.training_tape(), self.run.job.parameters.count
        ends = np.empty((2, len(self.steps), len(slots)))
        for i, (step, marks, data) in enumerate(self.replayed()):
            if field in ("m", "v"):
                ends[:, i] = [getattr(s.moments, field)[slots] for s in (step.before, step.after)]
            elif data is None or step.grad is None:
                ends[0, i], ends[1, i] = -np.inf, np.inf
            elif field == "data":
                ends[0, i] = data[slots]
                data[:count] = self.updated(step)
                ends[1, i] = data[slots]
            else:
                swing, tokens = np.zeros(len(data)), self._document(step)
                swing[marks[-1]] = 1
                swings(tape.program, marks, tape.choices(tokens), data, step.grad, swing)
                ends[1, i] = swing[slots] * SLACK
                ends[0, i] = -ends[1, i]
        return Range(ends.min(axis=0)[:, None, None], ends.max(axis=0)[:, None, None])

    @cached_property
    def _event_ranges(self) -> dict[str, Floats]:
        """[step, operation, low or high], with the updates in place of operation 0."""
        from ..kernels.extremes import data_ranges, grad_ranges

        job, edits = self.run.job, self.run.edits
        program = job.training_tape().program
        ranges = np.tile([np.inf, -np.inf], (2, len(self.steps), len(OP_NAMES), 1))
        for (step, marks, data), datas, grads in zip(self.replayed(), *ranges):
            if data is None or step.grad is None:
                datas[:] = grads[:] = -np.inf, np.inf
                continue
            run_as = ablated(job.training_tape(), edits, step.before.step) if edits else program
            data_ranges(run_as, self.of_interest(marks), data, datas)
            grad_ranges(run_as, self.of_interest(marks), step.grad, grads)
            weights = self.updated(step)
            grad = step.grad[: len(weights)]
            datas[0], grads[0] = (weights.min(), weights.max()), (grad.min(), grad.max())
        return {"data": ranges[0], "grad": ranges[1]}

    def _document(self, step: Step) -> list[int]:
        return self.run.job.tokens(self.run.job.doc(step.before.step))

    def replayed(self) -> Iterator[tuple[Step, Ints, Floats | None]]:
        """Each step, the instructions that it ran, and its slots as the forward pass left them."""
        trainer, tape = self.run.trainer, self.run.job.training_tape()
        lengths = self.lengths.tolist()
        marks = {length: tape.marks(length) for length in set(lengths)}
        steps = trainer.steps(self.steps.start, self.steps.stop, self.progress)
        for step, length in zip(steps, lengths, strict=True):
            self.progress("replaying", step.before.step - self.steps.start, len(lengths))
            if step.data is not None:
                step.data[: self.run.job.parameters.count] = trainer.weights(step.before)
            yield step, marks[length], step.data


@dataclass(eq=False)
class Cells(Scope):
    """The names that an outline knows exactly. Each row is a step, a kind and a position."""

    outline: Outline
    cells: Ints
    """[axis, row]"""

    def __post_init__(self) -> None:
        job = self.outline.run.job
        self.parameters, self.vocabulary = job.parameters, job.vocabulary

    def only(self, rows: Ints) -> Self:
        return replace(self, cells=self.cells[:, rows])

    def name(self, name: str) -> Value:
        outline, (rows, kinds, positions) = self.outline, self.cells
        job, steps = outline.run.job, rows + outline.steps.start
        there = positions < outline.lengths[rows]
        match name:
            case "iteration":
                return numbers(steps + 1)
            case "loss":
                return numbers(outline.run.losses[steps])
            case "doc":
                return job.doc(common(steps))
            case "n":
                return numbers(outline.lengths[rows])
            case "tokens":
                return from_python(tuple(job.tokens(job.doc(common(steps)))))
            case "op":
                return KIND_OPS[common(kinds)]
            case "phase":
                return str(KIND_PHASES[common(kinds)])
            case "position":
                return numbers(positions, there)
            case "token":
                token = common(np.where(there, outline.documents[rows, positions], -1))
                return job.vocabulary.label(token) if token >= 0 else None
            case "sample" | "text":
                return None
        raise KeyError(name)

    def node(self, node: int) -> Reference:
        raise Wrong("an outline has no nodes")

    def read(self, nodes: Ints, field: str) -> Numbers:
        raise Wrong("an outline has no nodes")
