"""Scalar autograd: a number that remembers how it was made."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence

# The six operations. Each returns its result, then a local derivative for each operand.


def add(a: float, b: float) -> tuple[float, float, float]:
    return a + b, 1.0, 1.0


def mul(a: float, b: float) -> tuple[float, float, float]:
    return a * b, b, a


def power(a: float, k: float) -> tuple[float, float]:
    return a**k, k * a ** (k - 1)


def log(a: float) -> tuple[float, float]:
    return math.log(a), 1 / a


def exp(a: float) -> tuple[float, float]:
    result = math.exp(a)
    return result, result


def relu(a: float) -> tuple[float, float]:
    return (a, 1.0) if a > 0 else (0.0, 0.0)


class Value:
    """One node of the graph. `grad` is how fast the loss moves when `data` does."""

    __slots__ = ("data", "grad", "local_grads", "operands")

    def __init__(
        self,
        data: float,
        operands: tuple[Value, ...] = (),
        local_grads: tuple[float, ...] = (),
    ) -> None:
        self.data = data
        self.grad = 0.0
        self.operands = operands
        self.local_grads = local_grads

    def __add__(self, other: Value | float) -> Value:
        other = as_value(other)
        result, d_self, d_other = add(self.data, other.data)
        return Value(result, (self, other), (d_self, d_other))

    def __mul__(self, other: Value | float) -> Value:
        other = as_value(other)
        result, d_self, d_other = mul(self.data, other.data)
        return Value(result, (self, other), (d_self, d_other))

    def __pow__(self, k: float) -> Value:
        result, slope = power(self.data, k)
        return Value(result, (self,), (slope,))

    def log(self) -> Value:
        result, slope = log(self.data)
        return Value(result, (self,), (slope,))

    def exp(self) -> Value:
        result, slope = exp(self.data)
        return Value(result, (self,), (slope,))

    def relu(self) -> Value:
        result, slope = relu(self.data)
        return Value(result, (self,), (slope,))

    # Everything else is built from those six.

    def __neg__(self) -> Value:
        return self * -1

    def __sub__(self, other: Value | float) -> Value:
        return self + -other

    def __truediv__(self, other: Value | float) -> Value:
        return self * other**-1

    def __radd__(self, number: float) -> Value:
        return self + number

    def __rmul__(self, number: float) -> Value:
        return self * number

    def __rsub__(self, number: float) -> Value:
        return -self + number

    def __rtruediv__(self, number: float) -> Value:
        return self**-1 * number

    def backward(self) -> None:
        """The chain rule: each node hands its finished gradient on to its operands."""
        self.grad = 1.0
        for node in reversed(operands_first(self)):
            for operand, local_grad in zip(node.operands, node.local_grads):
                operand.grad += local_grad * node.grad


def as_value(number: Value | float) -> Value:
    return number if isinstance(number, Value) else Value(number)


def operands_first(root: Value) -> list[Value]:
    """Every node that `root` depends on, each listed after its operands."""
    listed, seen = [], {root}
    path = [(root, iter(root.operands))]  # our own stack: deep models overflow Python's
    while path:
        node, remaining = path[-1]
        for operand in remaining:
            if operand not in seen:
                seen.add(operand)
                path.append((operand, iter(operand.operands)))
                break
        else:
            listed.append(node)
            path.pop()
    return listed


def add_up(terms: Iterable[Value]) -> Value:
    """Σ, left to right, starting from a plain 0."""
    return as_value(sum(terms))


def dot(a: Sequence[Value], b: Sequence[Value]) -> Value:
    """Σ aⱼ · bⱼ."""
    return add_up(aj * bj for aj, bj in zip(a, b))
