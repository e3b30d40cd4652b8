"""Whether the gradients that a script wrote follow from its graph, and stayed finite."""

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

from .legacy.messages import BackwardTape, Finding, Line, Tape


class Cause(NamedTuple):
    what: str
    line: tuple[str, int] | None = None
    """None where the fault lies with the backward pass as a whole."""
    user: int | None = None


def reaching(tape: Tape, loss: int) -> bytearray:
    """By node: whether the loss was computed from it."""
    reached = bytearray(len(tape.data))
    reached[loss] = 1
    start, operands, waiting = tape.start, tape.operands, [loss]
    for node in waiting:
        for operand in operands[start[node] : start[node + 1]]:
            if not reached[operand]:
                reached[operand] = 1
                waiting.append(operand)
    return reached


def wrong_backward(
    tape: Tape,
    iteration: int,
    definition: Line,
    name: Callable[[int], str],
    checked: list[int],
    slopes_are_wrong: bool,
) -> Finding | None:
    """Apply the chain rule to the script's own slopes, and compare at the `checked` leaves."""
    backward = tape.backward
    if backward is None or tape.tangled:
        return None
    reached = reaching(tape, backward.loss)
    expected = _chain_rule(tape, backward, reached)
    written = {tape.operands[edge] for _, edge, _ in backward.writes}
    stepped = set(backward.order)
    skipped = [n for n in tape.operations if expected[n] and n not in stepped and reached[n]]
    floor = 1e-6 * max((abs(g) for n in checked if math.isfinite(g := expected[n])), default=0)

    def error(node: int) -> float:
        """A backward pass may add to what is there, or clear it first."""
        got, want = backward.final[node], expected[node]
        miss = min(abs(got - backward.initial[node] - want), abs(got - want))
        return 0 if miss <= 1e-4 * max(abs(got), abs(want)) + floor else miss

    errors = {n: e for n in checked if reached[n] and (n in written or skipped) and (e := error(n))}
    known = {node: miss for node, miss in errors.items() if math.isfinite(miss)}
    if not errors:
        return None
    if known:
        cause = next(_causes(tape, backward, skipped, name, slopes_are_wrong), None)
        worst = max(known, key=known.__getitem__)
        proof = (
            f"; {name(worst)} ends with gradient {backward.final[worst]:.6g}, where the chain rule "
            f"gives {backward.initial[worst] + expected[worst]:.6g}"
        )
    else:  # the slopes can't be read, but the order can
        cause, proof = _out_of_order(tape, backward, name), ""
    if cause is None:
        return None
    step = backward.order.index(cause.user) + 1 if cause.user in stepped else 1
    goto = f"goto {iteration} " + (f"backward {step}" if stepped else "forward end")
    return Finding("wrong-backward", "error", *(cause.line or definition), cause.what + proof, goto)


def _chain_rule(tape: Tape, backward: BackwardTape, reached: bytearray) -> list[float]:
    grad = [0.0] * len(tape.data)
    grad[backward.loss] = backward.seed or 1.0
    start, operands, local = tape.start, tape.operands, tape.local
    for node in range(backward.loss, -1, -1):
        if reached[node] and (upstream := grad[node]):
            for edge in range(start[node], start[node + 1]):
                grad[operands[edge]] += local[edge] * upstream
    return grad


def _causes(
    tape: Tape,
    backward: BackwardTape,
    skipped: list[int],
    name: Callable[[int], str],
    slopes_are_wrong: bool,
) -> Iterator[Cause]:
    """Likeliest first."""
    if not backward.seed and not any(backward.final):
        yield Cause("the loss's own gradient is never set to 1")
    if len({edge for _, edge, _ in backward.writes}) < len(backward.writes):
        once: set[int] = set()
        for user, edge, _ in backward.writes:
            if edge in once and backward.upstream[edge]:
                yield Cause(f"{name(user)} hands on its gradient more than once", None, user)
            once.add(edge)
    odd = None
    for user, edge, line in backward.writes:
        before, after = backward.before[edge], backward.after[edge]
        share, operand = tape.local[edge] * backward.upstream[edge], tape.operands[edge]
        if abs(before + share - after) > 1e-6 * (abs(before) + abs(share)):
            if math.isclose(after, share, rel_tol=1e-9):
                what = f"the gradient of {name(operand)} was {before:.6g}, and its share "
                yield Cause(f"{what}{share:.6g} replaces that: `=` for `+=`", line, user)
            what = (
                f"the gradient of {name(operand)} goes from {before:.6g} to {after:.6g}, "
                f"though its share is {tape.local[edge]:.6g} × {backward.upstream[edge]:.6g}"
            )
            odd = odd or Cause(what, line, user)
    if cause := _out_of_order(tape, backward, name):
        yield cause
    for node in backward.order:
        if node != backward.loss and (left := backward.initial[node]):
            what = f"{name(node)} still holds {left:.6g} from an earlier backward pass"
            yield Cause(f"{what}, and hands it on again", None, node)
    if slopes_are_wrong:  # which explains the rest
        return
    if skipped:
        yield Cause(f"{len(skipped):,} operations that lead to the loss never hand on a gradient")
    yield odd or Cause("the gradients don't follow from the graph")


def _out_of_order(tape: Tape, backward: BackwardTape, name: Callable[[int], str]) -> Cause | None:
    if len({edge for _, edge, _ in backward.writes}) < len(backward.writes):
        return None
    gone: dict[int, float] = {}
    for user, edge, _ in backward.writes:
        gone.setdefault(user, backward.upstream[edge])
        late = tape.operands[edge]
        if late in gone and backward.after[edge] != backward.before[edge]:
            what = (
                f"wrong order: {name(late)} hands on its gradient, {gone[late]:.6g}, before all "
                f"its uses have added to it; it later becomes {backward.after[edge]:.6g}"
            )
            return Cause(what, None, late)
    return None


def non_finite_operation(tape: Tape, loss: int | None) -> int | None:
    """The first operation to give NaN or infinity. A mask's −∞ is let be unless it does harm."""
    data = tape.data
    if math.isfinite(sum(data)):
        return None
    ruined = loss is not None and not math.isfinite(data[loss])
    bad = [node for node in tape.operations if not math.isfinite(data[node])]
    for node in bad:
        sources = [data[tape.operands[edge]] for edge in tape.edges(node)]
        if all(map(math.isfinite, sources)):
            if ruined or data[node] != -math.inf:
                return node
        elif ruined and data[node] != -math.inf:
            return node
    return bad[0] if ruined and bad else None


def non_finite_gradient(tape: Tape, checked: list[int]) -> tuple[int, int, Line] | None:
    """The first write of NaN or infinity, where one has reached a weight."""
    backward = tape.backward
    if backward is None or all(math.isfinite(backward.final[node]) for node in checked):
        return None
    weights = set(checked)
    for user, edge, line in backward.writes:
        operand = tape.operands[edge]
        if not math.isfinite(backward.after[edge]) and (tape.ops[operand] or operand in weights):
            return user, edge, Line(*line)
    return None
