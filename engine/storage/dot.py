"""A node's neighbourhood as of a moment, in Graphviz's language."""

from collections.abc import Callable

import numpy as np

from ..arrays import Ints
from ..recording.backward import Status
from ..recording.graph import CONST
from ..recording.labels import label, place
from ..recording.moment import Moment
from ..text import number, visible

REACH = 2
"""Steps from the node, towards its operands and towards its uses."""
MOST_NEIGHBOURS = 8
"""Of one node in one direction; the rest are counted."""
DIGITS = 6


def neighbourhood(moment: Moment, centre: int) -> str:
    """Arrows run from operand to result, and carry the local derivative."""
    graph = moment.episode.graph

    def operands(node: int) -> Ints:
        return np.array(graph.edges(node), np.int32)

    def uses(node: int) -> Ints:
        edges = graph.uses(node)
        return edges[graph.users(edges) < moment.frontier]

    below, hidden_operands = _spread(centre, operands, lambda edges: graph.operands[edges])
    above, hidden_uses = _spread(centre, uses, graph.users)
    edges = np.array(sorted(below | above), np.int32)
    tails, heads = graph.operands[edges].tolist(), graph.users(edges).tolist()
    lines = ["rankdir=LR;", 'node [shape=box, style=rounded, fontname="Helvetica"];']
    for node in sorted({centre, *tails, *heads}):
        rows = _rows(moment, node)
        for hidden, what in (hidden_operands, "operands"), (hidden_uses, "uses"):
            rows += [f"{what} not shown: {hidden[node]}"] if node in hidden else []
        lines.append(f"n{node} [label={_quoted(rows)}{', penwidth=3' * (node == centre)}];")
    for tail, head, local in zip(tails, heads, graph.local[edges]):
        known = head < moment.frontier
        lines.append(f"n{tail} -> n{head} [label={_quoted([number(local, DIGITS)] * known)}];")
    return "digraph neighbourhood {\n" + "".join(f"  {line}\n" for line in lines) + "}\n"


def _spread(
    centre: int, edges_of: Callable[[int], Ints], far_ends: Callable[[Ints], Ints]
) -> tuple[set[int], dict[int, int]]:
    """The edges within reach in one direction, and by node how many were left out."""
    found, hidden, nodes = set[int](), {}, {centre}
    for _ in range(REACH):
        following: set[int] = set()
        for node in nodes:
            edges = edges_of(node)
            if len(edges) > MOST_NEIGHBOURS:
                hidden[node], edges = len(edges) - MOST_NEIGHBOURS, edges[:MOST_NEIGHBOURS]
            found.update(edges.tolist())
            following.update(far_ends(edges).tolist())
        nodes = following
    return found, hidden


def _rows(moment: Moment, node: int) -> list[str]:
    episode, grad = moment.episode, moment.grad(node)
    if episode.graph.op[node] == CONST:
        return [number(moment.value(node), DIGITS)]
    about = filter(None, [episode.graph.op_name(node), f"node {node}", str(place(episode, node))])
    rows = [label(episode, node), " · ".join(about), f"data {number(moment.value(node), DIGITS)}"]
    if grad.status is not Status.UNREACHED:
        rows.append(f"grad {number(grad.value, DIGITS)}{' so far' * (grad.arrived < grad.uses)}")
    return rows


def _quoted(rows: list[str]) -> str:
    escapes = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;"})
    return '"' + "\\n".join(visible(row).translate(escapes) for row in rows) + '"'
