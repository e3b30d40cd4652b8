"""Tracing the built-in model, whose outer loops are kernels, into one tape for all documents."""

import ast
import builtins
import hashlib
import re
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from random import Random
from types import CodeType, FunctionType, SimpleNamespace
from typing import Any

import numpy as np

from ..capture.nodes import NodeClass
from ..capture.tracing import rewrite
from ..capture.tracing.compiler import Compiler, Function
from ..capture.tracing.stand_ins import Untraceable
from ..capture.tracing.writer import Branched, Number, Open, Writer, active, pick
from ..compile.plan import LAST_POSITION, TOKENS
from ..compile.tape import SELECT, SKIP, WIDTH
from ..model import gpt, value
from ..model.settings import Settings
from ..progress import Progress
from ..recording.parameters import Parameters
from .model_tape import ModelTape, refusal

OUTER_LOOPS = "forward", "train", "sample", "backward", "operands_first"
"""The kernels do these their own way, so the source must still say what the kernels do."""
OUTER_DIGEST, WHOLE_DIGEST = "66794b3dcbb9", "6307a35eb5f6"
INLINE = "gpt", "dot", "add_up", "as_value"
"""Tracing these again is quicker than keeping tapes of them."""
INPUT = 1.2345e-300
"""The constant that holds the place of the one plain number that varies."""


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
        hooks[rewrite.EXPRESSION] = self._comprehension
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
        if not is_edited():
            self.names["dot"] = _dot
            self._compiler.trusted.append(_dot)
        weights = [values["Value"](0.0) for _ in range(parameters.count)]
        self.state_dict = {
            name: [weights[row[0] : row[-1] + 1] for row in ids.tolist()]
            for name, ids in parameters.items()
        }
        self.writer = Writer(weights, self._compiler.kind.blank)
        self.tokens = [Open(self.writer, -1, TOKENS + place) for place in range(positions + 1)]
        self.cuts: list[int] = []

    def _comprehension(self, function: FunctionType, *args: Any) -> Any:
        return self._compiler.comprehension(function, *args)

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
                compiler.maker.connected(self.writer, lambda: outer(*arguments))
        except Untraceable as failure:
            raise refusal(failure.args[0]) from None

    def finish(self) -> ModelTape:
        slot, tape = self.writer.slot(INPUT), self.writer.finish()
        assert tape.trace
        if tape.needs_settling or len(tape.drawn):
            raise refusal(Branched().args[0])
        cuts, operators = np.array(self.cuts, np.int32), self._compiler.kind.operators
        return ModelTape(tape, tape.trace, operators, cuts, tape.end - 1 - slot, is_edited())


def _dot(a: Sequence[Any], b: Sequence[Any]) -> Any:
    return active[-1].dot(a, b)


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
