"""The backward order of a tape: that of a depth-first walk of the nodes that it stands for.

A sum of products is one instruction, but the walk may leave it in the middle for an operand that
it hasn't met. The sum is then listed in pieces, so each gradient is added up in Python's order.
"""

from ...arrays import Floats, Ints, Mask
from ...compiler import inner, kernel
from ..tape import ADD, DOT, GATHER, MUL, NODE, RELU, SELECT, SKIP
from .passes import at, backward


@inner
def _edges(code: Ints, i: int) -> int:
    """A sum's are its start, and then two for each term."""
    op, n = abs(code[at(i), 0]), int(code[at(i), 3])
    if DOT <= op <= GATHER:
        return 2 * n + 1
    return n if op == NODE else 2 if ADD <= op <= MUL else 1 if op in (RELU, SELECT) else 0


@inner
def _operand(code: Ints, pool: Ints, choices: Ints, i: int, edge: int) -> int:
    op, a, b = abs(code[at(i), 0]), int(code[at(i), 1]), int(code[at(i), 2])
    if op >= DOT:
        if edge == 0:
            return b if code[at(i), 4] else i
        if op == DOT:
            return (a if edge & 1 else b) + ((edge - 1) >> 1)
        return int(pool[at(a + edge - 1)])
    if op == NODE:
        return int(pool[at(a + 2 * edge)])
    if op == SELECT:
        return a + b * int(choices[code[at(i), 3]])
    return b if edge else a


@inner
def _all_seen(seen: Mask, first: int, count: int) -> bool:
    found = True
    for j in range(count):
        found &= seen[at(first + j)]
    return found


@kernel
def order(
    code: Ints,
    pool: Ints,
    choices: Ints,
    root: int,
    mirrored: bool,
    seen: Mask,
    path: Ints,
    listed: Ints,
) -> tuple[int, int]:
    """List the unseen instructions under `root` as (slot, low, high), operands first.

    `mirrored` takes each node's operands last to first. `seen` must hold the inputs. Returns how
    many were listed, and how deep a recursive walk of the nodes would have gone.
    """
    count = height = done = depth = deepest = 0
    i, edges = root, _edges(code, root)
    cut = int(code[root, 3]) if mirrored else 0  # of a sum, the terms on one side of it are listed
    seen[root] = True
    while True:
        op, n = abs(code[at(i), 0]), int(code[at(i), 3])
        is_sum = DOT <= op <= GATHER
        if op == DOT and done == 0:
            a, b = code[at(i), 1], code[at(i), 2]
            done = edges if _all_seen(seen, a, n) and _all_seen(seen, b, n) else 0
        operand = edge = -1
        while done < edges and operand < 0:
            edge = edges - 1 - done if mirrored else done
            done += 1
            operand = _operand(code, pool, choices, i, edge)
            if seen[at(operand)]:
                operand = -1
        if is_sum:
            if operand < 0:
                until = 0 if mirrored else n
            else:
                until = (edge + 1) >> 1 if mirrored else max(0, edge - 1) >> 1
            if until != cut:
                listed[count, 0], listed[count, 1] = i, min(cut, until)
                listed[count, 2] = max(cut, until)
                count, cut = count + 1, until
            deepest = max(deepest, depth + n + 1)
        if operand >= 0:
            path[height, 0], path[height, 1], path[height, 2], path[height, 3] = i, done, cut, depth
            height += 1
            depth += n + 1 - (max(0, edge - 1) >> 1) if is_sum else 1
            deepest = max(deepest, depth)
            seen[at(operand)] = True
            i, done, edges = operand, 0, _edges(code, operand)
            cut = int(code[at(i), 3]) if mirrored else 0
            continue
        if edges and (mirrored or not is_sum):
            listed[count, 0], listed[count, 1], listed[count, 2] = i, 0, 0
            count += 1
        if height == 0:
            return count, deepest
        height -= 1
        i, done = int(path[height, 0]), int(path[height, 1])
        cut, depth, edges = int(path[height, 2]), int(path[height, 3]), _edges(code, i)


@kernel
def propagate(
    code: Ints, pool: Ints, choices: Ints, listed: Ints, mirrored: bool, data: Floats, grad: Floats
) -> None:
    """The chain rule, through what `order` listed."""
    for k in range(len(listed) - 1, -1, -1):
        i, low, high = listed[k, 0], listed[k, 1], listed[k, 2]
        backward(code, pool, i, low, high, mirrored, choices, data, grad)


@kernel
def mute(code: Ints, pool: Ints, first: int, end: int, weights: Mask, data: Floats) -> None:
    """Cut to 0 whatever instructions `first` to `end` − 1 multiply by one of some weights."""
    for i in range(first, end):
        if code[i, 0] in (MUL, DOT, GATHER):
            for edge in range(int(code[i, 0] != MUL), _edges(code, i), 2):
                x, y = _operand(code, pool, pool, i, edge), _operand(code, pool, pool, i, edge + 1)
                x, y = min(x, y), max(x, y)
                if x < len(weights) and weights[x] and code[y, 0] != SKIP:
                    code[y, 0], data[y] = -abs(code[y, 0]), 0.0
