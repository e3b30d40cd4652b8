"""Trying out the script's Value class, to learn whether compiled code can stand in for it."""

import sys
from collections import deque
from collections.abc import Callable
from itertools import product
from random import Random
from types import CodeType, FunctionType
from typing import Any, NamedTuple

import numpy as np

from ...addresses import address
from ..edges import Prober
from ..nodes import SLOT, TAPE, Node, NodeClass
from ..tracing.compiler import Compiler, Function
from ..tracing.reach import PLAIN, CodeScope, Reach, unwrapped
from ..tracing.stand_ins import Untraceable, replacing
from .live_tape import Builder, LiveTape
from .scope import is_own_code
from .weights import Weights, set_class

SCALES = 1.0, 1e30, 1e-30, 0.0
"""Of the test graphs' slopes: a pass that clips or drops gradients shows it at one of these."""


class Autograd(NamedTuple):
    build: Builder
    mirrored: bool
    """Its sort takes each node's operands last to first, as one with a stack often does."""
    recurses: bool
    seed: object
    """What it sets the loss's gradient to: 1 or 1.0."""


def examine(compiler: Compiler, backward: FunctionType) -> Autograd:
    """Raises Untraceable unless its backward pass is the usual one, to the last bit."""
    kind = compiler.kind
    add = unwrapped(getattr(kind.cls, "__add__", None))
    site = Function(backward.__code__)
    blanks = object.__new__(kind.blank), object.__new__(kind.blank)
    if type(add) is not FunctionType or not compiler.find(site, add, blanks, {}):
        raise Untraceable(f"adding two nodes can't be compiled: {site.reason or 'it has no +'}")
    for name, method in compiler.methods().items():  # a wrong closure is best met now
        if any(isinstance(part, CodeType) for part in method.__code__.co_consts):
            given = (blanks[0], 2.0) if name == "__pow__" else blanks[: method.__code__.co_argcount]
            compiler.find(Function(method.__code__), method, given, {})
    scope, known = CodeScope(kind, is_own_code, (id, deque)), -1
    while known < len(scope.attributes):
        known, reaches = (
            len(scope.attributes),
            [Reach(scope, root) for root in (backward, kind.cls)],
        )
    for _, name, _ in reaches[0].variables:
        if name:
            raise Untraceable(f"the backward pass reads {name}")
    for value in reaches[0].values:
        if isinstance(value, type) and issubclass(value, kind.cls) and value is not kind.cls:
            raise Untraceable(f"the backward pass treats a {value.__name__} differently")
    try:
        sample = kind.cls(1.0) + kind.cls(2.0)
        kind.learn_from(sample)
        build = _builder(kind, sample)
        blind = _blinded(kind, sample, backward)
        for mirrored in False, True:
            if all(_agrees(kind, build, blind, mirrored, scale) for scale in SCALES):
                backward(sample)
                return Autograd(
                    build, mirrored, _recurses(kind, build, backward), kind.grad(sample)
                )
    except Exception as error:
        raise Untraceable(f"trying out the backward pass raised {error!r:.60}") from None
    raise Untraceable("the backward pass isn't the usual depth-first chain rule")


def _blinded(kind: NodeClass, sample: Node, backward: Any) -> Callable[[Node], None]:
    """The pass, refused any attribute that could set one node apart, such as `requires_grad`."""

    def refusing(name: str) -> property:
        def refuse(*_: object) -> None:
            raise Untraceable(f"the backward pass uses each node's {name}")

        return property(refuse, refuse)

    def run(root: Node) -> None:
        with replacing((kind.cls, name, refusing(name)) for name in plain):
            backward(root)

    held = {name: getattr(sample, name, None) for name in kind.attributes if name != kind.grad_name}
    plain = [name for name, value in held.items() if type(value) in PLAIN]
    return run


