"""Generating text from any weights, quickly or one operation at a time."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ..arrays import Floats
from ..compile.plan import TOKENS
from ..model import gpt
from ..progress import Progress, silent
from ..recording.cut import NO_CUT, Cut
from ..recording.edits import Edit, set_nodes
from ..recording.episode import Draw
from .ablation import ablated
from .episodes import Replayed, unfold
from .job import Job
from .model_tape import ModelTape


class Sample(NamedTuple):
    tokens: list[int]
    """BOS, then each drawn token."""
    uniforms: list[float]
    faulty: bool
    """The last position met a fault, so its token is only a placeholder."""


@dataclass(frozen=True)
class Sampler:
    """Sampling with one set of weights, as episode `index` of a run with these edits."""

    job: Job
    weights: Floats
    temperature: float
    index: int
    edits: Sequence[Edit] = ()
    given: Mapping[int, int] = field(default_factory=dict)
    """Tokens to take at these positions, whatever is drawn."""
    cut: Cut = NO_CUT

    def generate(self, uniform: Callable[[], float], progress: Progress = silent) -> Sample:
        from ..compile.kernels.passes import forward

        bos = self.job.vocabulary.bos
        tokens, uniforms, tape = [bos], list[float](), None
        for position in range(self.job.settings.block_size):
            first = position
            if tape is None or position == tape.positions:
                tape, first = self._tape(position + 1, progress), 0
                code, probs = ablated(tape, self.edits, self.index), tape.vectors("probs")
                slots = tape.tape.values.copy()
                slots[: len(self.weights)], slots[tape.input] = self.weights, self.temperature
                choices = tape.choices(tokens)
            choices[TOKENS + position] = tokens[-1]
            if set_nodes(self.edits, self.index):
                episode = self._unfold([*tokens, bos])
                finite, slots = episode.fault is None, episode.slots
            else:
                span = int(tape.cuts[first]), int(tape.cuts[position + 1])
                forward(code, tape.tape.pool, *span, choices, slots)
                finite = bool(np.isfinite(slots[slice(*span)]).all())
            if not finite:
                return Sample([*tokens, bos], uniforms, faulty=True)
            uniforms.append(uniform())
            chances = self.cut.apply(slots[probs[position]])
            drawn = gpt.draw(chances.tolist(), uniforms[-1], self.temperature)
            tokens.append(self.given.get(position, drawn))
            if tokens[-1] == bos:
                break
        return Sample(tokens, uniforms, faulty=False)

    def episode(self, sample: Sample, number: int) -> Replayed:
        episode = self._unfold(sample.tokens)
        tape = episode.tape
        episode.number = number
        episode.draws = [
            Draw(
                position=position,
                frontier=episode.first_node(mark := int(tape.cuts[position + 1]) - 1),
                mark=mark,
                probs=self.cut.apply(episode.slots[probs]),
                u=u,
                token=sample.tokens[position + 1],
                temperature=self.temperature,
                given=position in self.given,
            )
            for position, (u, probs) in enumerate(zip(sample.uniforms, tape.vectors("probs")))
        ]
        return episode

    def _tape(self, positions: int, progress: Progress = silent) -> ModelTape:
        return self.job.sampling_tape(positions, self.temperature == 0, progress)

    def _unfold(self, tokens: list[int]) -> Replayed:
        tape = self._tape(len(tokens) - 1)
        episode = unfold(
            self.job, tape, self.index, self.weights, tokens, self.temperature, self.edits
        )
        episode.is_sample = True
        return episode
