"""Why a gradient is zero. Each cause is found in the graph."""

from collections import Counter, deque
from collections.abc import Iterator
from enum import StrEnum
from typing import Any, NamedTuple

import numpy as np

from ..recording.backward import Backward
from ..recording.episode import Episode
from ..recording.graph import ADD, CONST, EXP, MUL, RELU, Graph
from ..recording.labels import label, placed_label
from ..recording.moment import Moment
from ..recording.names import Weight
from ..text import number, token_text
from .walks import in_loss


class ZeroKind(StrEnum):
    NO_BACKWARD = "no-backward"
    TOKEN_ABSENT = "token-absent"
    POSITION_UNUSED = "position-unused"
    DISCONNECTED = "disconnected"
    NOT_YET = "not-yet"
    RELU_OFF = "relu-off"
    SOFTMAX_OF_ONE = "softmax-of-one"
    ABLATED = "ablated"
    ZERO_FACTOR = "zero-factor"
    CANCELLED = "cancelled"
    WRONG_ORDER = "wrong-order"
    NOT_ADDED = "not-added"
    SKIPPED = "skipped"


class ZeroCause(NamedTuple):
    kind: ZeroKind
    node: int
    """Where the gradient is lost; the nearest such place if there are several."""
    text: str
    places: int = 1


def causes_of_zero(moment: Moment, node: int) -> list[ZeroCause]:
    """Commonest first. A cause that lasts comes before "backward hasn't got there yet"."""
    episode, backward = moment.episode, moment.episode.backward
    if backward is None:
        what = "sampling has no loss and" if episode.is_sample else "this iteration has"
        return [ZeroCause(ZeroKind.NO_BACKWARD, node, f"{what} no backward pass")]
    edges, arrived = backward.arrivals(node), moment.grad(node).arrived
    if not edges and node != backward.loss:
        causes = [_unconnected(episode, node)]
        if moment.phase is episode.first_phase:
            causes.append(ZeroCause(ZeroKind.NOT_YET, node, "the backward pass hasn't begun yet"))
        return causes
    if not arrived:
        return [_not_yet(moment, backward, node, edges)]

    found = list(_first_zeros(episode, backward, node, edges[:arrived]))
    nearest = dict(reversed(found))
    causes = [
        ZeroCause(kind, nearest[kind], _describe(episode, kind, nearest[kind]), places)
        for kind, places in Counter(kind for kind, _ in set(found)).items()
    ]
    causes.sort(key=lambda cause: (-cause.places, cause.node))
    if arrived < len(edges):
        causes.append(_not_yet(moment, backward, node, edges[arrived:]))
    return causes


def reaches_loss(episode: Episode, node: int) -> bool:
    """By the graph alone, whatever a script's backward pass did."""
    return episode.loss is not None and bool(in_loss(episode)[node])


def is_early(backward: Backward, node: int) -> bool:
    """Whether an operation hands on its gradient before all of it has arrived."""
    last, step = backward.chains.last[node], backward.step_of(node)
    return bool(last >= 0 and step and step < backward.chains.when[last])


def _not_yet(moment: Moment, backward: Backward, node: int, edges: list[int]) -> ZeroCause:
    step = backward.chains.when[edges[0]] if edges else 1
    which = "next" if moment.grad(node).arrived else "first"
    text = f"backward hasn't got there yet; its {which} share arrives at backward event {step:,}"
    return ZeroCause(ZeroKind.NOT_YET, node, text)


def _unconnected(episode: Episode, node: int) -> ZeroCause:
    graph, read = episode.graph, episode.tokens[:-1]
    unused = not len(graph.uses(node))
    if not unused and reaches_loss(episode, node):
        text = "the loss is made from it, but the script's backward pass never comes to it"
        return ZeroCause(ZeroKind.SKIPPED, node, text)
    if unused and read and node < episode.parameters.count:
        matrix, (row, *_) = episode.parameters.locate(node)
        role = episode.anatomy.roles.get(matrix)
        if role and role.weight is Weight.TOKEN_EMBEDDING and row not in read:
            return ZeroCause(ZeroKind.TOKEN_ABSENT, node, _absence(episode, matrix, row))
        if role and role.weight is Weight.POSITION_EMBEDDING and row >= len(read):
            text = f"this document ends at position {len(read) - 1}, so row {row} is never read"
            return ZeroCause(ZeroKind.POSITION_UNUSED, node, text)
    probs = episode.document_of(node).anatomy.probs
    if probs is not None and node in probs:
        reason = "only the target token's probability counts towards it"
    else:
        reason = "nothing uses it" if unused else "nothing made from it is part of the loss"
    return ZeroCause(ZeroKind.DISCONNECTED, node, f"it doesn't reach the loss: {reason}")


