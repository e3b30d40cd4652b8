"""A script against the original, each step from the script's own weights and gradients."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from ..arrays import Floats, Ints
from ..capture.episodes import ScriptEpisode
from ..limits import SIZES
from ..model import gpt
from ..model.settings import Settings
from ..recording.moment import Moment
from ..recording.timeline import Step
from ..run.episodes import whole_working
from ..text import token_text
from .backward import passes_difference
from .difference import Difference, Findings, Incomparable, Pair, apart
from .matrices import find_matrices
from .optimizer import FITTED, adam_settings
from .original import Original
from .quantities import read_ahead
from .runs import RunReader
from .sampling import draw_difference, sample_difference, temperature_of
from .statements import stated_numbers, update_numbers
from .update import MOVE_ROUNDING, update_difference

FIRST_STEPS = 3
MOST_SAMPLES = 20
LIKELY_SAME = 50
"""A script that agrees for this many iterations is likely to be followed to its samples."""


class AgainstOriginal:
    def __init__(self, script: RunReader) -> None:
        self.script, self.run, first = script, script.run, script.episode(1)
        if first is None or first.backward is None:
            script.refuse_fault()
            raise Incomparable("it never runs a backward pass")
        # An iteration in which compiling was given up shows no structure.
        self.first = first = first if first.anatomy.positions else script.episode(2) or first
        matrices, settings = find_matrices(first)
        self.original = Original(matrices, settings)
        weights = first.graph.data[self.original.to_script]
        self.findings = findings = Findings(settings={x: getattr(settings, x) for x in SIZES})
        if (hidden := len(matrices["layer0.mlp_fc1"])) != 4 * settings.n_embd:
            findings.settings["mlp_width"] = hidden
        findings.settings["init_std"] = float(f"{weights.std():.1g}")
        if not np.ptp(weights):
            findings.unchecked.append(
                "most of the maths, since weights that all start equal hide almost any difference"
            )
        if others := first.parameters.count - len(np.unique(self.original.to_script)):
            findings.unchecked.append(f"{others:,} weights that the original doesn't have")
        self.stated = stated_numbers(first, self.run.arguments)
        self._moments, self._skipped = np.zeros((2, len(weights))), 0

    def compare(self) -> Findings:
        findings = self.findings
        findings.difference = next(filter(None, self._differences()), None)
        if not findings.difference:
            self.script.refuse_fault()
            if self._skipped:
                skipped = f"{self._skipped:,} iterations, whose documents weren't found"
                findings.unchecked.append(f"the loss and gradients of {skipped}")
            if (total := self.run.num_samples or 0) > findings.samples:
                findings.unchecked.append(f"{total - findings.samples:,} of {total:,} samples")
            findings.unchecked += ["sampling: no random draw was seen"] * (not total)
        return findings

    def _differences(self) -> Iterator[Difference | None]:
        yield self._passes(self.first.number)
        for one in self.script.in_order():
            yield self._sample(one) if isinstance(one, int) else self._iteration(one)
        yield self._passes(self.findings.iterations + 1)  # one that ended badly

    def _tokens(self, episode: ScriptEpisode) -> list[int]:
        """The document as the original would read it."""
        ahead, block = read_ahead(episode), self.original.settings.block_size
        read = list(episode.anatomy.tokens[ahead:])
        whole = self._encoded(episode.doc)
        if not (read and whole[: len(read)] == read):
            whole = list(episode.tokens[ahead:]) or [*read, self.first.anatomy.tokens[0]]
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
        got = self.script.episode(number)
        if got is None or got.loss is None:
            return None
        if not got.anatomy.positions:
            self._skipped += 1
            return None
        expected = self.original.iteration(got.graph.data, self._tokens(got))
        return passes_difference(Pair(expected, got, self.original.to_script))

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
        run, progress = self.script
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
        if agrees is None and number > 8 and number.bit_count() > 1:  # unfold only 16, 32, 64 …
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
        if number == LIKELY_SAME:
            self.original.prepare_sampling()
        return None

    def _update(
        self, number: int, before: tuple[Floats, ...], moves: Floats, settings: Settings
    ) -> Difference:
        got = self.script.episode(number)
        if not (got and got.update):
            self.script.refuse_fault()
            raise Incomparable(f"no weight is updated after iteration {number}'s backward pass")

        def working(places: Ints) -> dict[str, Floats]:
            found = whole_working([x[places] for x in before], number - 1, settings)
            return {name: np.broadcast_to(x, len(places)) for name, x in found.items()}

        return update_difference(got, self.original.to_script, moves, working)

    def _sample(self, number: int) -> Difference | None:
        got = self.script.episode(number, True) if number <= MOST_SAMPLES else None
        if got is None or not got.draws:
            return self._overflow(got) if got else None
        temperature = temperature_of(got, self.stated)
        self.findings.settings.setdefault("temperature", temperature)
        # Positions that were made before the sample began are no part of it.
        read = list(got.anatomy.tokens[got.draws[0].position if got.older else 0 :])
        if not len(got.draws) <= len(read) <= self.original.settings.block_size:
            return None
        expected = self.original.sample(got.graph.data, read, temperature)
        pair = Pair(expected, got, self.original.to_script)
        found = sample_difference(pair, skip=len(read) - len(got.draws))
        found = found or self._wrong_token(got) or self._overflow(got)
        self.findings.samples += not found
        return found

    def _overflow(self, got: ScriptEpisode) -> Difference | None:
        """The original's softmax gives chances at any temperature."""
        if not (got.fault and got.fault.message.startswith("OverflowError") and got.anatomy.tokens):
            return None
        moment = Moment(got, got.fault.phase, got.fault.event)
        score = 0 if moment.node is None else got.graph.data[moment.node]
        if score < np.log(np.finfo(float).max) or not moment.stack:
            return None
        what, note = "the largest exponential of a softmax", "the largest score isn't taken off"
        return Difference(
            moment, moment.stack[-1].site, f"exp({score:.4g})", what, 1.0, np.inf, note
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
