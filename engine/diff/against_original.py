"""A script against the original, each step from the script's own weights and gradients."""

from functools import cached_property

import numpy as np

from ..arrays import Floats, Ints
from ..capture.episodes import ScriptEpisode
from ..capture.run import ScriptRun
from ..model import gpt
from ..model.settings import Settings
from ..progress import Progress
from ..recording.moment import Moment
from ..recording.timeline import Step
from ..run.episodes import whole_working
from ..text import token_text
from .backward import backward_difference
from .difference import Difference, Findings, Incomparable, Line, apart
from .forward import forward_difference
from .matrices import find_matrices
from .optimizer import FITTED, adam_settings
from .original import Original
from .quantities import read_ahead
from .runs import ended_well, episode_of, in_order
from .sampling import draw_difference, sample_difference, temperature_of
from .statements import stated_numbers, update_numbers
from .update import MOVE_ROUNDING, update_difference

SIZES = "n_layer", "n_embd", "n_head", "block_size"
FIRST_STEPS = 3
MOST_SAMPLES = 20


class AgainstOriginal:
    def __init__(self, run: ScriptRun, progress: Progress) -> None:
        self.run, self.progress, self.findings = run, progress, Findings()
        first = episode_of(run, 1, False, progress)
        if first is None or first.backward is None:
            ended_well(run, progress)
            raise Incomparable("it never runs a backward pass")
        if not first.anatomy.positions:  # one in which compiling was given up shows no structure
            first = episode_of(run, 2, False, progress) or first
        self.first = first
        matrices, settings = find_matrices(self.first)
        self.original, self.bos = Original(matrices, settings), self.first.anatomy.tokens[0]
        self.findings.settings = {name: getattr(settings, name) for name in SIZES}
        if (hidden := len(matrices["layer0.mlp_fc1"])) != 4 * settings.n_embd:
            self.findings.settings["mlp_width"] = hidden
        weights = self.first.graph.data[self.original.to_script]
        self.findings.settings["init_std"] = float(f"{weights.std():.1g}")
        if not np.ptp(weights):
            self.findings.unchecked.append(
                "most of the maths, since weights that all start equal hide almost any difference"
            )
        if others := self.first.parameters.count - len(np.unique(self.original.to_script)):
            self.findings.unchecked.append(f"{others:,} weights that the original doesn't have")
        self.stated = stated_numbers(self.first, run.arguments)
        self._moments, self._skipped = np.zeros((2, len(weights))), 0

    def compare(self) -> Findings:
        findings = self.findings
        findings.difference = self._passes(self.first.number) or self._follow()
        if not findings.difference:
            ended_well(self.run, self.progress)
            if self._skipped:
                skipped = f"{self._skipped:,} iterations, whose documents weren't found"
                findings.unchecked.append(f"the loss and gradients of {skipped}")
            if (total := self.run.num_samples or 0) > findings.samples:
                findings.unchecked.append(f"{total - findings.samples:,} of {total:,} samples")
            findings.unchecked += ["sampling: no random draw was seen"] * (not total)
        return findings

    def _follow(self) -> Difference | None:
        for one in in_order(self.run, self.progress):
            if found := self._sample(one) if isinstance(one, int) else self._iteration(one):
                return found
        return self._passes(self.findings.iterations + 1)  # one that ended badly

    def _tokens(self, episode: ScriptEpisode) -> list[int]:
        """The document as the original would read it."""
        ahead, block = read_ahead(episode), self.original.settings.block_size
        read = list(episode.anatomy.tokens[ahead:])
        whole = self._encoded(episode.doc)
        if not (read and whole[: len(read)] == read):
            whole = list(episode.tokens[ahead:]) or [*read, self.bos]
        if len(whole) < 2:
            raise Incomparable(f"found no tokens in iteration {episode.number}")
        return whole[: block + 1]

    def _encoded(self, doc: str | None) -> list[int]:
        vocabulary = self.run.vocabulary
        if doc is None or not vocabulary or not vocabulary.ids.keys() >= {*doc}:
            return []
        return vocabulary.encode(doc)[: self.original.settings.block_size + 1]

    @cached_property
    def _knows_documents(self) -> bool:
        return self._encoded(self.run.doc(self.first.number - 1)) == self._tokens(self.first)

    def _passes(self, number: int) -> Difference | None:
        """The forward and backward passes, node by node."""
        got = episode_of(self.run, number, False, self.progress)
        if got is None or got.loss is None:
            return None
        if not got.anatomy.positions:
            self._skipped += 1
            return None
        expected = self.original.iteration(got.graph.data, self._tokens(got))
        arguments = expected, got, self.original.to_script
        if apart(expected.graph.data[-1:], got.graph.data[[got.loss]]).any():
            return forward_difference(*arguments)
        return backward_difference(*arguments)

    def _agrees(self, step: Step) -> bool | None:
        """Whether the loss and gradient do, or None if only unfolding the iteration can tell.
        A document that wasn't seen is guessed to be the next of the script's."""
        index, docs = step.number - 1, self.run.documents or [""]
        seen = self.run.doc(index) if self._knows_documents else None
        if not (tokens := self._encoded(seen or docs[index % len(docs)])):
            return None
        loss, grad = self.original.loss_and_gradient(step.data, tokens)
        wrong = apart(np.array([loss]), self.run.losses[[index]]).any()
        if wrong or apart(grad, step.grad[self.original.to_script]).any():
            return False if seen else None
        return True

    @cached_property
    def _settings(self) -> Settings:
        run, progress = self.run, self.progress
        first = list(run.steps(0, FIRST_STEPS, progress))
        used = self.stated & update_numbers(self.first)
        settings = adam_settings(
            first, self.stated, used, run.num_iterations, lambda: len(run.all_losses(progress))
        )
        self.findings.settings |= {name: getattr(settings, name) for name in FITTED}
        return settings

    def _iteration(self, step: Step) -> Difference | None:
        number, weights = step.number, self.original.to_script
        agrees = number == self.first.number or self._agrees(step)
        if agrees is None and number & (number - 1) and number > 8:
            self._skipped += 1
        elif not agrees and (found := self._passes(number)):
            return found
        before, settings = (step.data[weights], step.grad[weights], *self._moments), self._settings
        with np.errstate(all="ignore"):
            results: Floats = np.array(gpt.adam(0.0, *before[1:], number - 1, settings)[:3])  # type: ignore[call-arg,arg-type]
        moves, self._moments = results[0], results[1:]
        if apart(moves, (step.updated - step.data)[weights], MOVE_ROUNDING).any():
            return self._update(number, before, moves, settings)
        self.findings.iterations = number
        return None

    def _update(
        self, number: int, before: tuple[Floats, ...], moves: Floats, settings: Settings
    ) -> Difference:
        got = episode_of(self.run, number, False, self.progress)
        if not (got and got.update):
            ended_well(self.run, self.progress)
            raise Incomparable(f"no weight is updated after iteration {number}'s backward pass")

        def working(places: Ints) -> dict[str, Floats]:
            found = whole_working([x[places] for x in before], number - 1, settings)
            return {name: np.broadcast_to(x, len(places)) for name, x in found.items()}

        return update_difference(got, self.original.to_script, moves, working)

    def _sample(self, number: int) -> Difference | None:
        got = episode_of(self.run, number, True, self.progress) if number <= MOST_SAMPLES else None
        if got is None or not got.draws:
            return self._overflow(got) if got else None
        temperature = temperature_of(got, self.stated)
        self.findings.settings.setdefault("temperature", temperature)
        # Positions that were made before the sample began are no part of it.
        read = list(got.anatomy.tokens[got.draws[0].position if got.older else 0 :])
        if not len(got.draws) <= len(read) <= self.original.settings.block_size:
            return None
        expected = self.original.sample(got.graph.data, read, temperature)
        prompt = len(read) - len(got.draws)
        found = sample_difference(expected, got, self.original.to_script, skip=prompt)
        found = found or self._wrong_token(got) or self._overflow(got)
        self.findings.samples += not found
        return found

    def _overflow(self, got: ScriptEpisode) -> Difference | None:
        """The original's softmax gives chances at any temperature."""
        if not (got.fault and got.fault.message.startswith("OverflowError") and got.anatomy.tokens):
            return None
        moment = Moment(got, got.fault.phase, got.fault.event)
        if moment.node is None or not moment.stack:
            return None
        name, what = (
            f"exp({got.graph.data[moment.node]:.4g})",
            "the largest exponential of a softmax",
        )
        if got.graph.data[moment.node] < np.log(np.finfo(float).max):
            return None
        line = Line(*moment.stack[-1].site[:2])
        return Difference(
            moment, line, name, what, 1.0, np.inf, "the largest score isn't taken off"
        )

    def _wrong_token(self, got: ScriptEpisode) -> Difference | None:
        """The original reads each token that it draws, and stops at BOS."""
        for index, (draw, raw) in enumerate(zip(got.draws[:-1], got.recording.draws)):
            if draw.given and raw.place is not None:
                drawn = draw.order[raw.place] if draw.order else raw.place
                due, read = (token_text(got.vocabulary, token) for token in (drawn, draw.token))
                note = f"{due} is drawn, but {read} is read next"
                return draw_difference(got, index, "token", "the token", drawn, draw.token, note)
        return None
