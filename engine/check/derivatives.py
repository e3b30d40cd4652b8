"""Measuring each operation's slopes, by calling it again with one operand nudged."""

import math
import random
from collections import Counter
from collections.abc import Callable, Container, Iterator
from contextlib import suppress
from functools import partial
from types import CodeType
from typing import NamedTuple

from ..analysis.slopes import measure
from .legacy.child.calls import Call, CallTake, Replay, replay
from .legacy.child.nodes import PROBE, Node, NodeClass, real
from .legacy.messages import Finding, Severity, Tape

TOLERANCE = 1e-4
"""Leaves room for rounded constants, and for a guard such as 1e-8 in a denominator."""
WORK_A_SITE = 2000
"""Bounds the calls tried on one function an iteration. Each costs its nodes × its operands."""
OPERANDS_A_CALL = 6

Goto = Callable[[int], str]
"""The command that goes to a node."""


class Reading(NamedTuple):
    """One slope, as claimed and as measured."""

    claimed: float
    measured: float
    doubt: float
    """How far off the measurement could be. At a kink, as far as the two sides differ."""
    inputs: tuple[float, ...]
    exponent: float | None
    places: tuple[int, ...]
    """Where the nudged node stands among the operands."""
    result: float
    deaf: bool
    line: int
    goto: str


class Derivatives:
    def __init__(self) -> None:
        self._readings: dict[tuple[CodeType, int], list[Reading]] = {}
        self._names: dict[tuple[CodeType, int], str] = {}
        self._tried: set[tuple[object, ...]] = set()

    @property
    def operations(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(self._names[site] for site, r in self._readings.items() if r))

    def measure(self, take: CallTake, tape: Tape, goto: Goto, running: Container[int]) -> None:
        """Try each operation on every kind of input not yet tried. `running` code is left alone."""
        spent: Counter[int] = Counter()
        nodes_of = Counter(id(call.arguments) for call in take.calls if call)
        state = random.getstate()
        for node, call in enumerate(take.calls, tape.first_made):
            if not tape.ops[node] or call is None or id(call.code) in running:
                continue
            kind_of_input = id(call.code), call.line, id(call.maker), _kind_of_input(tape, node)
            if kind_of_input in self._tried or spent[id(call.code)] > WORK_A_SITE:
                continue
            self._tried.add(kind_of_input)
            site = call.code, call.line
            self._names[site] = tape.ops[node]
            with suppress(Exception):  # a call that can't be repeated proves nothing
                found = list(_read(take, tape, call, node, goto))
                self._readings.setdefault(site, []).extend(found)
            spent[id(call.code)] += nodes_of[id(call.arguments)] * len(tape.edges(node))
        random.setstate(state)

    def findings(self) -> Iterator[Finding]:
        for (code, line), readings in self._readings.items():
            usual = min(1.0, max((abs(r.measured) for r in readings), default=0.0))
            if wrong := [r for r in readings if _is_wrong(r, usual)]:
                yield _finding(code, self._names[code, line], readings, wrong)


