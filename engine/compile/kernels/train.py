"""The built-in model's outer loop: whole iterations, without coming back to Python."""

from ...arrays import Floats, Ints
from ...compiler import kernel
from ...model.settings import Settings
from ..plan import LAST_POSITION, TOKENS, BackwardPlan, Workspace
from .adam import update
from .order import order
from .passes import at, backward, forward


@kernel
def train(
    code: Ints,
    pool: Ints,
    plan: BackwardPlan,
    work: Workspace,
    tokens: Ints,
    offsets: Ints,
    settings: Settings,
    first: int,
    end: int,
    m: Floats,
    v: Floats,
    losses: Floats,
) -> int:
    """Run steps `first` to `end` − 1. Return `end`, or the step that met a fault."""
    data, grad, choices, seen, cuts = work.data, work.grad, work.choices, work.seen, plan.cuts
    positions, loss = len(cuts) - 1, plan.end - 1
    tail = int(cuts[positions])
    for step in range(first, end):
        doc = step % (len(offsets) - 1)
        n = min(positions, offsets[doc + 1] - offsets[doc])
        for i in range(n + 1):
            choices[TOKENS + i] = tokens[offsets[doc] + i]
        choices[LAST_POSITION] = n - 1
        data[plan.input] = 1 / n

        spans = (0 + cuts[0], 0 + cuts[n]), (0 + tail, tail + n), (tail + positions, loss + 1)
        for i in range(len(m)):
            grad[i] = 0.0
        for begin, stop in spans:
            finite = forward(code, pool, begin, stop, choices, data)
            for i in range(begin, stop):
                finite &= data[at(i)] * 0 == 0
                grad[at(i)], seen[at(i)] = 0.0, plan.hidden[at(i)]
            if not finite:
                return step
        losses[step] = data[loss]

        count, _ = order(code, pool, choices, loss, step < 0, seen, work.path, work.listed)
        grad[loss], logits = 1.0, 0
        for k in range(count - 1, -1, -1):
            listed, lowest, highest = work.listed, k, k
            position = plan.position[at(listed[k, 0])]
            logits += position >= 0
            for _ in range(1 + (position >= 0 and logits % plan.logits == 0)):
                for place in range(highest, lowest - 1, -1):
                    i, low, high = listed[at(place), 0], listed[at(place), 1], listed[at(place), 2]
                    if grad[at(i)] != 0:
                        backward(code, pool, i, low, high, False, choices, data, grad)
                if position >= 0:  # after its last logit, the position's trunk
                    listed, lowest = plan.trunks, plan.starts[position]
                    highest = plan.starts[position + 1] - 1

        if not update(data, grad, m, v, step, settings, work.redo):
            return step
    return end
