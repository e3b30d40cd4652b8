"""Each operation gives the value that floats give, and the slope that nudging shows."""

from collections import defaultdict
from dataclasses import replace

import numpy as np

from ...arrays import Ints
from ...capture.episodes import ScriptEpisode
from ...capture.messages import SourceLine
from ...recording.graph import CONST, Graph
from ...recording.trace import Site
from ...text import listed
from .. import lines
from ..evidence import Evidence, Specimen
from ..slopes import TOLERANCE, SlopeComparison

CANCELS = 1e-3
"""Errors that add up to this share of their sizes cancel out, as a softmax's shift does."""


def operations(evidence: Evidence) -> None:
    trials = evidence.seen.trials
    tried = {name: x for name, x in reversed(trials.findings) if x.kind == "wrong-derivative"}
    measured = set[str]()
    if evidence.nudged:
        specimen, comparison = evidence.nudged
        for (name, site), nodes in _makers(evidence, specimen, comparison).items():
            measured.add(name)
            found = comparison.complaint(name, nodes)
            if not found or _cancels(specimen, comparison, nodes):
                continue
            severity, message = found.severity, found.message
            if trial := tried.pop(name, None):
                at, severity = SourceLine(trial.file, trial.line), max(severity, trial.severity)
                # The trial nudges one operand at a time, so it can say which slope is wrong.
                if not all("is claimed" in x.message for x in (found, trial)):
                    message = trial.message
            else:
                sites = [site] if site else trials.sites[name]
                at = lines.slope_line(sites[min(found.operand, len(sites) - 1)], found.operand)
            evidence.report("wrong-derivative", severity, at, message, specimen.goto(found.node))
    for name, finding in trials.findings:
        if finding.kind != "wrong-derivative" or finding is tried.get(name):
            goto = _first_use(evidence, name)
            unused = "; the first iterations don't use it" * (goto is None)
            evidence.findings.append(finding._replace(message=finding.message + unused, goto=goto))
    if names := [name.strip("_") for name in trials.tried]:
        evidence.checked.append(f"the operations {listed(names, 30)}")
    else:
        evidence.unchecked.append("operations, on numbers that the run doesn't give them")
    evidence.covers("the slope of every node that leads from the weights", evidence.nudged)
    if untried := [name for name in trials.untried if name.strip("_") not in measured]:
        evidence.unchecked.append(f"the derivative of {listed(untried)}")


def cuts(evidence: Evidence) -> None:
    """The whole gradient agrees with the loss's slope, unless a constant comes from the weights."""
    if evidence.has("wrong-derivative") or not evidence.nudged:
        return
    specimen, comparison = evidence.nudged
    if specimen not in evidence.whole:
        return
    effect, count = specimen.true_grad * comparison.moved, specimen.weights.count
    nodes = np.flatnonzero((specimen.graph.op == CONST) & (abs(effect) > 0))
    nodes = nodes[nodes >= specimen.first_made]
    by_line: dict[SourceLine | None, list[int]] = defaultdict(list)
    for node in nodes.tolist():
        by_line[specimen.line(node)].append(node)
    floor = TOLERANCE * np.linalg.norm(effect[:count]) + 1e-13
    for at, own in by_line.items() if abs(effect[nodes].sum()) > floor else ():
        if abs(effect[own].sum()) > CANCELS * abs(effect[own]).sum() + floor:
            message = (
                "a number that depends on the weights enters the graph as a constant, so no "
                f"gradient flows through it: with the weights nudged, the loss changes by "
                f"{comparison.moved[specimen.episode.loss]:.4g}, where the gradient predicts "
                f"{effect[:count].sum():.4g}; fine if it is meant to stop the gradient"
            )
            evidence.report("cut-gradient", "warning", at, message, specimen.goto(own[0] + 1))
            return


def against_twin(specimen: Specimen, twin: ScriptEpisode) -> SlopeComparison | None:
    """None if the nudge has made the twin go another way, or has moved nothing."""
    if not np.array_equal(specimen.graph.op > CONST, twin.graph.op > CONST):
        return None
    found = SlopeComparison(_claims(specimen.episode), _claims(twin))
    found.is_measured[: specimen.first_made] = False
    found.is_measured[specimen.graph.operations[:1]] = False  # it ran before the nudge
    return found if found.is_small.mean() > 0.9 and found.is_measured.any() else None


def _claims(episode: ScriptEpisode) -> Graph:
    """A node that was given a gradient, and handed none on, has slopes of 0."""
    graph = episode.graph
    if not (np.isnan(graph.local).any() and (backward := episode.backward)):
        return graph
    is_stuck = (backward.chains.when == 0) & np.repeat(backward.grad != 0, np.diff(graph.start))
    return replace(graph, local=np.where(is_stuck & np.isnan(graph.local), 0, graph.local))


def _makers(
    evidence: Evidence, specimen: Specimen, comparison: SlopeComparison
) -> dict[tuple[str, Site | None], Ints]:
    """The measured nodes by operation and, for one that wasn't tried out alone, by place."""
    episode, graph = specimen.episode, specimen.graph
    nodes = np.flatnonzero(comparison.is_measured)
    sites = np.array(episode.trace.site)[episode.origin[nodes]]
    found: dict[tuple[str, Site | None], Ints] = {}
    for op in np.unique(graph.op[nodes]).tolist():
        name, is_own = graph.op_names[op], graph.op[nodes] == op
        if name in evidence.seen.trials.sites:
            found[name, None] = np.append(found.get((name, None), nodes[:0]), nodes[is_own])
            continue
        for site in np.unique(sites[is_own & (sites >= 0)]).tolist():
            shown = "node" if name in ("module", "lambda", "op") else name
            found[shown, episode.trace.sites[site]] = nodes[is_own & (sites == site)]
    return found


def _cancels(specimen: Specimen, comparison: SlopeComparison, nodes: Ints) -> bool:
    if specimen.episode.loss is None:
        return False
    effect = specimen.true_grad[nodes] * comparison.miss[nodes]
    return bool(abs(effect.sum()) < 0.01 * CANCELS * abs(effect).sum())


def _first_use(evidence: Evidence, name: str) -> str | None:
    """An operation may be made of others, so go by the line that calls its method."""
    at = evidence.seen.users.get(name) or evidence.seen.users.get(f"__{name}__")
    for specimen in evidence.iterations[:1]:
        episode, graph, nodes = specimen.episode, specimen.graph, specimen.graph.operations
        sites = [i for i, site in enumerate(episode.trace.sites) if site[:2] == at]
        is_there = np.isin(np.array(episode.trace.site)[episode.origin[nodes]], sites)
        is_named = np.equal(graph.op_names, name)[graph.op[nodes]]
        if len(found := nodes[is_named if is_named.any() else is_there]):
            return specimen.goto(int(found[0]))
    return None
