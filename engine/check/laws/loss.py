"""The loss is minus the log-probability of the next token, from one softmax, and starts near ln V.

For such a loss the gradient at the scores is c × (p − 1 at the target), with c > 0. So the
gradient tells the target and the form of the loss, however the script spells them.
"""

import math
from collections import defaultdict
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ...arrays import Floats
from ...capture.messages import SourceLine
from ...recording.anatomy import Anatomy
from ...recording.kinds import log_sum_exp
from ...recording.vectors import Softmax
from ...text import token_text
from .. import lines
from ..evidence import Evidence, Specimen
from ..verdict import Severity
from .attention import looks_ahead

ENOUGH = 3
"""A pattern counts once it has held at this many positions."""
OFFSETS = {0: "the token that it has just read", 2: "the token two ahead", -1: "the token before"}


class Prediction(NamedTuple):
    specimen: Specimen
    softmax: Softmax
    target: int
    factor: float
    surprise: float

    @property
    def loss_node(self) -> int:
        """The first that picks out the target."""
        specimen, softmax = self.specimen, self.softmax
        picked = softmax.probs[self.target]
        users = specimen.users_of(picked if picked >= 0 else softmax.scores[self.target])
        users = users[specimen.reached[users]]
        return int(users[0 if picked >= 0 else -1]) if len(users) else softmax.node

    @property
    def line(self) -> SourceLine | None:
        return self.specimen.line_beside(self.loss_node, int(self.softmax.scores[self.target]))

    @property
    def goto(self) -> str:
        return self.specimen.goto(self.loss_node)


def outputs(specimen: Specimen) -> list[Softmax]:
    """The softmaxes over tokens: those as wide as the last. A router's comes sooner."""
    found = specimen.parts[1]
    return [one for one in found if len(one.scores) == len(found[-1].scores) > 1]


def is_softmax_twice(evidence: Evidence, specimen: Specimen) -> bool:
    found, data = outputs(specimen), specimen.graph.data
    base = specimen.vectors.base
    for first, second in pairwise(found):
        scores, probs = data[second.scores], data[first.probs]
        is_fed = (base[second.scores] == base[first.probs]).all()
        if first.probs.min() >= 0 and is_fed and np.allclose(scores / scores.sum(), probs):
            largest = np.exp(scores.max() - log_sum_exp(scores))
            message = (
                "softmax is applied to what are already probabilities, which flattens them: the "
                f"largest goes from {probs.max():.3g} to {largest:.3g}"
            )
            at = specimen.line_beside(second.node, first.node)
            evidence.report("softmax-twice", "error", at, message, specimen.goto(second.node))
            return True
    return False


def predictions(evidence: Evidence) -> None:
    whole = evidence.whole
    if whole and is_softmax_twice(evidence, whole[0]):
        evidence.unchecked += "the targets", "looking ahead"
        return
    found = [p for one in whole for softmax in outputs(one) if (p := _prediction(one, softmax))]
    if evidence.covers("the form and first size of the loss", found):
        _form(evidence, found)
        _first_loss(evidence, [p for p in found if p.specimen is found[0].specimen])
        _dropped(evidence, found[0].specimen)
    documents: dict[Anatomy, dict[int, list[Prediction]]] = defaultdict(lambda: defaultdict(list))
    for one in found:
        anatomy = one.specimen.episode.document_of(one.softmax.node).anatomy
        if (position := anatomy.position_of(int(one.softmax.scores[0]))) is not None:
            documents[anatomy][position].append(one)
    is_next = _targets(evidence, documents)
    evidence.covers("the targets", is_next is not None)
    if evidence.covers("looking ahead", is_next and any(one.parts[0] for one in whole)):
        for anatomy, scored in documents.items():
            if looks_ahead(evidence, scored[min(scored)][0].specimen, anatomy, sorted(scored)):
                break


def _prediction(specimen: Specimen, softmax: Softmax) -> Prediction | None:
    scores, grad = specimen.graph.data[softmax.scores], specimen.true_grad[softmax.scores]
    surprises = log_sum_exp(scores) - scores
    probs = np.exp(-surprises)
    for target in np.argsort(-abs(grad), kind="stable")[:2].tolist():
        shape: Floats = probs - (np.arange(len(probs)) == target)
        factor = grad[target] / shape[target]
        is_read = len(probs) > 2 or specimen.reached[softmax.probs[target]]  # two would both fit
        if factor and is_read and abs(grad - factor * shape).max() < 1e-5 * abs(grad[target]):
            return Prediction(specimen, softmax, target, factor, surprises[target])
    return None


