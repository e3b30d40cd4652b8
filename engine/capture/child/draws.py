"""Noticing when the script draws a token, without disturbing its random numbers."""

import random
import sys
from collections.abc import Callable
from functools import wraps
from types import FrameType
from typing import Any

from ...recording.frames import variables_of
from ..messages import Drawn
from ..nodes import real
from .scope import inside_model, is_own, lookup
from .watcher import Watcher


def watch_draws(listener: Callable[[], Watcher | None]) -> None:
    """`choices` with weights is a draw. So is `random()` in code that has chances to hand."""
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
        state = rng.getstate()
        u = uniform(rng)
        rng.setstate(state)
        offered = list(population)
        [place] = choices(rng, range(len(offered)), weights, **options)
        tokens = offered if all(type(x) is int and 0 <= x < 1_000_000 for x in offered) else None
        forced = watcher.forced()
        if is_given := forced in (tokens or range(len(offered))):
            place = (tokens or range(len(offered))).index(forced)  # type: ignore[arg-type]
        chances = [*map(real, weights)]
        watcher.drew(Drawn(0, u, chances, place, tokens, _temperature(frame), is_given), frame)
        return [offered[place]]

    @wraps(uniform)
    def watched_random(rng: random.Random) -> float:
        u, frame = uniform(rng), sys._getframe(1)
        if (
            (watcher := listener())
            and watcher.expects_draw(certain=False)
            and is_own(frame.f_code.co_filename)
            and not inside_model(frame)
            and (chances := _chances(watcher, frame))
        ):
            if is_given := (token := watcher.forced()) is not None and token < len(chances):
                u = (sum(chances[:token]) + chances[token] / 2) / sum(chances)
            watcher.drew(Drawn(0, u, None, None, None, _temperature(frame), is_given), frame)
        return u

    shared.random = uniform.__get__(shared)  # so that `gauss` and the rest keep their speed
    random.Random.choices = watched_choices  # type: ignore[method-assign,assignment]
    random.Random.random = watched_random  # type: ignore[method-assign,assignment]
    random.choices = watched_choices.__get__(shared)
    random.random = watched_random.__get__(shared)


def _chances(watcher: Watcher, frame: FrameType) -> list[float] | None:
    """A list that the code names, of numbers that add up to 1, or one called `probs`."""
    variables, code = variables_of(frame), frame.f_code
    for name in (*code.co_varnames, *code.co_cellvars, *code.co_names):
        if type(held := variables.get(name)) is list and 1 < len(held) <= 100_000:
            if not isinstance(held[0], float | watcher.kind.cls):
                continue
            chances = [*map(watcher.number, held)]
            if name == "probs" or (min(chances) >= 0 and abs(sum(chances) - 1) < 1e-9):
                return chances
    return None


def _temperature(frame: FrameType) -> float | None:
    temperature = lookup(frame, "temperature", "temp", "TEMPERATURE")
    return float(temperature) if isinstance(temperature, float | int) else None
