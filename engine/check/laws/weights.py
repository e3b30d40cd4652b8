"""Weights start apart from each other, reach the loss, and move."""

import linecache
import re

import numpy as np

from ...arrays import Floats, Ints, Mask
from ...capture.messages import SourceLine
from ...text import counted, listed
from .. import lines
from ..evidence import FELT, Evidence, Specimen

FAIR_CHANCE = 20
"""Iterations. Sooner, a router may not have chosen every expert yet."""


def start(evidence: Evidence) -> None:
    whole = evidence.whole
    if not evidence.covers("how the weights start", whole and whole[0].weights.count):
        return
    first = whole[0]
    goto = f"goto {first.number} forward 1"
    if aliases := evidence.seen.aliases:
        name, count, of_rows, born = aliases[0]
        what = "row" if of_rows else "weight"
        names = [*dict.fromkeys(one.name for one in aliases)][1:]
        others = f", and likewise {listed(names)}" * bool(names)
        message = (
            f"the {count} {what}s of {name} are one and the same {what}{others}: "
            f"`[{what}] * n` repeats it, where a comprehension would make new ones"
        )
        at = lines.repeated_list([line.file for line in born], born) or next(iter(born), None)
        evidence.report("aliased-weights", "error", at, message, goto)
        return
    # Starting equal is harmless where training breaks the tie, as for a zeroed output matrix.
    updates = [one for one in evidence.history[:10] if "updated" in one]
    if len(updates) < 3 or evidence.has("wrong-backward", "wrong-derivative", "non-finite"):
        return
    data, now = first.graph.data, updates[-1]["updated"]
    grad = updates[-1]["grad"]
    stuck = [
        name
        for name, nodes in first.weights.items()
        if first.reached[nodes].any() and all(_is_symmetric(x[nodes]) for x in (data, now, grad))
    ]
    if np.ptp(data[: len(now)]) == 0 and len(now) > 8 and not grad.any():
        stuck = [*first.weights]
    if stuck:
        value = data[first.weights[stuck[0]].flat[0]]
        message = (
            f"the weights of {listed(stuck)} start equal, at {value:g}, so they get equal "
            f"gradients: after {len(updates)} updates they still can't be told apart. "
            "Start them at random"
        )
        at = next(iter(evidence.born(stuck[0])), None)
        evidence.report("bad-start", "error", at, message, goto)


def _is_symmetric(matrix: Floats) -> bool:
    if matrix.ndim < 2 or min(matrix.shape) < 2:
        return False
    return any(np.ptp(matrix, axis).max() <= 1e-9 * abs(matrix).max() for axis in (0, 1))


def use(evidence: Evidence) -> None:
    whole = evidence.whole
    is_clear = not evidence.has("wrong-backward", "aliased-weights", "discarded-gradient")
    if not evidence.covers("unused and frozen weights", whole and evidence.history and is_clear):
        return
    count = whole[0].weights.count
    felt, moved = np.zeros(count), np.zeros(count, bool)
    history = [one for one in evidence.history if "grad" in one and not one.finished.is_ruined]
    for one, following in zip(history, [*history[1:], None]):
        felt = np.where(abs(grad := one["grad"]) > abs(felt), grad, felt)
        if following or "updated" in one:  # some scripts update by making new weights
            moved |= one["data"] != (following["data"] if following else one["updated"])
    if len(history) > 1 and not evidence.has("crash", "non-finite"):
        _never_updated(evidence, felt, moved)
    _unused(evidence, felt != 0, len(history))


def _never_updated(evidence: Evidence, felt: Floats, moved: Mask) -> None:
    first, names = evidence.whole[0], []
    still = (abs(felt) > FELT) & ~moved
    if "updated" not in evidence.history[-1] and moved.any():
        still &= abs(evidence.history[0]["grad"]) > FELT  # the rest came too late
    for name, nodes in first.weights.items():
        still[nodes] &= any(one.reached[nodes].any() for one in evidence.whole)  # or a self-test's
        if still[nodes].any():
            names.append(f"{still[nodes].sum()} weights of {name}" if moved[nodes].any() else name)
    if names:
        param = int(still.argmax())
        matrix, _ = first.weights.locate(param)
        message = (
            f"given a gradient but never moved: {listed(names)} ({evidence.weight_name(param)} "
            f"gets {felt[param]:.6g} and stays {first.graph.data[param]:.6g}); missing from the "
            "update, or frozen on purpose?"
        )
        goto = f"goto {first.number} backward end"
        evidence.report("never-updated", "warning", _made_at(evidence, matrix), message, goto)


