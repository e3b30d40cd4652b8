"""A backward step: who was handed how much gradient, and why that much."""

import math
from typing import NamedTuple

from ..analysis.figures import figures, product
from ..analysis.zeros import is_early, misses_share
from ..recording.backward import Backward
from ..recording.graph import ADD, EXP, LOG, MUL, POW, RELU
from ..recording.labels import name
from ..recording.names import Variable
from ..text import counted, number
from .explanation import Explanation, compose
from .operation import Operation, same
from .parts import Part

CHAIN_RULE = (
    "A gradient is how fast the loss moves when a number does. By the chain rule, an operand's "
    "share is the local derivative times the result's gradient. A number that was used several "
    "times adds up a share from each use, and its gradient is final when the last has come."
)
RULES = {
    ADD: "{} hands its gradient to each term unchanged.",
    MUL: "{} hands each factor its gradient times the other factor.",
    POW: "The share comes from {}: the slope of aᵏ is k × aᵏ⁻¹.",
    LOG: "The share comes from {}: the slope of ln a is 1 / a.",
    EXP: "The share comes from {}: the slope of exp is its own result.",
}


class Share(NamedTuple):
    """What one edge did to its operand's gradient."""

    operand: int
    label: str
    local: float
    before: float
    after: float
    final: bool


def explain_backward(it: Operation) -> Explanation:
    backward = it.episode.backward
    assert backward
    upstream, shares = backward.upstream(it.node), _shares(it, backward)
    formula = [f"grad of {it.label} = {number(upstream)}"]
    formula += [_working(share, upstream) for share in shares[:6]]
    if not shares:
        what = f"{it.title} was made from constants alone, so its gradient goes no further."
        return compose(what, "", formula, CHAIN_RULE)
    for share in shares:
        if not (math.isnan(share.local) or _adds_up(share, upstream)):
            expected = number(share.before + share.local * upstream)
            what = f"The script left the grad of {share.label} at {number(share.after)}."
            why = f"Adding local derivative × upstream to the grad before gives {expected}."
            return compose(what, why, formula, CHAIN_RULE)
    share = _main_share(it, shares)
    why, rule = _why(it, share, upstream), _rule(it)
    paragraph = "" if rule == why else rule, _meaning(it, upstream), CHAIN_RULE
    return compose(_what(share, upstream), why, formula, *paragraph)


def _shares(it: Operation, backward: Backward) -> list[Share]:
    shares = []
    for i, (edge, operand) in enumerate(zip(it.edges, it.operands)):
        if not it.is_constant(i):
            grads = backward.before(edge), float(backward.after[edge])
            final = bool(backward.chains.last[operand] == edge)
            shares.append(Share(operand, it.labels[i], it.locals[i], *grads, final))
    return shares


def _adds_up(share: Share, upstream: float) -> bool:
    added = share.local * upstream
    return not (math.isnan(added) or misses_share(share.before, added, share.after))


def _working(share: Share, upstream: float) -> str:
    state = f"{number(share.after)}, {'final' if share.final else 'more to come'}"
    if not _adds_up(share, upstream):
        return f"grad of {share.label}: {number(share.before)} → {state}"
    numbers = share.before, share.local, upstream
    before, local, up = figures(lambda a, b, c: a + b * c, share.after, *numbers)
    return f"grad of {share.label}: {before} + {local} × {up} = {state}"


def _main_share(it: Operation, shares: list[Share]) -> Share:
    """The line has room for one operand: a weight, a sum's new term, or else the first."""
    if it.sum and it.part is not Part.OTHER and not name(it.episode, shares[-1].operand):
        return shares[-1]._replace(label=f"term {it.terms_added} of {it.goal}")
    if len(set(it.operands)) == 1 or it.sum or it.part is Part.RESIDUAL:
        return shares[-1]
    return next((s for s in shares if s.operand < it.episode.parameters.count), shares[0])


