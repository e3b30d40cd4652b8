"""The vector operations in a graph of scalars: dot products, matrix products and softmaxes."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ..arrays import Ints, Mask
from ..lazy import lazy
from .graph import ADD, EXP, LOG, MUL, PARAM, Graph
from .kinds import DOT, LOG_SUM_EXP, SOFTMAX, SUB, kinds_of, log_sum_exp
from .parameters import Parameters


class Dots(NamedTuple):
    """Every sum of products, a lone product included. Dot i has terms start[i] to start[i + 1]."""

    result: Ints
    """With its bias, if it has one."""
    weighted: Mask
    """One of its vectors is made of parameters."""
    start: Ints
    factors: Ints
    """[2, term]"""
    product: Ints
    """By term; −1 where one operation works out the whole dot product."""

    def terms(self, dots: Ints) -> Ints | None:
        """[dot, term], if they are equally long."""
        first = self.start[dots]
        lengths = self.start[dots + 1] - first
        return first[:, None] + np.arange(lengths[0]) if (lengths == lengths[0]).all() else None


class Linear(NamedTuple):
    """A matrix times a vector."""

    matrix: str
    input: Ints
    output: Ints
    depth: int
    """The most matrices on any path to its output, itself included."""


class Softmax(NamedTuple):
    """With −1 for each node that a script does without."""

    scores: Ints
    """Before the largest is taken off."""
    exps: Ints
    total: int
    probs: Ints
    node: int
    """One of its own operations, made once all the scores have been read."""


class Vectors:
    """Arrays are by node. `kernels/structure.py` says what they hold."""

    def __init__(self, graph: Graph, parameters: Parameters) -> None:
        from .kernels.structure import find_bases, find_dots, find_softmaxes

        self.graph, self.parameters, size = graph, parameters, len(graph)
        self.kind = kinds_of(graph)
        self.edges = graph.start.astype(np.int32, copy=False), np.asarray(graph.operands, np.int32)
        self.base, self.group, self._share, self._into = np.full((4, size), -1, np.int32)
        self.uses, self._length, self.depth = np.zeros((3, size), np.int32)
        self._weighted = np.zeros(size, bool)
        find_bases(self.kind, *self.edges, self.base, self.uses)
        arrays = self.kind, *self.edges, graph.data, self.base
        find_softmaxes(*arrays, self.group, self._share)
        self._length[self._share[self._share >= 0]] = -1
        find_dots(*arrays, self.uses, self._length, self._weighted, self._into, self.depth)
        self.dots = self._dots()
        self.dot_of = np.full(size + 1, -1, np.int32)
        """The dot that a node is the result of. Index −1 gives −1."""
        self.dot_of[self.dots.result] = np.arange(len(self.dots.result))
        # A sum that begins at 0 has the base of its first term: make that the whole dot product.
        self.base = np.where(self.base < 0, -1, self._into[self.base])

    def operand(self, nodes: Ints, which: int) -> Ints:
        """Each node's first (0) or last (−1) operand."""
        return self.graph.operands[self.graph.start[nodes - which] + which]

    def are_dots_of_inputs(self, nodes: Ints) -> Mask:
        """Whether each is a dot product with no parameter in it, perhaps scaled or shifted."""
        base = self.base[nodes]
        return (self.dot_of[base] >= 0) & ~self._weighted[base]

    def _dots(self) -> Dots:
        nodes = np.flatnonzero(self._length)
        results = nodes[self._into[nodes] == nodes]
        leaves = nodes[self.kind[nodes] != ADD]
        leaves = leaves[np.argsort(self._into[leaves], kind="stable")]
        lengths, kind = self._length[leaves], self.kind[leaves]
        first, gap, products = self.graph.start[leaves], np.int32(1), leaves
        if (kind != MUL).any():
            within = np.arange(lengths.sum()) - np.repeat(lengths.cumsum() - lengths, lengths)
            halves = np.repeat(kind == DOT, lengths)
            first = np.repeat(first, lengths) + np.where(halves, within, 2 * within)
            gap = np.where(halves, np.repeat(lengths, lengths), 1)  # type: ignore[assignment]
            products = np.repeat(np.where(kind == MUL, leaves, -1), lengths)
        factors = np.stack([self.graph.operands[first], self.graph.operands[first + gap]])
        start = np.append(0, self._length[results].cumsum())
        return Dots(results, self._weighted[results], start, factors, products.astype(np.int32))

    @lazy
    def linears(self) -> list[Linear]:
        """Runs of dot products that take the same vector, and weights from the same matrix."""
        dots, parameters = self.dots, self.parameters
        found = np.flatnonzero(dots.weighted)
        left, right = dots.factors[:, dots.start[found]]
        side = (self.kind[self.base[left]] == PARAM).astype(int)
        inputs, weights = np.where(side, right, left), np.where(side, left, right)
        real = self.depth[dots.result[found]] > self.depth[inputs]  # a gain adds no depth
        found, side, inputs, weights = found[real], side[real], inputs[real], weights[real]
        names, matrix = list(parameters), parameters.matrix_of(self.base[weights])
        # A script may keep each row in an object of its own.
        is_row = np.array([nodes.ndim < 2 for nodes in parameters.values()], bool)
        owner = np.where(is_row[matrix], -1, matrix)
        changes = np.diff(inputs, prepend=-1) | np.diff(owner, prepend=-2)
        bounds = [*np.flatnonzero(changes).tolist(), len(found)]
        outputs = dots.result[found]
        return [
            Linear(
                names[matrix[first]],
                dots.factors[side[first], dots.start[found[first]] : dots.start[found[first] + 1]],
                outputs[first:end],
                int(self.depth[outputs[first]]),
            )
            for first, end in pairwise(bounds)
        ]

    @lazy
    def softmaxes(self) -> list[Softmax]:
        return sorted([*self._spelt_out(), *self._fused()], key=lambda softmax: softmax.node)

    def _spelt_out(self) -> list[Softmax]:
        """Exponentials whose total divides them, or has its logarithm taken."""
        every = np.flatnonzero(self.kind == EXP)
        exps = every[np.argsort(self.group[every], kind="stable")]
        groups, firsts, sizes = np.unique(self.group[exps], return_index=True, return_counts=True)
        if not len(exps):
            return []
        totals = np.zeros(len(self.graph), np.int32)
        members = np.flatnonzero(self.group >= 0)
        totals[self.group[members]] = members
        scores, shares = self._unshifted(self.operand(exps, 0), firsts, sizes), self._share[exps]
        logged = set(self.group[self.base[self.operand(np.flatnonzero(self.kind == LOG), 0)]])
        # A lone exponential is more likely part of a sigmoid, unless its score is a q · k.
        wanted = (sizes > 1) | self.are_dots_of_inputs(scores[firsts])
        found = []
        for group, first, size in zip(*(x[wanted].tolist() for x in (groups, firsts, sizes))):
            own, total = slice(first, first + size), int(totals[group])
            probs: Ints = shares[own]
            if probs.max() < 0:
                if group not in logged:
                    continue
                later = every[np.searchsorted(every, total, "right") :][:size]
                probs = later if self._is_softmax(scores[own], later) else probs
            found.append(Softmax(scores[own], exps[own], total, probs, total))
        return found

    def _unshifted(self, nodes: Ints, firsts: Ints, sizes: Ints) -> Ints:
        """What each group held before one number was taken off them all."""
        adds = np.isin(self.kind[nodes], (ADD, SUB)) & (self.dot_of[nodes] < 0)
        one_edge = self.graph.start[nodes + 1] - self.graph.start[nodes] == 1
        shift = np.where(one_edge, -1, self.base[self.operand(nodes, -1)])
        shifted = adds & (shift == np.repeat(shift[firsts], sizes))
        shifted |= one_edge & (self.graph.local[self.graph.start[nodes + 1] - 1] == 1)
        whole = np.repeat(np.logical_and.reduceat(shifted, firsts), sizes)
        return np.where(whole, self.operand(nodes, 0), nodes)

    def _is_softmax(self, scores: Ints, probs: Ints) -> bool:
        z, p = self.graph.data[scores], self.graph.data[probs]
        with np.errstate(all="ignore"):
            return len(z) == len(p) and np.allclose(p, np.exp(z - log_sum_exp(z)), 1e-9, 0)

    def _fused(self) -> list[Softmax]:
        """Operations that each take all the scores."""
        graph, found = self.graph, []
        nodes = np.flatnonzero(self.kind >= SOFTMAX)
        runs = np.flatnonzero(np.diff(self.operand(nodes, -1), prepend=-1))[1:]
        for run in np.split(nodes, runs) if len(nodes) else ():
            scores = graph.operands[graph.start[run[0]] : graph.start[run[0] + 1]]
            none = np.full(len(scores), -1)
            whole = self.kind[run[0]] != LOG_SUM_EXP and len(run) == len(scores)
            found.append(Softmax(scores, none, -1, run if whole else none, int(run[0])))
        return found

    @lazy
    def linear_of(self) -> Ints:
        """By node, the index of the matrix product that it is an output of, or −1."""
        found = np.full(len(self.graph), -1, np.int32)
        for index, linear in enumerate(self.linears):
            found[linear.output] = index
        return found

    def source(self, node: int) -> Linear | None:
        """The matrix product that a node comes from, going back by each first input."""
        while node >= self.parameters.count and self.linear_of[node] < 0:
            inputs = (n for n in self.graph.operands_of(node) if self.depth[n] == self.depth[node])
            node = next((n for n in inputs if self.base[n] >= 0), -1)
        return self.linears[self.linear_of[node]] if node >= self.parameters.count else None
