"""Tracing the built-in model, whose outer loops are kernels, into one tape for all documents."""

import ast
import builtins
import hashlib
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from random import Random
from types import CodeType, FunctionType, SimpleNamespace
from typing import Any

import numpy as np

from ..arrays import Ints
from ..capture.nodes import NodeClass
from ..capture.tracing import rewrite
from ..capture.tracing.compiler import Compiler, Function
from ..capture.tracing.stand_ins import Untraceable
from ..capture.tracing.writer import Number, Open, Writer, active, pick
from ..compile.plan import LAST_POSITION, TOKENS, Plan, make_plan
from ..compile.tape import SELECT, SKIP, WIDTH, Operator, Tape, sizes
from ..compile.unfolding import Layout
from ..errors import InputError
from ..model import gpt, value
from ..model.settings import Settings
from ..progress import Progress
from ..recording.names import Variable
from ..recording.parameters import Parameters
from ..recording.trace import Trace

OUTER_LOOPS = "forward", "train", "sample", "backward", "operands_first"
"""The kernels do these their own way, so the source must still say what the kernels do."""
OUTER_DIGEST, WHOLE_DIGEST = "66794b3dcbb9", "6307a35eb5f6"
INLINE = "gpt", "dot", "add_up", "as_value"
"""Tracing these again is quicker than keeping tapes of them."""
INPUT = 1.2345e-300
"""The constant that holds the place of the one plain number that varies."""


def refusal(reason: str) -> InputError:
    return InputError(
        f"the built-in model has been edited, and {reason}. Put it back, and make the edit in a "
        "copy: `microgpt-tui new mine.py`, then `microgpt-tui run mine.py`"
    )


@dataclass(frozen=True, eq=False)
class ModelTape:
    """A document of n positions runs the first n, and the first n additions of the mean."""

    tape: Tape
    trace: Trace
    operators: Sequence[Operator]
    cuts: Ints
    """The first instruction of each position, then the first after them all."""
    input: int
    """The slot for the one plain number that varies: 1 / n, or the temperature."""

    @property
    def positions(self) -> int:
        return len(self.cuts) - 1

    @cached_property
    def plan(self) -> Plan:
        return make_plan(self.tape, self.cuts, self.input, self.vectors(Variable.LOGITS))

    def choices(self, tokens: Sequence[int]) -> Ints:
        choices = np.zeros(TOKENS + self.positions + 1, np.int32)
        choices[LAST_POSITION] = len(tokens) - 2
        choices[TOKENS : TOKENS + len(tokens)] = tokens
        return choices

    def layout(self, positions: int) -> Layout:
        """The instructions that a document of this length runs."""
        if (layout := self._layouts.get(positions)) is None:
            tail, end = int(self.cuts[-1]), self.tape.end
            spans = [(self.cuts[0], self.cuts[positions])]
            if tail < end:
                spans += (tail, tail + positions), (tail + self.positions, end)
            marks = np.concatenate([np.arange(*span, dtype=np.int32) for span in spans])
            layout = Layout.of(marks, self._sizes, self.tape.inputs)
            if len(layout.origin) < 200_000:
                self._layouts[positions] = layout
        return layout

    def skipped(self, positions: int) -> range:
        """The outermost call's visits that a document of this length leaves out."""
        root = self.trace.calls[0]
        loop = [b.visit for b in root.bindings if b.name == Variable.POSITION]
        if positions == len(loop):
            return range(0)
        return range(loop[positions], root.visit_of(int(self.cuts[-1])))

    def vectors(self, name: str) -> list[Ints]:
        """The slots of each list that a variable of the outermost call held."""
        held = (b.value for b in self.trace.calls[0].bindings if b.name == name)
        return [np.array(value, np.int32).ravel() for value in held]

    @cached_property
    def _sizes(self) -> tuple[Ints, Ints]:
        return sizes(self.tape.code, self.tape.inputs)

    @cached_property
    def _layouts(self) -> dict[int, Layout]:
        return {}


def trace_training(
    parameters: Parameters, settings: Settings, positions: int, progress: Progress
) -> ModelTape:
    model = _Model(parameters, settings, positions, progress)
    writer = model.writer

    def add_up(losses: list[Any]) -> object:
        """The mean's Σ ends at the document's last position, wherever that is."""
        model.cuts.append(writer.size)
        model.names["add_up"](losses)
        return writer.node(writer.emit(SELECT, model.cuts[-1], 1, LAST_POSITION, len(losses)))

    model.run("forward", {"add_up": add_up}, model.tokens, model.state_dict, model.settings)
    writer.code[2 - WIDTH] = writer.slot(INPUT)  # the last instruction multiplies by 1 / n
    return model.finish()


