"""Running a tape forwards and backwards. Every sum is added in the scalar model's order."""

import math

import numpy as np

from ...arrays import Floats, Ints
from ...compiler import inner, kernel
from .. import tape
from ..tape import ADD, COPY, DIVIDE, DOT, GATHER, MUL, NODE, POWER, RELU, SELECT
from .machine import LANES, add_scaled, c_pow

at = np.uint64  # an unsigned index skips the check for counting from the end


@inner
def plain(op: int, x: float, y: float, z: float) -> float:
    """Arithmetic on plain numbers, with the bits that Python gives."""
    if op == tape.TIMES:
        return x * y
    if op == tape.LARGER:
        return y if y > x else x
    if op == tape.EXP:
        return math.exp(x)
    if op == POWER:
        return float(c_pow(x, y))
    if op == tape.PLUS:
        return x + y
    if op == tape.MINUS:
        return x - y
    if op == DIVIDE:
        return x / y
    if op == tape.GREATER:
        return 1.0 if x > y else 0.0
    if op == tape.AT_LEAST:
        return 1.0 if x >= y else 0.0
    if op == tape.EQUAL:
        return 1.0 if x == y else 0.0
    if op in (tape.WHERE, tape.EITHER):
        return y if x else z
    if op == tape.ABS:
        return abs(x)
    if op == tape.LOG:
        return math.log(x)
    if op == tape.SQRT:
        return math.sqrt(x)
    if op == tape.TANH:
        return math.tanh(x)
    if op == tape.ERF:
        return math.erf(x)
    if op == tape.SIN:
        return math.sin(x)
    if op == tape.COS:
        return math.cos(x)
    if op == tape.LOG1P:
        return math.log1p(x)
    if op == tape.EXPM1:
        return math.expm1(x)
    return x


@inner
def _four_rows(code: Ints, i: int, end: int, data: Floats) -> bool:
    """Each sum must wait for its own last addition, so four rows of a matrix go side by side."""
    a, b, n = code[at(i), 1], code[at(i), 2], code[at(i), 3]
    if i + 4 > end or a + 4 * n > i:
        return False
    for k in range(1, 4):
        row = at(i + k)
        if code[row, 0] != DOT or code[row, 1] != a + k * n or code[row, 2] != b:
            return False
        if code[row, 3] != n:
            return False
    s0 = s1 = s2 = s3 = 0.0
    for j in range(n):
        x = data[at(b + j)]
        s0 += data[at(a + j)] * x
        s1 += data[at(a + n + j)] * x
        s2 += data[at(a + 2 * n + j)] * x
        s3 += data[at(a + 3 * n + j)] * x
    data[at(i)], data[at(i + 1)], data[at(i + 2)], data[at(i + 3)] = s0, s1, s2, s3
    return True


@kernel
def forward(code: Ints, pool: Ints, first: int, end: int, choices: Ints, data: Floats) -> bool:
    """Run instructions `first` to `end` − 1. False if Python might have raised an error."""
    check = 0.0
    base = k0 = k1 = raised0 = raised1 = 1.0  # softmax takes the same two powers again and again
    i = first
    while i < end:
        row = at(i)
        op, a, b, n = code[row, 0], at(code[row, 1]), at(code[row, 2]), code[row, 3]
        if op == MUL:
            data[row] = data[a] * data[b]
        elif op == ADD:
            data[row] = data[a] + data[b]
        elif op == NODE:
            data[row] = data[b]
        elif op == RELU:
            data[row] = data[a] if data[a] > 0 else 0.0
        elif op == POWER:
            x, k = data[a], data[b]
            if x != base or x == 0:
                base, k0, k1 = x, math.nan, math.nan
            if k != k0 and k != k1:
                k0, raised0, k1, raised1 = k, plain(POWER, x, k, 0.0), k0, raised0
            data[row] = raised0 if k == k0 else raised1
            check += data[row] * 0
        elif op == tape.UNLESS:
            i += n * ((data[a] != 0) != code[row, 4])
        elif op >= COPY:
            data[row] = plain(op, data[a], data[b], data[at(n)])
            if op >= DIVIDE:
                check += data[row] * 0
        elif op == DOT:
            if _four_rows(code, i, end, data):
                i += 3
            else:
                total = 0.0
                for j in range(n):
                    total += data[a + at(j)] * data[b + at(j)]
                data[row] = total
        elif op == GATHER:
            total = data[b] if code[row, 4] else 0.0
            for j in range(n):
                total += data[at(pool[a + at(2 * j)])] * data[at(pool[a + at(2 * j + 1)])]
            data[row] = total
        elif op == SELECT:
            data[row] = data[a + b * at(choices[n])]
        elif op < 0:
            data[row] = 0.0
        i += 1
    return check == 0


@inner
def backward(
    code: Ints,
    pool: Ints,
    i: int,
    low: int,
    high: int,
    mirrored: bool,
    choices: Ints,
    data: Floats,
    grad: Floats,
) -> None:
    """One instruction hands its gradient on; a sum, to its terms `low` to `high` − 1 only."""
    row = at(i)
    upstream = grad[row]
    op, a, b, n = code[row, 0], at(code[row, 1]), at(code[row, 2]), code[row, 3]
    if op == MUL:
        grad[a] += data[b] * upstream
        grad[b] += data[a] * upstream
    elif op == ADD:
        grad[a] += upstream
        grad[b] += upstream
    elif op == DOT:
        left, right, whole = code[row, 1], code[row, 2], high - (high - low) % LANES
        for j in range(low, whole, LANES):
            add_scaled(grad, left + j, data, right + j, upstream)
            add_scaled(grad, right + j, data, left + j, upstream)
        for j in range(whole, high):
            grad[a + at(j)] += data[b + at(j)] * upstream
            grad[b + at(j)] += data[a + at(j)] * upstream
    elif op == NODE:
        for j in range(n):
            grad[at(pool[a + at(2 * j)])] += data[at(pool[a + at(2 * j + 1)])] * upstream
    elif op == RELU:
        grad[a] += (1.0 if data[a] > 0 else 0.0) * upstream
    elif op == GATHER:
        if mirrored and high == 0 and code[row, 4]:
            grad[b] += upstream
        for done in range(high - low):
            j = low + done if mirrored else high - 1 - done
            if j == 0 and not mirrored and code[row, 4]:
                grad[b] += upstream
            first, second = at(pool[a + at(2 * j)]), at(pool[a + at(2 * j + 1)])
            grad[first] += data[second] * upstream
            grad[second] += data[first] * upstream
    elif op == SELECT:
        grad[a + b * at(choices[n])] += upstream