def _form(evidence: Evidence, found: list[Prediction]) -> None:
    first = found[0]
    own = [p for p in found if p.specimen is first.specimen]
    factors, probs = np.array([p.factor for p in own]), np.exp([-p.surprise for p in own])
    loss = first.specimen.graph.data[first.specimen.episode.loss]
    if len(own) >= ENOUGH and np.ptp(probs) > 1e-4 * probs.max() and _is_constant(factors / probs):
        message = (
            f"the loss takes the target's probability, {probs[0]:.4g}, without its logarithm, so "
            "the worst predictions get the least gradient"
        )
        evidence.report("wrong-loss", "error", first.line, message, first.goto)
    elif all(p.factor < 0 for p in found) and _is_constant(factors) and loss < 0:
        evidence.maximised = first.line, first.goto


def _is_constant(numbers: Floats) -> bool:
    return bool(np.ptp(numbers) <= 1e-5 * abs(numbers).max())


def _first_loss(evidence: Evidence, first: list[Prediction]) -> None:
    specimen, size = first[0].specimen, len(first[0].softmax.scores)
    loss, even = float(np.mean([p.surprise for p in first])), math.log(size)
    if evidence.history and np.isclose(abs(evidence.history[0].finished.loss or 0), loss, 0.1):
        evidence.even_loss = even
    if loss > even + 1 and len(first) >= ENOUGH - 1:
        head = specimen.vectors.source(int(first[0].softmax.scores[0]))
        name = head.matrix if head else next(iter(specimen.weights), "")
        nodes = specimen.weights.get(name)
        spread = f"; {name} starts with spread {specimen.graph.data[nodes].std():.2g}" * bool(name)
        message = (
            f"the first loss is {loss:.3g} a token, where an even guess gives ln {size} = "
            f"{even:.3g}: the weights start too large{spread}"
        )
        at = next(iter(evidence.born(name)), None)
        is_gpt = specimen.episode.anatomy.positions > 0
        severity: Severity = "error" if is_gpt and loss > 2 * even + 1 else "warning"
        evidence.report("bad-start", severity, at, message, first[0].goto)


def _dropped(evidence: Evidence, specimen: Specimen) -> None:
    losses = specimen.episode.anatomy.position_losses
    if losses is None or len(losses) < ENOUGH or losses.min() < 0:
        return
    if specimen.reached[losses].sum() == 1:
        message = f"{len(losses)} positions each work out a loss, and only one is used"
        at, goto = specimen.line(specimen.episode.loss or 0), specimen.goto(int(losses[0]))
        evidence.report("wrong-loss", "warning", at, message, goto)


def _targets(
    evidence: Evidence, documents: dict[Anatomy, dict[int, list[Prediction]]]
) -> bool | None:
    """Whether they are the next tokens. None if they follow no pattern, as in another task."""

    def pairs(offset: int) -> list[tuple[int, list[Prediction]]]:
        return [
            (anatomy.tokens[position + offset], own)
            for anatomy, scored in documents.items()
            for position, own in scored.items()
            if 0 <= position + offset < anatomy.positions
        ]

    def holds(offset: int, shift: int = 0) -> bool:
        found = pairs(offset)
        fits = all(any(p.target == token + shift for p in own) for token, own in found)
        return fits and len(found) >= (1 if (offset, shift) == (1, 0) else ENOUGH)

    if holds(1):
        return True
    patterns = [what for offset, what in OFFSETS.items() if holds(offset)]
    patterns += [f"the next token's id {shift:+}" for shift in (-1, 1) if holds(1, shift)]
    if not patterns or not (wrong := [(x, own[0]) for x, own in pairs(1) if own[0].target != x]):
        return None
    following, one = wrong[0]
    vocabulary = one.specimen.episode.vocabulary
    message = (
        f"each position is trained to predict {patterns[0]}, not the next one: here the target "
        f"is {token_text(vocabulary, one.target)!r}, "
        f"and the next is {token_text(vocabulary, following)!r}"
    )
    at = one.line and lines.target_line(one.line)
    evidence.report("wrong-target", "error", at, message, one.goto)
    return False
