"""The child's side of `run`: record the episodes that the parent asks for, and pass them up."""

import dis
import sys
from array import array
from types import CodeType, FrameType, FunctionType
from typing import Any

from ...recording.trace import Binding, Marks
from ...recording.tracer import Tracer
from ..messages import Crash, Drawn, Ended, Finished, Nudge, Tape
from .job import Job
from .model import Group
from .nodes import Node, NodeClass
from .nudging import NudgedTake
from .scope import is_own
from .take import Take


class TracedTake(Take):
    """Adds where each node was made, and what the variables held."""

    def __init__(self, kind: NodeClass, weights: list[Group], frame: FrameType) -> None:
        super().__init__(kind, weights)
        self._marks = marks = dict(self.index)
        inner, ignored = _workings(kind), set[int]()

        def follows(code: CodeType) -> bool:
            if not (followed := is_own(code.co_filename) and code not in inner):
                ignored.add(id(code))
            return followed

        self._tracer = Tracer(follows, lambda value: marks.get(id(value)), len(self.params))
        self._tracer.attach(frame)
        if on_call := sys.gettrace():
            sys.settrace(kind.constructor.tracing(on_call, ignored))

    def note(self, node: Node, given: tuple[Any, ...], frame: FrameType) -> None:
        self._marks[id(node)] = self._tracer.mark(frame)
        Take.note(self, node, given, frame)

    def drew(self, draw: Drawn) -> None:
        super().drew(draw)
        draw.mark = self._tracer.mark()

    def stop(self) -> None:
        if len(self._tracer.trace.site) == len(self.params):
            self._tracer.mark()  # older nodes are shown at the episode's first mark
        self._tracer.detach()

    def finish(self) -> Tape:
        tape = super().finish()
        tape.trace = self._tracer.trace
        for call in tape.trace.calls:
            call.bindings = [binding for binding in call.bindings if _worth_sending(binding)]
        tape.marks = array("i", map(self._marks.__getitem__, map(id, self.made)))
        if tape.backward:
            tape.backward.drop_evidence()
        return tape


class Recorder(Job):
    def wants(self, like_training: bool) -> bool:
        self._order = self.link.ask(like_training)
        return bool(self._order)

    def take(self, kind: NodeClass, weights: list[Group], frame: FrameType) -> Take:
        if isinstance(self._order, Nudge):
            return NudgedTake(kind, weights, self._order, self.link)
        return TracedTake(kind, weights, frame)

    def finished(self, episode: Finished, take: Take | None) -> None:
        episode.output = self.link.printed()
        self.link.send(episode)

    def ended(self, crash: Crash | None) -> None:
        self.link.send(Ended(crash))


def _worth_sending(binding: Binding) -> bool:
    """Not Python's own variables, nor values of a class that only the script has."""
    values = binding.value if type(binding.value) is tuple else (binding.value,)
    ours = all(
        type(value).__module__ in ("builtins", "numpy", Marks.__module__) for value in values
    )
    return ours and not binding.name.startswith(("__", "."))


def _workings(kind: NodeClass) -> set[CodeType]:
    """The class's methods and the functions that they call: one operation is one step."""
    members = [member for base in kind.cls.__mro__ for member in vars(base).values()]
    waiting = [getattr(member, "__func__", getattr(member, "fget", member)) for member in members]
    waiting += [getattr(member, "__wrapped__", None) for member in waiting]
    found = {kind.constructor.code}
    while waiting:
        function = waiting.pop()
        if not (isinstance(function, FunctionType) and is_own(function.__code__.co_filename)):
            continue
        codes = [function.__code__]
        while codes:
            if (code := codes.pop()) not in found:
                found.add(code)
                codes += [part for part in code.co_consts if isinstance(part, CodeType)]
                names = (s.argval for s in dis.get_instructions(code) if s.opname == "LOAD_GLOBAL")
                waiting += [function.__globals__.get(name) for name in names]
    return found
