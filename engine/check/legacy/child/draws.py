"""Noticing when the script draws a token, without disturbing its random numbers."""

import random
import sys
from bisect import bisect
from collections.abc import Callable
from itertools import accumulate
from types import FrameType
from typing import Any, Protocol

from ....recording.frames import variables_of
from ..messages import Drawn
from .nodes import real
from .scope import inside_model, is_own, lookup


class Listener(Protocol):
    def expects_draw(self, certain: bool) -> bool: ...
    def drew(self, draw: Drawn, certain: bool) -> None: ...
    def number(self, value: Any) -> float: ...


def watch_draws(listener: Callable[[], Listener | None]) -> None:
    """`choices` with weights is a draw. So is `random()` in code that has `probs` to hand."""
    choices, uniform = random.Random.choices, random.Random.random
    shared = random.random.__self__  # type: ignore[attr-defined]

    def watched_choices(
        rng: random.Random, population: Any, weights: Any = None, **options: Any
    ) -> list[Any]:
        watcher, frame = listener(), sys._getframe(1)
        if not (
            watcher
            and isinstance(weights, list | tuple)
            and options.get("k", 1) == 1
            and not isinstance(rng, random.SystemRandom)
            and watcher.expects_draw(certain=True)
            and not inside_model(frame)
        ):
            return choices(rng, population, weights, **options)
        twin = random.Random()
        twin.setstate(rng.getstate())
        picked = choices(rng, population, weights, **options)
        probs = [real(weight) for weight in weights]
        token = list(population).index(picked[0])
        if all(type(item) is int and 0 <= item < 1_000_000 for item in population):
            by_token = dict(zip(population, probs))  # top-k sampling offers only some tokens
            probs, token = [by_token.get(t, 0.0) for t in range(max(by_token) + 1)], picked[0]
        watcher.drew(Drawn(probs, uniform(twin), token, _temperature(frame)), certain=True)
        return picked

    def watched_random(rng: random.Random) -> float:
        u, frame = uniform(rng), sys._getframe(1)
        code = frame.f_code
        if (
            ("probs" in code.co_varnames or "probs" in code.co_names)
            and is_own(code.co_filename)
            and (watcher := listener())
            and watcher.expects_draw(certain=False)
            and isinstance(held := variables_of(frame).get("probs"), list)
            and held
            and not inside_model(frame)
        ):
            probs, temperature = [watcher.number(p) for p in held], _temperature(frame)
            ends = list(accumulate(probs))
            landed = bisect(ends, u * ends[-1], hi=len(ends) - 1)
            token = probs.index(max(probs)) if temperature == 0 else landed
            watcher.drew(Drawn(probs, u, token, temperature), certain=False)
        return u

    shared.random = uniform.__get__(shared)  # so that `gauss` and the rest keep their speed
    random.Random.choices = watched_choices  # type: ignore[method-assign,assignment]
    random.Random.random = watched_random  # type: ignore[method-assign,assignment]
    random.choices = watched_choices.__get__(shared)
    random.random = watched_random.__get__(shared)


def _temperature(frame: FrameType) -> float | None:
    temperature = lookup(frame, "temperature", "temp", "TEMPERATURE")
    return float(temperature) if isinstance(temperature, float | int) else None
