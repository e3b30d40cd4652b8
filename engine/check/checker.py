"""The child's side of `check`: follow the first few iterations, report, and stop the script."""

import math
import sys
from collections.abc import Callable, Iterable
from types import FrameType

from .chain import non_finite_gradient, non_finite_operation, reaching, wrong_backward
from .derivatives import Derivatives
from .legacy.child.calls import CallTake
from .legacy.child.job import Job
from .legacy.child.link import Link
from .legacy.child.model import Group
from .legacy.child.nodes import Node, NodeClass, real
from .legacy.child.scope import line_of, own_frames
from .legacy.child.take import Take
from .legacy.messages import Crash, Drawn, Finding, Finished, Line, Plan, Report, Tape
from .verdict import Coverage
from .weights import FELT, Record, Weights

MOST_RECORDED = 10
ENOUGH_NODES = 110_000
"""Recording stops at whichever comes first."""
FOLLOWED_NODES = 650_000
"""Up to `MOST_RECORDED` iterations are run while they add up to this, for a crash or a NaN."""
SHORT_RUN = 30
"""A script that plans so few iterations is followed into its sampling, if they are small."""
TOY = 30
"""A graph this small is a test of the Value class, and the model may be still to come."""
MOST_ITERATIONS = 70
"""How long to wait for two updates, which is what it takes to see a stale gradient."""


