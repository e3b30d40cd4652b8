"""Doing the script's calls and backward passes on a tape, and leaving to Python what won't go."""

import re
import sys
import threading
from array import array
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import wraps
from random import Random
from traceback import walk_stack
from types import CodeType, FrameType, FunctionType
from typing import Any, Protocol

import numpy as np

from ...addresses import address
from ...collector import uncollected
from ..constructor import resume_tracing, suspend_tracing
from ..edges import USUAL_STEP
from ..messages import CompiledCall, Uncompiled
from ..nodes import TAPE, Node, NodeClass
from ..tracing.compiler import Compiler, Function, Template
from ..tracing.outputs import Snapshot
from ..tracing.signature import Signature
from ..tracing.stand_ins import Untraceable
from .autograd import Autograd, chain, examine
from .live_tape import Connected, LiveTape, equip_placeholders
from .model import find_weights
from .scope import is_own_code, members, own_frames
from .weights import Weights

BACKWARD = re.compile(r"backwards?(_pass)?|back_?prop(agate|agation)?")
FEWEST_EDGES = 10
"""Python makes fewer than this sooner than a tape can be called."""
CHECKED_CALLS = frozenset(2 * 16**k for k in range(6))
"""These calls of each function are also run as real Python, and the results compared."""
MOST_BUILDS = 4
"""A script that keeps needing its real graph is quicker left alone."""
LONG_TAPE = 500_000


def _states(generators: Iterable[Random]) -> dict[Random, Any]:
    return {rng: rng.getstate() for rng in generators}


def _rewind(states: dict[Random, Any]) -> None:
    for rng, state in states.items():
        rng.setstate(state)


class Observer(Protocol):
    """What a recording needs to hear, and may change."""

    def operating(self, frame: FrameType) -> bool:
        """A call is about to make nodes. False to have it run as Python."""

    def called(self, template: Template, call: CompiledCall, frame: FrameType) -> None: ...
    def backward(self, loss: Node, frame: FrameType, run: Callable[[], Any]) -> Any: ...


