"""How far an iteration's numbers range, found from its tape without unfolding it."""

import numpy as np

from ...arrays import Floats, Ints
from ...compile.kernels.rules import apply
from ...compile.tape import DOT, GATHER, MUTED, SELECT, Program
from ...compiler import inner, kernel
from ...recording.graph import ADD, MUL, RELU

_at = np.uint64  # an unsigned index skips the check for counting from the end


@inner
def _widen(ranges: Floats, op: int, low: float, high: float) -> None:
    ranges[op, 0], ranges[op, 1] = min(ranges[op, 0], low), max(ranges[op, 1], high)


@inner
def _pair(program: Program, i: int, j: int) -> tuple[int, int]:
    """The slots that term j of a sum of products multiplies."""
    code = program.code
    if code[i, 0] == DOT:
        return 0 + code[i, 1] + j, 0 + code[i, 2] + j
    edge = program.start[i] + 2 * j
    return 0 + program.operands[edge], 0 + program.operands[edge + 1]


@kernel
def data_ranges(program: Program, marks: Ints, data: Floats, ranges: Floats) -> None:
    """Widen [operation, low or high] to take in every node's data, a Σ's own nodes included."""
    code = program.code
    for i in marks:
        op = 0 + code[i, 0]
        if op <= RELU and not program.plain[i]:
            _widen(ranges, op, data[i], data[i])
        elif DOT <= op <= MUTED:
            total = 0.0
            least, most = ranges[MUL, 0], ranges[MUL, 1]
            lowest, highest = min(ranges[ADD, 0], data[i]), max(ranges[ADD, 1], data[i])
            for j in range(code[i, 3]):
                left, right = _pair(program, i, j)
                term = data[_at(left)] * data[_at(right)]
                total += term
                least, most = min(least, term), max(most, term)
                lowest, highest = min(lowest, total), max(highest, total)
            _widen(ranges, MUL, least, most)
            _widen(ranges, ADD, lowest, highest)


@kernel
def every_data(program: Program, marks: Ints, data: Floats, found: Floats) -> int:
    """List every node's data, a Σ's own nodes included, and say how many there are."""
    code, count = program.code, 0
    for i in marks:
        op = 0 + code[i, 0]
        if op <= MUTED and not program.plain[i]:
            found[_at(count)] = data[i]
            count += 1
        if DOT <= op <= MUTED:
            total = 0.0
            for j in range(code[i, 3]):
                left, right = _pair(program, i, j)
                term = data[_at(left)] * data[_at(right)]
                total += term
                found[_at(count)], found[_at(count + 1)] = term, total
                count += 2
    return count


@kernel
def grad_ranges(program: Program, marks: Ints, grad: Floats, ranges: Floats) -> None:
    """The same for gradients. A Σ's own nodes have the gradient of its result, or 0 if muted."""
    for i in marks:
        op = 0 + program.code[i, 0]
        if op <= RELU and not program.plain[i]:
            _widen(ranges, op, grad[i], grad[i])
        elif DOT <= op <= MUTED:
            inside = 0.0 if op == MUTED else grad[i]
            _widen(ranges, MUL, inside, inside)
            _widen(ranges, ADD, min(inside, grad[i]), max(inside, grad[i]))


@kernel
def swings(
    program: Program, marks: Ints, choices: Ints, data: Floats, grad: Floats, swing: Floats
) -> None:
    """Add up the sizes of each slot's shares of gradient. No partial sum goes further from 0."""
    code = program.code
    for i in marks[::-1]:
        op, a, b, n = 0 + code[i, 0], 0 + code[i, 1], 0 + code[i, 2], 0 + code[i, 3]
        if op == SELECT:
            swing[a + b * choices[n]] += swing[i]
        elif op <= RELU and not program.plain[i]:
            _, by_a, by_b = apply(op, data[a], data[b])
            swing[a] += abs(by_a * grad[i])
            swing[b] += abs(by_b * grad[i])
        elif DOT <= op <= GATHER and grad[i] != 0:
            for j in range(n):
                left, right = _pair(program, i, j)
                swing[_at(left)] += abs(data[_at(right)] * grad[i])
                swing[_at(right)] += abs(data[_at(left)] * grad[i])