class Checker(Job):
    def __init__(self, link: Link) -> None:
        super().__init__(link)
        self._weights, self._derivatives = Weights(), Derivatives()
        self._findings: dict[str, Finding] = {}
        self._iterations = self._recorded = self._examined = self._nodes = self._samples = 0
        self._steps: int | None = None
        self._size = 0
        """How many nodes the latest recorded iteration made."""
        self._kind: NodeClass
        self._called_at = self._updated_at = Line("", 0)
        self._operations: set[str] = set()
        self._goto_end: str | None = None
        self._following: list[tuple[Record, list[float]]] = []

    def born(self, node: Node, frame: FrameType) -> None:
        self._weights.born(node, frame)

    def planned(self, plan: Plan) -> None:
        super().planned(plan)
        self._steps = plan.steps

    def wants(self, like_training: bool) -> bool:
        self.link.send(self._coverage(ended=False))
        enough = self._recorded >= MOST_RECORDED or self._nodes >= ENOUGH_NODES
        if (
            "non-finite" in self._findings
            or (enough and self._has_followed() and self._weights.updates >= 2)
            or self._iterations >= MOST_ITERATIONS
            or self._samples >= 50
        ):
            self._report(None, ended=False)
            self.link.leave()
        return not enough

    def _has_followed(self) -> bool:
        done, steps, affordable = self._iterations, self._steps, FOLLOWED_NODES // (self._size + 1)
        if steps and done <= steps <= min(SHORT_RUN, affordable):
            return self._samples >= 3
        return done >= min(max(self._recorded + 2, affordable), MOST_RECORDED)

    def take(self, kind: NodeClass, weights: list[Group], frame: FrameType) -> Take:
        self._kind = kind
        return CallTake(kind, weights, past_draws=not self._samples)

    def before_backward(
        self, kind: NodeClass, weights: Callable[[], list[Group]], frame: FrameType
    ) -> None:
        self._settle(written=False)
        self._iterations += 1
        self._called_at = line_of(next(own_frames(frame), frame))
        records = self._weights.follow(weights(), kind)
        self._following = [(record, self._grads(record)) for record in records]

    def after_backward(self, take: Take | None, frame: FrameType) -> None:
        tape = take.tape if take else None
        for record, met in self._following:
            if take and tape and tape.backward:  # the pass may have begun by clearing them
                ids = (take.index.get(id(node)) for node in record.group.nodes)
                initial = tape.backward.initial
                met = [g if i is None or initial[i] == g else 0 for g, i in zip(met, ids)]
            record.carried = {i: old for i, old in record.carried.items() if met[i]}
            record.carried |= {i: (met[i], self._iterations) for i in record.just_moved if met[i]}
            record.just_moved = set()
            record.felt = {i: g for i, g in enumerate(self._grads(record)) if abs(g) > FELT}
        if isinstance(take, CallTake) and tape:
            self._recorded += len(take.made) > TOY
            self._size = len(take.made)
            self._nodes += self._size
            self._examined = self._iterations
            self._examine(take, tape)

    def finished(self, episode: Finished, take: Take | None) -> None:
        tape = episode.tape
        self._samples += episode.is_sample
        if episode.is_sample:
            self._goto_end = f"goto sample {self._samples} end"
        elif episode.loss is None:
            self._goto_end = f"goto {self._iterations + 1} forward end"
        else:
            self._goto_end = (
                f"goto {self._iterations} {'adam' if episode.updated else 'backward'} end"
            )
        if isinstance(take, CallTake) and tape and episode.draws and not self._recorded:
            self._measure(take, tape, f"goto sample {self._samples}", episode.draws)  # a rollout
        if tape and tape.update:
            self._updated_at = Line(*tape.update.site[:2])
        if isinstance(take, CallTake) and tape and episode.loss is None and not episode.is_sample:
            self._check_finite(take, tape, self._iterations + 1, [])
        if episode.loss is not None:
            self._settle(episode.updated)
            if not math.isfinite(episode.loss):
                what = f"the loss of iteration {self._iterations} is {episode.loss}"
                goto = f"goto {self._iterations} forward end"
                self._add([Finding("non-finite", "error", *self._called_at, what, goto)])

    def ended(self, crash: Crash | None) -> None:
        self._report(crash, ended=True)

    def _grads(self, record: Record) -> list[float]:
        return [real(self._kind.grad(node) or 0) for node in record.group.nodes]

    def _settle(self, written: bool) -> None:
        at = self._updated_at if self._updated_at.line else self._called_at
        self._add(self._weights.settle(self._kind, written, at, self._iterations))

    def _add(self, findings: Iterable[Finding | None]) -> None:
        """The first of each kind: the rest follow from it."""
        for finding in filter(None, findings):
            self._findings.setdefault(finding.kind, finding)

    def _examine(self, take: CallTake, tape: Tape) -> None:
        assert tape.backward
        leaves = range(len(take.params)) or [n for n, op in enumerate(tape.ops) if not op]
        checked = [node for node in leaves if not take.kind.is_frozen(take.nodes[node])]
        self._check_finite(take, tape, self._iterations, checked)
        self._measure(take, tape, f"goto {self._iterations} forward", [])
        if not {"non-finite", "wrong-backward"} & self._findings.keys():
            definition, name = take.kind.backward or self._called_at, self._namer(take, tape)
            suspect = any(self._derivatives.findings())
            self._add([wrong_backward(tape, self._iterations, definition, name, checked, suspect)])
        reached, used = reaching(tape, tape.backward.loss), set(tape.operands)
        if len(take.made) <= TOY:
            self._weights.tried |= {id(node): node for node in take.nodes}
        for record, _ in self._following:
            ids = [take.index.get(id(node), -1) for node in record.group.nodes]
            record.reached.append(frozenset(i for i, n in enumerate(ids) if n >= 0 and reached[n]))
            record.used |= {i for i, node in enumerate(ids) if node in used}

    def _measure(self, take: CallTake, tape: Tape, place: str, draws: list[Drawn]) -> None:
        def goto(node: int) -> str:
            drawn = sum(tape.first_made + draw.made <= node for draw in draws)
            return f"{place} {tape.event_of(node) + drawn}"

        running = {id(own.f_code) for own in own_frames(sys._getframe())}
        self._operations.update(tape.ops)
        self._derivatives.measure(take, tape, goto, running)

    def _namer(self, take: Take, tape: Tape) -> Callable[[int], str]:
        def name(node: int) -> str:
            for record in self._weights.records.values():
                for i, weight in enumerate(record.group.nodes):
                    if weight is take.nodes[node]:
                        return record.name(i)
            return f"node {node} ({tape.ops[node] or 'constant'})"

        return name

    def _check_finite(self, take: CallTake, tape: Tape, iteration: int, checked: list[int]) -> None:
        backward = tape.backward
        if (node := non_finite_operation(tape, backward.loss if backward else None)) is not None:
            inputs = ", ".join(f"{tape.data[tape.operands[e]]:.6g}" for e in tape.edges(node)[:4])
            what = f"{tape.ops[node]}({inputs}) gives {tape.data[node]} in iteration {iteration}"
            line = take.lines.get(id(take.nodes[node]), self._called_at)
            goto = f"goto {iteration} forward {tape.event_of(node)}"
            self._add([Finding("non-finite", "error", *line, what, goto)])
        elif backward and (write := non_finite_gradient(tape, checked)):
            user, edge, line = write
            name = self._namer(take, tape)
            what = (
                f"the gradient of {name(tape.operands[edge])} becomes {backward.after[edge]} in "
                f"iteration {iteration}: {name(user)} hands on "
                f"{tape.local[edge]:.6g} × {backward.upstream[edge]:.6g}"
            )
            call = take.calls[user - tape.first_made] if user >= tape.first_made else None
            if call and not math.isfinite(tape.local[edge]):
                line = Line(call.code.co_filename, call.line)
            goto = f"goto {iteration} backward {backward.order.index(user) + 1}"
            self._add([Finding("non-finite", "error", *line, what, goto)])

    def _coverage(self, ended: bool) -> Coverage:
        done, seen_twice = self._iterations, self._weights.updates >= 2
        unmeasured = sorted(self._operations - {"", *self._derivatives.operations})
        gaps = {
            "stale gradients, which take two updates to show": not seen_twice,
            f"the derivative of {', '.join(unmeasured)}": unmeasured,
            f"derivatives after iteration {self._examined}": 0 < self._examined < done,
            f"the run after iteration {done}": not (ended or self._samples),
            f"the run after sample {self._samples}": not ended and self._samples,
            "sampling": not (ended or self._samples),
        }
        return Coverage(done, [gap for gap in gaps if gaps[gap]], ended or seen_twice)

    def _report(self, crash: Crash | None, ended: bool) -> None:
        findings = [*self._derivatives.findings(), *self._findings.values()]
        if not crash and "non-finite" not in self._findings:
            waited = ended or self._iterations >= MOST_ITERATIONS
            idle = waited and not self._weights.updates and self._iterations > 1
            findings += self._weights.never_updated(self._called_at, idle)
        findings += self._weights.unused(self._called_at)
        self.link.send(self._coverage(ended))
        self.link.send(
            Report(findings, self._iterations, self._derivatives.operations, crash, self._goto_end)
        )
