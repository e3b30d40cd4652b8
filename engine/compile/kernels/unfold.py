"""Running a tape one scalar at a time, to get the graph that the plain model would build."""

from ...arrays import Floats, Ints
from ...compiler import inner, kernel
from ...recording.graph import ADD, CONST, MUL, RELU
from ..tape import DOT, DRAW, MAX, MUTED, SELECT, Program
from .rules import apply, largest

Arrays = tuple[Ints, Ints, Ints, Floats, Floats, Ints, Floats]
"""op, start, operands, local and data, as in a Graph; then edited nodes and their numbers."""


@inner
def _make(out: Arrays, node: int, op: int, a: int, b: int, number: float) -> None:
    """Operands a and b are −1 where absent; `number` is a constant's value, or an exponent."""
    ops, start, operands, local, data, edited, numbers = out
    edge = start[node]
    if a >= 0:
        number, local[edge], d_b = apply(op, data[a], data[b] if b >= 0 else number)
        operands[edge] = a
        edge += 1
        if b >= 0:
            operands[edge], local[edge] = b, d_b
            edge += 1
    for k in range(len(edited)):
        if edited[k] == node:
            number = numbers[k]
    ops[node], data[node], start[node + 1] = op, number, edge


@kernel
def unfold(
    program: Program, marks: Ints, choices: Ints, slots: Floats, node_of: Ints, out: Arrays
) -> None:
    code = program.code
    _, start, _, local, data, _, _ = out
    node = 0 + program.cuts[0]
    for i in marks:
        op, a, b, n = 0 + code[i, 0], 0 + code[i, 1], 0 + code[i, 2], 0 + code[i, 3]
        if op == SELECT:
            chosen = a + b * choices[n]
            slots[i], node_of[i] = slots[chosen], node_of[chosen]
        elif op == MAX:
            slots[i] = largest(program, i, slots)
        elif program.plain[i]:
            slots[i] = apply(op, slots[a], slots[b])[0]
        elif op != DRAW:
            for j in range(n):
                left, right = a + j, b + j
                if op != DOT:
                    edge = program.start[i] + 2 * j
                    left, right = program.operands[edge], program.operands[edge + 1]
                _make(out, node, MUL, 0 + node_of[left], 0 + node_of[right], 0.0)
                if j == 0:
                    _make(out, node + 1, CONST, -1, -1, 0.0)
                    node += 1
                _make(out, node + 1, ADD, node - 1, node, 0.0)
                node += 2
            if op <= RELU:
                right = 0 + node_of[b]
                if right < 0 and op <= MUL:
                    _make(out, node, CONST, -1, -1, slots[b])
                    right, node = node, node + 1
                _make(out, node, op, 0 + node_of[a], right, slots[b])
                node += 1
            elif op == MUTED:
                data[node - 1] = local[start[node - 1]] = local[start[node - 1] + 1] = 0.0
            slots[i], node_of[i] = data[node - 1], node - 1
