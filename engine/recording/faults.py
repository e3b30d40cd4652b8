"""Finding the first number that isn't finite, and saying what went wrong there."""

import math

import numpy as np

from .episode import Episode, Fault, Phase
from .graph import CONST, LOG
from .labels import formula, label


def forward_fault(episode: Episode) -> Fault | None:
    graph = episode.graph
    if np.isfinite(graph.data).all() and np.isfinite(graph.local).all():
        return None
    bad = ~np.isfinite(graph.data) & (graph.op > CONST)
    bad[graph.users(np.flatnonzero(~np.isfinite(graph.local)))] = True
    if not bad.any():
        return None
    node = int(bad.argmax())
    operands = graph.operands_of(node)
    written = formula(episode, node, [repr(float(graph.data[operand])) for operand in operands])
    named = formula(episode, node, [label(episode, operand) for operand in operands])
    if graph.op[node] == LOG and graph.data[operands[0]] <= 0:
        operand, number = label(episode, operands[0]), graph.data[operands[0]]
        message = f"log of {number:g}: the operand {operand} is {float(number)!r}"
    elif math.isfinite(graph.data[node]):
        message = f"overflow: the derivative of {named} = {written} is not finite"
    else:
        message = f"{_trouble(graph.data[node])}: {named} = {written} is {graph.data[node]}"
    return Fault(episode.first_phase, episode.events_before(node) + 1, message)


def backward_fault(episode: Episode) -> Fault | None:
    backward, graph = episode.backward, episode.graph
    if backward is None or np.isfinite(backward.grad).all():
        return None
    edges = np.flatnonzero(~np.isfinite(backward.after) & (graph.op[graph.operands] != CONST))
    if not len(edges):
        return None
    edge = edges[backward.chains.when[edges].argmin()]
    grad, operand = backward.after[edge], label(episode, int(graph.operands[edge]))
    message = f"{_trouble(grad)}: the gradient of {operand} became {grad}"
    return Fault(Phase.BACKWARD, int(backward.chains.when[edge]), message)


def update_fault(episode: Episode) -> Fault | None:
    update = episode.update
    if update is None:
        return None
    results = {"data": update.data} | (update.moments._asdict() if update.moments else {})
    bad = ~np.isfinite(list(results.values()))[:, update.order]
    if not bad.any():
        return None
    event = int(bad.any(axis=0).argmax())
    param, field = int(update.order[event]), list(results)[int(np.flatnonzero(bad[:, event])[-1])]
    number = results[field][param]
    message = f"{_trouble(number)}: {label(episode, param)}.{field} became {number}"
    return Fault(Phase.ADAM, event + 1, message)


def first_fault(episode: Episode) -> Fault | None:
    return forward_fault(episode) or backward_fault(episode) or update_fault(episode)


def _trouble(number: float) -> str:
    return "not a number" if math.isnan(number) else "overflow"
