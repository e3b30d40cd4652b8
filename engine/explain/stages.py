"""A stage of the model in words: what it did with this token, or with the gradient."""

from ..analysis.grains import StageWork, outline_of
from ..analysis.operations import OpKind
from ..analysis.sizes import size_of
from ..recording.anatomy import StageKind
from ..recording.episode import Phase
from ..recording.moment import Moment
from ..text import number
from .explanation import Explanation, compose, quoted_token, short_name
from .parts import Part
from .update import explain_matrices
from .vectors import CHAIN, SIZE, VectorWords, explain_vector, share

TITLES: dict[StageKind | None, str] = {
    StageKind.EMBEDDING: "embedding",
    StageKind.ATTENTION: "attention",
    StageKind.MLP: "MLP",
    StageKind.HEAD: "prediction",
    StageKind.LOSS: "loss",
    None: "model",
}
STORIES: dict[StageKind | None, str] = {
    StageKind.EMBEDDING: "A token is only an id, so the model looks up a learned vector for it. "
    "That vector starts the residual stream, which every later stage reads and adds to.",
    StageKind.ATTENTION: "Each head compares this position's query with the key of every position "
    "read so far, and blends their values by how well they agree. It is the only place where one "
    "position learns anything about another. What the heads gather is added to the stream.",
    StageKind.MLP: "The MLP works on one position alone. Each unit tests the stream for a pattern, "
    "and adds its own vector to the stream according to how well that matches.",
    StageKind.HEAD: "The stream is compared with a learned vector for each token, which scores "
    "that token as the next. Softmax turns the scores into probabilities.",
}


def explain_stage(moment: Moment) -> Explanation:
    assert moment.node is not None
    outline = outline_of(moment.episode)
    if moment.phase is Phase.ADAM:
        owner = outline.owners[moment.episode.parameters.locate(moment.node)[0]]
        return explain_matrices(moment, [name for name, o in outline.owners.items() if o == owner])
    work = outline.stage_of[outline.op_at(moment)]
    if work.kind not in STORIES or work.position is None:
        return explain_vector(moment)
    said = [VectorWords(moment, op) for op in work.ops]
    episode = said[0].episode
    token = quoted_token(episode, episode.anatomy.tokens[work.position])
    layer = f" in layer {work.layer}" * (work.layer is not None and episode.anatomy.layers > 1)
    where = f"{TITLES[work.kind]}{layer} for {token}"
    title = where[0].upper() + where[1:]
    begun = [it for it in said if it.op.first < moment.frontier]
    lines = list(dict.fromkeys(it.formula for it in begun[:24]))
    story = STORIES[work.kind]
    if moment.phase is Phase.BACKWARD:
        what = f"Back through the {where}: {_gradient(work, said)}."
        return compose(what, "", lines, CHAIN, story, SIZE)
    if not said[-1].made:
        return compose(f"{title} is under way: {begun[-1].formula}.", "", lines, story)
    return compose(f"{title}: {_result(work, said)}.", "", lines, story, SIZE)


def _result(work: StageWork, said: list[VectorWords]) -> str:
    def of(kind: OpKind) -> list[VectorWords]:
        return [it for it in said if it.op.kind is kind]

    last = said[-1]
    if work.kind is StageKind.EMBEDDING:
        both = any(it.part is Part.EMBEDDING for it in said)
        source = f"what it is, plus where it stands (position {work.position}), " * both
        return f"{source or 'it '}becomes {last.name}, a vector of {len(last.result)} numbers"
    if work.kind is StageKind.HEAD:
        clauses = [it.outcome for it in of(OpKind.PROBS)[-1:] or [last]]
        if last.part is Part.SURPRISE and last.target is not None:
            truth, chance = quoted_token(last.episode, last.target), last.target_chance or 0
            is_favourite = chance == of(OpKind.PROBS)[-1].result.max()
            answer = (
                "that is right" if is_favourite else f"the answer, {truth}, had {share(chance)}"
            )
            clauses.append(f"{answer}, and the loss is {number(last.result[0], 3)}")
        return "; ".join(clauses)
    heads = of(OpKind.WEIGHTS)
    inside = [max(heads, key=lambda it: it.result.max())] if heads else of(OpKind.ACTIVATION)
    clauses = [it.outcome for it in inside if heads or it.part is Part.RELU]
    if last.op.kind is OpKind.RESIDUAL:
        added = max(last.inputs, key=lambda nodes: nodes.max())
        size, whole = (number(size_of(v), 2) for v in (last.moment.data(added), last.result))
        clauses.append(f"it adds a vector of size {size} to {last.name}, now of size {whole}")
    return "; ".join(clauses or [last.outcome])


def _gradient(work: StageWork, said: list[VectorWords]) -> str:
    last, moment = said[-1], said[-1].moment
    matrices = [it.op.matrix for it in said if it.op.matrix]
    if work.kind is StageKind.EMBEDDING:
        rows = (pair for it in said for pair in zip(it.input_names, it.inputs))
        names = [name for name, nodes in rows if last.table_of(nodes)]
        return f"the gradient ({last.gradient(last.op.result)}) ends in {_and(names or ['it'])}"
    shares = f"{_and([short_name(name) for name in matrices])} take" + "s" * (len(matrices) == 1)
    passing = f"{shares} a share of the gradient" if matrices else "the gradient passes"
    logits = last.episode.anatomy.logits
    if work.kind is not StageKind.HEAD or logits is None:
        return f"{passing} ({last.gradient(last.op.result)})"
    grads = moment.grad_values(logits[work.position])
    if last.target is not None and (grads < 0).nonzero()[0].tolist() == [last.target]:
        truth = quoted_token(last.episode, last.target)
        return f"the loss would fall if {truth} scored higher and the rest lower; {passing}"
    return f"{passing} ({last.gradient(logits[work.position])})"


def _and(names: list[str]) -> str:
    names = names if len(names) <= 4 else [*names[:3], f"{len(names) - 3} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), "".join(names[-1:])]))
