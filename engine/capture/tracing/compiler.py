"""Tracing a function once for each signature. A call inside it reuses its own function's tape."""

import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from functools import partial, wraps
from itertools import count
from random import Random
from traceback import walk_tb
from types import CodeType, FunctionType
from typing import Any, NamedTuple

import numpy as np

from ...addresses import address
from ...collector import uncollected
from ...compile import tape as ops
from ...compile.tape import RELU, Tape
from ...recording.tracer import Tracer
from ..nodes import Node, NodeClass
from .branches import explore
from .made import Maker, basic_op
from .outputs import Outputs, Snapshot
from .reach import ARITHMETIC, CodeScope
from .signature import Blocks, Signature
from .stand_ins import REAL, Untraceable, replacing
from .writer import Branched, Folded, Number, Open, Pinned, RandomCall, Writer, active

MOST_TAPES, MOST_ROUNDS = 400, 12
"""A function whose tapes are seldom reused is given up after this many, or after it has needed new
ones in this many iterations."""
MOST_UNSEEN = 64
"""A function that branches has no trace of its lines, so only a short one is compiled where they
are wanted."""
SHORTEST_NESTED, SPARE_TAPES = 12, 4
MOST_SLOTS = 4_000_000
_lock = threading.RLock()


class Template(NamedTuple):
    """A call, ready to be done again."""

    tape: Tape
    outputs: Outputs
    twins: tuple[list[int], list[int]]
    """Pairs of inputs that were one node."""
    draws: list[RandomCall]
    generators: set[Random]
    number: int


class Function:
    """A function or comprehension of the script's, and its tapes."""

    def __init__(self, code: CodeType) -> None:
        self.code = code
        self.scope: CodeScope | None = None
        self.templates: dict[tuple[object, ...], Template | None] = {}
        self.calls = self.failures = 0
        self.rounds: set[int] = set()
        self.given_up = self.branches = False
        self.reason, self.place = "", (code.co_filename, code.co_firstlineno)
        """Why, and at which line, a call of it last ran as Python."""

    def fail(self) -> None:
        """A call has gained nothing from being looked at."""
        self.failures += 1
        self.given_up |= self.failures > 20 and self.failures > 0.9 * self.calls