def _builder(kind: NodeClass, sample: Node) -> Builder:
    """Of the usual ways to call the constructor, the one that gives a node the edges asked for."""
    init, grad = kind.constructor.plain, kind.grad_name
    closure = kind.stored(sample, ())[2]
    closes = [
        name for name in kind.attributes if closure and getattr(sample, name, None) is closure
    ]
    settled = kind.subclass(kind.cls, TAPE, SLOT)

    def handing_on(node: Node, operands: Any, slopes: Any, name: str) -> Callable[[], None]:
        def hand_on() -> None:
            now = [*map(kind.data, operands[::-1])] if name == "mul" else slopes
            for operand, slope in zip(operands, now):
                setattr(operand, grad, kind.grad(operand) + slope * kind.grad(node))

        return hand_on

    forms: list[Callable[[Any, Any], tuple[Any, ...]]] = [
        lambda operands, slopes: (operands,) if closes else (operands, slopes),
        lambda operands, slopes: (tuple(zip(operands, slopes)),),
    ]
    for form in forms:

        def build(node: Node, data: float, operands: Any, slopes: Any, name: str) -> None:
            if type(node) is kind.blank:
                set_class(node, settled)
                delattr(node, TAPE)
            init(node, data, *(form(operands, slopes) if operands else ()))  # noqa: B023
            if operands and closes:
                setattr(node, closes[0], handing_on(node, operands, slopes, name))

        try:
            leaf, node = kind.cls(1.0), object.__new__(kind.cls)
            build(node, 2.0, (leaf,), (3.0,), "")
            [(operands, slopes, _)] = Prober(kind).edges([node])
        except (TypeError, ValueError):
            continue
        if [*map(address, operands)] == [address(leaf)] and [*(slopes or ())] == [3.0]:
            return build
    raise Untraceable("its nodes keep their operands in an unusual way")


def _graph(kind: NodeClass, build: Builder, scale: float) -> list[Node]:
    """Well shared, so that the order of every sum shows in its last bits."""
    rng, nodes = Random(0), list[Node]()
    for place, arity in product(range(20), (1, 2, 3)):
        operands = tuple(rng.choices(nodes[-9:], k=arity)) if place > 1 else ()
        slopes = tuple(rng.uniform(-1, 1) * (scale if rng.random() < 0.1 else 1) for _ in operands)
        build(node := object.__new__(kind.cls), rng.random(), operands, slopes, "")
        setattr(node, kind.grad_name, rng.uniform(-1, 1) * scale if place % 4 == 3 else 0.0)
        nodes.append(node)
    return nodes


def _agrees(kind: NodeClass, build: Builder, backward: Any, mirrored: bool, scale: float) -> bool:
    theirs, ours = _graph(kind, build, scale), _graph(kind, build, scale)
    for root in -1, -2:  # a second pass shows up a first that frees or marks the graph
        backward(theirs[root])
        weights = Weights(kind, print, print)
        tape = LiveTape(kind, weights, 0)
        found = tape.gather(ours[root])
        tape.connect(found.arrays)
        slot = tape.entered[address(ours[root])][0]
        tape.backward(tape.order(slot, mirrored)[0], slot, found, weights, mirrored)
    grads = [np.array([*map(kind.grad, nodes)], float) for nodes in (theirs, ours)]
    return bool(np.allclose(grads[0], grads[1], rtol=1e-9 * kind.is_unordered, atol=0))


def chain(kind: NodeClass, build: Builder, depth: int) -> Node:
    """The last of so many nodes, each made from the one before."""
    node = kind.cls(1.0)
    for _ in range(depth):
        build(later := object.__new__(kind.cls), 1.0, (node,), (1.0,), "")
        node = later
    return node


def _recurses(kind: NodeClass, build: Builder, backward: Any) -> bool:
    usual = sys.getrecursionlimit()
    node = chain(kind, build, min(usual, 2000))
    sys.setrecursionlimit(min(usual, 2000))
    try:
        backward(node)
    except RecursionError:
        return True
    finally:
        sys.setrecursionlimit(usual)
    return False
