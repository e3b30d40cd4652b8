"""Asking a script's process to run its model on other tokens: our side of `child/server.py`."""

import threading
from collections.abc import Callable, Iterable
from typing import Any

from ..errors import CommandError
from .effects import Effects
from .episodes import ScriptEpisode
from .messages import Mute, Request, ScriptOrder, Setup
from .process import ScriptProcess

LONG_RUN = 5000
"""Iterations. A process answers only once its script has ended."""


class ModelServer:
    """For a script that is slow to end, a second copy is stopped after one episode and asked."""

    def __init__(self, main: ScriptProcess, order: ScriptOrder, effects: Effects) -> None:
        self._main, self._order, self._effects = main, order, effects
        self._spare: ScriptProcess | None = None
        self._lock = threading.Lock()
        self.process: ScriptProcess | None = None
        """The one that has found the model."""

    def mutes(self, index: int) -> tuple[Mute, ...]:
        return tuple(e for e in self._order.edits if isinstance(e, Mute) and e.episode <= index)

    def find(
        self,
        first: ScriptEpisode,
        later: Callable[[], Iterable[ScriptEpisode]],
        waiting: Callable[[], None],
    ) -> ScriptProcess:
        """The model is the function that gives some episode's logits again."""

        def knows(process: ScriptProcess, episodes: Iterable[ScriptEpisode]) -> bool:
            evidence = [*filter(None, map(self._evidence, episodes))]
            return bool(process.ask(Request("find_model", (evidence,)), waiting))

        is_slow = any(found.is_whole for found in first.finished.uncompiled)
        if not self.process and (is_slow or (self._main.plan.steps or 0) > LONG_RUN):
            with self._lock:
                brief = self._order._replace(most_episodes=1)
                self._spare = self._spare or ScriptProcess(brief, self._effects, reports=False)
            self.process = self._spare if knows(self._spare, [first]) else None
        if not self.process and knows(self._main, [*later(), first]):
            self.process = self._main
        if not self.process:
            script = self._order.script
            raise CommandError(f"found no function in {script} that gives its logits from tokens")
        return self.process

    def close(self) -> None:
        if self._spare:
            self._spare.close()

    def _evidence(self, episode: ScriptEpisode) -> Any:
        anatomy, data = episode.anatomy, episode.graph.data
        if anatomy.logits is None or anatomy.logits.min() < 0:
            return None
        setup = Setup(data[: episode.parameters.count], self.mutes(episode.index))
        return setup, anatomy.tokens, data[anatomy.logits]
