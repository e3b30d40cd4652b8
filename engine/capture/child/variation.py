"""Making one script give many runs that can be compared, with no change to its text."""

import random
from typing import Any


def vary(variation: int, withheld: frozenset[str]) -> None:
    """Every seed that the script gives is mixed with `variation`, unless that is 0, and the
    `withheld` documents leave any list of text that it shuffles."""
    seed, shuffle = random.Random.seed, random.Random.shuffle
    shared = random.seed.__self__  # type: ignore[attr-defined]

    def mixed_seed(rng: random.Random, a: Any = None, version: int = 2) -> None:
        seed(rng, a if a is None else f"{a!r} {variation}", version)

    def shuffle_the_rest(rng: random.Random, x: Any) -> None:
        if type(x) is list and all(type(item) is str for item in x):
            rest = [item for item in x if item not in withheld]
            if set("".join(rest)) == set("".join(x)):  # so a list of tokens stays whole
                x[:] = rest
        shuffle(rng, x)

    if variation:
        random.Random.seed = mixed_seed  # type: ignore[method-assign,assignment]
        random.seed = mixed_seed.__get__(shared)
    if withheld:
        random.Random.shuffle = shuffle_the_rest  # type: ignore[method-assign,assignment]
        random.shuffle = shuffle_the_rest.__get__(shared)
