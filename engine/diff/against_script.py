"""One script against another, in step from the same seed."""

from collections.abc import Iterator

import numpy as np

from ..arrays import Floats, Ints
from ..capture.episodes import ScriptEpisode
from ..capture.messages import SourceLine
from ..recording.labels import label
from ..recording.timeline import Step
from ..text import token_text
from .backward import passes_difference
from .difference import ROUNDING, Difference, Findings, Incomparable, Pair, apart, figures_at
from .forward import moment_of
from .matrices import find_matrices
from .runs import RunReader
from .sampling import draw_difference, sample_difference
from .statements import feeding, random_line
from .update import MOVE_ROUNDING, update_difference, working_of

SENSITIVITY = 1e4
"""How many times further apart than the two runs' weights their other numbers may be."""
MOST_DRIFT = 1e-8


class AgainstScript:
    def __init__(self, before: RunReader, script: RunReader) -> None:
        self.readers, self.runs = (before, script), (before.run, script.run)
        self.findings, self.rounding = Findings(), ROUNDING
        if not (pair := self._episodes(1)):
            self._refuse_faults()
            raise Incomparable("one of them never runs a backward pass")
        self.first, self.to_script = pair, _paired_weights(*pair)
        self.shared = np.flatnonzero(self.to_script >= 0)

    def compare(self) -> Findings:
        findings = self.findings
        findings.difference = next(filter(None, self._differences()), None)
        if not findings.difference:
            self._refuse_faults()
            if findings.iterations < (self.runs[1].num_iterations or 0):
                raise Incomparable("they sample at different points of their training")
        return findings

    def _differences(self) -> Iterator[Difference | None]:
        yield self._first_weights()
        for a, b in zip(*(reader.in_order() for reader in self.readers)):
            if isinstance(a, Step) and isinstance(b, Step):
                yield self._iteration(a, b)
            elif isinstance(a, int) and isinstance(b, int):
                yield self._sample(a)
            else:
                break
        yield self._passes(self.findings.iterations + 1)  # one that ended badly
        yield self._length(False) or self._length(True)

    def _refuse_faults(self) -> None:
        for reader in self.readers:
            reader.refuse_fault()

    def _episodes(
        self, number: int, is_sample: bool = False
    ) -> tuple[ScriptEpisode, ScriptEpisode] | None:
        a, b = (reader.episode(number, is_sample) for reader in self.readers)
        return (a, b) if a and b else None

    def _first_weights(self) -> Difference | None:
        (expected, got), weights = self.first, self.to_script[self.shared]
        due, held = expected.graph.data[self.shared], got.graph.data[weights]
        if not (wrong := apart(due, held)).any():
            return None
        node, figures = int(weights[wrong][0]), figures_at(due, held, int(wrong.argmax()))
        name, what = label(got, node), "a weight before training"
        return Difference(moment_of(got, 0), random_line(got), name, what, *figures, node)

    def _passes(self, number: int) -> Difference | None:
        if not (pair := self._episodes(number)):
            return None
        expected, got = pair
        for position, (due, read) in enumerate(zip(expected.anatomy.tokens, got.anatomy.tokens)):
            if due != read:
                moment = moment_of(got, got.anatomy.position_starts[position])
                a, b = (e.doc or token_text(e.vocabulary, t) for e, t in zip(pair, (due, read)))
                what, note = f"the token at position {position}", f"it reads {b!r}, not {a!r}"
                return Difference(moment, moment.stack[0].site, "token", what, due, read, note)
        return passes_difference(Pair(*pair, self.to_script, self.rounding))

    def _iteration(self, a: Step, b: Step) -> Difference | None:
        number, ours, theirs = a.number, self.shared, self.to_script[self.shared]
        if (drift := np.abs(a.data[ours] - b.data[theirs]).max()) > MOST_DRIFT:
            raise Incomparable(
                f"they agree until iteration {number}, where rounding has set their weights "
                "too far apart to tell; compare each with the original"
            )
        self.rounding = rounding = ROUNDING + SENSITIVITY * drift
        due, held = (run.losses[[number - 1]] for run in self.runs)
        numbers = (due, held), (a.grad[ours], b.grad[theirs])
        if any(apart(*pair, rounding).any() for pair in numbers) and (
            found := self._passes(number)
        ):
            return found
        moves, made = (a.updated - a.data)[ours], (b.updated - b.data)[theirs]
        if apart(moves, made, MOVE_ROUNDING / ROUNDING * rounding).any():
            return self._update(number, moves)
        self.findings.iterations = number
        return None

    def _update(self, number: int, moves: Floats) -> Difference:
        pair, ours = self._episodes(number), self.shared
        if not (pair and pair[0].update and pair[1].update):
            raise Incomparable(f"only one of them updates its weights in iteration {number}")
        expected, got = pair
        found = update_difference(
            got, self.to_script[ours], moves, lambda at: working_of(expected, ours[at]), True
        )
        # A setting has no event of its own, so look for an edited line that the number comes from.
        assert found.line
        (file, line), old = found.line[:2], expected.source(pair[0].update.site.file).splitlines()
        new = got.source(file).splitlines()
        lines = line, *feeding(got.source(file), line).values()
        edited = [number for number in lines if new[number - 1] not in old]
        return found._replace(line=SourceLine(file, edited[0])) if edited else found

    def _length(self, is_sample: bool) -> Difference | None:
        """One run has more iterations or samples than the other."""
        for run, progress in self.readers:
            run.last_index(progress)
        name = "samples" if is_sample else "iterations"
        due, held = (getattr(run, f"num_{name}") for run in self.runs)
        if due == held:
            return None
        self._refuse_faults()
        got = self.readers[1].episode(min(due + 1, held), is_sample) or self.first[1]
        moment = moment_of(got, 0)
        return Difference(moment, moment.stack[0].site, name, f"the number of {name}", due, held)

    def _sample(self, number: int) -> Difference | None:
        if not (pair := self._episodes(number, True)):
            return None
        expected, got = pair
        found = sample_difference(Pair(*pair, self.to_script, self.rounding))
        for index, (due, draw) in enumerate(zip(expected.draws, got.draws)):
            if found and found.moment.event <= got.draw_events[index]:
                break
            if due.token != draw.token:
                note = "the chances are the same, but another token is picked"
                return draw_difference(
                    got, index, "token", "the token", due.token, draw.token, note
                )
        due_draws, draws = len(expected.draws), len(got.draws)
        if not found and draws and draws != due_draws:
            return draw_difference(got, draws - 1, "draws", "the sample's length", due_draws, draws)
        self.findings.samples += not found
        return found


def _paired_weights(expected: ScriptEpisode, got: ScriptEpisode) -> Ints:
    """For each of the first script's weights, the second's, or −1. They are paired by what they
    do, or else by name."""
    ours, theirs = (one.graph.data[: one.parameters.count] for one in (expected, got))
    if np.array_equal(ours, theirs):
        return np.arange(len(ours))
    paired = np.full(len(ours), -1)
    try:
        a, b = (find_matrices(one)[0] for one in (expected, got))
    except Incomparable:
        a, b = {}, {}
    for first, second in (expected.parameters, got.parameters), (a, b):
        for name in first.keys() & second.keys():
            if first[name].shape == second[name].shape:
                paired[first[name]] = second[name]
    if paired.max() < 0 or any(name in b and a[name].shape != b[name].shape for name in a):
        raise Incomparable(f"their sizes differ: {len(ours):,} weights against {len(theirs):,}")
    return paired
