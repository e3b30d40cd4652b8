"""Trying every operation of the Value class on our own numbers, whether or not the run uses it."""

import copy
import inspect
import math
import operator
import random
import sys
from collections.abc import Callable, Iterator
from functools import partial
from itertools import accumulate
from numbers import Real
from types import CodeType, FrameType, FunctionType
from typing import Any, NamedTuple

import numpy as np

from ...capture.child.scope import is_own, own_frames
from ...capture.messages import SourceLine
from ...capture.nodes import Node, NodeClass, real
from ...capture.tracing.reach import unwrapped
from ...capture.tracing.stand_ins import replacing
from ...recording.graph import Graph
from ...recording.trace import Site
from ...recording.tracer import site_of
from .. import lines
from ..slopes import NUDGE, SlopeComparison
from ..verdict import Finding


def _reflected(name: str, a: float, b: float) -> Any:
    return getattr(operator, name)(b, a)


SIGNS = {"add": "+", "sub": "-", "mul": "*", "truediv": "/", "pow": "**"}
SIGNS |= {"lt": "<", "le": "<=", "gt": ">", "ge": ">="}
OF_FLOATS: dict[str, Callable[..., Any]] = {
    **{f"__{name}__": getattr(operator, name) for name in (*SIGNS, "neg", "abs")},
    **{f"__r{name}__": partial(_reflected, name) for name in SIGNS},
    **{name: getattr(math, name) for name in ("exp", "log", "sqrt", "tanh", "sin", "cos")},
}
POINTS = 0.73, 1.9, -0.41, -1.27, 0.083, -2.6, 3.4, -0.057, 6.3, -5.2
MOST_NODES = 200
"""A call that makes more is no operation."""
STEEPEST = 1e4
"""A steeper slope comes from a guard, such as log's for a number that isn't positive."""
UPSTREAM, PRESENT = 0.7, 0.5


class MadeNode(NamedTuple):
    operands: list[Node]
    slopes: list[float]
    node: Node
    data: float
    name: str
    sites: list[Site]
    """By operand: where its slope is written."""
    codes: set[CodeType]


class Trials(NamedTuple):
    findings: list[tuple[str, Finding]]
    """Each with the name of its operation."""
    sites: dict[str, list[Site]]
    """By operation and operand: where the slope is written."""
    tried: list[str]
    untried: list[str]


def methods(kind: NodeClass) -> dict[str, FunctionType]:
    members = {name: x for base in kind.cls.__mro__[::-1] for name, x in vars(base).items()}
    members = {name: unwrapped(getattr(x, "__func__", x)) for name, x in members.items()}
    return {
        name: x
        for name, x in members.items()
        if isinstance(x, FunctionType) and is_own(x.__code__.co_filename)
    }


