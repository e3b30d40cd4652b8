"""Reading the operands and slopes that a script's nodes claim, however it keeps them."""

from collections.abc import Iterable, Sequence
from itertools import repeat
from typing import Any, NamedTuple

from .nodes import Node, NodeClass
from .tracing.stand_ins import replacing

USUAL_STEP = "isn't written as `x.grad += (slope) * out.grad`, the one form that is compiled"


class Edges(NamedTuple):
    operands: Sequence[Node]
    slopes: Sequence[Any] | None
    """None where only the backward pass can tell."""
    is_exact: bool = True
    """grad += slope × the node's grad, for each operand in turn, gives the script's very bits."""


class _Share:
    """Some multiple of the gradient that a node holds."""

    def __init__(self, slope: Any = 1.0, factors: int = 0) -> None:
        self.slope, self.factors = slope, factors

    def __mul__(self, other: Any) -> Any:
        if not isinstance(other, float | int):
            return NotImplemented
        return _Share(self.slope * other if self.factors else other, self.factors + 1)

    __rmul__ = __mul__

    def __truediv__(self, other: Any) -> Any:
        return _Share(self.slope / other, 2) if isinstance(other, float | int) else NotImplemented

    def __neg__(self) -> "_Share":
        return _Share(-self.slope, self.factors)

    def __bool__(self) -> bool:
        raise TypeError


class _Held:
    """The gradient that an operand holds, and what is being added to it."""

    def __init__(self, node: Node, share: _Share | None = None) -> None:
        self.node, self.share = node, share

    def __add__(self, share: object) -> Any:
        return (
            _Held(self.node, share)
            if type(share) is _Share and self.share is None
            else NotImplemented
        )

    def __sub__(self, share: Any) -> Any:
        return self + -share


class Prober:
    def __init__(self, kind: NodeClass) -> None:
        self._kind = kind

    def edges(self, nodes: Sequence[Node], given: Iterable[tuple[Any, ...]] = ()) -> list[Edges]:
        """`given` has each constructor's arguments, which keep the order that a set forgets."""
        kind, found, closures = self._kind, list[Edges](), []
        for node, arguments in zip(nodes, given or repeat(())):
            operands, slopes, closure = kind.stored(node, arguments)
            if operands and slopes is None and closure:
                closures.append((len(found), node, closure))
            found.append(
                Edges(operands, slopes if operands else (), slopes is not None or not operands)
            )
        if not closures:
            return found
        writes: list[tuple[Node, Any]] = []
        grad = property(
            lambda other: _Share() if other is node else _Held(other),
            lambda *write: writes.append(write),
        )
        with replacing((cls, kind.grad_name, grad) for cls in kind.classes):
            for place, node, closure in closures:  # noqa: B007
                writes.clear()
                try:
                    closure()
                except Exception:  # it does more than scale its gradient
                    continue
                found[place] = self._heard(found[place].operands, writes)
        return found

    def _heard(self, operands: Sequence[Node], writes: list[tuple[Node, Any]]) -> Edges:
        slopes: list[Any] = [None] * len(operands)
        operands, is_exact, latest = list(operands), True, -1
        for target, value in writes:
            adds = type(value) is _Held and value.node is target
            places = [i for i, operand in enumerate(operands) if operand is target]
            if type(share := value.share if adds else value) is not _Share or not places:
                return Edges(operands, None, False)
            if (place := next((i for i in places if slopes[i] is None), None)) is None:
                place = len(operands)  # a set holds x once for x · x
                operands.append(target)
                slopes.append(None)
            in_order = len(places) < 2 or place > latest
            is_exact &= adds
            is_exact &= self._kind.is_unordered or (share.factors < 2 and in_order)
            slopes[place], latest = share.slope, place
        return Edges(operands, [0.0 if slope is None else slope for slope in slopes], is_exact)
