"""A user's script as a timeline. It runs only when a move asks for an episode that lies ahead."""

import linecache
import threading
import time
from collections import OrderedDict
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NoReturn

import numpy as np

from ..arrays import Floats
from ..data.dataset import Vocabulary
from ..errors import CommandError, MicrogptError, NeedsConsent
from ..progress import Progress, silent
from ..recording.episode import Episode
from ..recording.parameters import Parameters
from ..recording.timeline import Outcome, Run, Step
from ..recording.trace import Trace
from .checkpoints import Checkpoints
from .effects import Effects
from .episodes import ScriptEpisode, make_episode, make_vocabulary
from .formulas import loss_with
from .history import History
from .messages import Asking, Crash, Ended, Finished, Nudge, Plan, Tape
from .process import ScriptProcess
from .source import place

BUDGET = 200_000_000
"""Bytes of recordings to keep. Checkpoints get about as much again."""
LEAD_NODES = 100_000
"""A jump also records about this many nodes' worth of the iterations before its target."""
MOST_CHECKPOINTS = 10
EARLY = 20
"""Most crashes come within this many iterations."""
MOST_OUTPUT = 20_000
"""Bytes kept of what one episode prints."""

Distance = Callable[[bool], int | None]
"""How many episodes lie before a jump's target, if known, told if the next is like training."""


