"""Sampling uses the trained model, without training's noise, and reads back what it draws."""

from itertools import combinations

import numpy as np

from ..evidence import Evidence, Specimen
from ..verdict import Severity
from .loss import is_softmax_twice


def samples(evidence: Evidence) -> None:
    found = [one for one in evidence.samples if one.episode.draws]
    if not evidence.covers("sampling", found):
        return
    if not evidence.has("softmax-twice"):
        is_softmax_twice(evidence, found[0])
    _weights(evidence, found[0])
    _feedback(evidence, found)
    pairs = [(a, b) for a, b in combinations(found, 2) if _opening(a)[0] == _opening(b)[0] != ()]
    if evidence.covers("noise while sampling", pairs and not evidence.has("stale-cache")):
        any(_noise(evidence, *pair) for pair in pairs)


def _weights(evidence: Evidence, sample: Specimen) -> None:
    episode, count, updates = sample.episode, sample.weights.count, evidence.updates
    if not updates or episode.index < len(evidence.history) or not len(sample.graph.operations):
        return
    trained, first = updates[-1]["updated"], updates[0]["data"]
    data, node = sample.graph.data[:count], int(sample.graph.operations[0])
    if len(data) != len(trained) or np.array_equal(trained, first):
        return
    at = next((line for _, line in sample.stack(node)), None)
    if not (sample.graph.operands < count).any():
        data = sample.graph.data[sample.first_made : node][:count]  # what it has just made
        if np.isin(trained, sample.graph.data[count:]).mean() > 0.5:
            return  # a copy, as from a checkpoint
        if len(data) < count or np.allclose(np.sort(data), np.sort(trained), 0, 1e-3):
            message = "sampling reads none of the weights that were trained: is it another model?"
            evidence.report("untrained-sampling", "warning", at, message, sample.goto(node))
            return
        at = next((line for _, line in sample.stack(sample.first_made)), at)
    if np.array_equal(data, first) or abs(np.corrcoef(data, trained)[0, 1]) < 4 / count**0.5 < 0.5:
        param = int(abs(data - trained).argmax())
        message = (
            f"sampling uses weights that were made anew: training left "
            f"{evidence.weight_name(param)} at {trained[param]:.4g}, and its stand-in is "
            f"{data[param]:.4g}"
        )
        evidence.report("untrained-sampling", "error", at, message, sample.goto(node))


def _feedback(evidence: Evidence, found: list[Specimen]) -> None:
    longest = max(found, key=lambda one: len(one.episode.draws))
    episode = longest.episode
    read = {token for one in found for anatomy in one.episode.anatomies for token in anatomy.tokens}
    ignored = sum(draw.given for one in found for draw in one.episode.draws)
    if ignored >= 3 and len(read) == 1:
        message = "the token that is drawn is never fed back: every position reads the same one"
        at = next((line for _, line in episode.trace.stack(episode.draws[0].mark)[-1:]), None)
        goto = longest.goto(episode.draws[0].frontier)
        evidence.report("no-context", "error", at, message, goto)


def _opening(sample: Specimen) -> tuple[tuple[int, ...], slice]:
    """The tokens that it reads before its first draw, and the nodes that make their logits."""
    anatomy, frontier = sample.episode.anatomies[0], sample.episode.draws[0].frontier
    count = sum(start < frontier for start in anatomy.position_starts)
    if not count or not anatomy.linears[count - 1]:
        return (), slice(0)
    end = int(anatomy.linears[count - 1][-1].output[-1]) + 1
    return tuple(anatomy.tokens[:count]), slice(anatomy.position_starts[0], end)


def _noise(evidence: Evidence, one: Specimen, other: Specimen) -> bool:
    """With the same weights and the same tokens, two samples must compute the same numbers."""
    count = one.weights.count
    if not np.array_equal(one.graph.data[:count], other.graph.data[:count]):
        return False
    spans = _opening(one)[1], _opening(other)[1]
    a, b = one.graph.data[spans[0]], other.graph.data[spans[1]]
    size = min(len(a), len(b))
    if np.isclose(a[-1], b[-1], 1e-9, 1e-12) or not (differs := a[:size] != b[:size]).any():
        return False
    place = int(differs.argmax())
    node = spans[0].start + place
    drops = a[place] * b[place] == 0 or len(a) != len(b)
    message = (
        f"{'dropout' if drops else 'noise'} is still on while sampling: with the same weights and "
        f"tokens, this gives {a[place]:.4g} in sample {one.number} and {b[place]:.4g} in "
        f"sample {other.number}. Turn it off once training ends"
    )
    severity: Severity = "error" if drops else "warning"
    evidence.report("noisy-sampling", severity, one.line(node), message, one.goto(node + 1))
    return True
