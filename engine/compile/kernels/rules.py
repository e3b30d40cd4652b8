"""The model's six operations, compiled as they stand."""

from ...arrays import Floats
from ...compiler import inner
from ...model import value
from ...recording.graph import ADD, EXP, LOG, MUL, POW
from ..tape import Program

add, mul, power = inner(value.add), inner(value.mul), inner(value.power)
log, exp, relu = inner(value.log), inner(value.exp), inner(value.relu)


@inner
def apply(op: int, a: float, b: float) -> tuple[float, float, float]:
    """An operation's result, and its local derivatives for a and b."""
    if op == ADD:
        return add(a, b)
    if op == MUL:
        return mul(a, b)
    if op == POW:
        result, slope = power(a, b)
    elif op == EXP:
        result, slope = exp(a)
    elif op == LOG:
        result, slope = log(a)
    else:
        result, slope = relu(a)
    return result, slope, 0.0


@inner
def largest(program: Program, i: int, data: Floats) -> float:
    best: float = data[program.operands[program.start[i]]]
    for edge in range(program.start[i] + 1, program.start[i + 1]):
        number = data[program.operands[edge]]
        if number > best:
            best = number
    return best
