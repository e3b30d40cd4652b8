"""The built-in model's timeline: every iteration, then every sample."""

import linecache
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import count
from random import Random
from threading import Lock

import numpy as np

from ..arrays import Floats
from ..data.dataset import Vocabulary
from ..errors import CommandError
from ..model.settings import Settings
from ..progress import Progress, silent
from ..recording.cut import NO_CUT, Cut
from ..recording.edits import Ablate, Edit, Force, SetNode, SetWeight, settings_at
from ..recording.episode import Episode, Phase
from ..recording.moment import Moment
from ..recording.parameters import Parameters
from ..recording.recipe import Recipe
from ..recording.timeline import Outcome, Run, Step
from ..recording.trace import Trace
from .episodes import Replayed, iteration
from .evaluation import document_losses
from .job import Job
from .sampler import Sample, Sampler
from .trainer import Trainer

KEPT_EPISODES = 1
KEPT_NODES = 2_000_000
TRAINED_AHEAD = 16


class BuiltinRun(Run):
    settings: Settings
    recipe: Recipe

    def __init__(
        self, job: Job, edits: Sequence[Edit] = (), base: "BuiltinRun | None" = None
    ) -> None:
        self.job, self.edits, self.title = job, tuple(edits), job.dataset.name
        self.trainer: Trainer = Trainer(job, self.edits, base.trainer if base else None)
        self.settings, self.recipe = settings_at(job.settings, self.edits), job.recipe
        self._samples: list[Sample] = []
        self._sampling = Lock()
        self._kept: dict[int, Episode] = {}

    def edited(self, edits: Sequence[Edit]) -> "BuiltinRun":
        return BuiltinRun(self.job, edits, base=self)

    @property
    def warning(self) -> str:  # type: ignore[override]
        return self.job.cut_note

    @property
    def num_iterations(self) -> int:
        return self.settings.num_steps

    @property
    def num_samples(self) -> int:
        return self.settings.num_samples

    @property
    def losses(self) -> Floats:
        return self.trainer.losses

    @property
    def parameters(self) -> Parameters:
        return self.job.parameters

    @property
    def vocabulary(self) -> Vocabulary:
        return self.job.vocabulary

    @property
    def documents(self) -> list[str]:
        return self.job.docs

    @property
    def block_size(self) -> int:
        return self.settings.block_size

    @property
    def temperature(self) -> float:
        return self.settings.temperature

    def doc(self, step: int) -> str:
        return self.job.doc(step)

    def traces(self) -> Iterator[Trace]:
        yield self.job.training_tape().trace
        yield self.job.sampling_tape(1, self.temperature == 0).trace

    def steps(self, first: int, end: int, progress: Progress = silent) -> Iterator[Step]:
        for before, after, _, grad in self.trainer.steps(first, end, progress):
            weights = self.trainer.weights(before)
            if grad is None:
                episode = iteration(self.job, before.step, weights, before.moments, self.edits)
                assert episode.backward
                grad = episode.backward.grad
            state = after.moments._asdict()
            yield Step(after.step, weights, grad[: len(weights)], after.numbers[0], state)

    def split(self, progress: Progress = silent) -> tuple[list[str], list[str]]:
        dataset, runs = self.recipe.dataset, self.recipe.training(self.num_iterations)
        if runs is None or any(run.fingerprint != dataset.fingerprint for run in runs):
            other = "they were trained on other data, or with another --holdout"
            reason = other if runs else "their file doesn't say"
            raise CommandError(f"which documents the given weights saw can't be known: {reason}")
        training = self.documents[: self.num_iterations]
        rest = self.documents[len(training) :]
        if earlier := {doc for run in runs[:-1] for doc in run.documents(dataset)} - {*training}:
            training += [doc for doc in rest if doc in earlier]
        seen, unseen = {*training}, dataset.holdout.docs if dataset.holdout else rest
        return [doc for doc in unseen if doc not in seen], training

    def document_losses(
        self,
        moment: Moment,
        docs: Sequence[str],
        progress: Progress = silent,
        silenced: tuple[int, int] | None = None,
    ) -> Floats:
        sampler = self.sampler(moment)
        if silenced:
            sampler = replace(sampler, edits=[*sampler.edits, Ablate(0, *silenced)])
        return document_losses(sampler, docs, progress)

    def start(self) -> None:
        self.in_background = True
        self.trainer.start()

    def close(self) -> None:
        self.in_background = False
        self.trainer.stop()

    def source(self, file: str) -> str:
        return "".join(linecache.getlines(file))

    def episode(self, index: int, progress: Progress = silent) -> Episode | None:
        episode = self._kept.get(index) or self._make(index, progress)
        if episode:
            room = min(KEPT_EPISODES, KEPT_NODES // len(episode.graph))
            others = [pair for pair in self._kept.items() if pair[0] != index]
            self._kept = dict([(index, episode), *others[:room]])
        return episode

    def episodes(self, first: int, step: int, progress: Progress = silent) -> Iterator[Episode]:
        if step > 0 and first < self.num_iterations:
            for state, *_ in self.trainer.steps(first, self.num_iterations, progress):
                weights, first = self.trainer.weights(state), state.step + 1
                yield iteration(self.job, state.step, weights, state.moments, self.edits)
        yield from super().episodes(first, step, progress)

    def outcome(self, index: int, progress: Progress = silent) -> Outcome | None:
        if len(self.losses) <= index < self.num_iterations:
            self.trainer.reach(min(index + TRAINED_AHEAD, self.num_iterations), progress)
        if index >= len(self.losses):
            return None
        return Outcome(index + 1, False, float(self.losses[index]), self.doc(index), sound=True)

    def last_index(self, progress: Progress = silent) -> int:
        if not self.trainer.reach(self.num_iterations, progress):
            return len(self.losses)
        return self.num_iterations + len(self._drawn(self.num_samples, progress)) - 1

    def index_of(self, number: int, is_sample: bool, progress: Progress = silent) -> int | None:
        if not 1 <= number <= (self.num_samples if is_sample else self.num_iterations):
            return None
        if is_sample:
            reached = len(self._drawn(number, progress)) == number
            return self.num_iterations + number - 1 if reached else None
        return number - 1 if self.trainer.reach(number - 1, progress) else None

    def samples_before(self, index: int) -> list[str]:
        return self._texts(self._samples[: max(0, index - self.num_iterations)])

    def all_losses(self, progress: Progress = silent) -> Floats:
        self.trainer.reach(self.num_iterations, progress)
        return self.losses

    def samples(self, progress: Progress = silent) -> list[str]:
        return self._texts(self._drawn(self.num_samples, progress))

    def loss_with(self, episode: Episode, node: int, data: float) -> float:
        assert episode.moments
        weights = episode.graph.data[: episode.parameters.count].copy()
        edits = self.edits
        if node < len(weights):
            weights[node] = data
        else:
            edits = (*edits, SetNode(episode.index, node, data))
        return float(
            iteration(self.job, episode.index, weights, episode.moments, edits).graph.data[-1]
        )

    def sampler(
        self, moment: Moment, temperature: float | None = None, tokens: Sequence[int] = ()
    ) -> Sampler:
        """Samples from the weights at a moment that begin with `tokens`, leaving the run alone."""
        index = moment.episode.index + (
            moment.phase is Phase.ADAM and moment.event == moment.events
        )
        edits = [edit for edit in self.edits if not isinstance(edit, SetNode)]
        if temperature is None:
            temperature = self.settings.temperature
        return Sampler(self.job, moment.weights, temperature, index, edits, dict(enumerate(tokens)))

    def previews(
        self,
        moment: Moment,
        temperature: float | None = None,
        tokens: Sequence[int] = (),
        cut: Cut = NO_CUT,
        progress: Progress = silent,
    ) -> Iterator[str]:
        sampler = replace(self.sampler(moment, temperature, tokens), cut=cut)
        for number in count():
            sample = sampler.generate(self._side_stream(number).random)
            if sample.faulty:
                return
            yield self.job.vocabulary.decode(sample.tokens)

    def prompted(
        self,
        moment: Moment,
        tokens: Sequence[int],
        temperature: float | None = None,
        progress: Progress = silent,
        which: int = 0,
        cut: Cut = NO_CUT,
    ) -> Replayed:
        sampler = replace(self.sampler(moment, temperature, tokens), cut=cut)
        return sampler.episode(sampler.generate(self._side_stream(which).random, progress), 1)

    def _side_stream(self, number: int) -> Random:
        return Random(f"{self.settings.seed} preview {number}")

    def _texts(self, samples: Sequence[Sample]) -> list[str]:
        return [self.job.vocabulary.decode(s.tokens) for s in samples if not s.faulty]

    def _make(self, index: int, progress: Progress) -> Episode | None:
        if 0 <= index < self.num_iterations:
            state = self.trainer.state(index, progress)
            if state is None:
                return None
            return iteration(
                self.job, index, self.trainer.weights(state), state.moments, self.edits
            )
        number = index - self.num_iterations + 1
        if self.index_of(number, True, progress) is None:
            return None
        episode = self._own_sampler(index).episode(self._samples[number - 1], number)
        episode.moments = self.trainer.final.moments
        return episode

    def _own_sampler(self, index: int) -> Sampler:
        weights: Floats = np.array(self.trainer.final.numbers[0])
        for edit in sorted(self.edits, key=lambda edit: edit.episode):
            if isinstance(edit, SetWeight) and self.num_iterations <= edit.episode <= index:
                weights[edit.param] = edit.value
        forced = {
            e.position: e.token for e in self.edits if isinstance(e, Force) and e.episode == index
        }
        return Sampler(self.job, weights, self.settings.temperature, index, self.edits, forced)

    def _drawn(self, wanted: int, progress: Progress) -> list[Sample]:
        """The first samples; fewer than wanted if a fault ends the run."""
        samples = self._samples
        if not self.trainer.reach(self.num_iterations, progress):
            return []
        with self._sampling:
            uniforms = map(self.job.uniform, count(sum(len(s.uniforms) for s in samples)))
            while len(samples) < wanted and not (samples and samples[-1].faulty):
                progress("sampling", len(samples), wanted)
                sampler = self._own_sampler(self.num_iterations + len(samples))
                samples.append(sampler.generate(uniforms.__next__, progress))
        return samples[:wanted]