class ScriptRun(Run):
    def __init__(
        self,
        script: str,
        arguments: Sequence[str] = (),
        rerun: bool = False,
        budget: int = BUDGET,
        effects: Effects | None = None,
    ) -> None:
        """`rerun` agrees beforehand to running the script again whenever a move needs it."""
        self.title = Path(script).name
        self.script, self.arguments = script, tuple(arguments)
        self._always, self._agreed, self._budget = rerun, False, budget
        self._effects = effects or Effects()
        self._history = History()
        self._kept: OrderedDict[int, ScriptEpisode] = OrderedDict()
        self._sources: dict[str, str] = {}
        self._steps: int | None = None
        self._vocabulary: Vocabulary | None = None
        self._complete = False
        self._nodes = LEAD_NODES
        self._lock = threading.RLock()
        self._checkpoints = Checkpoints()
        self._launch()

    @property
    def num_iterations(self) -> int | None:
        seen = self._history.indices[False]
        if self._complete:
            return len(seen)
        one_a_step = all(self._history[index].updated for index in seen[:2])
        return self._steps if self._steps and one_a_step and len(seen) <= self._steps else None

    @property
    def num_samples(self) -> int | None:
        return len(self._history.indices[True]) if self._complete else None

    @property
    def losses(self) -> Floats:
        return np.array([seen.loss for seen in self._history if seen.loss is not None])

    documents = block_size = temperature = None

    @property
    def parameters(self) -> Parameters:
        return self._kept[0].parameters

    @property
    def vocabulary(self) -> Vocabulary | None:
        return self._vocabulary

    def doc(self, step: int) -> str | None:
        index = self._history.indices[False][step]
        return self._kept.get(index, self._history[index]).doc

    def traces(self) -> Iterator[Trace]:
        return (episode.trace for episode in list(self._kept.values()))

    def start(self) -> None:
        self.in_background = True

    def samples(self, progress: Progress = silent) -> list[str]:
        return list(self.samples_before(self.last_index(progress) + 1))

    def steps(self, first: int, end: int, progress: Progress = silent) -> Iterator[Step]:
        for number in range(first + 1, end + 1):
            index = self.index_of(number, False, progress)
            episode = None if index is None else self.episode(index, progress)
            if not (episode and episode.backward) or episode.fault:
                return
            data, update = episode.graph.data[: self.parameters.count], episode.update
            state = update.moments._asdict() if update and update.moments else {}
            grad = episode.backward.grad[: len(data)]
            yield Step(number, data, grad, update.data if update else data, state)

    def _refuse(self, *_: object, **__: object) -> NoReturn:
        raise CommandError("this works on the built-in model, not on a script")

    edited = previews = prompted = split = document_losses = _refuse

    def kept(self, index: int) -> Episode | None:
        return self._kept.get(index)

    def episode(self, index: int, progress: Progress = silent) -> Episode | None:
        if kept := self._kept.get(index):
            self._kept.move_to_end(index)
            return kept
        with self._lock:
            if index < min(self._reached, len(self._history)):
                self._replay(index, progress)
            if index in self._kept or (self._complete and index >= len(self._history)):
                return self._kept.get(index)
            lead = 1
            if index < self._reached or (self._ended and index < len(self._history)):
                self._run_again(index)
                lead = 5  # whoever has gone back once will want to go back further
            self._advance(
                lambda: self._reached > index, lambda _: (index - self._reached) // lead, progress
            )
            return self._kept.get(index)

    def outcome(self, index: int, progress: Progress = silent) -> Outcome | None:
        with self._lock:
            if self._checkpoints:
                self._advance(lambda: len(self._history) > index, lambda _: None, progress)
            if not self._checkpoints or index >= len(self._history):
                return None
            seen = self._history[index]
            return Outcome(self._history.number(index), seen.is_sample, seen.loss, seen.doc)

    def last_index(self, progress: Progress = silent) -> int:
        with self._lock:
            self._advance(lambda: self._complete, lambda _: self._left(), progress)
            if (last := len(self._history) - 1) not in self._kept:
                self._replay(last, progress)  # which may show that the run failed sooner
        return len(self._history) - 1

    def index_of(self, number: int, is_sample: bool, progress: Progress = silent) -> int | None:
        def distance(like_training: bool) -> int | None:
            return None if is_sample and like_training else number - 1 - self._done(is_sample)

        indices = self._history.indices[is_sample]
        with self._lock:
            self._advance(lambda: self._complete or len(indices) >= number, distance, progress)
        return indices[number - 1] if number <= len(indices) else None

    def samples_before(self, index: int) -> Sequence[str]:
        drawn = [[d.token for d in seen.draws] for seen in self._history[:index] if seen.draws]
        vocabulary = self._vocabulary
        return [vocabulary.decode(ids) if vocabulary else " ".join(map(str, ids)) for ids in drawn]

    def output(self, index: int, finished: bool) -> str:
        """What the script had printed as an episode began, or as it finished."""
        return "".join(self._history.printed[: index + 1 + finished])

    def source(self, file: str) -> str:
        if file not in self._sources:
            linecache.checkcache(file)
            self._sources[file] = "".join(linecache.getlines(file))
        return self._sources[file]

    def loss_with(self, episode: Episode, node: int, data: float) -> float:
        """By known formulas if they serve, which is quicker, and else by the script's own code."""
        try:
            return loss_with(episode, node, data)
        except CommandError:
            assert isinstance(episode, ScriptEpisode)
            is_weight = node < episode.parameters.count
            place = node if is_weight else node - episode.tape.first_made
            nudge = Nudge(is_weight, place, float(episode.graph.data[node]), data)
            with self._lock:
                loss = self._checkpoints.loss_after(nudge, episode.index, self._history)
            if loss is None or place < 0:
                raise
            return loss

    def close(self) -> None:
        self._process.close()
        self._checkpoints.close()

    # The script's process

    def _launch(self) -> None:
        self._process = ScriptProcess("run", self.script, self.arguments, self._effects)
        self._reached = self._read = 0
        """How many episodes this process has finished, and how much of its output is read."""
        self._ended = False

    def _run_again(self, index: int) -> None:
        if not (self._always or self._agreed):
            seen = self._history[index]
            what = f"{self._history.name(index)} isn't kept"
            if seen.crash:
                what = f"{self.title} crashed ({self._explain(seen.crash)}), but {what}"
            elif seen.is_ruined:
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
        self._checkpoints.close()
        self._agreed = False

    def _advance(self, arrived: Callable[[], bool], distance: Distance, progress: Progress) -> None:
        def waiting() -> None:
            progress(f"running {self.title}", self._done(False), self.num_iterations or 0)

        began = time.monotonic()
        while not (arrived() or self._ended):
            match self._process.receive(waiting):
                case Plan(steps, tokens):
                    self._steps = steps
                    self._vocabulary = make_vocabulary(tokens) if tokens else None
                case Asking(like_training, printed):
                    if not self._reached:
                        self._history.printed[0] = self._read_output(printed)
                    channel, seconds = self._process.channel, time.monotonic() - began
                    self._checkpoints.passing(channel, self._reached, seconds, not like_training)
                    far, began = distance(like_training), time.monotonic()
                    near = far is not None and far <= self._lead
                    channel.order(near or not (like_training or self._checkpoints))
                case Finished() as finished:
                    self._take_in(finished)
                case Ended(crash):
                    self._end(crash)

    def _replay(self, index: int, progress: Progress) -> None:
        def waiting(reached: int) -> None:
            progress(f"replaying {self.title}", reached, index + 1)

        history = self._history
        if history[index].is_ruined and index and index - 1 not in self._kept:
            self._replay(index - 1, progress)
        if (
            index
            and history[-1].is_ruined
            and (before := self._kept.get(index - 1))
            and before.fault
        ):
            self._truncate(index)  # the update before it did the damage
            return
        wanted = range(index + 1 - self._lead, index + 1)
        for found, finished in self._checkpoints.replay(wanted, history, waiting):
            if finished.tape and finished.has_events and found not in self._kept:
                self._keep(found, finished.tape, finished)

    @property
    def _lead(self) -> int:
        return max(1, LEAD_NODES // self._nodes)

    def _take_in(self, finished: Finished) -> None:
        if not finished.has_events:
            return
        index, tape, finished.tape = self._reached, finished.tape, None
        if index < len(self._history) and not finished.repeats(self._history[index]):
            self._forget_from(index, f"{self._history.name(index)} is not as it was")
        printed = self._read_output(finished.output)
        if index == len(self._history):
            self._history.add(finished, printed)
        self._reached += 1
        fault = tape and self._keep(index, tape, finished).fault
        if not finished.crash and (finished.is_ruined or fault):
            self._ended = self._complete = True  # as on the built-in model, a fault ends the run

    def _keep(self, index: int, tape: Tape, finished: Finished) -> ScriptEpisode:
        episode = make_episode(finished, tape, index, self._history.number(index), self._vocabulary)
        crash = self._history[index].crash
        episode.crash = self._explain(crash) if crash else None
        for site in episode.trace.sites:
            self.source(site.file)  # now, in case the user edits it
        if not episode.is_sample:
            self._nodes = len(episode.graph) + 2000  # any recording costs something
            self._checkpoints.most = max(
                2, min(self._budget // (500 * self._nodes), MOST_CHECKPOINTS)
            )
        self._kept[episode.index] = episode
        self._kept.move_to_end(episode.index)
        while len(self._kept) > 3 and sum(map(_size, self._kept.values())) > self._budget:
            del self._kept[next(index for index in self._kept if index > 0)]
        return episode

    def _end(self, crash: Crash | None) -> None:
        self._process.wait(2)
        if not self._reached:
            if crash:
                raise MicrogptError(
                    f"{self.title} crashed before its first operation: {self._explain(crash)}"
                )
            raise self._process.nothing_to_follow()
        if self._reached < len(self._history):
            self._forget_from(self._reached, f"it ends before {self._history.name(self._reached)}")
        if not self._complete:
            self._history.printed[-1] += self._process.output(self._read)[-MOST_OUTPUT:]
        self._ended = self._complete = True
        self._history[-1].crash = crash
        if crash and (last := self._kept.get(self._reached - 1)):
            last.crash = self._explain(crash)

    def _forget_from(self, index: int, how: str) -> None:
        self.notice = f"The second run of {self.title} differs: {how}. This is the new run."
        self._truncate(index)
        self._complete = False

    def _truncate(self, index: int) -> None:
        self._history.forget_from(index)
        self._kept = OrderedDict((i, kept) for i, kept in self._kept.items() if i < index)

    def _read_output(self, end: int) -> str:
        start, self._read = max(self._read, end - MOST_OUTPUT), end
        return self._process.output(start, end)

    def _done(self, is_sample: bool) -> int:
        """How many iterations or samples this process has finished."""
        return self._history.before(self._reached, is_sample)

    def _left(self) -> int | None:
        """How far off the end may be. Without checkpoints, it must be recorded as it comes."""
        done, planned = self._done(False), self.num_iterations
        if self._checkpoints:
            return None
        return 0 if done < EARLY else planned and planned - 1 - done

    def _explain(self, crash: Crash) -> str:
        return self._process.explain(crash) + "".join(
            f" at {place(*at)}" for at in crash.lines[-1:]
        )


def _size(episode: Episode) -> int:
    """Roughly how many bytes a recording takes, with its trace and what is worked out from it."""
    return 100 * len(episode.graph) + 50 * len(episode.graph.operands) + 50_000
