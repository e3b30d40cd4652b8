"""Copying one tape onto the end of another, with its inputs wired to slots that are there."""

from ...arrays import Floats, Ints
from ...compiler import inner, kernel
from ..tape import DOT, EITHER, GATHER, NODE, SELECT, SKIP, UNLESS, WHERE
from .passes import at


@inner
def _in_a_row(slots: Ints, first: int, count: int, stride: int) -> bool:
    found, slot = True, slots[at(first)]
    for j in range(count):
        found &= slots[at(first + j * stride)] == slot + j
    return found


@kernel
def relocate(
    code: Ints,
    pool: Ints,
    first: int,
    end: int,
    slot_of: Ints,
    choices: Ints,
    out: Ints,
    base: int,
    out_pool: Ints,
    filled: int,
    data: Floats,
) -> int:
    """Write instructions `first` to `end` − 1 into `out`, to stand from slot `base` on.

    `slot_of` must hold the inputs' and the constants' new slots, and is given the rest. Choice
    −1 − k leaves a SELECT open, as the other tape's choice k. Unless `data` is empty, it has what
    the copy computed when it was run, and settles the branches. Returns how much of `out_pool` is
    filled, or −1 − the choice that can't be made.
    """
    skipped = 0
    for i in range(first, end):
        slot_of[i] = base + i - first
    for i in range(first, end):
        row, to = at(i), at(i - first)
        op, a, b = int(code[row, 0]), int(code[row, 1]), int(code[row, 2])
        n, tag = int(code[row, 3]), int(code[row, 4])
        if skipped:
            op, skipped = SKIP, skipped - 1
        if op == DOT and _in_a_row(slot_of, a, n, 1) and _in_a_row(slot_of, b, n, 1):
            gap = abs(slot_of[at(a)] - slot_of[at(b)])
            if gap == 0 or gap >= n:
                out[to, 0], out[to, 1], out[to, 2] = DOT, slot_of[at(a)], slot_of[at(b)]
                out[to, 3], out[to, 4] = n, 0
                continue
        if NODE <= op <= GATHER:
            for j in range(2 * n):
                old = (b if j & 1 else a) + (j >> 1) if op == DOT else int(pool[at(a + j)])
                out_pool[at(filled + j)] = slot_of[at(old)]
            op, a, b = NODE if op == NODE else GATHER, filled, int(slot_of[at(b)])
            filled += 2 * n
            if op == GATHER and n > 1 and not tag:
                left, right = int(out_pool[at(a)]), int(out_pool[at(a + 1)])
                apart = left == right or abs(left - right) >= n
                if apart and _in_a_row(out_pool, a, n, 2) and _in_a_row(out_pool, a + 1, n, 2):
                    op, a, b, filled = DOT, left, right, a
        elif op == SELECT:
            choice = int(choices[n])
            if choice >= tag:
                return -1 - n
            if choice >= 0:
                op, slot_of[row] = SKIP, slot_of[a + b * choice]
            else:
                stride = int(slot_of[a + b] - slot_of[a])
                for k in range(tag):
                    if stride <= 0 or slot_of[a + b * k] != slot_of[a] + stride * k:
                        return -1 - n
                a, b, n = int(slot_of[a]), stride, -1 - choice
        elif op != SKIP:
            a, b = int(slot_of[at(a)]), int(slot_of[at(b)])
            n = int(slot_of[at(n)]) if op in (WHERE, EITHER) else n
            if op == UNLESS and len(data):
                op, skipped = SKIP, n * ((data[at(a)] != 0) != tag)
            elif op == EITHER and len(data):
                op, slot_of[row] = SKIP, b if data[at(a)] else n
        out[to, 0], out[to, 1], out[to, 2], out[to, 3], out[to, 4] = op, a, b, n, tag
    return filled