def trace_sampling(
    parameters: Parameters, settings: Settings, positions: int, greedy: bool, progress: Progress
) -> ModelTape:
    model = _Model(parameters, settings, positions, progress)
    writer, tokens = model.writer, iter(model.tokens)

    def draw(*_: object) -> Open:
        writer.emit(SKIP, 0, 0)
        return next(tokens)

    temperature = 0.0 if greedy else Number(writer, writer.slot(INPUT), is_plain=True)
    arguments = next(tokens), temperature, Random(0), model.state_dict, model.settings
    model.run("sample", {"draw": draw}, *arguments)
    model.cuts.append(writer.size)
    return model.finish()


class _Model:
    """A private copy of the model's code, since tracing takes over its Value class for a while."""

    def __init__(
        self, parameters: Parameters, settings: Settings, positions: int, progress: Progress
    ) -> None:
        codes, digests = _source()
        if digests[0] != OUTER_DIGEST:
            raise refusal(f"its {', '.join(OUTER_LOOPS[:4])} functions can't be changed in place")
        self.settings, self._progress = settings._replace(block_size=positions), progress
        values: dict[str, Any] = {}

        def importing(name: str, *others: Any) -> object:
            return (
                SimpleNamespace(**values) if name == "value" else builtins.__import__(name, *others)
            )

        hooks = {rewrite.FUNCTION: self._hooked, rewrite.TRACING: active, rewrite.PICK: pick}
        self.names: dict[str, Any] = {}
        for names, code in zip((values, self.names), codes):
            names.update(__builtins__=vars(builtins) | hooks | {"__import__": importing})
            names.update(__name__=gpt.__name__, __package__=gpt.__package__)
            exec(code, names)
        files = [code.co_filename for code in codes]
        self._compiler = Compiler(
            NodeClass(values["Value"], "data", "grad"),
            owns=lambda code: code.co_filename in files,
            follows=lambda code: code.co_filename == files[1],
        )
        weights = [values["Value"](0.0) for _ in range(parameters.count)]
        self.state_dict = {
            name: [weights[row[0] : row[-1] + 1] for row in ids.tolist()]
            for name, ids in parameters.items()
        }
        self.writer = Writer(weights, self._compiler.kind.blank)
        self.tokens = [Open(self.writer, -1, TOKENS + place) for place in range(positions + 1)]
        self.cuts: list[int] = []

    def _hooked(self, function: FunctionType) -> Any:
        site = Function(function.__code__)

        def compiled_call(*args: Any) -> Any:
            return self._compiler.nested(site, function, args, {})

        vars(compiled_call).update(__wrapped__=function)
        return function if function.__name__ in (*INLINE, *OUTER_LOOPS) else compiled_call

    def run(
        self, name: str, replaced: dict[str, Callable[..., object]], *arguments: object
    ) -> None:
        one_position, compiler = self.names["gpt"], self._compiler

        def reporting(*args: object) -> object:
            self._progress("recording the model", len(self.cuts), len(self.tokens) - 1)
            self.cuts.append(self.writer.size)
            return one_position(*args)

        outer = FunctionType(self.names[name].__code__, self.names | replaced | {"gpt": reporting})
        try:
            site = Function(one_position.__code__)
            signature = compiler.signature(site, one_position, [self.state_dict], {})
            with compiler.writing(self.writer, signature, traced=True):
                outer(*arguments)
                compiler.maker.connect(self.writer)
        except Untraceable as failure:
            raise refusal(failure.args[0]) from None

    def finish(self) -> ModelTape:
        slot, tape = self.writer.slot(INPUT), self.writer.finish()
        assert tape.trace
        cuts, operators = np.array(self.cuts, np.int32), self._compiler.kind.operators
        return ModelTape(tape, tape.trace, operators, cuts, tape.end - 1 - slot)


def is_edited() -> bool:
    return _source()[1][1] != WHOLE_DIGEST


@cache
def _source() -> tuple[list[CodeType], tuple[str, str]]:
    """The model's code, ready to trace, and digests of its outer loops and of all its functions."""
    codes, texts = [], {}
    for module in value, gpt:
        file = str(module.__file__)
        tree = ast.parse(source := Path(file).read_text("utf-8"))
        lines = source.splitlines()
        for part in (x for top in tree.body for x in (top, *getattr(top, "body", ()))):
            if isinstance(part, ast.FunctionDef):
                text = "\n".join(lines[part.lineno - 1 : part.end_lineno])
                texts[part.name] = re.sub(r'(?s:""".*?""")|#.*|[\s,]', "", text)
        codes.append(compile(rewrite.rewrite(tree, outer_loops=False), file, "exec"))
    outer, whole = (
        hashlib.sha256("".join(texts.get(name, "") for name in names).encode()).hexdigest()[:12]
        for names in (OUTER_LOOPS, sorted(texts))
    )
    return codes, (outer, whole)
