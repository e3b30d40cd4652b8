"""Once the script has ended, running its model on other tokens and other weights.

The model is whichever function, called as the script called it, gives logits that were recorded.
"""

import math
import random
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from copy import deepcopy
from itertools import permutations
from types import FrameType
from typing import Any

import numpy as np

from ...arrays import Floats, Ints
from ...compile.linked import Linked
from ...compile.tape import Tape
from ...model.gpt import draw
from ...recording.kinds import log_sum_exp
from ..messages import CompiledCall, Drawn, Finished, SampleOrder, Setup
from ..tracing.compiler import Template
from ..tracing.signature import fields_of
from ..tracing.stand_ins import replacing
from . import prompting
from .recorder import Recorder, Shared
from .scope import is_record

Model = Callable[[int], list[Any]]
"""Reads one more token of a document, and gives the logits."""
MOST_READINGS = 2000


class Calls:
    """How the script has called each function that takes whole numbers."""

    def __init__(self, is_node: Callable[[Any], bool]) -> None:
        self._is_node = is_node
        self.first: dict[Any, dict[int, Any]] = {}
        """By place: a copy of each argument that held no nodes yet, such as an empty cache."""
        self.last: dict[Any, tuple[Any, ...]] = {}

    def note(self, function: Any, args: tuple[Any, ...]) -> None:
        if function not in self.last and len(self.last) < 500:
            self.first[function] = {
                place: deepcopy(arg) for place, arg in enumerate(args) if self._is_empty(arg, 4)
            }
        if function in self.first:
            self.last[function] = args

    def _is_empty(self, value: Any, depth: int) -> bool:
        if type(value) in (list, tuple, dict) or (
            is_record(type(value)) and not self._is_node(value)
        ):
            parts = (
                value
                if type(value) in (list, tuple)
                else (value if type(value) is dict else fields_of(value)).values()
            )
            return (
                depth > 0
                and len(parts) < 1000
                and all(
                    type(part) in (int, float, str, bool, type(None))
                    or self._is_empty(part, depth - 1)
                    for part in parts
                )
            )
        return False

    def models(self) -> Iterator[Callable[[], Model]]:
        """Every way in which a function might be the model. Each starts a new document."""
        for function, args in self.last.items():
            numbers = [place for place, arg in enumerate(args) if type(arg) is int]
            for places in (*permutations(numbers[:4], 2), *permutations(numbers, 1)):
                yield self._model(function, places, is_sequence=False)
            for place, arg in enumerate(args):
                if type(arg) is list and arg and type(arg[0]) is int:
                    yield self._model(function, (place,), is_sequence=True)

    def _model(
        self, function: Any, places: tuple[int, ...], is_sequence: bool
    ) -> Callable[[], Model]:
        def start() -> Model:
            tokens: list[int] = []
            args = dict(enumerate(self.last[function])) | deepcopy(self.first[function])

            def read(token: int) -> list[Any]:
                given = ([*tokens, token],) if is_sequence else (token, len(tokens))
                tokens.append(token)
                fresh = deepcopy(self.first[function]) if is_sequence else {}
                logits = function(*(args | fresh | dict(zip(places, given))).values())
                logits = logits[0] if type(logits) is tuple else logits
                return logits[-1] if type(logits[-1]) is list else logits

            return read

        return start


class _Draws:
    def __init__(self, order: SampleOrder) -> None:
        self._order, self._rng, self._given = order, random.Random(order.luck), iter(order.given)

    def next(self, probs: Floats) -> Drawn:
        u, given, temperature = self._rng.random(), next(self._given, None), self._order.temperature
        chances = self._order.cut.apply(probs).tolist()
        token = draw(chances, u, temperature) if given is None else given
        return Drawn(0, u, chances, token, None, temperature, given is not None)


