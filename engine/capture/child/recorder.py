"""Recording an episode: its compiled calls, the nodes that Python makes, and their gradients."""

import dis
from collections.abc import Callable
from itertools import pairwise
from types import CodeType, FrameType, FunctionType
from typing import Any

import numpy as np

from ...addresses import address
from ...arrays import Floats
from ...compile.tape import Tape
from ...recording.trace import Binding, Marks
from ...recording.tracer import Tracer
from ..messages import CompiledCall, Drawn, Finished, Recording, Updated
from ..nodes import Node, NodeClass, reals
from ..tracing.compiler import Template
from ..tracing.reach import unwrapped
from .accelerator import Accelerator
from .gradients import BackwardWatch
from .link import ParentLink
from .live_tape import Connected
from .scope import is_own
from .updates import UpdateWatch

LONG_ROW = 64


class Shared:
    """What the recordings of one process have in common."""

    def __init__(
        self, accelerator: Accelerator, link: ParentLink, follows: Callable[[CodeType], bool]
    ) -> None:
        self.accelerator, self.link, self.follows = accelerator, link, follows
        self.tapes: set[int] = set()
        self.operators = 0
        """Which tapes, and how many operators, the parent has been sent."""
        self.rows: tuple[object, dict[int, Any]] = None, {}
        """For these weights: the lists of them that a tracer has already read."""
        self.state: dict[str, Floats] = {}


