"""One node, and the part that it plays, judged by the names in the code that made it."""

import math
from functools import cached_property

from ..analysis.cross_entropy import is_mean, is_surprise
from ..analysis.figures import figures
from ..analysis.grains import EMBEDDINGS
from ..model import value as rules
from ..recording.edits import set_nodes
from ..recording.episode import Episode
from ..recording.graph import ADD, CONST, EXP, LOG, MUL, POW, RELU
from ..recording.labels import Sum, formula, label, name, place, sum_through
from ..recording.names import Variable, Weight
from ..recording.trace import Call, Marks, Name
from ..text import number
from .explanation import clipped, in_own_names
from .parts import BY_SOFTMAX_RESULT, BY_VARIABLE, Part, product_part

FARTHEST_NAME = 1024
"""How many marks ahead to look for the variable that a node is helping to compute."""
RULES = {ADD: rules.add, MUL: rules.mul, LOG: rules.log, EXP: rules.exp, RELU: rules.relu}
KINDS = {ADD: "sum", MUL: "product", POW: "power"}


def same(a: float, b: float) -> bool:
    """Equal but for rounding."""
    return a == b or math.isclose(a, b, rel_tol=1e-9, abs_tol=1e-15)


class Operation:
    def __init__(self, episode: Episode, node: int) -> None:
        graph = episode.graph
        self.episode, self.graph, self.node = episode.document_of(node), graph, node
        self.op, self.data = int(graph.op[node]), float(graph.data[node])
        self.edges, self.operands = graph.edges(node), graph.operands_of(node)
        self.inputs = [float(graph.data[operand]) for operand in self.operands]
        self.locals = [float(graph.local[edge]) for edge in self.edges]

    @cached_property
    def label(self) -> str:
        return clipped(label(self.episode, self.node))

    @property
    def title(self) -> str:
        """What a sentence calls it. A node that no variable held is also told by its kind."""
        if name(self.episode, self.node):
            return self.label
        if self.sum:
            return "the running total" + ("" if self.part is Part.OTHER else f" for {self.goal}")
        return f"the {KINDS[self.op]} {self.label}" if self.op in KINDS else self.label

    @property
    def head(self) -> str:
        """The attention head that it belongs to."""
        head = place(self.episode, self.node).head
        return "the head" if head is None else f"head {head}"

    @cached_property
    def labels(self) -> list[str]:
        """The operands'."""
        return [clipped(label(self.episode, operand, 1)) for operand in self.operands]

    @property
    def in_names(self) -> str:
        return formula(self.episode, self.node, self.labels)

    @cached_property
    def worked(self) -> str:
        """Such as `0.5 × 3`."""
        shown = [number(x) for x in self.inputs[:4]] + ["…"] * (len(self.inputs) > 4)
        if self.usual:
            shown = figures(lambda *inputs: self._by_rule(*inputs)[0], self.data, *self.inputs)
        return formula(self.episode, self.node, shown)

    @property
    def in_numbers(self) -> str:
        return f"{self.worked} = {number(self.data)}"

    @cached_property
    def usual(self) -> tuple[float, ...] | None:
        """The result and local derivatives by the built-in rule, if there is one."""
        try:
            return self._by_rule(*self.inputs)
        except (KeyError, TypeError, ValueError, ArithmeticError):
            return None

    def _by_rule(self, *inputs: float) -> tuple[float, ...]:
        if self.op == POW and (k := self.episode.exponent(self.node)) is not None:
            return math.pow(inputs[0], k), rules.power(inputs[0], k)[1]
        return RULES[self.op](*inputs)  # type: ignore[operator, no-any-return]

    @property
    def edited(self) -> bool:
        return self.node in set_nodes(self.episode.edits, self.episode.index)

    @property
    def ablated(self) -> bool:
        return self.episode.is_ablated(self.node)

    def is_constant(self, operand: int) -> bool:
        """`operand` counts among this node's own."""
        return operand < len(self.operands) and self.graph.op[self.operands[operand]] == CONST

    def divides_by(self, divisor: float) -> bool:
        return self.op == MUL and self.is_constant(1) and same(self.inputs[1] * divisor, 1)

    @cached_property
    def sum(self) -> Sum | None:
        return sum_through(self.episode, self.node)

    @property
    def terms_added(self) -> int:
        """Of the sum in which this node is a running total."""
        return self.sum.partials.index(self.node) + 1 if self.sum else 0

    @cached_property
    def call(self) -> Call | None:
        trace = self.episode.trace
        index = trace.call[self.episode.origin[self.node]]
        return trace.calls[index] if index >= 0 else None

    @property
    def argument(self) -> list[int]:
        """The vector that the running function was given first."""
        for binding in self.call.bindings[:1] if self.call else ():
            nested = binding.value.nested if isinstance(binding.value, Marks) else None
            if isinstance(nested, tuple) and nested and isinstance(nested[0], int):
                return self.episode.node_of[list(nested)].tolist()  # type: ignore[no-any-return]
        return []

    @cached_property
    def _goal(self) -> tuple[int, Name | None]:
        episode = self.episode
        first, names = int(episode.origin[self.node]), episode.trace.names
        for mark in range(first, first + FARTHEST_NAME):
            if mark in names and episode.node_of[mark] >= self.node:
                return int(episode.node_of[mark]), names[mark]
        return self.node, None

    @property
    def goal(self) -> str:
        """The next entry of a variable to be made, such as `q[3]`. It may be this node."""
        return clipped(name(self.episode, self._goal[0]) or self.label)

    @property
    def is_goal(self) -> bool:
        return self._goal[0] == self.node and self._goal[1] is not None

    @property
    def variable(self) -> str:
        """The goal's variable."""
        return self._goal[1].variable if self._goal[1] else ""

    @property
    def index(self) -> int:
        """The goal's place in its vector."""
        return self._goal[1].path[-1] if self._goal[1] and self._goal[1].path else 0

    @cached_property
    def position(self) -> int | None:
        return self.episode.anatomy.position_of(self.node)

    def roles(self, nodes: list[int]) -> set[Weight]:
        """What the matrices do that any of these nodes belong to."""
        parameters, roles = self.episode.parameters, self.episode.anatomy.roles
        names = (parameters.locate(node)[0] for node in nodes if node < parameters.count)
        return {roles[name].weight for name in names if name in roles}

    @cached_property
    def part(self) -> Part:
        function = self.call.function if self.call else ""
        if self.op == RELU:
            return Part.RELU
        if self.usual is None:
            return Part.OTHER
        if function == "rmsnorm":
            return Part.RMSNORM
        if function == "softmax" and self.call:
            result = self.episode.trace.names.get(self.call.end - 1)
            part = BY_SOFTMAX_RESULT.get(result.variable if result else "", Part.OTHER)
            anatomy = self.episode.anatomy
            found = anatomy.probs if part is Part.TOKEN_SOFTMAX else anatomy.attention
            last = self.episode.node_of[self.call.end - 1]
            return part if found is not None and last in found else Part.OTHER
        if function == "linear":
            factors = self.graph.operands_of(self.sum.terms[0]) if self.sum else self.operands
            return product_part(self.episode.anatomy, self.roles(factors))
        if self.variable in BY_VARIABLE:
            return BY_VARIABLE[self.variable]
        if self.variable == Variable.POSITION_LOSS and is_surprise(self.episode, self.position):
            return Part.SURPRISE
        if self.variable == Variable.LOSS and self._goal[0] == self.episode.loss:
            return Part.MEAN_LOSS if is_mean(self.episode, [self.episode]) else Part.OTHER
        temperature = next((draw.temperature for draw in self.episode.draws), None)
        if self.variable == Variable.SCALED and temperature and self.divides_by(temperature):
            return Part.TEMPERATURE
        if self.op == ADD and self.is_goal and self.variable == Variable.STREAM:
            return self._stream_part()
        return Part.OTHER

    @property
    def purpose(self) -> str:
        return in_own_names(self.episode, self.part.purpose)

    @property
    def story(self) -> str:
        return in_own_names(self.episode, self.part.story)

    @property
    def next_token(self) -> int | None:
        """The token that follows this position in the text."""
        tokens = self.episode.tokens
        following = len(tokens) if self.position is None else self.position + 1
        return tokens[following] if following < len(tokens) else None

    def _stream_part(self) -> Part:
        if self.roles(self.operands) == EMBEDDINGS:
            return Part.EMBEDDING
        anatomy, position = self.episode.anatomy, self.position
        carried = position is not None and any(
            self.operands[1] in nodes[position] for nodes in anatomy.stream.values()
        )
        return Part.RESIDUAL if carried else Part.OTHER