class Server:
    def __init__(self, shared: Shared, calls: Calls) -> None:
        self._shared, self._accelerator, self._calls = shared, shared.accelerator, calls
        self._start: Callable[[], Model]
        self._recorder: Recorder | None = None
        self._direct: list[tuple[Tape, CompiledCall]] = []
        """In this document: the calls of the model itself that went wholly on a tape."""
        self._readings: dict[tuple[int, ...], tuple[list[tuple[Tape, CompiledCall]], Ints]] = {}
        """By document that needed no other calls: those, and the slots of its logits."""

    def find_model(self, evidence: Sequence[tuple[Setup, Sequence[int], Floats]]) -> bool:
        """`evidence` has tokens that the script read, and the logits that it gave for them."""
        candidates = [*self._calls.models()]
        for setup, tokens, logits in evidence:
            for self._start in candidates:
                try:
                    self._set_up(setup)
                    self._readings.clear()
                    if all(np.allclose(self._logits(tokens), logits, 1e-9, 1e-12) for _ in "12"):
                        return True
                except Exception:  # it isn't the model
                    continue
        return False

    def losses(self, setup: Setup, documents: Sequence[Sequence[int]]) -> list[float]:
        self._set_up(setup)
        found = []
        for tokens in documents:
            logits = self._replayed(setup.weights, read := tuple(tokens[:-1]))
            logits = self._logits(read) if logits is None else logits
            totals = np.logaddexp.reduce(logits, axis=1)
            found.append(float((totals - logits[np.arange(len(logits)), tokens[1:]]).mean()))
        return found

    def sample(self, setup: Setup, order: SampleOrder) -> list[int]:
        self._set_up(setup)
        model, draws, tokens = self._new_document(), _Draws(order), [order.bos]
        while len(tokens) <= order.block_size and order.bos not in tokens[1:]:
            logits = np.array([*map(self._accelerator.kind.data, model(tokens[-1]))])
            scaled = logits / (order.temperature or 1)
            tokens.append(draws.next(np.exp(scaled - log_sum_exp(scaled))).place or 0)
        return tokens

    def record(self, setup: Setup, order: SampleOrder) -> Finished:
        """The same sample, operation by operation."""
        self._set_up(setup)
        model, draws, exp = self._new_document(), _Draws(order), self._exp()
        recorder = self._recorder = Recorder(self._shared, sys._getframe())

        def drawing(chances: list[float]) -> int:
            recorder.drew(drawn := draws.next(np.array(chances)), sys._getframe(1))
            return drawn.place or 0

        kind = self._accelerator.kind
        alias = [] if kind.data_name == "data" else [(kind.cls, "data", property(kind.data))]
        try:
            with kind.constructor.telling(recorder.made), replacing(alias):
                prompting.complete(
                    model, drawing, exp, order.bos, order.temperature, order.block_size
                )
        finally:
            self._recorder = None
            recorder.abandon()
        return recorder.finish(True, None, None)

    def _exp(self) -> Any:
        """The Value class's exponential, whatever it is called."""
        kind = self._accelerator.kind
        for method in self._accelerator.compiler.methods().values():
            with suppress(Exception):
                if math.isclose(kind.data(method(kind.cls(0.5))), math.exp(0.5)):
                    return method
        raise LookupError(f"{kind.cls.__name__} has no method that gives eˣ")

    def _set_up(self, setup: Setup) -> None:
        self._accelerator.weights.assign(np.arange(len(setup.weights)), setup.weights)  # type: ignore[arg-type]
        self._accelerator.muted = [weight for mute in setup.mutes for weight in mute.weights]

    def _new_document(self) -> Model:
        self._accelerator.close_tape()
        self._direct = []
        random.seed(0)
        return self._start()

    def _logits(self, tokens: Sequence[int]) -> Floats:
        model, data = self._new_document(), self._accelerator.kind.data
        rows, slots = [], []
        for token in tokens:
            rows.append([*map(data, logits := model(token))])
            slots.append((tape := self._accelerator.tape) and tape.placed(logits))
        is_direct = len(self._direct) == len(tokens) and tape and not tape.entered and all(slots)
        if is_direct and len(self._readings) < MOST_READINGS:
            self._readings[tuple(tokens)] = self._direct, np.array(slots)
        return np.array(rows, float)

    def _replayed(self, weights: Floats, tokens: tuple[int, ...]) -> Floats | None:
        """A document's logits from the calls that it made before, if their guards still hold."""
        if tokens not in self._readings:
            return None
        calls, slots = self._readings[tokens]
        linked = Linked(weights, sum(len(tape.code) - tape.inputs for tape, _ in calls))
        for tape, call in calls:
            given = tape.wired(call.inputs), np.array(call.choices, np.int32), ()
            if linked.size != call.base or not linked.link(tape, *given, self._accelerator.muted):
                return None
        return linked.data[slots]

    # What the accelerator reports

    def operating(self, frame: FrameType) -> bool:
        return True

    def called(self, template: Template, call: CompiledCall, frame: FrameType) -> None:
        if self._recorder:
            self._recorder.called(template, call, frame)
        elif frame.f_globals is globals() and not (template.draws or template.tape.needs_settling):
            self._direct.append((template.tape, call))

    def backward(self, loss: Any, frame: FrameType, run: Callable[[], Any]) -> Any:
        raise RuntimeError("the model doesn't train")