class Accelerator:
    def __init__(
        self,
        kind: NodeClass,
        follows: Callable[[CodeType], bool] | None,
        tell: Callable[[str], None] | None = None,
    ) -> None:
        """With `follows`, tapes keep a trace of that code. `tell` hears of what runs as Python."""
        self._tell = tell or (lambda note: None)
        self.kind, self.compiler = kind, Compiler(kind, is_own_code, follows)
        self.weights = Weights(kind, self.close_tape, self.stop)
        self.tape: LiveTape | None = None
        self.observer: Observer | None = None
        self.muted: list[int] = []
        """The weights that take in the output of an ablated head."""
        self.is_on = True
        self.is_paused = False
        self.uncompiled: list[Uncompiled] = []
        self.autograd: Autograd | None = None
        self._backward: FunctionType | None = None
        self._thread: int | None = None
        self._room, self._long, self._builds = 4096, LONG_TAPE, 0
        self._strays = self._patience = 0
        equip_placeholders(kind, self._build, self._set_data)

    # Calls

    def call(self, site: Function, function: Any, args: Any, kwargs: Any) -> Any:
        frame = sys._getframe(2)
        if self._thread not in (None, threading.get_ident()):
            return function(*args, **kwargs)
        tracing = suspend_tracing()
        try:
            found = self.compiler.find(site, function, args, kwargs)
            if found and (found[1].tape.edges < FEWEST_EDGES or not found[1].outputs.are_floats):
                site.fail()
            elif found and self._is_ready(frame):
                done = self._replay(site, *found, lambda: function(*args, **kwargs), frame)
                if done:
                    return done[0]
        finally:
            resume_tracing(tracing)
        result = function(*args, **kwargs)
        if not found and site.reason and site.calls > 2 and self._is_operation(result):
            self.note(*site.place, site.reason)
        return result

    def _replay(
        self,
        site: Function,
        signature: Signature,
        template: Template,
        run: Callable[[], Any],
        frame: FrameType,
    ) -> tuple[Any] | None:
        self.trim(frame)
        if (observer := self.observer) and not observer.operating(frame):
            return None
        tape = self.tape or self.open_tape(frame)
        self.weights.hold()
        if (inputs := self._slots(tape, signature)) is None:
            return None
        slot_of = template.tape.wired(inputs)
        these, those = template.twins
        if these and (slot_of[these] != slot_of[those]).any():
            return None
        base, choices = tape.size, np.array(signature.choices, np.int32)
        before = _states(template.generators)
        drawn = [method(*args) for _, method, args in template.draws]
        if not tape.link(template.tape, slot_of, choices, drawn, self.muted):
            _rewind(before)
            return None
        expected = None
        if site.calls in CHECKED_CALLS and not self.muted:
            snapshot, after = Snapshot(signature.all_containers()), _states(before)
            _rewind(before)
            with self.paused():
                expected = self._numbers([run(), signature.containers]), _states(before)
            snapshot.undo()
        outputs, moved = template.outputs, base - template.tape.inputs
        if template.tape.needs_settling:
            nodes = tape.settled(slot_of, outputs.nodes, base, signature.inputs)
        else:
            nodes = tape.stand_for(outputs.nodes, moved)
        numbers = [tape.number(slot + moved) for slot, _ in outputs.numbers]
        result = outputs.build(signature, nodes, numbers)
        if expected and expected != (self._numbers([result, signature.containers]), after):
            snapshot.undo()
            site.given_up = True
            self.note(
                site.code.co_filename, site.code.co_firstlineno, "its tape gave other numbers"
            )
            _rewind(before)
            return None
        if observer:
            call = CompiledCall(template.number, base, inputs, signature.choices, drawn, self.muted)
            observer.called(template, call, frame)
        return (result,)

    def _slots(self, tape: LiveTape, signature: Signature) -> list[Any] | None:
        """The inputs' slots, in runs. None if one holds what a tape can't."""
        inputs = []
        try:
            for block in signature.blocks:
                if not (block.slots and block.slots[0] is tape.weight_slots):
                    slots = array("i", map(tape.input_slot, block.nodes))
                    is_kept = max(slots) < tape.inputs
                    block.slots = tape.weight_slots if is_kept else None, slots
                    self._strays += not is_kept
                inputs.append(block.slots[1])
            loose = tape.placed(signature.loose) or map(tape.input_slot, signature.loose)
            return [*inputs, array("i", loose)]
        except ValueError:
            return None

    def _numbers(self, value: Any) -> list[str]:
        if type(value) in (list, tuple):
            return [number for part in value for number in self._numbers(part)]
        number = self.kind.data(value) if isinstance(value, self.kind.cls) else value
        return [repr(number + 0.0)] if isinstance(number, float | int) else []

    def _is_operation(self, result: Any) -> bool:
        while type(result) in (list, tuple) and result:
            result = result[-1]
        kind = self.kind
        return type(result) is kind.blank or (
            isinstance(result, kind.cls) and bool(kind.operands(result))
        )

    def note(self, file: str, line: int, reason: str) -> None:
        if all((known.file, known.line) != (file, line) for known in self.uncompiled):
            self.uncompiled.append(Uncompiled(file, line, reason))
            self._tell(str(self.uncompiled[-1]))

    @contextmanager
    def paused(self) -> Iterator[None]:
        """The script's code runs as it is, and nobody hears of it."""
        was, self.is_paused, tracing = self.is_paused, True, sys.gettrace()
        sys.settrace(None)
        try:
            with self.kind.constructor.telling(None), uncollected():
                yield
        finally:
            self.is_paused = was
            sys.settrace(tracing)

    # Starting and stopping

    def _is_ready(self, frame: FrameType) -> bool:
        if self.autograd and not self.compiler.maker.inexact:
            return self.is_on
        backward = self.wrap_backward(frame)
        code = backward.__code__ if backward else self.kind.constructor.code
        place = code.co_filename, code.co_firstlineno
        if self.autograd is None and self.is_on:
            self._thread = threading.get_ident()
            try:
                if backward is None:
                    raise Untraceable("found no backward pass")
                with self.paused():
                    self.autograd = examine(self.compiler, backward)
            except Untraceable as failure:
                self.stop(failure.args[0], place)
        if inexact := self.compiler.maker.inexact:
            self.stop(inexact, place)
        return self.is_on

    def stop(self, reason: str, place: tuple[str, int] | None = None) -> None:
        """From here on, all of the script runs as Python."""
        if self.is_on:
            self.is_on, frame = False, next(own_frames(sys._getframe()), sys._getframe())
            place = place or (frame.f_code.co_filename, frame.f_lineno)
            self.uncompiled = [Uncompiled(*place, reason, is_whole=True)]
            self._tell(str(self.uncompiled[-1]))
            if self.tape and self.tape.has_placeholders:
                self._build(self.tape)
            self.weights.release()

    def open_tape(self, frame: FrameType | None = None) -> LiveTape:
        """Given a frame, look for weights there if too many have turned up unannounced."""
        self.close_tape()
        if frame and not self.observer and self._strays >= self._patience:
            known, self._strays = self.weights.nodes, 0
            self.weights.follow(find_weights(list(members(frame, self.kind.cls)), self.kind, None))
            self._patience = 8 * self._patience + 1 if self.weights.nodes is known else 1
        self.tape = LiveTape(self.kind, self.weights, self._room)
        return self.tape

    def close_tape(self) -> None:
        if tape := self.tape:
            self._room = min(max(self._room, 2 * (tape.size - tape.inputs)), 16_384)
            self.tape, self._long = None, LONG_TAPE
            self.compiler.round += 1

    def trim(self, frame: FrameType) -> None:
        """Let go of a long tape whose first half no variable leads to, as in a validation pass."""
        tape, cls = self.tape, self.kind.cls
        if not tape or tape.size - tape.inputs < self._long:
            return
        held = [value for _, value in members(frame, cls)]
        held += [x for row in held if isinstance(row, list) and len(row) < 100_000 for x in row]
        roots = [x for x in held if isinstance(x, cls) and (tape.find(x) or 0) >= tape.inputs]
        roots += [y for x in tape.ancestors(roots, set()) for y in (x, *self.kind.operands(x))]
        early = {slot for x in roots if tape.inputs <= (slot := tape.find(x) or 0) < tape.size // 2}
        if early:
            self._long = 2 * tape.size
        else:
            self.close_tape()

    # The backward pass

    def wrap_backward(self, frame: FrameType) -> FunctionType | None:
        """It is a method, or else a function beside the class or in the script."""
        cls = self.kind.cls
        if self._backward:
            return self._backward
        for name in filter(BACKWARD.fullmatch, dir(cls)):
            if isinstance(getattr(cls, name), FunctionType):
                setattr(cls, name, self._wrapped(getattr(cls, name)))
                return self._backward
        for space in {address(own.f_globals): own.f_globals for own in own_frames(frame)}.values():
            for name, value in list(space.items()):
                if BACKWARD.fullmatch(name) and isinstance(value, FunctionType):
                    space[name] = self._wrapped(value)
        return self._backward

    def _wrapped(self, backward: FunctionType) -> Any:
        self._backward, is_running = backward, False

        @wraps(backward)
        def compiled_backward(*args: Any, **kwargs: Any) -> Any:
            nonlocal is_running
            loss = next((arg for arg in args if isinstance(arg, self.kind.cls)), None)
            if loss is None or is_running or self.is_paused:
                return backward(*args, **kwargs)
            if len(args) > 1 or kwargs:
                self.stop("the backward pass takes arguments")
            is_running = True
            try:
                if self.observer:
                    return self.observer.backward(
                        loss, sys._getframe(1), lambda: backward(*args, **kwargs)
                    )
                return None if self.backward(loss) else backward(*args, **kwargs)
            finally:
                is_running = False
                self.close_tape()

        return compiled_backward

    def backward(self, loss: Node) -> tuple[Connected, int] | None:
        """Do the pass on the tape, if it has compiled calls. Gives the earliest slot reached."""
        tape, autograd = self.tape, self.autograd
        if not (tape and tape.has_placeholders and autograd and self.is_on):
            return None
        found = tape.gather(loss)
        if not self.is_on:
            return None
        if not (found.is_exact and (self.weights.are_held or not self.weights.nodes)):
            self.stop(f"a node's backward step {USUAL_STEP}")
            return None
        tape.connect(found.arrays)
        root = tape.find(loss) or 0
        listed, depth = tape.order(root, autograd.mirrored)
        may_overflow = autograd.recurses and depth > 200
        if may_overflow and self._backward and depth > 1.1 * sys.getrecursionlimit():
            self._backward(chain(self.kind, autograd.build, depth))  # the same error, far sooner
        if may_overflow and depth + len([*walk_stack(None)]) + 30 > sys.getrecursionlimit():
            self.stop("the graph is about as deep as Python's recursion limit")
            return None
        tape.backward(listed, root, found, self.weights, autograd.mirrored)
        setattr(loss, self.kind.grad_name, autograd.seed)
        return found, int(listed[:, 0].min(initial=root))

    # Placeholders

    def _set_data(self, node: Node, value: Any) -> None:
        """The node becomes a real one with the new number, which passes its gradient on whole."""
        tape: LiveTape = getattr(node, TAPE)
        if tape is not self.tape or not self.autograd:
            self._build(tape)
            setattr(node, self.kind.data_name, value)
            return
        former = tape.stand_for([node.__slot__])
        self.autograd.build(node, value, (*former,), (1.0,), "")
        if listener := self.kind.constructor.listener:
            listener(node, (), sys._getframe())

    def _build(self, tape: LiveTape) -> None:
        assert self.autograd
        if tape is self.tape:
            self.close_tape()
        with uncollected():
            tape.build(self.autograd.build)
        self._builds += 1
        if self._builds > MOST_BUILDS:
            self.stop("it keeps reaching into its graph, or back into an earlier iteration's")