class Compiler:
    def __init__(
        self,
        kind: NodeClass,
        owns: Callable[[CodeType], bool],
        follows: Callable[[CodeType], bool] | None,
    ) -> None:
        """Only code that it `owns` is traced. With `follows`, tapes have a trace of that code."""
        self.kind, self._owns, self._follows = kind, owns, follows
        self.maker = Maker(kind)
        self.round = 0
        """Counts the script's iterations."""
        self.trusted: list[object] = []
        """Functions of our own that traced code may call."""
        self.blocks = Blocks(self._is_weight)
        self._basics: dict[tuple[object, ...], int | None] = {}
        self._wrapped: dict[FunctionType, Any] = {}
        self._expressions: dict[tuple[int, bool], Function] = {}
        self._numbers = count()

    def signature(self, site: Function, function: Any, args: Any, kwargs: Any) -> Signature:
        site.scope = site.scope or CodeScope(self.kind, self._owns, self.trusted)
        return Signature.of(site.scope, self.blocks, function, args, kwargs)

    def find(
        self, site: Function, function: Any, args: Any, kwargs: Any
    ) -> tuple[Signature, Template] | None:
        """The tape for this call, traced now if need be. None if it must run as Python."""
        site.calls += 1
        try:
            while True:
                signature = self.signature(site, function, args, kwargs)
                if not (signature.has_nodes or (active and signature.loose)):
                    raise Untraceable("")
                key = (*signature.key, signature.repeats())
                if template := site.templates.get(key):
                    return signature, template
                if key not in site.templates:
                    site.rounds.add(self.round)
                    is_tried = len(site.templates) > MOST_TAPES or len(site.rounds) > MOST_ROUNDS
                    if is_tried and len(site.templates) > 0.7 * site.calls:
                        site.given_up = True
                        raise Untraceable("what it reads is different at every call")
                    site.templates[key] = None
                    try:
                        site.templates[key] = self._trace(site, signature, function, args, kwargs)
                    except Pinned as pinned:
                        del site.templates[key]
                        assert site.scope
                        site.scope.closed.add((pinned.args[2], type(args[0])))
                        continue
                if template := site.templates[key]:
                    return signature, template
                raise Untraceable("")
        except Untraceable as failure:
            if active and active[-1].failure:
                raise
            if failure.args[0]:
                site.reason, site.place = failure.args[0], self._blamed(failure) or site.place
            site.fail()
            return None

    def _blamed(self, failure: Untraceable) -> tuple[str, int] | None:
        """The innermost line of the script's that isn't in the Value class."""
        for frame, line in reversed([*walk_tb(failure.__traceback__)]):
            if self._owns(code := frame.f_code) and not hasattr(self.kind.cls, code.co_name):
                failure.at(code, line)
        return failure.place

    def nested(self, site: Function, function: Any, args: Any, kwargs: Any) -> Any:
        """A call made while tracing."""
        writer = active[-1]
        if writer.size > MOST_SLOTS:
            writer.fail(Untraceable(f"it makes more than {MOST_SLOTS:,} nodes"))
        is_arithmetic = site.templates and not site.branches and type(args and args[0]) is Number
        found = None if site.given_up or is_arithmetic else self.find(site, function, args, kwargs)
        if found and (found[0].has_nodes or site.branches):  # mere arithmetic is shorter in line
            signature, (tape, outputs, (these, those), draws, *_) = found
            site.given_up |= tape.end == tape.inputs  # it only rearranges its inputs
            inputs = signature.inputs() if these else []
            fits = all(inputs[i] is inputs[j] for i, j in zip(these, those))
            given = signature.blocks, writer.placed(signature.loose), signature.choices
            if fits and (moved := writer.inline(tape, *given)) is not None:
                writer.add_draws(draws)
                nodes = [writer.node(slot + moved) for slot in outputs.nodes]
                numbers = [Number(writer, x + moved, True, sure) for x, sure in outputs.numbers]
                return outputs.build(signature, nodes, numbers)
        return function(*args, **kwargs)

    def comprehension(self, function: FunctionType, *args: Any) -> Any:
        """Met while tracing. A long one has tapes of its own, for as long as they are reused."""
        site = self.site(function.__code__, is_nested=True)
        is_long = type(args[0]) in (list, tuple, range) and len(args[0]) >= SHORTEST_NESTED
        if is_long and 2 * len(site.templates) <= site.calls + SPARE_TAPES:
            return self.nested(site, function, args, {})
        return function(*args)

    def choose(self, sides: FunctionType, condition: Any) -> Any:
        """A conditional expression, met while tracing."""
        if type(condition) is not Number:
            return sides(condition)
        return self.nested(self.site(sides.__code__, is_nested=True), sides, (condition,), {})

    def site(self, code: CodeType, is_nested: bool = False) -> Function:
        """By code, since an expression is a new function each time that it is met."""
        if (site := self._expressions.get(key := (address(code), is_nested))) is None:
            site = self._expressions[key] = Function(code)
        return site

    @contextmanager
    def writing(self, writer: Writer, signature: Signature, traced: bool) -> Iterator[None]:
        """Arithmetic on the script's nodes writes to `writer` for a while."""
        if traced and self._follows:
            writer.tracer = Tracer(
                self._follows,
                lambda thing: None if type(thing) is Number else writer.slots.get(address(thing)),
                writer.inputs,
                {
                    address(container)
                    for block in signature.blocks
                    for container in block.containers
                },
                floor=sys._getframe(2),
            )
        with _lock, nullcontext() if active else self._taking_over(signature):
            active.append(writer)
            outer = sys.gettrace()
            sys.settrace(writer.tracer.on_call if writer.tracer else None)
            try:
                yield
            finally:
                sys.settrace(outer)
                active.pop()
        if writer.failure:
            raise writer.failure

    @contextmanager
    def _taking_over(self, signature: Signature) -> Iterator[None]:
        self._basics = {}
        with (
            replacing([*signature.overrides, *self._operators()]),
            self.maker.watching(signature.scope.attributes),
            uncollected(),
        ):
            yield

    def _trace(
        self, site: Function, signature: Signature, function: Any, args: Any, kwargs: Any
    ) -> Template:
        try:
            return self._attempt(site, signature, function, args, kwargs, folds=True)
        except Folded:
            return self._attempt(site, signature, function, args, kwargs, folds=False)

    def _attempt(
        self,
        site: Function,
        signature: Signature,
        function: Any,
        args: Any,
        kwargs: Any,
        folds: bool,
    ) -> Template:
        inputs, snapshot = signature.inputs(), Snapshot(signature.all_containers())
        traced = bool(self._follows and self._follows(function.__code__))
        first: Branched | None = None
        for explores in False, True:
            writer = Writer(inputs, self.kind.blank, folds)
            opened = _opened(writer, signature, args)
            lists = [(x, x[:]) for place in signature.opened if type(x := opened[place]) is list]
            run = partial(self.maker.connected, writer, partial(function, *opened, **kwargs))
            try:
                try:
                    with self.writing(writer, signature, traced and not explores):
                        result = explore(writer, run) if explores else run()
                finally:
                    appended, held = snapshot.undo()
                break
            except Branched as branch:
                site.branches, first = True, first or branch
                if explores:
                    raise first from None
            except Untraceable as failure:
                raise first or failure from None
            except Exception as error:
                raise writer.failure or Untraceable(f"tracing it raised {error!r:.60}") from None
        for index, row, copy in [*writer.picked, *((copy[0], x, copy) for x, copy in lists)]:
            if [*map(address, row)] != [*map(address, copy)]:
                index.pin()
        if first and (appended or (traced and writer.size - writer.inputs > MOST_UNSEEN)):
            raise first
        if not held:
            raise Untraceable("it changes something outside itself")
        outputs = Outputs(writer, signature, snapshot, result, appended)
        firsts = np.array([*map(writer.slots.__getitem__, map(address, inputs))], int)
        again = np.flatnonzero(firsts != np.arange(len(inputs)))
        twins = again.tolist(), firsts[again].tolist()
        draws, generators = writer.draws, {draw.rng for draw in writer.draws}
        return Template(writer.finish(), outputs, twins, draws, generators, next(self._numbers))

    def _is_weight(self, node: Node) -> bool:
        kind = self.kind
        if not isinstance(node, kind.cls) or type(node) is kind.blank:
            return False
        if not kind.admit(type(node)) or self.maker.is_new(node):
            return False
        with self.maker.unwatched():
            return not kind.operands(node)

    def methods(self) -> dict[str, FunctionType]:
        """Those of the Value class that may be operations."""
        bases = self.kind.cls.__mro__[-2::-1]
        members = {name: member for base in bases for name, member in vars(base).items()}
        return {
            name: member
            for name, member in members.items()
            if name in ARITHMETIC or not name.startswith("_")
            if type(member) is FunctionType and self._owns(member.__code__)
        }

    def _operators(self) -> Iterator[tuple[Any, Any, Any]]:
        """While tracing, the methods that make nodes are calls like any other."""
        for name, method in self.methods().items():
            if method not in self._wrapped:
                self._wrapped[method] = self._operator(method)
            yield self.kind.cls, name, self._wrapped[method]
            yield REAL, address(self._wrapped[method]), method

    def _operator(self, method: FunctionType) -> Any:
        site, types, traces = Function(method.__code__), self.kind.types, bool(self._follows)

        @wraps(method)
        def operator(a: Node, *rest: Any, **options: Any) -> Any:
            writer = active[-1]
            if len(rest) < 2 and not options:
                b = rest[0] if rest else 0
                form = method, len(rest), type(b) in types, a is b
                if (op := self._basics.get(form, -1)) == -1:
                    op = self._basics[form] = self._basic(site, method, a, rest)
                if op and (form[2] or isinstance(b, float | int)):
                    folds = not traces or sys._getframe(1).f_code.co_name == "<genexpr>"
                    return writer.basic(op, a, b, folds)
            if site.templates and not site.branches:  # in line, it shares what it has in common
                return method(a, *rest, **options)
            return self.nested(site, method, (a, *rest), options)

        return operator

    def _basic(self, site: Function, method: Any, a: Node, rest: Sequence[Any]) -> int | None:
        """ADD, MUL or RELU, if that is exactly what a method does, whatever numbers it is given."""
        if site.code.co_name not in ("__add__", "__radd__", "__mul__", "__rmul__") and rest:
            return None
        given = [Number(active[-1], 0) if isinstance(x, float | int) else x for x in rest]
        found = self.find(site, method, (a, *given), {})
        if not found or len(found[1].outputs.nodes) != 1:
            return None
        tape, slot = found[1].tape, found[1].outputs.nodes[0]
        is_plain = bool(given) and type(given[0]) is Number
        op = basic_op(tape, slot, 0 if given and given[0] is a else len(given), is_plain)
        if op is None or (op == RELU) == bool(rest):
            return None
        if tape.code[slot, 0] == ops.NODE:
            self.kind.basics[op] = int(tape.code[slot, 4])
        return op


def _opened(writer: Writer, signature: Signature, args: Sequence[Any]) -> list[Any]:
    opened, choices = list(args), count()
    for place in signature.opened:
        kind = type(args[place])
        if kind in (list, tuple):
            opened[place] = kind(Open(writer, place, next(choices)) for _ in args[place])
        else:
            opened[place] = Open(writer, place, next(choices))
    return opened
