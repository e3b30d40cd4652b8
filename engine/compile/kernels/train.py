"""Whole iterations, without coming back to Python."""

from ...arrays import Floats, Ints
from ...compiler import kernel
from ...model.settings import Settings
from ...recording.kernels.walk import operands_first
from ..plan import Plan, Workspace
from ..tape import LAST_POSITION, TOKENS, Program
from .adam import update
from .passes import backward, forward


@kernel
def train(
    program: Program,
    plan: Plan,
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
    data, local, grad, choices = work.data, work.local, work.grad, work.choices
    cuts, code = program.cuts, program.code
    positions, loss = len(cuts) - 1, len(code) - 1
    tail = cuts[positions]
    for step in range(first, end):
        doc = step % (len(offsets) - 1)
        n = min(positions, offsets[doc + 1] - offsets[doc])
        for i in range(n + 1):
            choices[TOKENS + i] = tokens[offsets[doc] + i]
        choices[LAST_POSITION] = n - 1
        data[program.input] = 1 / n

        spans = (0 + cuts[0], 0 + cuts[n]), (0 + tail, tail + n), (tail + positions, loss + 1)
        for i in range(len(m)):
            grad[i] = 0.0
        for begin, stop in spans:
            if not forward(program, begin, stop, choices, data, local):
                return step
            for i in range(begin, stop):
                grad[i], work.seen[i] = 0.0, False
        losses[step] = data[loss]

        for i in plan.picks:
            work.operands[plan.start[i]] = code[i, 1] + code[i, 2] * choices[code[i, 3]]
        count = operands_first(loss, plan.start, work.operands, work.seen, work.path, work.listed)
        grad[loss] = 1.0
        for k in range(count - 1, -1, -1):
            listed = work.listed[k]
            for place in range(plan.stop[listed] - 1, plan.begin[listed] - 1, -1):
                i = plan.order[place]
                if grad[i] != 0:
                    backward(program, i, choices, data, local, grad)

        if not update(data, grad, m, v, step, settings, work.redo):
            return step
    return end
