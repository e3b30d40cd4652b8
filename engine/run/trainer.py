"""Trains ahead of the cursor, and gets back to any step from the checkpoint before it."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from threading import Lock, Thread
from typing import NamedTuple

import numpy as np

from ..arrays import Floats
from ..compile.plan import Workspace, make_workspace
from ..errors import Interrupted
from ..progress import Progress, silent
from ..recording.edits import Edit, SetWeight, set_nodes, settings_at, unshared
from ..recording.episode import Moments
from .ablation import ablated
from .episodes import iteration
from .job import Job
from .model_tape import refusal

CLOSEST_CHECKPOINTS = 50
"""Steps apart. Fresh memory costs more than replaying a few steps does."""
MOST_CHECKPOINTS = 256
CHECKPOINT_BYTES = 256 * 2**20
CHUNK_WORK = 1_000_000
"""Parameters times steps between reports of progress: some 10 to 20 ms."""


class State(NamedTuple):
    """What a step starts from, before any edit made at that step."""

    step: int
    numbers: Floats
    """Three rows: the parameters, m and v."""

    @property
    def moments(self) -> Moments:
        return Moments(self.numbers[1], self.numbers[2])


class TapeStep(NamedTuple):
    """One iteration at the tape's level. The arrays are valid until the next one is asked for."""

    before: State
    after: State
    data: Floats | None
    grad: Floats | None
    """By slot, parameters first; `data` holds the updated ones. None if a node was edited."""


class Trainer:
    def __init__(self, job: Job, edits: Sequence[Edit] = (), base: "Trainer | None" = None) -> None:
        """Whatever `base` trained before the first edit that the two don't share is kept."""
        self.job, self.edits = job, edits
        steps, zeros = settings_at(job.settings, edits).num_steps, np.zeros_like(job.weights)
        self._head = State(0, np.stack([job.weights, zeros, zeros]))
        most = max(2, min(MOST_CHECKPOINTS, CHECKPOINT_BYTES // self._head.numbers.nbytes))
        self._spacing = max(CLOSEST_CHECKPOINTS, -(-steps // most))
        self._chunk = max(1, CHUNK_WORK // job.parameters.count)
        self._checkpoints = [self._head]
        self._losses = np.full(steps, np.nan)
        self.faulty_step: int | None = None
        if base and base._spacing == self._spacing:
            parted = min([steps, *(edit.episode for edit in unshared(edits, base.edits))])
            self._checkpoints = [state for state in base._checkpoints if state.step <= parted]
            self._head = self._checkpoints[-1]
            self._losses[: self._head.step] = base._losses[: self._head.step]
        self._recent = self._head
        self._lock = Lock()
        self._workspace: Workspace | None = None
        self._thread: Thread | None = None

    @property
    def losses(self) -> Floats:
        return self._losses[: self._head.step]

    @property
    def final(self) -> State:
        """The furthest state reached: once training has finished, its result."""
        return self._head

    @property
    def finished(self) -> bool:
        return self.faulty_step is not None or self._head.step == len(self._losses)

    @property
    def in_background(self) -> bool:
        """It has been started, and not stopped."""
        return self._thread is not None

    def start(self) -> None:
        def unless_stopped(*_: object) -> None:
            if not self._thread:
                raise Interrupted

        def train() -> None:
            with suppress(Interrupted):
                self.reach(len(self._losses), unless_stopped)

        if not self._thread:
            self._thread = Thread(target=train, name="training", daemon=True)
            self._thread.start()

    def stop(self) -> None:
        thread, self._thread = self._thread, None
        if thread:
            thread.join()

    def reach(self, step: int, progress: Progress = silent) -> bool:
        """Train until a step can begin. False if a fault comes first."""
        self.job.tape_for(step, progress)
        while self._head.step < step and not self.finished:
            progress("training", self._head.step, step)
            self._extend(step)
        return self._head.step >= step

    def state(self, step: int, progress: Progress = silent) -> State | None:
        if not self.reach(step, progress):
            return None
        known = self._checkpoints[step // self._spacing], self._recent, self._head
        state = max((s for s in known if s.step <= step), key=lambda s: s.step)
        first, work = state.step, None
        while state.step < step:
            progress("replaying", state.step - first, step - first)
            work = work or self._new_workspace()
            state = self._advance(state, min(step, state.step + self._chunk), work) or state
        self._recent = state
        return state

    def steps(self, first: int, end: int, progress: Progress = silent) -> Iterator[TapeStep]:
        """Replay steps `first` to `end` − 1 one at a time, stopping short of a faulty one."""
        state, work = self.state(first, progress), self._new_workspace()
        while state and state.step < end and (after := self._advance(state, state.step + 1, work)):
            if set_nodes(self.edits, state.step):
                yield TapeStep(state, after, None, None)
            else:
                yield TapeStep(state, after, work.data, work.grad)
            state = after

    def weights(self, state: State) -> Floats:
        """The parameters that the state's step runs with."""
        weights: Floats = state.numbers[0].copy()
        for edit in self.edits:
            if isinstance(edit, SetWeight) and edit.episode == state.step:
                weights[edit.param] = edit.value
        return weights

    def _new_workspace(self) -> Workspace:
        return make_workspace((tape := self.job.training_tape()).tape, tape.positions)

    def _extend(self, goal: int) -> None:
        """Train a little further than anyone has yet."""
        with self._lock:
            head = self._head
            if head.step >= goal or self.finished:
                return
            if self._workspace is None:
                self._workspace = self._new_workspace()
                if self.job.training_tape().is_edited:
                    self._check_kernel(head, self._workspace)
            end = min(goal, head.step + self._chunk, len(self._checkpoints) * self._spacing)
            while self._head.step < end:
                state = self._advance(self._head, end, self._workspace)
                if state is None:
                    self.faulty_step = self._head.step
                    return
                if state.step == len(self._checkpoints) * self._spacing:
                    self._checkpoints.append(state)
                self._head = state

    def _check_kernel(self, state: State, work: Workspace) -> None:
        """Its shortcuts were worked out for the model as it ships."""
        if after := self._advance(state, state.step + 1, work):
            slow = iteration(self.job, state.step, self.weights(state), state.moments, self.edits)
            if (
                slow.update
                and slow.update.moments
                and (slow.update.moments.m != after.moments.m).any()
            ):
                raise refusal("its gradients are now added up in another order")

    def _advance(self, state: State, end: int, work: Workspace) -> State | None:
        """Go towards `end`, stopping early at an edit or a fault. None if this step is faulty."""
        from ..compile.kernels.train import train

        job, first = self.job, state.step
        if set_nodes(self.edits, first):
            so_far = [edit for edit in self.edits if edit.episode <= first]
            episode = iteration(job, first, self.weights(state), state.moments, so_far)
            if episode.fault or not (episode.update and episode.update.moments):
                return None
            self._losses[first] = episode.graph.data[-1]
            return State(first + 1, np.stack([episode.update.data, *episode.update.moments]))

        end = min([end, *(edit.episode for edit in self.edits if edit.episode > first)])
        numbers, count = state.numbers.copy(), job.parameters.count
        work.data[:count] = self.weights(state)
        tape = job.training_tape()
        reached = train(
            ablated(tape, self.edits, first),
            tape.tape.pool,
            tape.plan,
            work,
            *job.trained_tokens(len(self._losses)),
            job.kernel_settings(self.edits, first),
            first,
            end,
            numbers[1],
            numbers[2],
            self._losses,
        )
        if reached < end:  # the faulty step has spoilt the numbers
            return self._advance(state, reached, work) if reached > first else None
        numbers[0] = work.data[:count]
        return State(end, numbers)
