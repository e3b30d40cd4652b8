"""Where an iteration's gradients part, once the forward passes agree."""

import operator
from collections.abc import Callable

import numpy as np

from ..analysis.walks import by_chain_rule
from ..arrays import Floats, Ints, Mask
from ..capture.episodes import ScriptEpisode
from ..capture.messages import SourceLine
from ..model.value import Value
from ..recording.episode import Episode, Phase
from ..recording.graph import OP_NAMES
from ..recording.labels import label
from ..recording.moment import Moment
from ..recording.trace import Site
from .difference import Difference, Pair, apart, figures_at, pattern
from .forward import forward_difference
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


def passes_difference(pair: Pair) -> Difference | None:
    """An iteration's forward and backward passes, node by node."""
    expected, got, to_script, rounding = pair
    due, held = (one.graph.data[[-1 if one.loss is None else one.loss]] for one in (expected, got))
    if apart(due, held, rounding).any():
        return forward_difference(pair)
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
    for one in reversed(quantities(pair)):
        if one.got is None or len(one.got) != len(one.expected):
            continue
        due, held = expected.backward.grad[one.expected], got.backward.grad[one.got]
        is_same = not apart(expected.graph.data[one.expected], got.graph.data[one.got]).any()
        if is_same and one.reader is None and apart(due, held, rounding).any():
            reader = reader if len(got.graph.uses(int(one.got[0]))) else int(one.got[0])
            own = method_line(got, reader, 0) if got.graph.op[reader] >= len(OP_NAMES) else None
            what = f"the gradient of {one.title}"
            return _gradient(got, one.got, due, own or got.site(reader), what)
        reader = int(one.got.max()) if is_same else reader
    return _gradient(got, to_script[shared], ours, got.site(reader), "a weight's gradient")


def _gradient(
    got: Episode, nodes: Ints, due: Floats, line: SourceLine | Site | None, what: str
) -> Difference:
    assert got.backward
    held = got.backward.grad[nodes]
    place = int(apart(due, held).argmax())
    node, end = int(nodes[place]), Moment(got, Phase.BACKWARD, got.phases[Phase.BACKWARD])
    name, numbers = f"{label(got, node)}.grad", figures_at(due, held, place)
    return Difference(end.final_at(node) or end, line, name, what, *numbers, node)


def _left_over(got: ScriptEpisode) -> Difference | None:
    assert got.backward
    initial, count = got.backward.initial, got.parameters.count
    if initial is None or not initial[:count].any():
        return None
    node = int(np.flatnonzero(initial[:count])[0])
    line = got.update.site if got.update else got.site(got.backward.loss)
    name, what = f"{label(got, node)}.grad", "a weight's gradient as the backward pass begins"
    note = f"{np.count_nonzero(initial[:count]):,} gradients weren't set to 0 after the last update"
    moment = Moment(got, Phase.BACKWARD, 1)
    return Difference(moment, line, name, what, 0.0, float(initial[node]), note, node)


def _wrong_slope(got: ScriptEpisode) -> Difference | None:
    """Each kind of operation, against the original's on the same operands."""
    assert got.backward
    graph, order, found = got.graph, got.backward.order, []
    order = order[got.backward.grad[order] != 0]
    for op in np.unique(graph.op[order]):
        nodes = order[graph.op[order] == op]
        tried = [
            (node, operand, slope, graph.local[graph.start[node] + operand])
            for node in nodes[:: len(nodes) // SLOPES_TRIED + 1].tolist()
            for operand, slope in enumerate(_slopes(got, node))
        ]
        for node, operand, due, held in [x for x in tried if abs(x[3] - x[2]) > 1e-9 * abs(x[2])][
            :1
        ]:
            moment = Moment(got, Phase.BACKWARD, got.backward.step_of(node) or 1)
            line = method_line(got, node, operand) or got.site(node)
            names = label(got, node), f"the slope of {graph.op_names[op]}"
            note = pattern(*np.array(tried).T[2:])
            found.append(Difference(moment, line, *names, due, float(held), note, node))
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
    graph, loss, due = got.graph, got.backward.loss, by_chain_rule(got)
    nodes = np.append(due.order, np.arange(got.parameters.count))
    if not apart(due.grad[nodes], got.backward.grad[nodes])[len(due.order) :].any():
        return None
    seed = bool(got.backward.grad[loss] != 1)
    line = backward_line(got, seed) or got.site(loss)
    found = _gradient(got, nodes, due.grad[nodes], line, "a gradient by the chain rule")
    assert found.node is not None
    for edge in got.backward.arrivals(found.node):
        user = int(graph.users(np.array([edge]))[0])
        share = graph.local[edge] * got.backward.upstream(user)
        if got.backward.before(edge) and got.backward.after[edge] == share:
            own = method_line(got, user, replacing=True)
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
    line = stack[max(0, len(stack) - 2)][1] if stack else got.site(node)
    note = f"this one weight does the work of {uses[wrong][0]}, and gets the gradients of all"
    return _gradient(got, weights, due, line, "a weight's gradient")._replace(pattern=note)
