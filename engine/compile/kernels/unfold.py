"""Running a tape one scalar at a time, to get the graph that plain Python would build."""

from ...arrays import Floats, Ints
from ...compiler import inner, kernel
from ...recording import graph
from ..tape import ADD, COPY, DOT, MUL, NODE, RELU, SELECT, SKIP
from .passes import at, plain

Arrays = tuple[Ints, Ints, Ints, Floats, Floats, Ints, Floats]
"""op, start, operands, local and data, as in a Graph; then edited nodes and their numbers."""


@inner
def _close(out: Arrays, node: int, op: int, number: float, edge: int) -> None:
    ops, start, _, _, data, edited, numbers = out
    for k in range(len(edited)):
        if edited[k] == node:
            number = numbers[k]
    ops[at(node)], data[at(node)], start[at(node + 1)] = op, number, edge


@inner
def _binary(out: Arrays, node: int, edge: int, adds: bool, a: int, b: int) -> None:
    _, _, operands, local, data, _, _ = out
    x, y = data[at(a)], data[at(b)]
    operands[at(edge)], operands[at(edge + 1)] = a, b
    local[at(edge)], local[at(edge + 1)] = (1.0, 1.0) if adds else (y, x)
    _close(out, node, graph.ADD if adds else graph.MUL, x + y if adds else x * y, edge + 2)


@kernel
def unfold(
    code: Ints,
    pool: Ints,
    marks: Ints,
    choices: Ints,
    op_of: Ints,
    node: int,
    slots: Floats,
    node_of: Ints,
    out: Arrays,
) -> None:
    """`op_of` gives each Operator's code in the graph, and `node` is the first id to give out."""
    _, start, operands, local, data, _, _ = out
    edge = 0
    for i in marks:
        op, a, b, n = abs(int(code[i, 0])), int(code[i, 1]), int(code[i, 2]), int(code[i, 3])
        if op >= COPY:
            slots[i] = plain(op, slots[at(a)], slots[at(b)], slots[at(n)])
            continue
        if op == SKIP:
            continue
        if op == SELECT:
            slots[i], node_of[i] = slots[a + b * choices[n]], node_of[a + b * choices[n]]
            continue
        if op >= DOT:
            total = int(node_of[b]) if code[i, 4] else -1
            for j in range(n):
                left = a + j if op == DOT else int(pool[at(a + 2 * j)])
                right = b + j if op == DOT else int(pool[at(a + 2 * j + 1)])
                _binary(out, node, edge, False, int(node_of[at(left)]), int(node_of[at(right)]))
                if j == 0 and not code[i, 4]:
                    _close(out, node + 1, graph.CONST, 0.0, edge + 2)
                    total, node = node, node + 1
                _binary(out, node + 1, edge + 2, True, total, node)
                total, node, edge = node + 1, node + 2, edge + 4
            node -= 1
        elif op == NODE:
            for j in range(n):
                operands[edge + j] = node_of[pool[a + 2 * j]]
            edge += n
            _close(out, node, int(op_of[code[i, 4]]) if n else graph.CONST, slots[b], edge)
        elif op == RELU:
            operands[edge], local[edge] = node_of[a], 1.0 if slots[a] > 0 else 0.0
            edge += 1
            _close(out, node, graph.RELU, slots[a] if slots[a] > 0 else 0.0, edge)
        elif ADD <= op <= MUL:
            right = int(node_of[b])
            if code[b, 0] >= COPY or (code[b, 0] == SKIP and right < 0):
                _close(out, node, graph.CONST, slots[b], edge)
                right, node = node, node + 1
            _binary(out, node, edge, op == ADD, int(node_of[a]), right)
            edge += 2
        if code[i, 0] < 0:
            data[node] = 0.0
            for j in range(start[node], edge):
                local[j] = 0.0
        slots[i], node_of[i] = data[node], node
        node += 1
    for i in marks:  # a closure's slopes are worked out after its node is made
        if code[i, 0] == NODE:
            for j in range(code[i, 3]):
                local[start[node_of[i]] + j] = slots[pool[code[i, 1] + 2 * j + 1]]
