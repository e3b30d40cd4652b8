"""A cache starts empty and holds one layer's rows, and attention never looks ahead."""

from itertools import pairwise

import numpy as np

from ...arrays import Ints
from ...capture.messages import SourceLine
from ...recording.anatomy import Anatomy, HeadNodes
from ...recording.vectors import Softmax
from ...text import counted, token_text
from .. import lines
from ..evidence import Evidence, Specimen


def caches(evidence: Evidence) -> None:
    if not evidence.covers("attention's caches", any(one.parts[0] for one in evidence.iterations)):
        return
    for specimens, what in (evidence.iterations, "iteration"), (evidence.samples, "sample"):
        if not (evidence.has("stale-cache") or _is_stale(evidence, specimens, what)):
            if specimens and not evidence.has("shared-cache"):
                _shared(evidence, specimens[0])
            _forgets(evidence, [one for one in specimens if one.parts[0]], what)


def _is_stale(evidence: Evidence, specimens: list[Specimen], what: str) -> bool:
    """Rows kept on purpose, as for a prompt or a memory, don't pile up from text to text."""
    widest = [_first_attention(one) for one in specimens]
    counts = [len(softmax.scores) - 1 if softmax else 0 for softmax in widest]
    starts = {tuple(one.episode.anatomies[0].tokens[:1]) for one in specimens}
    if len(counts) < 2 or any(a >= b for a, b in pairwise(counts)):
        return False
    is_carried = all(one.episode.older for one in specimens[1:])
    if not is_carried or (what == "sample" and len(starts) > 1):
        return False
    specimen, softmax = next((one, x) for one, x, n in zip(specimens, widest, counts) if x and n)
    message = (
        f"the cache isn't emptied for each {what}: the first position of {what} "
        f"{specimen.number} attends to {counted(len(softmax.scores) - 1, 'row')} left "
        "from earlier text, and they pile up. Make a new cache here"
    )
    at = _loop_start(specimen, softmax.node)
    evidence.report("stale-cache", "error", at, message, specimen.goto(softmax.node))
    return True


def _first_attention(specimen: Specimen) -> Softmax | None:
    """The first softmax, if its first score is made from a node of an earlier episode."""
    graph, count = specimen.graph, specimen.weights.count
    softmax = next((x for x in specimen.vectors.softmaxes if x.node >= specimen.first_made), None)
    if softmax is None:
        return None
    read = graph.operands[graph.start[specimen.first_made] : graph.start[softmax.scores[0] + 1]]
    return softmax if ((read >= count) & (read < specimen.first_made)).any() else None


def _loop_start(specimen: Specimen, node: int) -> SourceLine | None:
    """The first line of the outermost loop that was running."""
    for _, at in specimen.stack(node):
        if loop := lines.outer_loop(at):
            return SourceLine(at.file, loop.body[0].lineno)
    return specimen.line(node)


def _shared(evidence: Evidence, specimen: Specimen) -> None:
    for head in specimen.parts[0]:
        anatomy = specimen.episode.document_of(int(head.out[0])).anatomy
        rows = head.values[:, 0][head.values[:, 0] >= specimen.first_made]
        positions = anatomy.positions_of(rows)
        twice = [rows[positions == p] for p in positions.tolist() if p >= 0]
        if (pair := next((own[:2] for own in twice if len(own) > 1), None)) is None:
            continue
        sources = [specimen.vectors.source(int(row)) for row in pair]
        if not (sources[0] and sources[1]) or sources[0] is sources[1]:
            continue
        who = "keys and values" if sources[0].depth == sources[1].depth else "layers"
        if who != "layers" and not np.isin(head.keys, head.values).any():
            continue
        message = (
            f"{who} share one cache: a head attends to two rows of one position, made by "
            f"{sources[0].matrix} and by {sources[1].matrix}. Each needs a list of its own"
        )
        node = int(head.out[0])
        files = [*{at.file: None for _, at in specimen.stack(node)}]
        at = (who == "layers" and lines.repeated_list(files)) or _loop_start(specimen, node)
        evidence.report("shared-cache", "error", at, message, specimen.goto(node))
        return


def _forgets(evidence: Evidence, specimens: list[Specimen], what: str) -> None:
    reads = [sum(a.positions for a in one.episode.anatomies) for one in specimens]
    is_alone = all(len(head.weights) == 1 for one in specimens for head in one.parts[0])
    is_known = any(found.kind == "no-context" for found in evidence.findings)
    if max(reads, default=0) > 2 and is_alone and not is_known:
        specimen = specimens[int(np.argmax(reads))]
        first, node = (int(specimen.parts[0][i].out[0]) for i in (0, -1))
        message = (
            f"in every {what}, each position attends only to itself: is the cache made anew for "
            "each position?"
        )
        at = specimen.line_beside(node, first)
        evidence.report("no-context", "warning", at, message, specimen.goto(node))


def looks_ahead(
    evidence: Evidence, specimen: Specimen, anatomy: Anatomy, scored: list[int]
) -> bool:
    """`scored` are the positions that are asked for their next token."""
    tokens, place = [*anatomy.tokens], np.arange(anatomy.positions)
    text = [tokens[position] for position in scored]
    for start in range(scored[0] - len(text) + 1):  # the same text, read once before with no loss
        if tokens[start : start + len(text)] == text:
            place[start : start + len(text)] = scored
    for head in specimen.parts[0]:
        node = int(head.out[0])
        if specimen.episode.document_of(node).anatomy is not anatomy:
            continue
        query = anatomy.position_of(node)
        if query in scored and len(ahead := _ahead(specimen, anatomy, head, place, query)):
            row = int(head.values[ahead[0], 0])
            later = anatomy.position_of(row) or 0
            message = (
                f"position {scored.index(query)} attends to a later token, "
                f"{token_text(specimen.episode.vocabulary, tokens[later])!r}, with weight "
                f"{specimen.graph.data[head.weights[ahead[0]]]:.3g}, so the model reads its answer"
            )
            if place[later] != later:
                at = specimen.line_beside(row, node)
                message += ": this fills the cache with the whole text first"
            else:
                at = specimen.line(int(head.scores[ahead[0]]))
                message += ": later keys must be left out or masked"
            evidence.report("sees-future", "error", at, message, specimen.goto(node))
            return True
    return False


def _ahead(specimen: Specimen, anatomy: Anatomy, head: HeadNodes, place: Ints, query: int) -> Ints:
    positions = anatomy.positions_of(head.values[:, 0])
    is_felt = (specimen.graph.data[head.weights] > 1e-9) & specimen.reached[head.out[0]]
    return np.flatnonzero((positions >= 0) & (place[positions] > query) & is_felt)
