"""Where the gradients part, once the forward passes agree."""

import operator
from collections.abc import Callable

import numpy as np

from ..arrays import Floats, Ints, Mask
from ..capture.episodes import ScriptEpisode
from ..model.value import Value
from ..recording.backward import Backward
from ..recording.episode import Episode, Phase
from ..recording.graph import OP_NAMES
from ..recording.labels import label
from ..recording.moment import Moment
from .difference import ROUNDING, Difference, Line, apart, pattern
from .quantities import quantities
from .statements import backward_line, method_line

OPERATIONS: dict[tuple[str, int], Callable[..., Value]] = {
    ("add", 2): operator.add,
    ("sub", 2): operator.sub,
    ("mul", 2): operator.mul,
    ("div", 2): operator.truediv,
    ("neg", 1): operator.neg,
    ("pow", 1): operator.pow,
    ("log", 1): Value.log,
    ("exp", 1): Value.exp,
    ("relu", 1): Value.relu,
}
"""The original's, by name and number of operands."""
SLOPES_TRIED = 200


def backward_difference(
    expected: Episode, got: ScriptEpisode, to_script: Ints, rounding: float = ROUNDING
) -> Difference | None:
    if expected.backward is None or got.backward is None:
        return None
    shared = np.flatnonzero(to_script >= 0)
    ours, theirs = expected.backward.grad[shared], got.backward.grad[to_script[shared]]
    if not (wrong := apart(ours, theirs, rounding)).any():
        return None
    for cause in _left_over, _wrong_slope, _wrong_walk:
        if found := cause(got):
            also = cause(expected) if isinstance(expected, ScriptEpisode) else None
            if not also or also[2:6] != found[2:6]:
                return found
    if found := _shared_weight(got, to_script[shared], ours, wrong):
        return found

    # Going back from the loss, the fault lies just after the first vector with a wrong gradient.
    reader = got.backward.loss
    for one in reversed(quantities(expected, got, to_script)):
        if one.got is None or len(one.got) != len(one.expected):
            continue
        due, held = expected.backward.grad[one.expected], got.backward.grad[one.got]
        is_same = not apart(expected.graph.data[one.expected], got.graph.data[one.got]).any()
        if is_same and one.reader is None and apart(due, held, rounding).any():
            users = got.graph.users(got.graph.uses(int(one.got[0])))
            reader = reader if len(users) else int(one.got[0])
            line = _line(got, reader)
            if got.graph.op[reader] >= len(OP_NAMES):
                line = method_line(got, got.graph.op_name(reader)) or line
            return _gradient(got, one.got, due, line, f"the gradient of {one.title}")
        reader = int(one.got.max()) if is_same else reader
    return _gradient(got, to_script[shared], ours, _line(got, reader), "a weight's gradient")


def _line(episode: ScriptEpisode, node: int) -> Line:
    site = episode.site(node)
    return Line(*site[:2]) if site else Line(episode.process.script, 1)


def _gradient(got: Episode, nodes: Ints, due: Floats, line: Line, what: str) -> Difference:
    assert got.backward
    held = got.backward.grad[nodes]
    place = int(apart(due, held).argmax())
    node, end = int(nodes[place]), Moment(got, Phase.BACKWARD, got.phases[Phase.BACKWARD])
    numbers = float(due[place]), float(held[place]), pattern(due, held)
    name = f"{label(got, node)}.grad"
    return Difference(end.final_at(node) or end, line, name, what, *numbers, node)


def _left_over(got: ScriptEpisode) -> Difference | None:
    assert got.backward
    initial, count = got.backward.initial, got.parameters.count
    if initial is None or not initial[:count].any():
        return None
    node = int(np.flatnonzero(initial[:count])[0])
    return Difference(
        Moment(got, Phase.BACKWARD, 1),
        Line(*got.update.site[:2]) if got.update else _line(got, got.backward.loss),
        f"{label(got, node)}.grad",
        "a weight's gradient as the backward pass begins",
        0.0,
        float(initial[node]),
        f"{np.count_nonzero(initial[:count]):,} gradients weren't set to 0 after the last update",
        node,
    )


def _wrong_slope(got: ScriptEpisode) -> Difference | None:
    """Each kind of operation, against the original's on the same operands."""
    assert got.backward
    graph, order, found = got.graph, got.backward.order, []
    order = order[got.backward.grad[order] != 0]
    for op in np.unique(graph.op[order]):
        nodes = order[graph.op[order] == op]
        tried = [
            (node, slope, graph.local[edge])
            for node in nodes[:: len(nodes) // SLOPES_TRIED + 1].tolist()
            for edge, slope in zip(graph.edges(node), _slopes(got, node))
        ]
        if wrong := [row for row in tried if abs(row[2] - row[1]) > 1e-9 * abs(row[1])]:
            (node, due, held), name = wrong[0], graph.op_names[op]
            found.append(
                Difference(
                    Moment(got, Phase.BACKWARD, got.backward.step_of(node) or 1),
                    method_line(got, name) or _line(got, node),
                    label(got, node),
                    f"the slope of {name}",
                    due,
                    float(held),
                    pattern(*np.array(tried).T[1:]),
                    node,
                )
            )
    return min(found, key=lambda one: one.moment.event, default=None)


def _slopes(episode: Episode, node: int) -> list[float]:
    """Empty unless the original has an operation that gives this node's number."""
    graph, exponent = episode.graph, episode.exponent(node)
    operands = [Value(float(graph.data[operand])) for operand in graph.operands_of(node)]
    try:
        operation = OPERATIONS[graph.op_name(node), len(operands)]
        result = operation(*operands, *([] if exponent is None else [exponent]))
    except (KeyError, TypeError, ValueError, ArithmeticError):
        return []
    result.backward()
    is_same = abs(result.data - graph.data[node]) <= 1e-9 * abs(result.data)
    return [operand.grad for operand in operands] if is_same else []


def _wrong_walk(got: ScriptEpisode) -> Difference | None:
    """The script's gradients, against the chain rule on its own slopes."""
    assert got.backward
    graph, loss = got.graph, got.backward.loss
    due = Backward.run(graph, loss)
    nodes = np.append(due.order, np.arange(got.parameters.count))
    if not apart(due.grad[nodes], got.backward.grad[nodes])[len(due.order) :].any():
        return None
    seed = bool(got.backward.grad[loss] != 1)
    line = backward_line(got, seed) or _line(got, loss)
    found = _gradient(got, nodes, due.grad[nodes], line, "a gradient by the chain rule")
    assert found.node is not None
    for edge in got.backward.arrivals(found.node):
        user = int(graph.users(np.array([edge]))[0])
        share = graph.local[edge] * got.backward.upstream(user)
        if got.backward.before(edge) and got.backward.after[edge] == share:
            own = method_line(got, graph.op_name(user), replacing=True)
            note = "each share replaces the gradient, where it should be added"
            return found._replace(line=own or line, pattern=note)
    return found


def _shared_weight(
    got: ScriptEpisode, weights: Ints, due: Floats, wrong: Mask
) -> Difference | None:
    uses = np.bincount(weights)[weights]
    if not (uses[wrong] > 1).all():
        return None
    node = int(weights[wrong][0])
    edges = got.graph.uses(node)
    stack = got.trace.stack(int(got.origin[got.graph.users(edges[-1:])[0]])) if len(edges) else []
    line = Line(*stack[max(0, len(stack) - 2)][1][:2]) if stack else _line(got, node)
    note = f"this one weight does the work of {uses[wrong][0]}, and gets the gradients of all"
    return _gradient(got, weights, due, line, "a weight's gradient")._replace(pattern=note)
