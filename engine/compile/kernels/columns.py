"""One plain operation on whole columns of numbers."""

from ...arrays import Floats
from ...compiler import kernel
from ..tape import DIVIDE, POWER
from .passes import at, plain
from .powers import quick_root, quick_square


@kernel
def apply_to_columns(op: int, x: Floats, y: Floats, z: Floats, out: Floats) -> bool:
    """An array of one stands for a whole column. False if Python might have raised an error."""
    count, k, is_quick = len(out), y[0], len(x) == len(out)
    if is_quick and op == DIVIDE and len(y) == 1:
        for i in range(count):
            out[i] = x[i] / k
    elif is_quick and op == DIVIDE:
        for i in range(count):
            out[i] = x[i] / y[i]
    elif is_quick and op == POWER and len(y) == 1 and k == 2:
        for i in range(count):
            out[i] = quick_square(x[i])
    elif is_quick and op == POWER and len(y) == 1 and k == 0.5:
        for i in range(count):
            out[i] = quick_root(x[i])
    else:
        is_quick = False
    redone = 0
    for i in range(count if is_quick else 0):
        redone += out[i] * 0 != 0
    if is_quick and not redone:
        return True
    finite, dx, dy, dz = True, len(x) > 1, len(y) > 1, len(z) > 1
    for i in range(count):
        if not is_quick or out[i] * 0 != 0:
            out[i] = plain(op, x[at(i * dx)], y[at(i * dy)], z[at(i * dz)])
            finite &= out[i] * 0 == 0
    return finite or op < DIVIDE
