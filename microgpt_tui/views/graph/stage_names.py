"""Telling apart nodes that share a name, by their stages."""

from collections import Counter
from collections.abc import Iterable

from ...engine.analysis.stages import Stage, stage_at, stages_of
from ...engine.recording.anatomy import StageKind
from ...engine.recording.episode import Episode
from ...engine.recording.labels import name, place

SHORT: dict[str, str] = {
    StageKind.EMBEDDING: "embed",
    StageKind.ATTENTION: "attn",
    StageKind.HEAD: "logits",
}


def _stage_name(episode: Episode, stage: Stage) -> str:
    layer = f" {stage.layer}" * (stage.layer is not None and episode.anatomy.layers > 1)
    layer += f" ({stage.repeat + 1})" * bool(stage.repeat)
    return SHORT.get(stage.kind, stage.kind) + layer


def qualifiers(episode: Episode, nodes: Iterable[int]) -> dict[int, str]:
    """For nodes of one position that share a name: the stage and, where that is shared too, the
    helper that made each."""
    names = {node: (name(episode, node), place(episode, node).position) for node in nodes}
    counts, stages = Counter(names.values()), stages_of(episode)
    found = {}
    for node, key in names.items():
        if key[0] and counts[key] > 1:
            index = stage_at(episode, stages, node) if stages else None
            found[node] = "" if index is None else _stage_name(episode, stages[index])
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
