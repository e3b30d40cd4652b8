"""The script's weights. While it runs compiled, their data and gradients live in two arrays."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ...addresses import address
from ...arrays import Floats, Ints, Mask
from ..nodes import Node, NodeClass, reals
from .model import Group

set_class = vars(object)["__class__"].__set__
"""Our subclasses hide `__class__` behind a property."""


class Weights:
    def __init__(
        self, kind: NodeClass, moved: Callable[[], None], spoilt: Callable[[str], None]
    ) -> None:
        """`moved` hears of a change to any data, and `spoilt` of what an array can't hold."""
        self._kind, self._moved, self._spoilt = kind, moved, spoilt
        self.groups: Sequence[Group] = ()
        self.nodes: list[Node] = []
        self.index: dict[int, int] = {}
        """By address."""
        self.data, self.grad = np.zeros(0), np.zeros(0)
        self.are_held = False
        """The arrays have their numbers, and the nodes' attributes read from there."""
        self._ints = np.zeros((2, 0), bool)
        """For data and for gradients: whether a zero there is an int."""
        self._reached: Callable[[], Mask] | None = None
        self._classes: dict[type, type] = {}

    @property
    def classes(self) -> list[type]:
        return [*self._classes.values()]

    def follow(self, groups: Sequence[Group]) -> None:
        self.groups, nodes = groups, [node for group in groups for node in group.nodes]
        if [*map(address, nodes)] != [*self.index]:
            self.release()
            self.data, self.grad = np.zeros(0), np.zeros(0)
            self.nodes, self.index = nodes, {address(node): i for i, node in enumerate(nodes)}

    def hold(self) -> None:
        kind, nodes = self._kind, self.nodes
        if self.are_held or not nodes or not all(map(kind.admit, {*map(type, nodes)})):
            return
        data, grad = [*map(kind.data, nodes)], [*map(kind.grad, nodes)]
        if {*map(type, data), *map(type, grad)} <= {int, float, np.float64}:
            self.data, self.grad = np.array(data, float), np.array(grad, float)
            self._ints = np.array([[type(x) is int for x in field] for field in (data, grad)])
            self._views = self.data.data, self.grad.data
            for node in nodes:
                set_class(node, self._class_for(type(node)))
            self.are_held = True

    def release(self) -> None:
        if self.are_held:
            self._settle()
            self.are_held = False
            for i, node in enumerate(self.nodes):
                set_class(node, node.__class__)
                setattr(node, self._kind.data_name, self._number(0, i))
                setattr(node, self._kind.grad_name, self._number(1, i))

    def add_pass(self, grad: Floats, reached: Callable[[], Mask]) -> None:
        """The gradients after a backward pass. Which it `reached` is seldom needed."""
        self._settle()
        self.grad[:], self._reached = grad, reached

    def written(self, field: str, slots: Ints | slice, is_int: bool) -> None:
        """Some weights' "data" or "grad" has been set in the array."""
        if field == "grad" and len(self.grad[slots]) == len(self.grad):
            self._reached = None
        elif field == "grad":
            self._settle()
        self._ints[int(field == "grad"), slots] = is_int

    def _settle(self) -> None:
        if self._reached and self.are_held:
            self._ints[1] &= ~self._reached()[: len(self.grad)]
        self._reached = None

    def _number(self, which: int, i: int) -> float:
        if number := self._views[which][i]:
            return number
        if which:
            self._settle()
        return 0 if self._ints[which, i] else number

    def numbers(self) -> Floats:
        """A copy of each one's data."""
        return (
            self.data.copy()
            if self.are_held
            else np.array(reals([*map(self._kind.data, self.nodes)]))
        )

    def assign(self, which: Sequence[int], numbers: Sequence[float]) -> None:
        if self.are_held:
            self.data[which] = numbers
        else:
            for param, number in zip(which, numbers):
                setattr(self.nodes[param], self._kind.data_name, float(number))

    def grads(self) -> Floats:
        if self.are_held:
            return self.grad.copy()
        return np.array(reals([self._kind.grad(node) or 0 for node in self.nodes]))

    def _class_for(self, base: type) -> type:
        if base not in self._classes:
            cls = self._classes[base] = self._kind.subclass(base)
            setattr(cls, self._kind.data_name, self._property(self._kind.data_name, 0))
            setattr(cls, self._kind.grad_name, self._property(self._kind.grad_name, 1))
        return self._classes[base]

    def _property(self, name: str, which: int) -> property:
        def write(node: Node, value: Any) -> None:
            if not isinstance(value, float | int):
                self._spoilt(f"a weight's {name} is set to a {type(value).__name__}")
                setattr(node, name, value)
                return
            if which:
                self._settle()
            i = self.index[address(node)]
            self._views[which][i], self._ints[which, i] = float(value), type(value) is int  # type: ignore[call-overload]
            if not which:
                self._moved()

        def read(node: Node) -> float:
            return self._views[which][i := self.index[address(node)]] or self._number(which, i)

        return property(read, write)
