"""A vector operation in words: what it made, or what gradient came back through it."""

from functools import cached_property

import numpy as np

from ..analysis.cross_entropy import is_mean, is_surprise
from ..analysis.grains import EMBEDDINGS, outline_of
from ..analysis.operations import OpKind, VectorOp, inputs_of, product_of, vector_name
from ..analysis.sizes import size_of
from ..arrays import Floats, Ints
from ..recording.backward import Status
from ..recording.episode import Phase
from ..recording.moment import Moment
from ..recording.names import Weight
from ..text import counted, number
from .explanation import Explanation, clipped, compose, in_own_names, quoted_token, short_name
from .parts import Part, product_part
from .update import explain_matrices

SHOWN = 8
"""How many of a vector's numbers are written out."""
SIZE = "A vector's size here is its root mean square: about how large a typical entry is."
CHAIN = (
    "An entry's gradient says how fast the loss rises as that entry does. Each operation takes the "
    "gradient of its result, and works out from it the gradient of what it read."
)
PARTS = {
    OpKind.SCORES: Part.ATTENTION_LOGIT,
    OpKind.WEIGHTS: Part.ATTENTION_SOFTMAX,
    OpKind.BLEND: Part.HEAD_OUT,
    OpKind.RESIDUAL: Part.RESIDUAL,
    OpKind.PROBS: Part.TOKEN_SOFTMAX,
}


def share(chance: float) -> str:
    return f"{chance:.0%}" if 0.01 <= chance <= 0.99 else f"{number(100 * chance, 3)}%"


class VectorWords:
    """What can be said of one operation, as of a moment."""

    def __init__(self, moment: Moment, op: VectorOp) -> None:
        self.moment, self.op = moment, op
        self.episode = moment.episode.documents[op.document]
        self.result = moment.data(op.result)
        self.made = op.last < moment.frontier

    @cached_property
    def inputs(self) -> list[Ints]:
        return inputs_of(self.episode, self.op)

    @cached_property
    def name(self) -> str:
        return self._own_name or "result"

    @cached_property
    def _own_name(self) -> str:
        return clipped(vector_name(self.episode, self.op.result))

    @cached_property
    def input_names(self) -> list[str]:
        """One with no name, or with another's, goes by the matrix that made it."""
        names = [clipped(vector_name(self.episode, nodes)) for nodes in self.inputs]
        found = []
        for name, nodes in zip(names, self.inputs):
            if not name or names.count(name) > 1:
                maker = outline_of(self.moment.episode).op_of(last := int(nodes.max()))
                if maker.matrix and maker.last == last:
                    name = f"{clipped(short_name(maker.matrix))} out"
            found.append(name or "input")
        return found

    @cached_property
    def _given(self) -> list[Floats]:
        """The inputs as they were read, if each is as long as the finished result."""
        alike = self.made and all(len(nodes) == len(self.result) for nodes in self.inputs)
        return [self.episode.graph.data[nodes] for nodes in self.inputs] if alike else []

    def _gives(self, values: Floats) -> bool:
        with np.errstate(all="ignore"):
            return bool((abs(self.result - values) <= 1e-9 * abs(values)).all())

    @cached_property
    def is_sum(self) -> bool:
        return len(self._given) > 1 and self._gives(sum(self._given[1:], self._given[0]))

    @cached_property
    def factor(self) -> float | None:
        """The one number by which it multiplies its input, if that is all that it does."""
        if len(self._given) != 1 or len(given := self._given[0]) < 2 or not given.any():
            return None
        with np.errstate(all="ignore"):
            factor = float((self.result / given)[np.abs(given).argmax()])
            return factor if self._gives(given * factor) else None

    @cached_property
    def part(self) -> Part:
        op, anatomy = self.op, self.episode.anatomy
        if op.kind is OpKind.LINEAR:
            roles = (role.weight for name, role in anatomy.matrices if name == op.matrix)
            return product_part(anatomy, roles)
        if op.kind in PARTS:
            return PARTS[op.kind]
        if op.kind is OpKind.SURPRISE:
            is_usual = self.made and is_surprise(self.episode, op.position)
            return Part.SURPRISE if is_usual else Part.OTHER
        if op.kind is OpKind.MEAN:
            is_usual = self.made and is_mean(self.episode, [self.episode])
            return Part.MEAN_LOSS if is_usual else Part.OTHER
        if op.kind is OpKind.ACTIVATION:
            is_relu = len(self._given) == 1 and self._gives(np.maximum(self._given[0], 0))
            return Part.RELU if is_relu else Part.OTHER
        if self.factor and anatomy.scaled is not None and op.last in anatomy.scaled:
            return Part.TEMPERATURE
        if self.factor and abs(size_of(self.result) - 1) < 0.05:
            return Part.RMSNORM
        embeds = self.is_sum and {*map(self.table_of, self.inputs)} == EMBEDDINGS
        return Part.EMBEDDING if embeds else Part.OTHER

    def table_of(self, nodes: Ints) -> Weight | None:
        """What the matrix does that these nodes are a part of, if they are parameters."""
        parameters = self.episode.parameters
        if not 0 <= nodes[0] < parameters.count:
            return None
        role = self.episode.anatomy.roles.get(parameters.locate(int(nodes[0]))[0])
        return role.weight if role else None

    @property
    def target(self) -> int | None:
        targets, at = self.episode.anatomy.targets, self.op.position
        return None if targets is None or at is None or self.episode.is_sample else targets[at]

    @property
    def target_chance(self) -> float | None:
        probs, target = self.episode.anatomy.probs, self.target
        if probs is None or target is None:
            return None
        return self.moment.value(int(probs[self.op.position, target]))

    @cached_property
    def formula(self) -> str:
        """Such as `q = attn_wq × x`."""
        op, names = self.op, self.input_names
        if op.kind is OpKind.LINEAR:
            right = f"{clipped(short_name(op.matrix))} × {names[0]}"
        elif op.kind is OpKind.SCORES:
            right = f"{names[0]} against each key"
        elif op.kind is OpKind.BLEND:
            right = f"the values, blended by {names[0]}"
        elif op.kind in (OpKind.WEIGHTS, OpKind.PROBS):
            right = f"softmax({', '.join(names)})"
        elif self.is_sum or op.kind is OpKind.RESIDUAL:
            right = " + ".join(names)
        elif self.part is Part.SURPRISE:
            right = f"−ln {names[0]}" + (f"[{self._token(self.target)}]" * ("[" not in names[0]))
        elif self.part is Part.MEAN_LOSS:
            right = "the mean over the positions"
        elif self.part in (Part.RMSNORM, Part.RELU):
            right = f"{self.part.name.lower()}({names[0]})"
        elif self.factor is not None:
            right = f"{names[0]} × {number(self.factor)}"
        else:
            return self.name + f", from {' and '.join(names)}" * bool(names)
        return f"{self.name} = {right}" if self._own_name else right

    def _token(self, token: int | None) -> str:
        return "" if token is None else quoted_token(self.episode, token)

    def key_name(self, position: int) -> str:
        tokens = self.episode.anatomy.tokens
        known = position < len(tokens)
        return f"{self._token(tokens[position])} at {position}" if known else f"entry {position}"

    @property
    def outcome(self) -> str:
        """What is worth knowing about the result, as a clause."""
        op, result = self.op, self.result
        if not self.made:
            done = int(self.moment.exists(op.result).sum())
            return f"{done} of its {counted(len(result), 'number')} worked out so far"
        if np.isnan(result).all():
            return "none of it is a number"
        top, head = int(np.nanargmax(result)), f"head {op.head[1]}" if op.head else ""
        if op.kind in (OpKind.SCORES, OpKind.WEIGHTS) and len(result) == 1:
            return f"{head} has only this position to look at"
        if op.kind is OpKind.SCORES:
            return f"{head} scores {self.key_name(top)} highest, with {number(result[top], 3)}"
        if op.kind is OpKind.WEIGHTS:
            return f"{head} gives most, {share(result[top])}, to {self.key_name(top)}"
        if op.kind is OpKind.PROBS:
            return f"the likeliest next token is {self._token(top)}, at {share(result[top])}"
        if self.part is Part.SURPRISE:
            chance = share(self.target_chance or 0)
            return f"{self._token(self.target)} came next and had {chance}: {number(result[0])}"
        if self.part is Part.LOGIT:
            return f"{self._token(top)} scores highest, with {number(result[top], 3)}"
        if self.part is Part.RELU:
            return f"{np.count_nonzero(result)} of {counted(len(result), 'unit')} are on"
        if len(result) == 1:
            return f"it comes to {number(result[0])}"
        size = number(size_of(result), 3)
        if len(self._given) == 1 and op.input is None:
            return f"the size goes from {number(size_of(self._given[0]), 3)} to {size}"
        return f"{len(result)} numbers, of size {size}"

    def gradient(self, nodes: Ints) -> str:
        """Such as `size 0.031 so far`."""
        nodes = nodes[nodes >= 0]
        grads = self.moment.grads(nodes, cleared=False)
        if not (grads.status != Status.UNREACHED).any():
            return "none yet"
        partial = " so far" * bool((grads.status != Status.FINAL).any())
        if len(nodes) == 1:
            return number(grads.value[0], 3) + partial
        return f"size {number(size_of(grads.value), 3)}{partial}"


