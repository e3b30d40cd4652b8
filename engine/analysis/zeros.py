"""Why a gradient is zero. Each cause is found in the graph."""

from collections import Counter, deque
from collections.abc import Iterator
from enum import StrEnum
from typing import NamedTuple

import numpy as np

from ..recording.backward import Backward
from ..recording.episode import Episode
from ..recording.graph import ADD, CONST, EXP, MUL, RELU, Graph
from ..recording.labels import label, placed_label
from ..recording.moment import Moment
from ..run.episodes import Replayed
from ..text import number, token_text


class Kind(StrEnum):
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


class Cause(NamedTuple):
    kind: Kind
    node: int
    """Where the gradient is lost; the nearest such place if there are several."""
    text: str
    places: int = 1


def causes_of_zero(moment: Moment, node: int) -> list[Cause]:
    """Commonest first. A cause that lasts comes before "backward hasn't got there yet"."""
    episode, backward = moment.episode, moment.episode.backward
    if backward is None:
        what = "sampling has no loss and" if episode.is_sample else "this iteration has"
        return [Cause(Kind.NO_BACKWARD, node, f"{what} no backward pass")]
    edges, arrived = backward.arrivals(node), moment.grad(node).arrived
    if not edges and node != backward.loss:
        causes = [_unconnected(episode, node)]
        if moment.phase is episode.first_phase:
            causes.append(Cause(Kind.NOT_YET, node, "the backward pass hasn't begun yet"))
        return causes
    if not arrived:
        return [_not_yet(moment, backward, node, edges)]

    blocks = list(_blocks(episode, backward, node, edges[:arrived]))
    nearest = dict(reversed(blocks))
    causes = [
        Cause(kind, nearest[kind], _words(episode, kind, nearest[kind]), places)
        for kind, places in Counter(kind for kind, _ in set(blocks)).items()
    ]
    causes.sort(key=lambda cause: (-cause.places, cause.node))
    if arrived < len(edges):
        causes.append(_not_yet(moment, backward, node, edges[arrived:]))
    return causes


def _not_yet(moment: Moment, backward: Backward, node: int, edges: list[int]) -> Cause:
    step = backward.chains.when[edges[0]] if edges else 1
    which = "next" if moment.grad(node).arrived else "first"
    text = f"backward hasn't got there yet; its {which} share arrives at backward event {step:,}"
    return Cause(Kind.NOT_YET, node, text)


def _unconnected(episode: Episode, node: int) -> Cause:
    graph, read = episode.graph, episode.tokens[:-1]
    unused = not len(graph.uses(node))
    if unused and read and node < episode.parameters.count:
        matrix, (row, *_) = episode.parameters.locate(node)
        if matrix == "wte" and row not in read:
            return Cause(Kind.TOKEN_ABSENT, node, _absence(episode, row))
        if matrix == "wpe" and row >= len(read):
            text = f"this document ends at position {len(read) - 1}, so row {row} is never read"
            return Cause(Kind.POSITION_UNUSED, node, text)
    probs = episode.anatomy.probs
    if probs is not None and node in probs:
        reason = "only the right token's probability counts towards it"
    else:
        reason = "nothing uses it" if unused else "nothing made from it is part of the loss"
    return Cause(Kind.DISCONNECTED, node, f"it doesn't reach the loss: {reason}")


def _absence(episode: Episode, token: int) -> str:
    vocabulary, doc = episode.vocabulary, episode.doc
    name = f"the token '{token_text(vocabulary, token)}'"
    if vocabulary and doc and vocabulary.label(token) in doc:
        return f"block_size cuts this document short before {name} is read"
    shown = f" ({doc!r:.60})" if doc else ""
    return f"{name} isn't in this document{shown}, so its row of wte is never read"


def _blocks(
    episode: Episode, backward: Backward, node: int, edges: list[int]
) -> Iterator[tuple[Kind, int]]:
    """Walk towards the loss through zero gradients, to each place where one first appears."""
    graph = episode.graph
    waiting, seen = deque([(node, edges)]), {node}
    while waiting:
        node, edges = waiting.popleft()
        if any(backward.after[edge] for edge in edges):
            yield Kind.SOFTMAX_OF_ONE if _sole_share(graph, node) else Kind.CANCELLED, node
            continue
        for edge, user in zip(edges, graph.users(np.array(edges, np.int32)).tolist()):
            if graph.local[edge] == 0 or backward.grad[user]:
                yield _flat(episode, user, edge)
            elif user not in seen:
                seen.add(user)
                waiting.append((user, backward.arrivals(user)))


def _flat(episode: Episode, user: int, edge: int) -> tuple[Kind, int]:
    """Why an operation passes nothing along an edge: itself, or a factor that is zero."""
    graph, suspects = episode.graph, [user]
    if graph.op[user] == MUL:
        suspects = [int(graph.operands[other]) for other in graph.edges(user) if other != edge]
    for suspect in suspects:
        if graph.op[suspect] == RELU and graph.data[graph.operands_of(suspect)[0]] <= 0:
            return Kind.RELU_OFF, suspect
        if isinstance(episode, Replayed) and episode.is_ablated(suspect):
            return Kind.ABLATED, suspect
    return Kind.ZERO_FACTOR, user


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


def _words(episode: Episode, kind: Kind, node: int) -> str:
    graph, name = episode.graph, placed_label(episode, node)
    operands = graph.operands_of(node)
    match kind:
        case Kind.RELU_OFF:
            held = f"{label(episode, operands[0])} is {number(graph.data[operands[0]])}"
            return f"the ReLU is off: {held}, so {name} stays at 0"
        case Kind.SOFTMAX_OF_ONE:
            return f"a softmax has only one input, {name}, so it gives 1 whatever that is"
        case Kind.ABLATED:
            return f"its head is ablated, so {name} stays at 0"
        case Kind.CANCELLED:
            return f"the contributions to {name} cancel exactly"
    zeros = [operand for operand in operands if graph.data[operand] == 0]
    if graph.op[node] == MUL and zeros:
        return f"on the way to the loss it is multiplied by {label(episode, zeros[0])}, which is 0"
    return f"the slope of {name} is 0, or too small for a float to hold"