class Bench:
    def __init__(self, kind: NodeClass, weight: Node) -> None:
        """Operands are copies of a trained `weight`, as a new node may ask for no gradient."""
        self._kind, self._weight = kind, weight
        self._rows: tuple[list[Any], list[Any]] = [], []
        """Every node of every trial, plain and nudged: its data, operands and slopes."""
        self._made: dict[tuple[str, Site], dict[int, MadeNode]] = {}
        self._wrong_values: dict[CodeType, tuple[str, Finding, set[CodeType]]] = {}
        self._wrong_writes: dict[tuple[str, int], tuple[str, Finding]] = {}

    def try_all(self, space: dict[str, Any]) -> Trials:
        """`space` has the script's globals, where a function that makes a node is tried too."""
        from ...capture.child.accelerator import BACKWARD

        kind, tried, untried = self._kind, [], []
        needed = {kind.cls.__name__, kind.data_name}
        free = {
            name: function
            for name, function in zip(space, map(unwrapped, space.values()))
            if isinstance(function, FunctionType)
            and needed <= {*function.__code__.co_names}
            and _arity(function) == 1
        }
        for name, function in (free | methods(kind)).items():
            if BACKWARD.fullmatch(name) or (name.startswith("_") and name not in OF_FLOATS):
                continue
            if sum(self._try(name, function, *case) for case in _cases(_arity(function))):
                tried.append(name)
            elif name not in free and kind.cls.__name__ in function.__code__.co_names:
                untried.append(name)
        findings = [
            (name, finding)
            for code, (name, finding, inner) in self._wrong_values.items()
            if not (inner - {code}) & self._wrong_values.keys()  # else it only passes a mistake on
        ]
        sites = {name: [*made.values()][-1].sites for (name, _), made in self._made.items()}
        findings += [*self._wrong_writes.values(), *self._wrong_slopes()]
        return Trials(findings, sites, tried, untried)

    def _try(self, name: str, function: FunctionType, form: str, numbers: list[float]) -> bool:
        """In `form`, n is a node that is nudged, s the same again, k one kept still, f a float."""
        if form == "ns" and name.strip("_") not in ("add", "mul", "sub", "truediv"):
            return False
        calls = []
        for nudge in 0, NUDGE:
            given: list[Any] = []
            for role, x in zip(form, numbers):
                node = given[0] if role == "s" else self._leaf(x + nudge * (role == "n"))
                given.append(x if role == "f" else node)
            try:
                calls.append((given, *self._call(function, given)))
            except (Exception, SystemExit):  # outside its domain, or not meant for such operands
                return False
        (_, result, made), cls = calls[0], self._kind.cls
        if any(abs(slope) > STEEPEST for one in made for slope in one.slopes):
            return False
        if name in OF_FLOATS:
            try:
                expected = float(OF_FLOATS[name](*numbers))
            except (ArithmeticError, ValueError, TypeError):  # it may guard its domain as it likes
                return False
            self._compare(name, function.__code__, form, numbers, (expected, result), made)
        if not isinstance(result, cls) or len(made) != len(calls[1][2]):
            return False
        first = len(self._rows[0])
        for rows, (given, _, nodes) in zip(self._rows, calls):
            leaves = [x for x in given if isinstance(x, cls)]
            place = {id(x): first + i for i, x in enumerate([*leaves, *(m.node for m in nodes)])}
            rows += [(self._kind.data(leaf), [], []) for leaf in leaves]
            for one in nodes:
                edges = [
                    (place[id(x)], d) for x, d in zip(one.operands, one.slopes) if id(x) in place
                ]
                if edges and rows is self._rows[0]:
                    self._made.setdefault((one.name, one.sites[0]), {})[len(rows)] = one
                rows.append((one.data, [x for x, _ in edges], [d for _, d in edges]))
        return True

    def _leaf(self, data: float) -> Node:
        leaf = self._kind.cls(data) if self._weight is None else copy.copy(self._weight)
        setattr(leaf, self._kind.data_name, data)
        return leaf

    def _call(self, function: FunctionType, given: list[Any]) -> tuple[Any, list[MadeNode]]:
        kind, new = self._kind, list[Any]()

        def note(node: Node, arguments: tuple[Any, ...], frame: FrameType) -> None:
            if len(new) > MOST_NODES:
                raise OverflowError
            name, stack = kind.operator(frame).name, []
            for own in own_frames(frame):
                stack.append(own)
                if own.f_code is function.__code__:
                    break
            named = next((own for own in stack if name in own.f_code.co_name), stack[0])
            new.append((node, arguments, name, site_of(named), {own.f_code for own in stack}))

        random.seed(1)  # so that dropout drops the same both times
        with kind.constructor.telling(note):
            result = function(*given)
        made = []
        for node, arguments, name, site, codes in new:
            if not isinstance(data := kind.data(node), Real):
                raise TypeError
            held, slopes, closure = kind.stored(node, arguments)
            operands, sites = [*held], [site] * len(held)
            if slopes is None and closure and operands:
                slopes = self._hand_on(name, node, operands, closure, sites)
            slopes = [math.nan] * len(operands) if slopes is None else [*map(real, slopes)]
            made.append(MadeNode(operands, slopes, node, float(data), name, sites, codes))
        return result, made

    def _hand_on(
        self, name: str, node: Node, operands: list[Node], closure: Any, sites: list[Site]
    ) -> list[float] | None:
        """A closure's slopes. It also runs with a gradient present, and with another upstream."""
        kind, results = self._kind, []
        read, write = kind.accessors(kind.grad_name, kind.cls)

        def writing(target: Node, value: Any) -> None:
            write(target, value)
            for place in (i for i, operand in enumerate(operands) if operand is target):
                sites[place] = site_of(sys._getframe(1))

        made_at, line = sites[0], closure.__code__.co_firstlineno
        sites[:] = [Site(closure.__code__.co_filename, line, line, 0, 0)] * len(sites)
        for present, upstream in (0.0, UPSTREAM), (PRESENT, UPSTREAM), (0.0, 1.0):
            for other in operands:
                write(other, present)
            write(node, upstream)
            with replacing([(kind.cls, kind.grad_name, property(read, writing))]):
                closure()
            results.append([real(read(operand)) for operand in operands])
        for place, (share, after, whole) in enumerate(zip(*results)):
            if share and share == whole:
                what = (
                    f"{name} leaves its own gradient out of what it hands on: it adds {share:.6g} "
                    f"whether it holds {UPSTREAM:g} or 1"
                )
                self._blame(name, "wrong-derivative", sites[place], what)
            elif share and share == after:
                what = (
                    f"{name} replaces a gradient that is already there: its operand holds "
                    f"{PRESENT:g}, is owed {share:.6g}, and ends with {after:.6g}: `=` for `+=`"
                )
                self._blame(name, "wrong-backward", sites[place], what)
            method = lines.functions_around(made_at)[-1:]
            if not (method and method[0] in lines.around(sites[place])):
                sites[place] = made_at  # it is a helper's closure, and the method gave it the slope
        firsts = {id(operand): place for place, operand in reversed([*enumerate(operands)])}
        return [x / UPSTREAM * (i in firsts.values()) for i, x in enumerate(results[0])]

    def _blame(self, name: str, kind: str, at: Site, what: str) -> None:
        self._wrong_writes.setdefault(at[:2], (name, Finding(kind, "error", *at[:2], what)))

    def _compare(
        self, name: str, code: CodeType, form: str, x: list[float], pair: Any, made: list[MadeNode]
    ) -> None:
        """With what the same operation gives on floats."""
        kind, (expected, result) = self._kind, pair
        got = kind.data(result) if isinstance(result, kind.cls) else result
        is_reflected = name[3:-2] in SIGNS
        if not isinstance(got, Real) or (is_reflected and form[1] != "f"):  # never called so
            return
        if math.isclose(got, expected, rel_tol=1e-3, abs_tol=1e-3):
            return
        shown = [
            f"{n:g}" if role == "f" else f"{kind.cls.__name__}({n:g})" for role, n in zip(form, x)
        ]
        sign = SIGNS.get(name[2 + is_reflected : -2])
        written = f" {sign} ".join(shown[:: -1 if is_reflected else 1])
        written = written if sign else f"{name.strip('_')}({written})"
        at = lines.result_line(SourceLine(code.co_filename, code.co_firstlineno), name)
        what = f"{name}: {written} gives {got:.6g}, where floats give {expected:.6g}"
        inner = {code for one in made for code in one.codes}
        is_guard = name == "__pow__" and x[0] < 0  # positive numbers are tried first
        finding = Finding("wrong-value", "warning" if is_guard else "error", *at, what)
        self._wrong_values.setdefault(code, (code.co_name, finding, inner))

    def _wrong_slopes(self) -> Iterator[tuple[str, Finding]]:
        if not self._made:
            return
        comparison = SlopeComparison(*map(_graph, self._rows))
        for (name, _), made in self._made.items():
            if found := comparison.complaint(name, np.array([*made])):
                at = lines.slope_line(made[found.node].sites[found.operand], found.operand)
                yield name, Finding("wrong-derivative", found.severity, *at, found.message)


def _arity(function: FunctionType) -> int:
    code = function.__code__
    is_plain = not code.co_flags & (inspect.CO_GENERATOR | inspect.CO_COROUTINE)
    return (code.co_argcount - len(function.__defaults__ or ())) * is_plain


def _cases(arity: int) -> Iterator[tuple[str, list[float]]]:
    for x, y in zip(POINTS, (*POINTS[1:], 0.6)):
        if arity == 1:
            yield "n", [x]
        elif arity == 2:
            yield from (("nk", [x, y]), ("kn", [x, y]), ("ns", [x, x]))
            yield from (("nf", [x, k]) for k in (3, -0.5))


def _graph(rows: list[tuple[float, list[int], list[float]]]) -> Graph:
    data, operands, slopes = zip(*rows)
    return Graph(
        np.zeros(len(rows), int),
        np.array([0, *accumulate(map(len, operands))]),
        np.array([x for some in operands for x in some], int),
        np.array([x for some in slopes for x in some], float),
        np.array(data, float),
    )
