"""Play: moves the cursor on a timer."""

import time
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from ..engine.analysis.grains import Grain
from ..engine.recording.episode import Phase
from ..widgets.scene import Scene
from .state import ScreenState

MAX_FRAME_RATE = 30
MAX_DRAW_RATE = 12
"""Slow enough to watch a sample being spelled."""


class Speed(NamedTuple):
    rate: int
    unit: str

    def __str__(self) -> str:
        return f"{self.rate:,} {self.unit}{'s' * (self.rate > 1)}/s"


TRAINING = [Speed(rate, "iteration") for rate in (3, 10, 30, 90, 300, 3000)]
SPEEDS = {
    Grain.SCALAR: [Speed(rate, "event") for rate in (1, 3, 10, 30, 300, 3000, 30_000)] + TRAINING,
    Grain.VECTOR: [Speed(rate, "vector") for rate in (1, 3, 10, 30, 300)] + TRAINING,
    Grain.STAGE: [Speed(rate, "stage") for rate in (1, 3, 10, 30)] + TRAINING,
}
USUAL_LEVELS = {Grain.SCALAR: 2, Grain.VECTOR: 1, Grain.STAGE: 1}


class Player:
    def __init__(
        self,
        state: ScreenState,
        run: Callable[[str, Callable[[], None]], None],
        after: Callable[[float, Callable[[], None]], None],
    ) -> None:
        self._state, self._run, self._after, self.playing = state, run, after, False
        self._turn = 0
        """Counts starts, so that the timer of an earlier one does nothing."""
        self._levels = dict(USUAL_LEVELS)
        """Each grain's place among its speeds."""

    @property
    def _grain(self) -> Grain:
        return self._state.scene.grain if self._state.opened else Grain.SCALAR

    @property
    def speed(self) -> Speed:
        return SPEEDS[self._grain][self._levels[self._grain]]

    def toggle(self) -> None:
        self.playing = not self.playing
        self._start()

    def pace(self, iterations: int) -> None:
        """Pause, and set the speed nearest to so many iterations a second; for 0, the usual."""
        self.playing, self._levels = False, dict(USUAL_LEVELS)
        if iterations:
            nearest = min(TRAINING, key=lambda speed: abs(speed.rate - iterations))
            self._levels = {grain: speeds.index(nearest) for grain, speeds in SPEEDS.items()}

    def faster(self, notches: int) -> None:
        grain = self._grain
        self._levels[grain] = max(0, min(self._levels[grain] + notches, len(SPEEDS[grain]) - 1))
        self._start()
        if not self.playing:
            self._state.say(f"Speed: {self.speed}. Space plays.")

    def _start(self) -> None:
        self._turn += 1
        self._play(self._turn)

    def _play(self, turn: int) -> None:
        scene = self._state.opened
        if self.playing and turn == self._turn:
            move, seconds = self._frame(scene) if scene else ("step", 0.1)
            due = time.monotonic() + seconds
            again = partial(self._play, turn)
            self._run(f"until {move}", lambda: self._after(due - time.monotonic(), again))

    def _frame(self, scene: Scene) -> tuple[str, float]:
        """The command for the next frame, and the seconds that the frame should last."""
        rate, unit = self.speed
        count, seconds = max(1, rate // MAX_FRAME_RATE), 1 / min(rate, MAX_FRAME_RATE)
        episode, last = scene.episode, scene.timeline.num_iterations
        if unit != "iteration":
            return f"advance {count}", seconds
        if episode.is_sample:
            return "next", max(seconds, 1 / MAX_DRAW_RATE)
        if last is None or episode.number == last or Phase.BACKWARD not in episode.phases:
            return f"iteration {1 if last else count}", seconds
        # Where the backward pass ends, every panel has something to show. The picture of the
        # model is better with its prediction.
        phase = Phase.FORWARD if scene.grain is Grain.STAGE else Phase.BACKWARD
        return f"goto {min(last, episode.number + count)} {phase} end", seconds
