"""What to call a node: its meaning first, and its id only as a last resort."""

from collections.abc import Container
from typing import NamedTuple

from ..data.dataset import Vocabulary
from ..text import number, token_text
from .episode import Episode
from .graph import ADD, CONST, MUL, POW
from .names import Weight

BY_TOKEN = (Weight.TOKEN_EMBEDDING, Weight.OUTPUT)
"""The built-in model's matrices with a row for each token. `Anatomy.by_token` serves any model."""


class Sum(NamedTuple):
    """A run of additions that the source wrote as one Σ."""

    partials: list[int]
    """The running total after each term; the last is the result."""
    terms: list[int]


class Coordinates(NamedTuple):
    position: int | None
    layer: int | None
    head: int | None

    def __str__(self) -> str:
        parts = zip(self._fields, self)
        return " · ".join(f"{name} {value}" for name, value in parts if value is not None)


def name(episode: Episode, node: int) -> str | None:
    """A parameter's or variable's name with its indices, such as `q[3]` or `wte['e'][5]`."""
    if node < episode.parameters.count:
        matrix, path = episode.parameters.locate(node)
        return indexed(matrix, path, episode.vocabulary, episode.anatomy.by_token)
    mark = int(episode.origin[node])
    found = episode.trace.names.get(mark)
    if found is None or episode.node_of[mark] != node:
        return None
    anatomy = episode.document_of(node).anatomy
    position, tables = anatomy.position_of(node), (anatomy.logits, anatomy.scaled, anatomy.probs)
    by_token = position is not None and any(
        nodes[position, found.path[0] :][:1].tolist() == [node]
        for nodes in tables
        if nodes is not None and len(found.path) == 1
    )
    return indexed(found.variable, found.path, episode.vocabulary, [found.variable] * by_token)


def indexed(
    variable: str,
    path: tuple[int, ...],
    vocabulary: Vocabulary | None,
    by_token: Container[str] = BY_TOKEN,
) -> str:
    indices = [str(i) for i in path]
    if vocabulary and variable in by_token and path and path[0] < len(vocabulary):
        token = token_text(vocabulary, path[0])
        indices[0] = token if path[0] == vocabulary.bos else f"'{token}'"
    return variable + "".join(f"[{index}]" for index in indices)


def label(episode: Episode, node: int, depth: int = 2) -> str:
    """The node's name or, if no variable held it, what it is: `total ** -1`, `Σ3 of q[2]`."""
    graph = episode.graph
    if found := name(episode, node):
        return found
    if graph.op[node] == CONST:
        return number(graph.data[node])
    if whole := sum_through(episode, node):
        count, result = whole.partials.index(node) + 1, name(episode, whole.partials[-1])
        if node == whole.partials[-1]:
            return f"Σ of {count} terms" if count > 1 else "Σ of 1 term"
        return f"Σ{count} of {result}" if result else f"Σ{count} of {len(whole.terms)}"
    if depth == 0:
        return f"#{node}"
    parts = [label(episode, operand, depth - 1) for operand in graph.operands_of(node)]
    return formula(episode, node, parts)


def placed_label(episode: Episode, node: int) -> str:
    """The label, with what tells it from its namesakes: `q[3] (position 2 · layer 0)`."""
    where = str(place(episode, node))
    return label(episode, node) + (f" ({where})" if where else "")


def formula(episode: Episode, node: int, parts: list[str]) -> str:
    """The node's operation, written out with the given text for each operand."""
    op = episode.graph.op[node]
    if op in (ADD, MUL, POW):
        parts = [f"({part})" if _needs_brackets(part, op) else part for part in parts]
    if op == POW and len(parts) == 1 and (k := episode.exponent(node)) is not None:
        return f"{parts[0]} ** {number(k)}"
    if op in (ADD, MUL) and len(parts) > 1:
        return (" + " if op == ADD else " × ").join(parts)
    return f"{episode.graph.op_name(node)}({', '.join(parts)})"


def _needs_brackets(part: str, op: int) -> bool:
    if op == POW:
        return " " in part or part.startswith(("-", "−"))
    return op == MUL and " + " in part and not part.endswith(")")


def sum_through(episode: Episode, node: int) -> Sum | None:
    """The Σ in which this node is a running total: additions on one line, begun from a plain 0."""
    graph, site = episode.graph, episode.trace.site
    # Read through memory views, which give single numbers several times faster than arrays do.
    op, start, operands = graph.op.data, graph.start.data, graph.operands.data
    data, origin = graph.data.data, episode.origin.data

    def is_addition(other: int) -> bool:
        return (
            op[other] == ADD
            and start[other + 1] - start[other] == 2
            and site[origin[other]] == site[origin[node]]
        )

    def starts_sum(other: int) -> bool:
        zero = operands[start[other] + 1]
        return op[zero] == CONST and data[zero] == 0

    if not is_addition(node):
        return None
    partials = [node]
    while not starts_sum(partials[-1]):
        previous = operands[start[partials[-1]]]
        if not is_addition(previous):
            return None
        partials.append(previous)
    partials.reverse()
    for later in range(node + 1, len(graph)):
        if later - partials[-1] > 8:  # a term takes only a few nodes to make
            break
        continues = op[later] == ADD and operands[start[later]] == partials[-1]
        if continues and is_addition(later) and not starts_sum(later):
            partials.append(later)
    terms = [operands[start[p] + (i > 0)] for i, p in enumerate(partials)]
    return Sum(partials, terms)


def place(episode: Episode, node: int) -> Coordinates:
    """The position, layer and head that a node was made for."""
    if node < episode.parameters.count:
        return Coordinates(None, None, None)
    anatomy = episode.document_of(node).anatomy
    position, losses = anatomy.position_of(node), anatomy.position_losses
    if position is None or (losses is not None and node > losses[-1] >= 0):
        return Coordinates(None, None, None)
    return Coordinates(position, *anatomy.layer_and_head(position, node))
