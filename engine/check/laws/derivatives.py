"""Each operation gives the value that floats give, and the slope that nudging shows."""

from collections import defaultdict
from dataclasses import replace

import numpy as np

from ...arrays import Ints
from ...capture.episodes import ScriptEpisode
from ...capture.messages import SourceLine
from ...recording.graph import CONST, Graph
from ...recording.trace import Site
from .. import lines
from ..evidence import Evidence, Specimen, listed
from ..slopes import TOLERANCE, SlopeComparison

CANCELS = 1e-3
"""Errors that add up to this share of their sizes cancel out, as a softmax's shift does."""


def operations(evidence: Evidence) -> None:
    trials = evidence.seen.trials if evidence.seen else None
    tried = (
        dict(reversed([p for p in trials.findings if p[1].kind == "wrong-derivative"]))
        if trials
        else {}
    )
    measured, wrong = dict[str, None](), set[object]()
    comparisons = _comparisons(evidence)
    for specimen, comparison in comparisons:
        for (name, site), nodes in _makers(evidence, specimen, comparison).items():
            measured[name] = None
            found = comparison.complaint(name, nodes)
            if not found or (name, site) in wrong or _cancels(specimen, comparison, nodes):
                continue
            wrong.add((name, site))
            if trial := tried.pop(name, None):
                at = SourceLine(trial.file, trial.line)
            else:
                sites = [site] if site else trials.sites[name] if trials else []
                at = lines.slope_line(sites[min(found.operand, len(sites) - 1)], found.operand)
            # The trial nudges one operand at a time, so it can say which slope is wrong.
            is_vague = trial and not all("is claimed" in x.message for x in (found, trial))
            message = trial.message if trial and is_vague else found.message
            severity = max(found.severity, trial.severity) if trial else found.severity
            evidence.report("wrong-derivative", severity, at, message, specimen.goto(found.node))
    for name, finding in trials.findings if trials else ():
        if finding.kind != "wrong-derivative" or finding is tried.get(name):
            goto = _first_use(evidence, name)
            unused = "; the first iterations don't use it" * (goto is None)
            evidence.findings.append(finding._replace(message=finding.message + unused, goto=goto))
    names = [name.strip("_") for name in trials.tried] if trials else []
    evidence.covers(
        f"the operations {listed(names, 30)}"
        if names
        else "operations, on numbers that the run doesn't give them",
        names,
    )
    evidence.covers("the slope of every node that leads from the weights", comparisons)
    if untried := [
        name for name in (trials.untried if trials else ()) if name.strip("_") not in measured
    ]:
        evidence.unchecked.append(f"the derivative of {listed(untried)}")


def cuts(evidence: Evidence) -> None:
    """The whole gradient agrees with the loss's slope, unless a constant comes from the weights."""
    if evidence.has("wrong-derivative"):
        return
    for specimen, comparison in _comparisons(evidence)[:1]:
        if specimen not in evidence.whole:
            continue
        episode, graph = specimen.episode, specimen.graph
        effect = specimen.chain_rule.grad * comparison.moved
        nodes = np.flatnonzero((graph.op == CONST) & (abs(effect) > 0))
        nodes = nodes[nodes >= specimen.first_made]
        count = episode.parameters.count
        by_line: dict[SourceLine | None, list[int]] = defaultdict(list)
        for node in nodes.tolist():
            by_line[specimen.line(node)].append(node)
        floor = TOLERANCE * np.linalg.norm(effect[:count]) + 1e-13
        guilty = [
            (at, own[0])
            for at, own in by_line.items()
            if abs(effect[own].sum()) > CANCELS * abs(effect[own]).sum() + floor
        ]
        if guilty and abs(effect[nodes].sum()) > floor:
            (at, node), measured = guilty[0], comparison.moved[episode.loss]
            message = (
                "a number that depends on the weights enters the graph as a constant, so no "
                f"gradient flows through it: with the weights nudged, the loss changes by "
                f"{measured:.4g}, where the gradient predicts {effect[:count].sum():.4g}; "
                "fine if it is meant to stop the gradient"
            )
            evidence.report("cut-gradient", "warning", at, message, specimen.goto(node + 1))


def _comparisons(evidence: Evidence) -> list[tuple[Specimen, SlopeComparison]]:
    """The weights are nudged just after the first iteration has begun, so a later one is better."""
    found = [
        (specimen, SlopeComparison(_claims(specimen.episode), _claims(twin)))
        for specimen, twin in evidence.nudged
        if np.array_equal(specimen.graph.op > CONST, twin.graph.op > CONST)
    ]
    for specimen, comparison in found:
        comparison.is_measured[: specimen.first_made] = False
        comparison.is_measured[specimen.graph.operations[:1]] = False
    found = [pair for pair in found if pair[1].is_small.mean() > 0.9 and pair[1].is_measured.any()]
    return found[1:] or found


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
    known = evidence.seen.trials.sites if evidence.seen else {}
    nodes = np.flatnonzero(comparison.is_measured)
    sites = np.array(episode.trace.site)[episode.origin[nodes]]
    found: dict[tuple[str, Site | None], Ints] = {}
    for op in np.unique(graph.op[nodes]).tolist():
        name, is_own = graph.op_names[op], graph.op[nodes] == op
        if name in known:
            found[name, None] = np.append(found.get((name, None), nodes[:0]), nodes[is_own])
            continue
        for site in np.unique(sites[is_own & (sites >= 0)]).tolist():
            shown = "node" if name in ("module", "lambda", "op") else name
            found[shown, episode.trace.sites[site]] = nodes[is_own & (sites == site)]
    return found


def _cancels(specimen: Specimen, comparison: SlopeComparison, nodes: Ints) -> bool:
    if specimen.episode.loss is None:
        return False
    effect = specimen.chain_rule.grad[nodes] * comparison.miss[nodes]
    return bool(abs(effect.sum()) < 0.01 * CANCELS * abs(effect).sum())


def _first_use(evidence: Evidence, name: str) -> str | None:
    """An operation may be made of others, so go by the line that calls its method."""
    users = evidence.seen.users if evidence.seen else {}
    at = users.get(name) or users.get(f"__{name}__")
    for specimen in evidence.iterations[:1]:
        episode, nodes = specimen.episode, specimen.graph.operations
        sites = [i for i, site in enumerate(episode.trace.sites) if site[:2] == at]
        is_there = np.isin(np.array(episode.trace.site)[episode.origin[nodes]], sites)
        is_named = np.isin(
            specimen.graph.op[nodes],
            [i for i, known in enumerate(specimen.graph.op_names) if known == name],
        )
        if len(found := nodes[is_named if is_named.any() else is_there]):
            return specimen.goto(int(found[0]))
    return None