def _absence(episode: Episode, matrix: str, token: int) -> str:
    vocabulary, doc = episode.vocabulary, episode.doc
    name = f"the token '{token_text(vocabulary, token)}'"
    if vocabulary and doc and vocabulary.label(token) in doc:
        return f"block_size cuts this document short before {name} is read"
    shown = f" ({doc!r:.60})" if doc else ""
    return f"{name} isn't in this document{shown}, so its row of {matrix} is never read"


def _first_zeros(
    episode: Episode, backward: Backward, node: int, edges: list[int]
) -> Iterator[tuple[ZeroKind, int]]:
    """Walk towards the loss through zero gradients, to each place where one first appears."""
    graph = episode.graph
    waiting, seen = deque([(node, edges)]), {node}
    while waiting:
        node, edges = waiting.popleft()
        uses = list(zip(edges, graph.users(np.array(edges, np.int32)).tolist()))
        if faults := [fault for use in uses if (fault := _fault(backward, *use))]:
            yield from faults
            continue
        if any(backward.after[edge] for edge in edges):
            yield ZeroKind.SOFTMAX_OF_ONE if _sole_share(graph, node) else ZeroKind.CANCELLED, node
            continue
        for edge, user in uses:
            if graph.local[edge] == 0 or _received(backward, user):
                yield _zero_slope(episode, user, edge)
            elif user not in seen:
                seen.add(user)
                waiting.append((user, backward.arrivals(user)))


def _received(backward: Backward, node: int) -> float:
    last = backward.chains.last[node]
    return float(backward.after[last]) if last >= 0 else float(backward.upstream(node))


def _fault(backward: Backward, edge: int, user: int) -> tuple[ZeroKind, int] | None:
    """How a script's backward pass departs from the chain rule along an edge, if it does."""
    local = float(backward.graph.local[edge])
    if local and is_early(backward, user):
        return ZeroKind.WRONG_ORDER, user
    share = local * _received(backward, user)
    if misses_share(backward.before(edge), share, float(backward.after[edge])):
        return ZeroKind.NOT_ADDED, user
    return None


def misses_share(before: Any, share: Any, after: Any) -> Any:
    """Whether `grad += share` isn't what happened. Takes numbers or arrays; NaN proves nothing."""
    return abs(before + share - after) > 1e-9 * (abs(before) + abs(share)) + 1e-300


def _zero_slope(episode: Episode, user: int, edge: int) -> tuple[ZeroKind, int]:
    """Why an operation passes nothing along an edge: itself, or a factor that is zero."""
    graph, suspects = episode.graph, [user]
    if graph.op[user] == MUL:
        suspects = [int(graph.operands[other]) for other in graph.edges(user) if other != edge]
    for suspect in suspects:
        if graph.data[suspect] and suspect != user:
            continue
        if graph.op[suspect] == RELU and graph.data[graph.operands_of(suspect)[0]] <= 0:
            return ZeroKind.RELU_OFF, suspect
        if episode.is_ablated(suspect):
            return ZeroKind.ABLATED, suspect
    return ZeroKind.ZERO_FACTOR, user


def _sole_share(graph: Graph, node: int) -> bool:
    """Whether this is an exp that is divided by a Σ of nothing but itself."""
    if graph.op[node] != EXP:
        return False
    for total in graph.users(graph.uses(node)).tolist():
        others = [operand for operand in graph.operands_of(total) if operand != node]
        if graph.op[total] != MUL and all(
            graph.op[other] == CONST and graph.data[other] == 0 for other in others
        ):
            return ADD not in graph.op[graph.users(graph.uses(total))]
    return False


def _describe(episode: Episode, kind: ZeroKind, node: int) -> str:
    graph, name = episode.graph, placed_label(episode, node)
    operands = graph.operands_of(node)
    match kind:
        case ZeroKind.RELU_OFF:
            held = f"{label(episode, operands[0])} is {number(graph.data[operands[0]])}"
            return f"the ReLU is off: {held}, so {name} stays at 0"
        case ZeroKind.SOFTMAX_OF_ONE:
            return f"a softmax has only one input, {name}, so it gives 1 whatever that is"
        case ZeroKind.ABLATED:
            return f"its head is ablated, so {name} stays at 0"
        case ZeroKind.CANCELLED:
            return f"the contributions to {name} cancel exactly"
        case ZeroKind.WRONG_ORDER:
            return f"backward ran in the wrong order: {name} handed on its gradient too soon"
        case ZeroKind.NOT_ADDED:
            return f"backward didn't add the share from {name}, as `grad += local × upstream` would"
    zeros = [operand for operand in operands if graph.data[operand] == 0]
    if graph.op[node] == MUL and zeros:
        return f"on the way to the loss it is multiplied by {label(episode, zeros[0])}, which is 0"
    return f"the local derivative of {name} is 0, or its share is too small for a float to hold"
