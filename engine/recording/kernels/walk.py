"""Ordering a graph, and passing gradients through it."""

from numpy import uint32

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
def mark_arrivals(
    nodes: Ints, when: Ints, previous: Ints, last: Ints, seen: Mask, steps: Mask
) -> None:
    """Set each step at which an edge arrives at one of the nodes."""
    for node in nodes:
        if node >= 0 and not seen[node]:
            seen[node], edge = True, last[node]
            while edge >= 0:
                steps[when[edge]], edge = True, previous[edge]


@kernel
def rewind(
    rows: Ints,
    steps: Ints,
    chains: tuple[Ints, Ints, Ints],
    after: Floats,
    state: tuple[Ints, Floats, Mask],
    values: Floats,
    reached: Mask,
) -> None:
    """Fill `values` and `reached`, by column and step, from a table of nodes. `rows` says which
    row each step reads. `state` is by column and row: each node's last edge, and its gradient and
    whether that counts as reached before any edge arrives.

    It goes from the last step back, using up the edges, so each chain is walked only once.
    """
    when, previous, _ = chains
    for column in range(len(values)):
        edges, initial, unused = state[0][column], state[1][column], state[2][column]
        row, since, value, known = -1, 0, 0.0, False
        for i in range(len(steps) - 1, -1, -1):
            if rows[uint32(i)] != row or steps[uint32(i)] < since:
                row = rows[i]
                edge = edges[row]
                while edge >= 0 and when[edge] > steps[i]:
                    edge = previous[edge]
                edges[row] = edge
                if edge >= 0:
                    since, value, known = when[edge], after[edge], True
                else:
                    since, value, known = 0, initial[row], unused[row]
            values[column, uint32(i)], reached[column, uint32(i)] = value, known
