"""Slow answers about the weights at the cursor, which keep coming while the cursor moves."""

from collections.abc import Callable, Hashable
from typing import Generic, NamedTuple, TypeVar

from ..engine.errors import MicrogptError
from ..engine.progress import Progress
from ..engine.recording.episode import Phase
from ..engine.recording.moment import Moment
from .scene import Scene

T = TypeVar("T")


class Answer(NamedTuple, Generic[T]):
    value: T | None
    when: str
    """Which weights it is about. Those may lag behind the cursor's."""
    status: str = ""
    """Why there is no value."""


class WeightsFollower(Generic[T]):
    """`scene.later` drops its work whenever the key changes, so during play none would finish.
    This lets each answer finish before it asks for the next."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._waiting: tuple[Hashable, Moment] | None = None

    def __call__(
        self, scene: Scene, about: Hashable, work: Callable[[Moment, Progress], T]
    ) -> Answer[T]:
        """An answer for another run or another `about` is never given."""
        run, subject = scene.run, (scene.run, about)
        late = self._waiting[1] if self._waiting and self._waiting[0] == subject else None
        moment = late or scene.run_moment
        when = weights_name(moment, run.trained(moment))

        def answer(progress: Progress) -> tuple[Hashable, Answer[T]]:
            try:
                return subject, Answer(work(moment, progress), when)
            except MicrogptError as error:
                return subject, Answer(None, when, f"{str(error)[0].upper()}{str(error)[1:]}.")

        key = subject, moment.episode.index, moment.event * (moment.phase is Phase.ADAM)
        found = scene.later(self._name, key, answer)
        self._waiting = None if found.fresh else (subject, moment)
        if late and found.fresh:
            return self(scene, about, work)
        if found.value and found.value[0] == subject:
            return found.value[1]
        return Answer(None, when, f"{found.status}…")


def weights_name(moment: Moment, trained: int) -> str:
    if moment.phase is Phase.ADAM and moment.event < moment.events:
        return f"weights partway through update {moment.episode.number}"
    return f"weights after iteration {trained}" if trained else "the starting weights"
