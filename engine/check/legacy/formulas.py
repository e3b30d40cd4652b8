"""Recognising a script's operations by their results, so that a graph can be computed again.

Neither an operation's name nor its claimed slopes are trusted: a formula is taken only if it gives
the recorded result at the recorded inputs.
"""

import math
from collections.abc import Callable, Sequence

from ...errors import CommandError
from ...recording.episode import Episode
from ...recording.graph import OP_NAMES

Formula = Callable[..., float]
Example = tuple[Sequence[float], float | None, float]
"""A node's inputs, its exponent if it has one, and its result."""
EXAMPLES = 200


def _sigmoid(x: float) -> float:
    return 0.5 * (1 + math.tanh(x / 2))


USUAL: dict[str, Formula] = {
    "add": lambda a, b: a + b,
    "mul": lambda a, b: a * b,
    "log": lambda x: math.log(x),
    "exp": math.exp,
    "relu": lambda x: max(0.0, x),
    "sub": lambda a, b: a - b,
    "div": lambda a, b: a / b,
    "neg": lambda x: -x,
    "abs": abs,
    "sqrt": math.sqrt,
    "tanh": math.tanh,
    "sin": math.sin,
    "cos": math.cos,
    "sigmoid": _sigmoid,
    "silu": lambda x: x * _sigmoid(x),
    "softplus": lambda x: math.log1p(math.exp(x)),
    "elu": lambda x: x if x > 0 else math.expm1(x),
    "leaky relu": lambda x: max(0.01 * x, x),
    "squared relu": lambda x: max(0.0, x) ** 2,
    "gelu": lambda x: x * (1 + math.erf(x / math.sqrt(2))) / 2,
    "gelu by tanh": lambda x: x * _sigmoid(math.sqrt(8 / math.pi) * (x + 0.044715 * x**3)),
    "gelu by sigmoid": lambda x: x * _sigmoid(1.702 * x),
    "sum": lambda *xs: math.fsum(xs),
    "dot": lambda *xs: math.fsum(a * b for a, b in zip(xs, xs[len(xs) // 2 :])),
    "dot of pairs": lambda *xs: math.fsum(a * b for a, b in zip(xs[::2], xs[1::2])),
}


def fits(formula: Formula | None, examples: Sequence[Example]) -> bool:
    """With no formula, whether each result is its input to the power of its exponent."""
    for inputs, k, result in examples:
        if math.isfinite(result):
            try:
                ours = formula(*inputs) if formula else math.pow(*inputs, k)  # type: ignore[call-arg]
            except (TypeError, ValueError, ArithmeticError):
                return False
            if not math.isclose(ours, result, rel_tol=1e-9, abs_tol=1e-12):
                return False
    return True


def is_built_in(name: str, examples: Sequence[Example]) -> bool:
    """Whether an operation is the one that the built-in model has under that name."""
    return name in OP_NAMES[2:] and fits(USUAL.get(name), examples)


def spread(nodes: Sequence[int]) -> Sequence[int]:
    return nodes[:: len(nodes) // EXAMPLES + 1]


def loss_with(episode: Episode, node: int, value: float) -> float:
    graph, loss = episode.graph, episode.loss
    assert loss is not None
    recorded, data = graph.data.tolist(), graph.data.tolist()
    ops, start, operands = graph.op.tolist(), graph.start.tolist(), graph.operands.tolist()
    matters = {loss}
    for user in range(loss, node, -1):
        if user in matters:
            matters.update(operands[start[user] : start[user + 1]])
    formulas: dict[int, Formula | None] = {}
    data[node] = value
    changed = {node}
    for user in range(node + 1, loss + 1):
        own = operands[start[user] : start[user + 1]]
        if user not in matters or changed.isdisjoint(own):
            continue
        if ops[user] not in formulas:
            formulas[ops[user]] = _recognise(episode, user)
        formula = formulas[ops[user]] or _with_number(episode, user, recorded[own[0]])
        try:
            data[user] = formula(*(data[operand] for operand in own))
        except (ValueError, ArithmeticError):
            return math.nan
        changed.add(user)
    return float(data[loss])


def _recognise(episode: Episode, node: int) -> Formula | None:
    graph = episode.graph
    alike = spread((graph.op == graph.op[node]).nonzero()[0].tolist())
    examples = [(graph.data[graph.operands_of(n)].tolist(), None, graph.data[n]) for n in alike]
    return next((formula for formula in USUAL.values() if fits(formula, examples)), None)


def _with_number(episode: Episode, node: int, x: float) -> Formula:
    """An operation on one node and a plain number, which differs from node to node."""
    graph = episode.graph
    name, result = graph.op_name(node), float(graph.data[node])
    if len(graph.edges(node)) == 1:
        if (k := episode.exponent(node)) is not None:
            return lambda a: math.pow(a, k)
        if name == "add":
            return lambda a: result + (a - x)
        if name == "mul" and x:
            return lambda a: a * (result / x)
    raise CommandError(
        f"can't compute the script's {name} outside the script; `microgpt-tui check` measures it"
    )
