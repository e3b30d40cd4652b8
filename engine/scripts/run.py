"""A user's script as a timeline. It runs only when a move asks for an episode that lies ahead."""

import linecache
import math
import threading
import time
from bisect import bisect_left
from collections import OrderedDict
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np

from ..arrays import Floats
from ..data.dataset import Vocabulary
from ..errors import MicrogptError, NeedsConsent
from ..progress import Progress, silent
from ..recording.episode import Episode
from ..recording.timeline import Timeline
from .episodes import ScriptEpisode, make_episode, make_vocabulary
from .formulas import loss_with
from .messages import Asking, Crash, Ended, Finished, Plan
from .process import ScriptProcess, shown

BUDGET = 200_000_000
"""Bytes of recordings to keep."""
LEAD_NODES = 100_000
"""A jump also records about this many nodes' worth of the iterations before its target."""
UNKNOWN_SECONDS = 4
"""How long a jump to the end records everything, in case the end is near."""
MOST_OUTPUT = 20_000
"""Bytes kept of what one episode prints."""

Distance = Callable[[], int | None]
"""How many iterations lie between the script and a jump's target, if that is known."""


class ScriptRun(Timeline):
    def __init__(
        self, script: str, arguments: Sequence[str] = (), rerun: bool = False, budget: int = BUDGET
    ) -> None:
        """`rerun` agrees beforehand to running the script again whenever a move needs it."""
        self.title = Path(script).name
        self.script, self.arguments = script, tuple(arguments)
        self._always, self._agreed, self._budget = rerun, False, budget
        self._history: list[Finished] = []
        self._printed = [""]
        """What the script printed before its first episode, and then during each."""
        self._indices: dict[bool, list[int]] = {False: [], True: []}
        self._kept: OrderedDict[int, ScriptEpisode] = OrderedDict()
        self._sources: dict[str, str] = {}
        self._steps: int | None = None
        self._vocabulary: Vocabulary | None = None
        self._complete = False
        self._nodes = LEAD_NODES
        self._lock = threading.RLock()
        self._launch()

    @property
    def num_iterations(self) -> int | None:
        seen = self._indices[False]
        if self._complete:
            return len(seen)
        one_a_step = all(self._history[index].updated for index in seen[:2])
        return self._steps if self._steps and one_a_step and len(seen) <= self._steps else None

    @property
    def num_samples(self) -> int | None:
        return len(self._indices[True]) if self._complete else None

    @property
    def losses(self) -> Floats:
        return np.array([seen.loss for seen in self._history if seen.loss is not None])

    def docs(self) -> Iterator[str | None]:
        for index, seen in enumerate(self._history):
            if seen.loss is not None:
                yield self._kept.get(index, seen).doc

    def kept(self, index: int) -> Episode | None:
        return self._kept.get(index)

    def episode(self, index: int, progress: Progress = silent) -> Episode | None:
        if kept := self._kept.get(index):
            self._kept.move_to_end(index)
            return kept
        with self._lock:
            if self._complete and index >= len(self._history):
                return None
            lead = 1
            if index < self._reached or (self._ended and index < len(self._history)):
                self._run_again(index)
                lead = 5  # whoever has gone back once will want to go back further
            self._advance(
                lambda: self._reached > index, lambda: (index - self._reached) // lead, progress
            )
            return self._kept.get(index)

    def last_index(self, progress: Progress = silent) -> int:
        began = time.monotonic()

        def distance() -> int | None:
            return 0 if time.monotonic() - began < UNKNOWN_SECONDS else self._left()

        with self._lock:
            self._advance(lambda: self._complete, distance, progress)
        return len(self._history) - 1

    def index_of(self, number: int, is_sample: bool, progress: Progress = silent) -> int | None:
        indices = self._indices[is_sample]
        with self._lock:
            self._advance(
                lambda: self._complete or len(indices) >= number,
                self._left if is_sample else lambda: number - 1 - self._done(False),
                progress,
            )
        return indices[number - 1] if number <= len(indices) else None

    def samples_before(self, index: int) -> Sequence[str]:
        drawn = [[d.token for d in seen.draws] for seen in self._history[:index] if seen.draws]
        vocabulary = self._vocabulary
        return [vocabulary.decode(ids) if vocabulary else " ".join(map(str, ids)) for ids in drawn]

    def output(self, index: int, finished: bool) -> str:
        """What the script had printed as an episode began, or as it finished."""
        return "".join(self._printed[: index + 1 + finished])

    def source(self, file: str) -> str:
        if file not in self._sources:
            linecache.checkcache(file)
            self._sources[file] = "".join(linecache.getlines(file))
        return self._sources[file]

    def loss_with(self, episode: Episode, node: int, data: float) -> float:
        return loss_with(episode, node, data)

    def close(self) -> None:
        self._process.close()

    # The script's process

    def _launch(self) -> None:
        self._process = ScriptProcess("run", self.script, self.arguments)
        self._reached = self._read = 0
        """How many episodes this process has finished, and how much of its output is read."""
        self._ended = False

    def _run_again(self, index: int) -> None:
        if not (self._always or self._agreed):
            seen = self._history[index]
            what = f"{self._name(index)} isn't kept"
            if seen.crash:
                what = f"{self.title} crashed ({self._explain(seen.crash)}), but {what}"
            elif not math.isfinite(seen.loss or 0):
                what = f"the loss became {seen.loss}, but {what}"
            cost = f"running {self.title} again from the start, which repeats its side effects"
            raise NeedsConsent(
                f"{what}: going there means {cost}; --rerun allows that",
                f"{what[0].upper()}{what[1:]}. Going there means {cost}. Run it again?",
                lambda: setattr(self, "_agreed", True),
            )
        old = self._process
        self._launch()
        old.close()
        self._agreed = False

    def _advance(self, arrived: Callable[[], bool], distance: Distance, progress: Progress) -> None:
        def waiting() -> None:
            progress(f"running {self.title}", self._done(False), self.num_iterations or 0)

        while not (arrived() or self._ended):
            match self._process.receive(waiting):
                case Plan(steps, tokens):
                    self._steps = steps
                    self._vocabulary = make_vocabulary(tokens) if tokens else None
                case Asking(like_training, printed):
                    if not self._reached:
                        self._printed[0] = self._read_output(printed)
                    far = distance()
                    near = far is not None and far * self._nodes <= max(LEAD_NODES, self._nodes)
                    self._process.order(near or not like_training)
                case Finished() as finished:
                    self._take_in(finished)
                case Ended(crash):
                    self._end(crash)

    def _take_in(self, finished: Finished) -> None:
        tape, finished.tape = finished.tape, None
        index = self._reached
        has_events = tape.operations if tape else finished.crash or finished.loss is not None
        if not (has_events or finished.draws):
            return
        if index < len(self._history) and _course(finished) != _course(self._history[index]):
            self._forget_from(index, f"{self._name(index)} is not as it was")
        printed = self._read_output(finished.output)
        if index == len(self._history):
            self._history.append(finished)
            self._printed.append(printed)
            self._indices[finished.is_sample].append(index)
        self._reached += 1
        if tape:
            number = self._done(finished.is_sample)
            episode = make_episode(finished, tape, index, number, self._vocabulary)
            episode.crash = self._explain(finished.crash) if finished.crash else None
            self._keep(episode)
        ruined = not math.isfinite(finished.loss or 0)
        if not finished.crash and (ruined or (tape and episode.fault)):
            self._ended = self._complete = True  # as on the built-in model, a fault ends the run

    def _keep(self, episode: ScriptEpisode) -> None:
        for site in episode.trace.sites:
            self.source(site.file)  # now, in case the user edits it
        if not episode.is_sample:
            self._nodes = len(episode.graph) + 2000  # any recording costs something
        self._kept[episode.index] = episode
        self._kept.move_to_end(episode.index)
        while len(self._kept) > 3 and sum(map(_size, self._kept.values())) > self._budget:
            del self._kept[next(index for index in self._kept if index > 0)]

    def _end(self, crash: Crash | None) -> None:
        self._process.wait(2)
        if not self._reached:
            if crash:
                raise MicrogptError(
                    f"{self.title} crashed before its first operation: {self._explain(crash)}"
                )
            raise self._process.nothing_to_follow()
        if self._reached < len(self._history):
            self._forget_from(self._reached, f"it ends before {self._name(self._reached)}")
        if not self._complete:
            self._printed[-1] += self._process.output(self._read)[-MOST_OUTPUT:]
        self._ended = self._complete = True
        self._history[-1].crash = crash
        if crash and (last := self._kept.get(self._reached - 1)):
            last.crash = self._explain(crash)

    def _forget_from(self, index: int, how: str) -> None:
        self.notice = f"The second run of {self.title} differs: {how}. This is the new run."
        del self._history[index:], self._printed[index + 1 :]
        for indices in self._indices.values():
            indices[:] = [i for i in indices if i < index]
        self._kept = OrderedDict((i, kept) for i, kept in self._kept.items() if i < index)
        self._complete = False

    def _read_output(self, end: int) -> str:
        start, self._read = max(self._read, end - MOST_OUTPUT), end
        return self._process.output(start, end)

    def _done(self, is_sample: bool) -> int:
        """How many iterations or samples this process has finished."""
        return bisect_left(self._indices[is_sample], self._reached)

    def _left(self) -> int | None:
        planned = self.num_iterations
        return None if planned is None else planned - 1 - self._done(False)

    def _name(self, index: int) -> str:
        is_sample = self._history[index].is_sample
        return (
            f"{'sample' if is_sample else 'iteration'} {self._indices[is_sample].index(index) + 1}"
        )

    def _explain(self, crash: Crash) -> str:
        place = "".join(f" at {shown(file)}:{line}" for file, line in crash.lines[-1:])
        return self._process.explain(crash) + place


def _course(finished: Finished) -> object:
    """What two runs must share to count as the same. Sets add gradients up in any order."""
    loss = None if finished.loss is None else f"{finished.loss:.10g}"
    return loss, finished.doc, [draw.token for draw in finished.draws]


def _size(episode: Episode) -> int:
    """Roughly how many bytes a recording takes, with its trace and what is worked out from it."""
    return 100 * len(episode.graph) + 50 * len(episode.graph.operands) + 50_000
