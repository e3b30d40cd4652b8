"""Runs the model's own code on stand-ins, to get a tape and its trace."""

from collections.abc import Callable, Iterable
from random import Random
from types import FunctionType
from typing import Any

import numpy as np

from ..model import gpt
from ..model.settings import Settings
from ..model.value import add_up
from ..progress import Progress
from ..recording.parameters import Parameters
from ..recording.tracer import Tracer
from .symbols import INPUT, Plain, Symbol, Table, Token, Writer
from .tape import DOT, DRAW, LAST_POSITION, Program, Tape, cuts_of


def record_training(
    parameters: Parameters, settings: Settings, positions: int, progress: Progress
) -> Tape:
    model = _Model(parameters, positions, progress)
    writer, losses = model.writer, list[Symbol]()

    def add_up_some(terms: list[Symbol]) -> object:
        """The mean's Σ ends at the document's last position, wherever that is."""
        total = add_up(terms)
        if writer.tracer.trace.call[-1] > 0:
            return total
        losses.extend(terms)
        return writer.select(losses[-1].slot + 1, 1, LAST_POSITION)

    model.names["add_up"] = add_up_some
    model.run("forward", [Token(i) for i in range(positions + 1)], model.state_dict, settings)
    writer.code[-2] = INPUT  # the last instruction multiplies by 1 / n
    return model.finish(tail=losses[-1].slot + 1)


def record_sampling(
    parameters: Parameters, settings: Settings, positions: int, greedy: bool, progress: Progress
) -> Tape:
    model = _Model(parameters, positions, progress)
    writer, tokens = model.writer, map(Token, range(positions + 1))

    def draw(*_: object) -> Token:
        writer.emit(DRAW, 0, 0, 0)
        return next(tokens)

    model.names["draw"] = draw
    temperature = 0.0 if greedy else Plain(writer, INPUT)
    shortened = settings._replace(block_size=positions)
    model.run("sample", next(tokens), temperature, Random(0), model.state_dict, shortened)
    return model.finish(tail=len(writer.start) - 1)


class _Model:
    """A private copy of the model's functions, with stand-ins in place of a few that they call."""

    def __init__(self, parameters: Parameters, positions: int, progress: Progress) -> None:
        self.writer = writer = Writer(parameters.count)
        self.state_dict = {
            name: Table([Symbol(writer, slot) for slot in row] for row in ids.tolist())
            for name, ids in parameters.items()
        }
        writer.tracer = Tracer(
            follows=lambda code: code.co_filename == gpt.gpt.__code__.co_filename,
            mark_of=lambda thing: thing.slot if type(thing) is Symbol else None,
            existing=parameters.count,
            unchanging={id(matrix) for matrix in self.state_dict.values()},
        )
        self.names: dict[str, Any] = {}
        for name, thing in vars(gpt).items():
            own = isinstance(thing, FunctionType) and thing.__module__ == gpt.__name__
            self.names[name] = FunctionType(thing.__code__, self.names) if own else thing
        softmax: Callable[[object], Iterable[object]] = self.names["softmax"]
        one_position = self.names["gpt"]

        def reporting(token_id: int, pos_id: int, *others: object) -> object:
            progress("recording the model", pos_id, positions)
            return one_position(token_id, pos_id, *others)

        self.names.update(
            dot=writer.dot, max=writer.largest, softmax=lambda x: Table(softmax(x)), gpt=reporting
        )

    def run(self, function: str, *arguments: object) -> None:
        with self.writer.tracer.running():
            self.names[function](*arguments)

    def finish(self, tail: int) -> Tape:
        writer, trace = self.writer, self.writer.tracer.trace
        code = np.array(writer.code).reshape(-1, 4)
        size = len(code)
        code = np.where(code < 0, size - 1 - code, code).astype(np.uint32)
        slots = np.array([0.0] * size + [constant or 0.0 for constant in writer.constants])
        plain = np.arange(len(slots)) >= size
        plain[writer.plain] = True

        op, a, b, n = code.T
        same_matrix = (
            (op[:-1] == DOT) & (op[1:] == DOT) & (b[:-1] == b[1:]) & (a[1:] == (a + n)[:-1])
        )
        run_ends = np.flatnonzero(~np.append(same_matrix, False))
        rows = run_ends[np.searchsorted(run_ends, np.arange(size))] - np.arange(size) + 1

        start, operands = np.array(writer.start), np.array(writer.operands)
        cuts = cuts_of(trace, tail)
        program = Program(code, rows.astype(np.int32), start, operands, plain, cuts, size)
        return Tape(program, trace, slots)
