"""The model as a chain of stages."""

from ..recording.anatomy import Stage as Stage
from ..recording.anatomy import StageKind
from ..recording.episode import Episode
from ..recording.names import Weight

STAGE_OF = {
    Weight.TOKEN_EMBEDDING: StageKind.EMBEDDING,
    Weight.POSITION_EMBEDDING: StageKind.EMBEDDING,
    Weight.QUERY: StageKind.ATTENTION,
    Weight.KEY: StageKind.ATTENTION,
    Weight.VALUE: StageKind.ATTENTION,
    Weight.ATTENTION_OUT: StageKind.ATTENTION,
    Weight.MLP_IN: StageKind.MLP,
    Weight.MLP_OUT: StageKind.MLP,
    Weight.OUTPUT: StageKind.HEAD,
}


def stages_of(episode: Episode) -> list[Stage]:
    """Those that were found. Each but the first, head and last has a residual path around it."""
    anatomy = episode.anatomy
    stages = list(anatomy.stages)
    if anatomy.logits is not None:
        stages.append(Stage(StageKind.HEAD, None, anatomy.logits))
    if anatomy.position_losses is not None and not episode.is_sample:
        stages.append(Stage(StageKind.LOSS, None, anatomy.position_losses[:, None]))
    elif anatomy.probs is not None:
        stages.append(Stage(StageKind.PROBS, None, anatomy.probs))
    return stages


def stage_at(episode: Episode, stages: list[Stage], node: int) -> int | None:
    """Which stage makes a node, or owns a parameter."""
    if node < episode.parameters.count:
        role = episode.anatomy.roles.get(episode.parameters.locate(node)[0])
        owner = role and (STAGE_OF[role.weight], role.layer)
        return next((i for i, stage in enumerate(stages) if stage[:2] == owner), None)
    position = episode.anatomy.position_of(node)
    if position is None:
        return None
    ends = (stage.output[position].max() for stage in stages)
    return next((i for i, end in enumerate(ends) if end < 0 or node <= end), len(stages) - 1)
