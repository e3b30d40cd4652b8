"""Passes over a graph that find its sums of products, its softmaxes and its independent parts."""

from ...arrays import Floats, Ints, Mask
from ...compiler import inner, kernel
from ..graph import ADD, CONST, EXP, MUL, PARAM
from ..kinds import DIV, DOT, DOT_OF_PAIRS, SOFTMAX


@kernel
def find_bases(kind: Ints, start: Ints, operands: Ints, base: Ints, uses: Ints) -> None:
    """A node's base is where its run of one-input operations began; a constant's is −1."""
    for node in range(len(kind)):
        inputs = weights = 0
        last_input = last_weight = -1
        for edge in range(start[node], start[node + 1]):
            operand = operands[edge]
            uses[operand] += 1
            if kind[operand] == PARAM:
                weights, last_weight = weights + 1, operand
            elif base[operand] >= 0:
                inputs, last_input = inputs + 1, operand
        if inputs + weights == 0 and kind[node] != PARAM and kind[node] != EXP:
            base[node] = -1
        elif inputs + weights != 1 or kind[node] == EXP or kind[node] == SOFTMAX:
            base[node] = node
        else:
            base[node] = base[max(last_input, last_weight)]


@kernel
def find_softmaxes(
    kind: Ints, start: Ints, operands: Ints, data: Floats, base: Ints, group: Ints, share: Ints
) -> None:
    """Exponentials that are added up get one `group`, as do the running totals. An exponential's
    `share` is the node that divides it by their total."""
    for node in range(len(kind)):
        first, end = start[node], start[node + 1]
        if kind[node] == EXP:
            group[node] = node
        elif kind[node] == ADD:
            leader = -1
            for edge in range(first, end):
                term = operands[edge]
                if kind[term] == MUL and base[term] >= 0:  # a mask may multiply it
                    term = base[term]
                if group[term] >= 0:
                    leader = group[term] if leader < 0 else min(leader, group[term])
                elif kind[term] != CONST or data[term] != 0:
                    leader = -1
                    break
            if leader >= 0:
                group[node] = leader
                for edge in range(first, end):
                    if base[operands[edge]] >= 0:
                        group[base[operands[edge]]] = leader
        elif (kind[node] == MUL or kind[node] == DIV) and end - first == 2:
            for side in range(2):
                term, total = base[operands[first + side]], base[operands[end - 1 - side]]
                if term < 0 or total < 0 or kind[term] != EXP or group[term] != group[total]:
                    continue
                if share[term] < 0 and operands[first] != operands[first + 1]:
                    share[term] = node


@inner
def _is_weight(kind: Ints, base: Ints, node: int) -> bool:
    """A parameter, perhaps scaled or rounded."""
    return bool(base[node] >= 0 and kind[base[node]] == PARAM)


@kernel
def find_dots(
    kind: Ints,
    start: Ints,
    operands: Ints,
    data: Floats,
    base: Ints,
    uses: Ints,
    length: Ints,
    weighted: Mask,
    into: Ints,
    depth: Ints,
) -> None:
    """Fold products into the sums that they are terms of.

    `length` counts a node's products; it comes in as −1 for a node that isn't to count as one.
    `weighted` is whether a factor is a parameter, `into` is the sum that a node is folded into,
    and `depth` is the most matrices on any path to it.
    """
    for node in range(len(kind)):
        first, end = start[node], start[node + 1]
        for edge in range(first, end):
            depth[node] = max(depth[node], depth[operands[edge]])
        if length[node] < 0:
            length[node] = 0
        elif kind[node] == MUL and end - first == 2:
            a, b = operands[first], operands[first + 1]
            length[node] = base[a] >= 0 and base[b] >= 0
            weighted[node] = a != b and (_is_weight(kind, base, a) or _is_weight(kind, base, b))
        elif kind[node] == DOT or kind[node] == DOT_OF_PAIRS:
            length[node] = (end - first) // 2
            a, b = operands[first], operands[first + (length[node] if kind[node] == DOT else 1)]
            weighted[node] = a != b and (_is_weight(kind, base, a) or _is_weight(kind, base, b))
            depth[node] += weighted[node]
        elif kind[node] == ADD:
            count = sums = zeros = biases = with_weights = parts = inputs = 0
            for edge in range(first, end):
                term = operands[edge]
                if length[term] > 0 and uses[term] == 1:
                    count, parts = count + length[term], parts + 1
                    with_weights += weighted[term]
                    sums += kind[term] != MUL
                    inputs = max(inputs, depth[term] * (kind[term] == MUL))
                elif kind[term] == PARAM:
                    biases += 1
                else:
                    zeros += 1 if kind[term] == CONST and data[term] == 0 else 2
            if count and sums + zeros < 2 and (with_weights == parts or with_weights + biases == 0):
                length[node], weighted[node] = count, with_weights > 0
                if with_weights and parts > sums and (count > 1 or not biases):
                    depth[node] = max(depth[node], inputs + 1)
                for edge in range(first, end):
                    if length[operands[edge]] > 0:
                        into[operands[edge]] = node
    for node in range(len(kind) - 1, -1, -1):
        into[node] = node if into[node] < 0 else into[into[node]]


@inner
def _root(parent: Ints, node: int) -> int:
    while parent[node] != node:
        parent[node] = parent[parent[node]]
        node = parent[node]
    return node


@kernel
def find_parts(
    start: Ints, operands: Ints, varies: Mask, follow: Ints, whole: Mask, part: Ints
) -> None:
    """Label each node that `varies` with the first node of its connected part, or with 0.

    `part` comes in as 0, 1, 2 … A node is joined to the operand that `follow` names, or else to
    all. Two parts that each have a node marked `whole` stay apart: what combines them gets 0.
    """
    for node in range(len(varies)):
        if not varies[node]:
            part[node] = 0
            continue
        own = node
        for edge in range(start[node], start[node + 1]):
            operand = operands[edge]
            if varies[operand] and (follow[node] < 0 or follow[node] == operand):
                other = _root(part, operand)
                if other == 0 or (other != own and own != node and whole[own] and whole[other]):
                    part[node] = 0
                    break
                low, high = min(own, other), max(own, other)
                part[high], whole[low], own = low, whole[low] or whole[high], low
    for node in range(len(varies)):
        part[node] = part[part[node]]
