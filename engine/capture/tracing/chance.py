"""Random numbers in traced code. Tracing draws none; each replay draws them, in the same order."""

from collections.abc import Callable
from functools import cache
from random import Random
from typing import Any

from ...addresses import address
from .stand_ins import REAL
from .writer import Number, active

DRAWS = frozenset({"random", "uniform", "gauss", "normalvariate"})
OTHER_METHODS = frozenset(name for name in dir(Random) if not name.startswith("__")) - DRAWS


def is_draw(thing: Any) -> bool:
    """Such as `random.random`."""
    return type(getattr(thing, "__self__", None)) is Random and thing.__name__ in DRAWS


@cache
def drawing(method: Any) -> Callable[..., Number]:
    """What stands for such a method while tracing."""
    rng = method.__self__
    plain: Any = getattr(rng, method.__name__)
    plain = REAL.get(address(plain), plain)

    def draw(*args: Any) -> Number:
        return active[-1].draw(rng, plain, args)

    REAL[address(draw)] = method
    return draw