def _kind_of_input(tape: Tape, node: int) -> tuple[object, ...]:
    """Calls that agree on this are likely to take the same branches."""
    operands = tape.operands[tape.start[node] : tape.start[node + 1]]
    first, last = tape.data[operands[0]], tape.data[operands[-1]]
    size = round(first * 8) if 0.1 < abs(first) < 8 else (first > 0, math.frexp(first)[1] // 3)
    shape = min(len(operands), 4), operands[0] == operands[-1], not tape.ops[operands[-1]]
    return size, last > 0, shape, tape.exponents.get(node)


def _read(take: CallTake, tape: Tape, call: Call, node: int, goto: Goto) -> Iterator[Reading]:
    kind = take.kind
    operands = [take.nodes[tape.operands[edge]] for edge in tape.edges(node)]
    spent = [name for name, value in call.arguments.items() if isinstance(value, Iterator)]
    call = call._replace(arguments=call.arguments | dict.fromkeys(spent, operands))
    base = replay(kind, call)
    edges = dict(
        zip(base.own, kind.edges(*zip(*((base.made[i], base.given[i]) for i in base.own))))
    )
    repeatable = replay(kind, call).data == base.data
    if not repeatable or any(found.tangled for found in edges.values()):
        return
    made_at = {id(made): i for i, made in enumerate(base.made)}
    users: dict[int, tuple[Node, list[int]]] = {}
    for i, found in edges.items():
        for operand in found.operands:
            is_constant = id(operand) in made_at and not kind.operands(operand)
            if not (is_constant or kind.is_frozen(operand)):
                users.setdefault(id(operand), (operand, []))[1].append(i)
    shifted = _largest_of_lists(kind, call)
    chosen = [entry for key, entry in users.items() if key not in shifted]
    if len(chosen) > OPERANDS_A_CALL:  # the steepest and shallowest are likeliest to be special
        steep = {id(x): d for e in edges.values() for x, d in zip(e.operands, e.slopes or ())}
        chosen.sort(key=lambda entry: real(steep.get(id(entry[0]), 0)))
        last = len(chosen) - 1
        chosen = [chosen[k * last // (OPERANDS_A_CALL - 1)] for k in range(OPERANDS_A_CALL)]
    for operand, using in chosen:
        x = real(kind.data(operand))
        h = 1e-4 * max(abs(x), 0.01)
        points = x + h, x - h, x + h / 10, x - h / 10
        try:
            nudged = {
                to: replay(kind, call, operand, made_at.get(id(operand)), to - x) for to in points
            }
        except (ArithmeticError, ValueError):  # nudged out of the operation's domain
            continue
        if any(len(other.data) != len(base.data) for other in nudged.values()):
            continue
        slope_of = partial(
            _slope, nudged | {x: base}, x, h, getattr(kind.data(operand), "itemsize", 8)
        )
        for i in list(dict.fromkeys(using))[:OPERANDS_A_CALL]:
            inputs, slopes, _, deaf = edges[i]
            original = _original(take, tape, call, node, base.data[i])
            slopes = slopes or _handed_on(tape, original, base.data[i], len(inputs))
            moves = [
                slope_of(at)[0]
                if (at := made_at.get(id(other))) is not None
                else float(other is operand)
                for other in inputs
            ]
            claimed = sum(real(slope) * move for slope, move in zip(slopes, moves) if move)
            measured, doubt = slope_of(i)
            shift_cancels = (base.data[i], measured) == (1.0, 0.0) and len(base.own) < len(
                base.made
            )
            if math.isfinite(claimed + measured + doubt) and not shift_cancels:
                yield Reading(
                    claimed,
                    measured,
                    doubt,
                    tuple(real(kind.data(other)) for other in inputs),
                    tape.exponents.get(original),
                    tuple(place for place, other in enumerate(inputs) if other is operand),
                    base.data[i],
                    deaf,
                    call.code.co_firstlineno if i in base.returned else call.line,
                    goto(original),
                )


def _slope(
    replays: dict[float, Replay], x: float, h: float, size: int, i: int
) -> tuple[float, float]:
    """Of a call's i-th node, and how far off it could be. `size` is a float's, in bytes."""
    rounding = max(abs(replays[x].data[i]), 1e4 * h) * (5e-16 if size == 8 else 2.5e-7)
    found = measure(lambda to: replays[to].data[i], x, (h, h / 10), rounding)
    if found is None:
        return math.nan, math.nan
    return found.slope.central, 4 * found.error + abs(found.slope.gap)


def _largest_of_lists(kind: NodeClass, call: Call) -> set[int]:
    """A softmax subtracts its largest input as a plain number, so nudging that one misleads."""
    lists = [arg for arg in call.arguments.values() if isinstance(arg, list | tuple) and arg]
    largest = set()
    for nodes in lists:
        if all(isinstance(node, kind.cls) for node in nodes):
            top = max(map(kind.data, nodes))
            largest |= {id(node) for node in nodes if kind.data(node) == top}
    return largest if {"max", "amax"} & {*call.code.co_names} else set()


def _original(take: CallTake, tape: Tape, call: Call, node: int, data: float) -> int:
    """The recorded node that a repeated one stands for. A call may make several."""
    near = range(max(tape.first_made, node - 2000), min(len(tape.data), node + 2000))
    for other in (node, *(near if tape.data[node] != data else ())):
        twin = take.calls[other - tape.first_made]
        if tape.data[other] == data and tape.ops[other] and twin and twin[:2] == call[:2]:
            return other
    return node


def _handed_on(tape: Tape, node: int, data: float, count: int) -> list[float]:
    """For a node that keeps no slopes: those that the real backward pass showed."""
    edges, backward = tape.edges(node), tape.backward
    if backward is None or tape.data[node] != data or len(edges) != count:
        return [math.nan] * count
    is_stuck = backward.writes and backward.final[node] and node not in backward.order
    if is_stuck and all(tape.ops[tape.operands[edge]] for edge in edges):
        return [0.0] * count
    return [tape.local[edge] if backward.before[edge] == 0 else math.nan for edge in edges]


def _is_wrong(reading: Reading, usual: float) -> bool:
    size = max(abs(reading.claimed), abs(reading.measured), usual)
    return abs(reading.claimed - reading.measured) > TOLERANCE * size + reading.doubt


def _finding(code: CodeType, op: str, readings: list[Reading], wrong: list[Reading]) -> Finding:
    worst = max(wrong, key=lambda r: abs(r.claimed - r.measured) / (1 + abs(r.measured)))
    shown = [f"{x:.6g}" for x in worst.inputs]
    inputs = ", ".join(shown if len(shown) <= 4 else [*shown[:3], f"… {len(shown)} operands"])
    if worst.exponent is not None:
        inputs += f", {worst.exponent:g}"
    inline = worst.line != code.co_firstlineno and not code.co_name.startswith("__")
    what = f"the node that {op} makes from {inputs}" if inline else f"{op}({inputs})"
    if len(worst.places) > 1:
        which = ", with one node as both operands,"
    elif len(shown) > 1:
        which = f" for operand {worst.places[0] + 1}"
    else:
        which = ""
    message = (
        f"the derivative of {what}{which} is claimed to be {worst.claimed:.6g}, but its "
        f"measured slope is {worst.measured:.6g} ({len(wrong)} of {len(readings)} tried disagree)"
    )
    if worst.deaf:
        message = (
            f"{what} leaves its own gradient out of what it hands on: given {PROBE:g}, it hands on "
            f"{PROBE * worst.claimed:.6g}, where its slope calls for {PROBE * worst.measured:.6g}"
        )
    passes_through = all(r.measured == 0 and r.claimed in (0, 1) for r in readings)
    detaches = all(r.claimed == 0 and r.inputs == (r.result,) for r in readings)
    if deliberate := (passes_through and any(r.result for r in readings)) or detaches:
        purpose = "stop the gradient" if detaches else "pass the gradient straight through"
        message += f"; fine if it is meant to {purpose}"
    severity: Severity = "warning" if deliberate else "error"
    return Finding("wrong-derivative", severity, code.co_filename, worst.line, message, worst.goto)