class Recorder:
    def __init__(self, shared: Shared, frame: FrameType) -> None:
        self._shared, self._kind = shared, shared.accelerator.kind
        self._weights = shared.accelerator.weights
        self.tape = tape = shared.accelerator.open_tape()
        self.draws: list[Drawn] = []
        self.update: UpdateWatch | None = None
        self._shapes = {group.name: group.shape for group in self._weights.groups}
        self._numbers = {"data": tape.data[: tape.inputs].copy()}
        self._calls: list[CompiledCall] = []
        self._tapes: dict[int, Tape] = {}
        self._found: Connected | None = None
        self._pass: dict[str, Any] = {}
        self._tracer = Tracer(shared.follows, tape.find, tape.inputs, marks_of=tape.placed)
        if shared.rows[0] is tape.weights:
            self._tracer.rows.update(shared.rows[1])
        self._tracer.attach(frame)

    @property
    def has_events(self) -> bool:
        made = (node for node, _, _ in self.tape.made)
        return bool(self.draws or self._calls or self._pass or any(map(self._kind.operands, made)))

    def _mark(self, frame: FrameType | None) -> None:
        """Marks are slots, some of which were taken unannounced."""
        self._tracer.mark(frame, self.tape.size - len(self._tracer.trace.site))

    def made(self, node: Node, given: tuple[Any, ...], frame: FrameType) -> None:
        kind, tape = self._kind, self.tape
        tape.enter(node)
        tape.made.append((node, given, kind.number_of(kind.operator(frame))))
        self._mark(frame)

    def called(self, template: Template, call: CompiledCall, frame: FrameType) -> None:
        self._tapes[call.tape] = template.tape
        self._calls.append(call)
        self._mark(frame)

    def drew(self, draw: Drawn, frame: FrameType) -> None:
        self.draws.append(draw._replace(mark=self.tape.reserve(0.0)))
        self._mark(frame)

    def backward(
        self, loss: Node, run: Callable[[], Any], restart: Callable[[], "Recorder"]
    ) -> Any:
        """`restart` gives a recorder for the rest, if the tape has to be given up."""
        accelerator, tape = self._shared.accelerator, self.tape
        self._tracer.detach()
        self._numbers["initial"] = self._weights.grads()
        if done := accelerator.backward(loss):
            assert accelerator.autograd
            self._found, first = done
            self._pass = {
                "loss": tape.find(loss),
                "first": first,
                "mirrored": accelerator.autograd.mirrored,
            }
            self._numbers["grad"] = self._weights.grads()
            return None
        if self._calls:
            return restart().backward(loss, run, restart)
        found = self._found = tape.gather(loss)
        slots = [*range(tape.inputs), *found.arrays.slots]
        watch = BackwardWatch(self._kind, [*tape.weights, *found.nodes], slots, found.arrays)
        try:
            with watch.watching(loss):
                return run()
        finally:
            self._pass = {"loss": tape.find(loss), "watched": watch.result()}
            self._numbers["grad"] = np.array(watch.final[: tape.inputs])

    def await_update(self) -> None:
        self.update = UpdateWatch(self._kind, self._weights, self._shared.state)

    def abandon(self) -> None:
        self._tracer.detach()
        if self.update:
            self.update.stop()

    def finish(self, is_sample: bool, loss: float | None, doc: str | None) -> Finished:
        self.abandon()
        shared, link, numbers = self._shared, self._shared.link, self._numbers
        recording, state = self._recording(), {}
        if (update := self.update) and update.place:
            weights, put = self._weights, link.put_array
            numbers |= {"updated": weights.numbers(), "used": update.used, "left": weights.grads()}
            working = {
                n: put(x) if isinstance(x, np.ndarray) else x for n, x in update.working.items()
            }
            recording.update = Updated(*update.place, put(update.order), working)
            state = {name: (put(old), put(new)) for name, (old, new) in update.state.items()}
            shared.state = {name: new for name, (_, new) in update.state.items()}
        results = [numbers[name] for name in ("grad", "updated") if name in numbers]
        is_sound = bool(np.isfinite(results).all())
        kept = [name for name, x in numbers.items() if name not in ("initial", "left") or x.any()]
        spans = {name: link.put_array(numbers[name]) for name in kept}
        finished = Finished(link.put(recording), spans, state, is_sample, loss, doc, is_sound)
        finished.tapes = {n: link.put(self._tapes[n]) for n in self._tapes.keys() - shared.tapes}
        finished.operators = self._kind.operators[shared.operators :]
        finished.uncompiled, finished.output = shared.accelerator.uncompiled, link.printed()
        shared.tapes.update(self._tapes)
        shared.operators = len(self._kind.operators)
        return finished

    def _recording(self) -> Recording:
        tape, trace = self.tape, self._tracer.trace
        found = self._found or tape.gather(None)
        self._tracer.mark(None, found.size + 1 - len(trace.site))
        self._share_rows()
        for call in trace.calls:
            call.bindings = [*filter(_can_be_sent, call.bindings)]
        site, calls = np.array(trace.site), np.array(trace.call)
        ends = np.flatnonzero((site[1:] != site[:-1]) | (calls[1:] != calls[:-1])).tolist()
        ends = [-1, *ends, len(site) - 1]
        marks = [(end - last, trace.site[end], trace.call[end]) for last, end in pairwise(ends)]
        del trace.site[:], trace.call[:]
        if not self._pass:  # a script may mask its logits before it draws
            tape.data[found.arrays.slots] = reals([*map(self._kind.data, found.nodes)])
        return Recording(
            shapes=self._shapes,
            size=found.size,
            calls=self._calls,
            nodes=found.arrays,
            older=found.older,
            data=tape.data[found.arrays.slots],
            trace=trace,
            marks=marks,
            draws=self.draws,
            initial=np.array(found.grads) if any(found.grads) else None,
            **self._pass,
        )

    def _share_rows(self) -> None:
        """Long lists of weights have the same marks in the next episode."""
        tape, known = self.tape, self._shared.rows[1]
        rows: dict[int, Any] = self._tracer.rows
        long = (
            (key, row)
            for key, row in rows.items()
            if len(row[1]) > LONG_ROW and type(row[2][0]) is int
        )
        kept = {k: row for k, row in long if row is known.get(k) or max(row[2]) < tape.inputs}
        self._shared.rows = tape.weights, kept


def _can_be_sent(binding: Binding) -> bool:
    """Not Python's own variables, nor values of a class that only the script has."""
    if binding.name.startswith(("__", ".")):
        return False
    if (kind := type(binding.value)) in (Marks, int, float, str):
        return True
    kinds = {*map(type, binding.value)} if kind is tuple else {kind}  # type: ignore[call-overload]
    return all(kind.__module__ in ("builtins", "numpy") for kind in kinds)


def workings(kind: NodeClass) -> set[int]:
    """By address: the code of the class's methods and what they call. One operation is one step."""
    members = [member for base in kind.cls.__mro__ for member in vars(base).values()]
    waiting = [getattr(member, "__func__", getattr(member, "fget", member)) for member in members]
    waiting += [getattr(member, "__wrapped__", None) for member in waiting]
    found = {address(kind.constructor.code)}
    while waiting:
        function = unwrapped(waiting.pop())
        if not (isinstance(function, FunctionType) and is_own(function.__code__.co_filename)):
            continue
        codes = [function.__code__]
        while codes:
            if address(code := codes.pop()) not in found:
                found.add(address(code))
                codes += [part for part in code.co_consts if isinstance(part, CodeType)]
                names = (s.argval for s in dis.get_instructions(code) if s.opname == "LOAD_GLOBAL")
                waiting += [function.__globals__.get(name) for name in names]
    return found
