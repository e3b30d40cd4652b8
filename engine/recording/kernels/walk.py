"""Ordering a graph, and passing gradients through it."""

from numpy import uint32, uint64

from ...arrays import Floats, Ints, Mask
from ...compiler import kernel


@kernel
def operands_first(
    root: int, start: Ints, operands: Ints, seen: Mask, path: Ints, listed: Ints
) -> int:
    """List the unseen nodes under `root`, each after its operands; return how many.

    `path` is scratch space for (node, next edge) pairs.
    """
    count = depth = 0
    node, edge = uint32(root), start[root]
    seen[root] = True
    while True:
        if edge < start[node + 1]:
            operand = operands[edge]
            edge = uint32(edge + 1)
            if not seen[operand]:
                seen[operand] = True
                path[depth], path[depth + 1] = node, edge
                depth += 2
                node, edge = operand, start[operand]
        else:
            listed[count] = node
            count += 1
            if depth == 0:
                return count
            depth -= 2
            node, edge = path[depth], path[depth + 1]


@kernel
def propagate(
    order: Ints, start: Ints, operands: Ints, local: Floats, grad: Floats, after: Floats
) -> None:
    """The chain rule, noting in `after` what each edge left in its operand's gradient."""
    for node in order:
        upstream = grad[node]
        for edge in range(start[node], start[node + 1]):
            operand = operands[edge]
            after[edge] = grad[operand] = grad[operand] + local[edge] * upstream


@kernel
def link(order: Ints, start: Ints, operands: Ints, when: Ints, previous: Ints, last: Ints) -> None:
    """Chain together the edges that arrive at each node, latest first."""
    for step in range(len(order)):
        node = order[step]
        for edge in range(start[node], start[node + 1]):
            when[edge] = step + 1
            previous[edge] = last[operands[edge]]
            last[operands[edge]] = edge


@kernel
def arrivals(
    nodes: Ints,
    step: int,
    when: Ints,
    previous: Ints,
    last: Ints,
    latest: Ints,
    arrived: Ints,
    uses: Ints,
) -> None:
    """For each node: its latest edge as of `step`, how many have arrived, and how many will."""
    for i in range(len(nodes)):
        edge = last[nodes[i]]
        while edge >= 0:
            uses[i] += 1
            if when[edge] <= step:
                if arrived[i] == 0:
                    latest[i] = edge
                arrived[i] += 1
            edge = previous[edge]


@kernel
def rewind(
    rows: Ints,
    events: Ints,
    writes: tuple[Ints, Ints, Ints, Floats],
    before: tuple[Floats, Mask],
    values: Floats,
    known: Mask,
    changes: Mask,
) -> None:
    """Fill `values` and `known`, by column and event, from a table of numbers that are written to
    as a phase goes on. `rows` says which row each event reads. `changes` is set, by event of the
    phase, wherever a number that was read is written to later.

    It goes from the last event back, using up the writes, so each chain is walked only once.
    """
    last, when, previous, written = writes
    end = len(events)
    while end > 0:
        row, first = rows[end - 1], end - 1
        while first > 0 and rows[first - 1] == row:
            first -= 1
        for column in range(len(values)):
            write, i, out, is_known = last[row, column], end, values[column], known[column]
            while i > first and write >= 0:
                since, value = when[uint32(write)], written[uint32(write)]
                while i > first and events[uint64(i - 1)] >= since:
                    i -= 1
                    out[uint64(i)] = value
                if i > first:
                    if since <= len(changes):
                        changes[uint32(since - 1)] = True
                    write = previous[uint32(write)]
            last[row, column] = write
            for j in range(uint64(first), uint64(i)):
                out[j], is_known[j] = before[0][row, column], before[1][row, column]
            for j in range(uint64(i), uint64(end)):
                is_known[j] = True
        end = first
