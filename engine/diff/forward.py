"""The first vector of a forward pass that differs, and the line that made it differ.

Weights are random, so a number is its own fingerprint. A vector that differs is passed over if
something worked out from it is right: the script has only taken another way to the same place.
"""

from collections import defaultdict
from itertools import pairwise

import numpy as np

from ..analysis.walks import ancestors, in_loss
from ..arrays import Floats, Ints, Mask
from ..capture.episodes import ScriptEpisode
from ..capture.messages import SourceLine
from ..recording.episode import Episode
from ..recording.graph import CONST, OP_NAMES
from ..recording.labels import label
from ..recording.moment import Moment
from ..text import token_text
from .difference import Difference, Pair, apart, pattern
from .quantities import Quantity, quantities, read_ahead
from .statements import method_line


def forward_difference(pair: Pair) -> Difference | None:
    expected, got, _, rounding = pair
    ours, theirs, every = expected.graph.data, got.graph.data, quantities(pair)

    def differs(one: Quantity) -> bool:
        return one.got is not None and bool(
            len(one.got) != len(one.expected)
            or apart(ours[one.expected], theirs[one.got], rounding).any()
        )

    live = theirs if got.loss is None else theirs[in_loss(got)]
    is_made, telling = _among(ours, live, rounding), _telling(ours)
    marks = [one.expected[telling[one.expected]] for one in every]
    anchors = [nodes for nodes in marks if len(nodes) and is_made[nodes].all()]
    inputs = [n for nodes in anchors for node in nodes for n in expected.graph.operands_of(node)]
    borne_out = ancestors(expected.graph, inputs).keys()
    doubtful = [one for one in every if not borne_out >= {*one.expected.tolist()}]
    if (found := next(filter(differs, doubtful), None)) is None:
        return None
    first = next(one for one in every if one.what == found.what and differs(one))
    assert first.got is not None and found.got is not None
    size = min(len(first.got), len(first.expected))
    wrong = apart(ours[first.expected[:size]], theirs[first.got[:size]], rounding)
    place = int(wrong.argmax()) if wrong.any() else -1  # one may have all of the other, and more
    node, twin = int(first.got[place]), int(first.expected[place])

    notes = [pattern(ours[first.expected], theirs[first.got]), *_hints(expected, got, first)]
    earlier = doubtful[: [one is found for one in doubtful].index(True)]
    earlier = [one for one in earlier if one.got is None and one.position == found.position]
    absent = [one for one in earlier if not is_made[one.expected].all()]
    notes += [f"before it, nothing in the script equals {one.what}" for one in absent[:1]]
    right = [one.got for one in every if one.got is not None and not differs(one)]
    line = _blame(got, found, _among(theirs, ours, rounding), right)
    figures = float(ours[twin]), float(theirs[node]), "; ".join(notes)
    return Difference(moment_of(got, node), line, label(got, node), first.title, *figures, node)


def moment_of(episode: Episode, node: int) -> Moment:
    start = Moment(episode, episode.first_phase, 1)
    return start.made_at(node) or start


def _among(numbers: Floats, others: Floats, rounding: float) -> Mask:
    others, slack = np.sort(others), rounding / 10 * (np.abs(numbers) + 1e-3)
    with np.errstate(invalid="ignore"):
        low, high = np.searchsorted(others, [numbers - slack, numbers + slack])
    return np.asarray(high > low)


def _telling(numbers: Floats) -> Mask:
    """Those that couldn't be come by in another way: not 0 or 1, nor an earlier node's."""
    first = np.zeros(len(numbers), bool)
    first[np.unique(numbers, return_index=True)[1]] = True
    return first & (np.abs(numbers - numbers.round()) > 1e-6)


def _hints(expected: Episode, got: Episode, found: Quantity) -> list[str]:
    ours, theirs, at = expected.anatomy.targets, got.anatomy.targets, found.position
    if at is None and len(got.anatomies) != len(expected.anatomies):
        return [f"the script's is over {len(got.anatomies)} documents"]
    if found.what == "the loss" and at is not None and ours and theirs and ours[at] != theirs[at]:
        taken, due = (token_text(got.vocabulary, targets[at]) for targets in (theirs, ours))
        return [f"it takes the probability of {taken}, where {due} is expected"]
    if read_ahead(got) > read_ahead(expected):
        return ["the script has read the whole document once already"]
    if (count := got.anatomy.positions) != expected.anatomy.positions:
        return [f"the script reads {count} positions, not {expected.anatomy.positions}"]
    return []


def _blame(
    got: ScriptEpisode, found: Quantity, is_shared: Mask, right: list[Ints]
) -> SourceLine | None:
    """`is_shared` marks the script's nodes whose number the other model has too."""
    assert found.got is not None
    graph = got.graph

    def stack(node: int) -> list[tuple[str, SourceLine]]:
        frames = got.trace.stack(int(got.origin[node]))
        return [(got.trace.calls[call].function, SourceLine(*site[:2])) for call, site in frames]

    is_plain = np.isin(graph.data, (0, 1))  # which says nothing of what it was made from
    is_stray = (~is_shared | is_plain) & (graph.op > CONST)
    behind = ancestors(graph, found.got.tolist(), is_stray.item)
    made_here = got.parameters.count + got.older
    node = next((node for node in behind if node >= made_here and not is_plain[node]), None)
    if node is None:  # right numbers, in the wrong place
        made = stack(int(found.got.max()))
        read = made if found.reader is None else stack(found.reader)
        lines = [ours[1] for ours, theirs in zip(read, made) if ours != theirs]
        lines += [line for _, line in (made or read)[-1:]]
        return next(iter(lines), None)

    is_miscomputed = graph.op[node] >= len(OP_NAMES) and graph.op_name(node) in OP_NAMES
    if is_miscomputed and (line := method_line(got, node)):
        return line
    # A function that was right when called from elsewhere isn't at fault: its caller is.
    callers = defaultdict(set)
    for last in (int(nodes.max()) for nodes in right):
        if abs(graph.data[last]) not in (0, 1):
            for (_, caller), (function, _) in pairwise(stack(last)):
                callers[function].add(caller)
    frames = stack(node)
    for (_, caller), (function, _) in pairwise(frames):
        if callers[function] and caller not in callers[function]:
            return caller
    return frames[-1][1] if frames else None