def _what(share: Share, upstream: float) -> str:
    grad, after = f"grad of {share.label}", number(share.after)
    state = "final" if share.final else "so far"
    if math.isnan(share.local):
        return f"The {grad} goes from {number(share.before)} to {after}, {state}."
    if share.before == 0:
        return f"The {grad} is {product(share.local, upstream, share.after)} = {after}, {state}."
    added = f"{number(share.local)} × {number(upstream)}"
    outcome = "stays" if share.after == share.before else "is now"
    return f"The {grad} gains {added} and {outcome} {after}, {state}."


def _why(it: Operation, share: Share, upstream: float) -> str:
    if it.ablated:
        return f"{it.head} is ablated, so no gradient gets through it."
    if it.edited:
        return f"You set {it.title}, but it keeps its operation's local derivatives."
    if it.usual is None or math.isnan(share.local):
        return f"That is the script's own rule for {it.graph.op_name(it.node)}."
    for ours, theirs in zip(it.usual[1:], it.locals):
        if not (math.isnan(theirs) or same(ours, theirs)):
            claimed = f"For {it.label}, the script's local derivative is {number(theirs)}"
            return f"{claimed}; calculus gives {number(ours)}."
    backward = it.episode.backward
    if backward and it.node == backward.loss == backward.order[0] and upstream == 1:
        return "The backward pass starts at the loss, whose own gradient is 1."
    if backward and is_early(backward, it.node):
        return f"The order is wrong: {it.title} hands on its gradient before all of it has come."
    if it.op == RELU:
        if it.inputs[0] > 0:
            return f"The unit {it.label} was on, so the gradient passes straight through."
        return f"The unit {it.label} was off, so no gradient gets through."
    if upstream == 0:
        return f"No gradient came to {it.title}."
    return _in_the_model(it, share) or _sign(it, share) or _rule(it)


def _in_the_model(it: Operation, share: Share) -> str:
    """The places where the chain rule adds up to something worth noticing."""
    if it.part is Part.RESIDUAL:
        return "The residual path carries the gradient round the block, unchanged."
    if it.part is Part.SURPRISE and it.op == LOG:
        return "The slope of ln p is 1 / p: the less likely the true token, the harder the pull."
    alone = it.part is Part.ATTENTION_SOFTMAX and it.sum and len(it.argument) == 1
    if alone and share.final and share.after == 0:
        return "Softmax of one input is 1 whatever that input is, so this grad's two shares cancel."
    if not (it.op == ADD and it.variable == Variable.EXPS and it.is_constant(1) and share.final):
        return ""
    anatomy, position = it.episode.anatomy, it.position
    if it.part is not Part.TOKEN_SOFTMAX or anatomy.probs is None or position is None:
        return ""
    if it.next_token is None or it.index >= anatomy.probs.shape[1]:
        return ""
    p, n = float(it.graph.data[anatomy.probs[position, it.index]]), anatomy.positions
    is_target = it.next_token == it.index
    if not math.isclose(share.after, (p - is_target) / n, rel_tol=1e-6):
        return ""
    (shown,) = figures(lambda p: (p - is_target) / n, share.after, p)
    over = f"over {counted(n, 'position')}"
    if is_target:
        return f"For the true token that is probability minus one, {shown} − 1, {over}."
    return f"For a wrong token that is just its probability, {shown}, {over}."


def _sign(it: Operation, share: Share) -> str:
    is_weight = share.operand < it.episode.parameters.count
    if not share.final:
        return "This weight has other uses, and their shares will add up." if is_weight else ""
    if not name(it.episode, share.operand):
        return ""
    what = "this weight" if is_weight else share.label
    if share.after == 0:
        return f"Zero, which says that nudging {what} wouldn't move the loss."
    if share.after < 0:
        return f"Negative, which says that raising {what} would lower the loss."
    return f"Positive, which says that lowering {what} would lower the loss."


def _rule(it: Operation) -> str:
    if it.op == MUL and it.operands[0] == it.operands[-1]:
        return f"{it.labels[0]} was multiplied by itself, so it gets the same share twice."
    return RULES.get(it.op, "").format(it.title)


def _meaning(it: Operation, upstream: float) -> str:
    if upstream == 0 or it.node == it.episode.loss:
        return it.purpose
    way = "lower" if upstream < 0 else "raise"
    says = f"The gradient of {it.title} says that raising its value a little would {way} the loss."
    return f"{says} {it.purpose}".strip()
