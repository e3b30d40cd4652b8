"""Running a tape forwards and backwards. Every sum is added in the scalar model's order."""

import numpy as np

from ...arrays import Floats, Ints
from ...compiler import inner, kernel
from ...recording.graph import POW, RELU
from ..tape import DOT, GATHER, MAX, MUTED, SELECT, Program
from .machine import LANES, add_scaled
from .rules import apply, largest

_at = np.uint64  # an unsigned index skips the check for counting from the end


@inner
def _four_rows(data: Floats, out: int, a: int, b: int, n: int) -> None:
    """Each sum must wait for its own last addition, so four go side by side."""
    s0 = s1 = s2 = s3 = 0.0
    for j in range(n):
        x = data[_at(b + j)]
        s0 += data[_at(a + j)] * x
        s1 += data[_at(a + n + j)] * x
        s2 += data[_at(a + 2 * n + j)] * x
        s3 += data[_at(a + 3 * n + j)] * x
    data[_at(out)], data[_at(out + 1)], data[_at(out + 2)], data[_at(out + 3)] = s0, s1, s2, s3


@kernel
def forward(
    program: Program, first: int, end: int, choices: Ints, data: Floats, local: Floats
) -> bool:
    """Run instructions `first` to `end` − 1; say whether every result is finite."""
    code, start, operands = program.code, program.start, program.operands
    base = exponent = raised = raised_slope = 1.0  # softmax takes the same power again and again
    i = first
    while i < end:
        at = _at(i)
        op, a, b, n = code[at, 0], code[at, 1], code[at, 2], code[at, 3]
        if op == POW:
            if data[a] != base or data[b] != exponent:
                base, exponent = data[a], data[b]
                raised, raised_slope, _ = apply(POW, base, exponent)
            data[at], local[at, 0], local[at, 1] = raised, raised_slope, 0.0
        elif op <= RELU:
            data[at], local[at, 0], local[at, 1] = apply(op, data[a], data[b])
        elif op == DOT and program.rows[at] >= 4:
            _four_rows(data, i, a, b, n)
            i += 3
        elif op == DOT:
            total = 0.0
            for j in range(n):
                total += data[a + j] * data[b + j]
            data[at] = total
        elif op == SELECT:
            data[at] = data[_at(a + b * _at(choices[n]))]
        elif op == MAX:
            data[at] = largest(program, i, data)
        elif op == GATHER:
            total = 0.0
            for edge in range(start[at], start[_at(i + 1)], 2):
                total += data[_at(operands[_at(edge)])] * data[_at(operands[_at(edge + 1)])]
            data[at] = total
        elif op == MUTED:
            data[at] = 0.0
        i += 1
    finite = True
    for i in range(first, end):
        finite &= program.plain[_at(i)] | (data[_at(i)] * 0 + local[_at(i), 0] * 0 == 0)
    return finite


@inner
def backward(
    program: Program, i: int, choices: Ints, data: Floats, local: Floats, grad: Floats
) -> None:
    """One instruction hands its gradient to its operands."""
    at = _at(i)
    upstream = grad[at]
    code, start, operands = program.code, program.start, program.operands
    op, a, b, n = code[at, 0], code[at, 1], code[at, 2], code[at, 3]
    if op <= RELU:
        grad[a] += local[at, 0] * upstream
        grad[b] += local[at, 1] * upstream
    elif op == DOT:
        whole = n - n % LANES
        for j in range(0, whole, LANES):
            add_scaled(grad, a + j, data, b + j, upstream)
            add_scaled(grad, b + j, data, a + j, upstream)
        for j in range(whole, n):
            grad[_at(a + j)] += data[_at(b + j)] * upstream
            grad[_at(b + j)] += data[_at(a + j)] * upstream
    elif op == SELECT:
        grad[_at(a + b * _at(choices[n]))] += upstream
    elif op == GATHER:
        for edge in range(start[at], start[_at(i + 1)], 2):
            left, right = _at(operands[_at(edge)]), _at(operands[_at(edge + 1)])
            grad[left] += data[right] * upstream
            grad[right] += data[left] * upstream
