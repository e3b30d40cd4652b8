"""Rounding the numbers in a piece of arithmetic so that it comes out right as printed."""

from collections.abc import Callable

from ..text import number

USUAL_DIGITS, ALL_DIGITS = 4, 17


def figures(compute: Callable[..., float], result: float, *inputs: float) -> list[str]:
    """The inputs, with the fewest digits from which a reader would get `number(result)`.

    −0.9757 × 1 isn't −0.976, but −0.97568 × 1.0003 is. If no digits would do, they get the usual.
    """
    for digits in range(USUAL_DIGITS, ALL_DIGITS + 1):
        try:
            reached = compute(*(float(f"{x:.{digits}g}") for x in inputs))
        except (ValueError, ArithmeticError):
            continue
        if number(reached) == number(result):
            return [number(x, digits) for x in inputs]
    return [number(x) for x in inputs]


def product(a: float, b: float, result: float) -> str:
    """The left side of `a × b = result`."""
    return " × ".join(figures(lambda a, b: a * b, result, a, b))