def _unused(evidence: Evidence, felt: Mask, iterations: int) -> None:
    whole = evidence.whole
    first, parameters, born = whole[0], whole[0].weights, evidence.seen.born
    reached = np.array([one.reached[: parameters.count] for one in whole])
    read = np.array([one.is_read for one in whole])
    live = {(ids.shape, evidence.born(name)) for name, ids in parameters.items() if felt[ids].any()}
    cut = next((found for found in evidence.findings if found.kind == "cut-gradient"), None)
    idle: list[tuple[str, str, SourceLine | None]] = []
    for name, nodes in parameters.items():
        if reached[:, nodes].any():
            if part := _idle_part(reached[:, nodes], read[:, nodes], felt[nodes]):
                edge = nodes[reached[-1, nodes]][-1:]
                at = _reader(whole[-1], edge, nodes) if len(edge) else None
                idle.append((f"{part} of {name}", "a zip or slice that stops short?", at))
        elif felt[nodes].any() or (len(whole) > 1 and read[0, nodes].any() > read[1:, nodes].any()):
            continue  # chosen later on, or only tried out before training
        elif read[:, nodes].any():
            at = SourceLine(cut.file, cut.line) if cut else _reader(whole[-1], nodes, nodes)
            idle.append((name, "computed with, but the result is dropped or cut off by .data", at))
        elif iterations < FAIR_CHANCE and (nodes.shape, evidence.born(name)) in live:
            evidence.unchecked += {"whether every expert is ever chosen"} - {*evidence.unchecked}
        elif name not in evidence.tried_out and (name in born or not born):
            why = f"not read in {counted(iterations, 'iteration')}"
            idle.append((name, why, _made_at(evidence, name)))
    for why in dict.fromkeys(why for _, why, _ in idle):
        own = [(part, at) for part, reason, at in idle if reason == why]
        if cut and own[0][1] == (cut.file, cut.line):
            evidence.findings.remove(cut)
        message = f"never reaching the loss: {listed([part for part, _ in own])} ({why})"
        goto = f"goto {first.number} backward end"
        evidence.report("unused-parameter", "warning", own[0][1], message, goto)


def _idle_part(reached: Mask, read: Mask, felt: Mask) -> str | None:
    """Columns that are left out whatever the data, or rows whose results are. By iteration."""
    if reached.ndim == 2:
        is_steady = len(reached) > 1 and (reached == reached[0]).all()
        idle = ~(reached[0] | felt)
        return f"entries {_spans(idle)}" if is_steady and idle.any() else None
    is_used = reached.any((1, 2))
    columns, rows = (np.asarray(reached[is_used].any(axis)) for axis in (1, 2))
    if (columns == columns[0]).all() and (idle := ~(columns[0] | felt.any(0))).any():
        return f"columns {_spans(idle)}"
    idle = np.asarray(read.any(2).all(0) & ~rows.any(0) & ~felt.any(1))
    return f"rows {_spans(idle)}" if idle.any() and (rows == rows[0]).all() else None


def _spans(mask: Mask) -> str:
    edges = np.flatnonzero(np.diff(mask, prepend=False, append=False)).reshape(-1, 2)
    return ", ".join(f"{a}–{b - 1}" if b > a + 1 else f"{a}" for a, b in edges)


def _reader(specimen: Specimen, weights: Ints, matrix: Ints) -> SourceLine | None:
    """The innermost line that reads these weights, but for a helper that other matrices use too."""
    graph, parameters, users = specimen.graph, specimen.weights, specimen.users_of(weights)
    others = [nodes.flat[0] for nodes in parameters.values() if nodes.flat[0] != matrix.flat[0]]
    edges = np.flatnonzero(np.isin(graph.operands, others))
    firsts = graph.users(edges[np.unique(graph.operands[edges], return_index=True)[1]])
    shared = {at for user in firsts.tolist() for _, at in specimen.stack(user)}
    stack = [at for user in users[:1].tolist() for _, at in reversed(specimen.stack(user))]
    return next((at for at in stack if at not in shared), next(iter(stack), None))


def _made_at(evidence: Evidence, name: str) -> SourceLine | None:
    """Of the lines that were running as a matrix was made, the one that names it."""
    stack = evidence.born(name)
    for word in reversed(re.findall(r"[^\W\d]+", name)):
        for line in stack:
            if re.search(rf"(?<![^\W_]){word}(?![^\W\d_])", linecache.getline(*line)):
                return line
    return stack[-1] if stack else None
