"""The gradients that a script writes follow from its graph by the chain rule."""

from typing import NamedTuple

import numpy as np

from ...recording.backward import Backward
from ...recording.graph import CONST
from ...recording.labels import label
from ..evidence import Evidence, Specimen
from ..slopes import TOLERANCE


class Cause(NamedTuple):
    what: str
    step: int = 1
    is_in_write: bool = False
    """It lies with the line that adds to a gradient, and not with the pass as a whole."""


def chain_rule(evidence: Evidence) -> None:
    evidence.covers("the backward pass", evidence.whole)
    if evidence.has("wrong-backward", "stale-cache"):
        return
    for specimen in evidence.whole[:3]:
        if (proof := _proof(specimen)) is None:
            continue
        episode, seen = specimen.episode, evidence.seen
        if episode.backward:
            cause = _cause(specimen, episode.backward)
            goto = f"goto {episode.number} backward {cause.step}"
        else:
            cause, goto = Cause("it hands no gradient on"), f"goto {episode.number} forward end"
        if not (proof or cause.what.startswith("wrong order")):
            continue
        if not cause.what and evidence.has("wrong-derivative"):
            return
        at = seen.handing_on if cause.is_in_write else seen.backward
        message = (cause.what or "the gradients don't follow from the graph") + proof
        evidence.report("wrong-backward", "error", at, message, goto)
        return


def _proof(specimen: Specimen) -> str | None:
    """The weight whose gradient is furthest off. Empty where slopes can't be read to tell."""
    episode, graph = specimen.episode, specimen.graph
    backward, count = episode.backward, episode.parameters.count
    if not episode.recording.watched and not (backward and backward.initial is not None):
        return None  # compiled only once its backward pass has been found to be the usual one
    leaves = np.arange(count) if count else np.flatnonzero(graph.op == CONST)
    leaves = leaves[specimen.reached[leaves]]
    expected = specimen.true_grad[leaves]
    got = backward.grad[leaves] if backward else np.zeros(len(leaves))
    initial = backward.initial[leaves] if backward and backward.initial is not None else 0 * got
    owed = np.count_nonzero(specimen.true_grad[graph.operations])
    if backward and len(backward.order) >= owed and _late_node(backward) is None:
        is_frozen = got == initial  # every operation had its turn, and none wrote to these
        expected = np.where(is_frozen & ~is_frozen.all(), 0, expected)
    miss = np.minimum(abs(got - initial - expected), abs(got - expected))  # it may clear them first
    if not np.isfinite(miss).all():
        return ""
    floor = 1e-6 * abs(expected).max(initial=0) + 1e-12
    miss[miss <= TOLERANCE * np.maximum(abs(got), abs(expected)) + floor] = 0
    if not miss.any():
        return None
    worst = miss.argmax()
    return (
        f"; {label(episode, int(leaves[worst]))} ends with gradient {got[worst]:.6g}, where the "
        f"chain rule gives {initial[worst] + expected[worst]:.6g}"
    )


def _late_node(backward: Backward) -> int | None:
    """The first to hand on its gradient while some is still to arrive."""
    nodes = backward.order
    is_late = backward.final_at(nodes) > np.arange(1, len(nodes) + 1)
    late = nodes[is_late & (backward.grad[nodes] != 0)].tolist()
    return next((node for node in late if backward.upstream(node) != backward.grad[node]), None)


def _cause(specimen: Specimen, backward: Backward) -> Cause:
    """The likeliest."""
    episode, graph = specimen.episode, specimen.graph

    def name(node: int) -> str:
        return label(episode, int(node))

    if not backward.grad[backward.loss]:
        return Cause("the loss's own gradient is never set to 1")
    if (node := _late_node(backward)) is not None:
        what = (
            f"wrong order: {name(node)} hands on its gradient, {backward.upstream(node):.6g}, "
            f"before all its uses have added to it; it later becomes {backward.grad[node]:.6g}"
        )
        return Cause(what, backward.step_of(node) or 1)
    initial = np.zeros(len(graph)) if backward.initial is None else backward.initial
    order = backward.order
    for node in order[(initial[order] != 0) & (order != backward.loss)][:1]:
        what = f"{name(node)} still holds {initial[node]:.6g} from an earlier backward pass"
        return Cause(f"{what}, and hands it on again", backward.step_of(node) or 1)
    when, previous, _ = backward.chains
    edges = np.flatnonzero(when)
    edges = edges[np.argsort(when[edges], kind="stable")]
    edges = edges[graph.op[graph.operands[edges]] != CONST]
    operands, after = graph.operands[edges], backward.after[edges]
    before = np.where(previous[edges] < 0, initial[operands], backward.after[previous[edges]])
    share = graph.local[edges] * backward.grad[graph.users(edges)]
    is_off = abs(before + share - after) > 1e-6 * (abs(before) + abs(share))
    for i in np.flatnonzero(is_off)[:1]:
        what, step = f"the gradient of {name(operands[i])}", int(when[edges[i]])
        if np.isclose(after[i], share[i], 1e-9, 0):
            what += f" was {before[i]:.6g}, and its share {share[i]:.6g} replaces that"
            return Cause(f"{what}: `=` for `+=`", step, True)
        what += f" goes from {before[i]:.6g} to {after[i]:.6g}, though its share is {share[i]:.6g}"
        if (times := (after[i] - before[i]) / share[i]) > 1 and np.isfinite(times):
            return Cause(f"an operation hands on its gradient more than once: {what}", step)
        return Cause(what, step, True)
    owed = graph.operations[abs(specimen.true_grad[graph.operations]) > 0]
    if skipped := len(np.setdiff1d(owed, backward.order)):
        return Cause(f"{skipped:,} operations that lead to the loss never hand on a gradient")
    return Cause("")
