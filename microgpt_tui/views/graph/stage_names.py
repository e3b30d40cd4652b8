"""Telling apart nodes that share a name, by their stages."""

from collections import Counter
from collections.abc import Iterable

from ...engine.recording.anatomy import StageKind
from ...engine.recording.episode import Episode
from ...engine.recording.labels import name, place

SHORT = {StageKind.EMBEDDING: "embed", StageKind.ATTENTION: "attn"}


def _stage_name(episode: Episode, node: int) -> str:
    anatomy = episode.document_of(node).anatomy
    if (position := anatomy.position_of(node)) is None:
        return ""
    for kind, layer, _, repeat in anatomy.stages[anatomy.stage_of(position, node) :][:1]:
        name = SHORT.get(kind, kind) + f" {layer}" * (layer is not None and anatomy.layers > 1)
        return name + f" ({repeat + 1})" * bool(repeat)
    if anatomy.logits is None or node <= anatomy.logits[position].max():
        return "logits" * (anatomy.logits is not None)
    return "probs" if episode.is_sample else "loss"


def qualifiers(episode: Episode, nodes: Iterable[int]) -> dict[int, str]:
    """For nodes of one position that share a name: the stage and, where that is shared too, the
    helper that made each."""
    names = {node: (name(episode, node), place(episode, node).position) for node in nodes}
    counts = Counter(names.values())
    shared = (node for node, key in names.items() if key[0] and counts[key] > 1)
    found = {node: _stage_name(episode, node) for node in shared}
    staged = Counter((names[node], stage) for node, stage in found.items())
    return {
        node: f"{stage} {_helper(episode, node)}".strip()
        if staged[names[node], stage] > 1
        else stage
        for node, stage in found.items()
    }


def _helper(episode: Episode, node: int) -> str:
    """The function that made a named node, unless that is the one that named it."""
    trace, mark = episode.trace, int(episode.origin[node])
    inner = (trace.calls[call] for call, _ in trace.stack(mark) if call > trace.names[mark].call)
    return next((call.function for call in inner if call.function.isidentifier()), "")