def explain_vector(moment: Moment) -> Explanation:
    assert moment.node is not None
    if moment.phase is Phase.ADAM:
        matrix = moment.episode.parameters.locate(moment.node)[0]
        return explain_matrices(moment, [matrix])
    it = VectorWords(moment, outline_of(moment.episode).op_at(moment))
    story = in_own_names(it.episode, it.part.story)
    vectors = [*zip(it.input_names, it.inputs), (it.name, it.op.result)]
    if moment.phase is not Phase.BACKWARD:
        lines = [it.formula, *(_written_out(name, moment.data(nodes)) for name, nodes in vectors)]
        why = in_own_names(it.episode, it.part.purpose)
        return compose(f"{it.formula}: {it.outcome}.", why, lines, story, SIZE)
    lines = [
        _written_out(f"{name}.grad", moment.grad_values(nodes)) for name, nodes in vectors[::-1]
    ]
    if it.op.last == moment.episode.loss and moment.event == 1:
        what = f"The backward pass starts at {it.name}, with gradient {it.gradient(it.op.result)}."
        return compose(what, "", [it.formula, *lines], CHAIN)
    if it.op.kind is OpKind.LINEAR:
        vectors.insert(0, (short_name(it.op.matrix), it.episode.parameters[it.op.matrix]))
    elif it.op.head and (product := product_of(it.episode, it.op)):
        cached = "the keys" if it.op.kind is OpKind.SCORES else "the values"
        vectors.insert(0, (cached, product.matrix))
    gains = " and ".join(f"{name} ({it.gradient(nodes)})" for name, nodes in vectors[:-1])
    what = f"Back through {it.formula}: the gradient ({it.gradient(it.op.result)}) goes on"
    what += f" to {gains}" * bool(gains)
    return compose(f"{what}.", "", [it.formula, *lines], CHAIN, story)


def _written_out(name: str, values: Floats) -> str:
    shown = [number(None if value != value else value, 3) for value in values[:SHOWN].tolist()]
    return f"{name} = [{', '.join(shown)}{', …' * (len(values) > SHOWN)}]"
