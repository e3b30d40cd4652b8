"""Gathering the evidence on a script, from three of its processes, and applying the laws.

One process is the run itself. A twin starts from nudged weights, which measures every slope. The
third is plain Python, and has its Value class tried out.
"""

import linecache
import random
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing, suppress
from functools import partial
from itertools import pairwise

import numpy as np
import psutil

from ..capture.effects import Effects
from ..capture.episodes import ScriptEpisode
from ..capture.messages import Crash, Finished
from ..capture.process import ScriptProcess
from ..capture.run import ScriptRun
from ..capture.source import shown
from ..errors import InputError, Interrupted, MicrogptError, NeedsConsent
from ..progress import Progress, silent
from ..recording.edits import SetWeight
from ..recording.timeline import Run
from .evidence import Evidence, Specimen
from .experiment.observer import ExperimentObserver, Observations
from .laws import attention, backward, derivatives, faults, loss, sampling, updates, weights
from .slopes import NUDGE
from .verdict import Verdict

LAWS = (
    derivatives.operations,
    faults.crashes,
    faults.non_finite,
    attention.caches,
    backward.chain_rule,
    weights.start,
    loss.predictions,
    updates.steps,
    updates.state,
    derivatives.cuts,
    weights.use,
    sampling.samples,
    updates.learning,
)
"""In order: a law keeps quiet about what an earlier one's error explains."""

TIMEOUT = 60.0
MOST_MEMORY, MOST_OUTPUT = 3 * 2**30, 2**28
MOST_WORK, MOST_PLAIN_WORK, SOME_WORK = 600_000_000, 120_000_000, 40_000_000
"""In compiled operations. A run is followed to its end if it is within reach."""
PYTHON_NODE, LOGGED_BYTE, EPISODE = 200, 3, 30_000
"""The work of a node that Python makes, of a byte recorded, and the least of any episode."""
UNFOLDED, UNFOLDED_NODES = 8, 250_000
TWINS, SAMPLES = 2, 4
TOY = 30
"""A graph this small may be a test of the Value class, with the model still to come."""
MOST_ITERATIONS = 70
"""How long to wait for the model, and for two updates: a stale gradient takes two to show."""


class Unfinished(InputError):
    """The script passed a limit on time, memory or output."""


def check(
    script: str,
    arguments: Sequence[str] = (),
    progress: Progress = silent,
    effects: Effects | None = None,
    timeout: float = TIMEOUT,
) -> Verdict:
    """Runs the script. Raises InputError if it can't be checked at all."""
    effects = effects or Effects()
    with closing(ScriptRun(script, arguments, effects)) as run:
        return examine(run, progress, effects.allow, timeout)


def examine(
    run: Run, progress: Progress = silent, allow: bool = False, timeout: float = TIMEOUT
) -> Verdict:
    """`allow` lets the two further processes have effects that can't be contained."""
    if not isinstance(run, ScriptRun):
        raise InputError("only a script can be checked")
    with ExitStack() as processes, np.errstate(all="ignore"):
        try:
            return _Examination(run, progress, Effects(allow), timeout, processes).verdict()
        except (NeedsConsent, Unfinished) as reason:
            raise InputError(f"couldn't finish checking {run.script}: {reason}") from reason
        except MicrogptError:
            raise
        except Exception as error:  # one odd script mustn't end the app, or a whole class's check
            why = f"{type(error).__name__} while examining it: {error}"
            raise InputError(f"couldn't finish checking {run.script}: {why}") from error


class _Examination:
    def __init__(
        self, run: ScriptRun, progress: Progress, effects: Effects, timeout: float, stack: ExitStack
    ) -> None:
        self._run, self._progress, self._effects = run, progress, effects
        self._timeout, self._stack = timeout, stack
        self._process, self._tried_out = run.process, set[str]()
        self._processes, self._weighed = [self._process], 0.0

    def verdict(self) -> Verdict:
        run, process = self._run, self._process
        experiment = ScriptProcess(
            run.order._replace(experiment=ExperimentObserver), self._effects, False
        )
        self._processes.append(self._stack.enter_context(closing(experiment)))
        if not self._reach(process, 1):
            return self._without_episodes()
        iterations = self._first_iterations()
        nudged, seen = self._twins(iterations), self._observations(experiment)
        judge = partial(self._judge, iterations, nudged, seen)
        unfolded = iterations[-1].episode.index + 1 if iterations else 0
        is_language = any(one.vectors.softmaxes for one in iterations[:1])
        if unfolded and not is_language and self._reach(process, unfolded + 1):
            with suppress(InputError):  # with no sampling to wait for, an error is enough
                if (early := judge(unfolded)).errors:
                    return early
        try:
            count = self._follow(iterations)
        except (NeedsConsent, Unfinished) as reason:
            return judge(len(process.episodes), f"couldn't finish checking {run.script}: {reason}")
        return judge(count)

    def _judge(
        self,
        iterations: list[Specimen],
        nudged: list[tuple[Specimen, ScriptEpisode]],
        seen: Observations | None,
        count: int,
        cut_short: str | None = None,
    ) -> Verdict:
        """On the first `count` episodes."""
        run, process = self._run, self._process
        episodes, has_ended = process.episodes[:count], count > len(process.episodes)
        after = iterations[0].episode.index if iterations else 0
        samples = [i for i, one in enumerate(episodes) if one.is_sample and i >= after]
        trained = max((i for i, one in enumerate(episodes) if one.loss is not None), default=-1)
        chosen = [i for i in samples if i > trained][:SAMPLES] or samples[:SAMPLES]
        size = iterations[0].episode.finished.numbers["data"].size if iterations else 0
        history = [one for one in episodes[after:] if one.loss is not None]
        evidence = Evidence(
            run.script,
            iterations,
            [self._specimen(index) for index in chosen],
            nudged,
            [one for one in history if one.numbers["data"].size == size],
            self._specimen(len(episodes) - 1),
            seen,
            self._tried_out,
        )
        crash = process.ended.crash if has_ended and process.ended else None
        self._refuse_exhaustion(crash)
        if trained < 0 and not (crash or cut_short):
            raise InputError(f"{run.script} ran no backward pass, so it has no gradients to check")
        evidence.crash = crash
        for law in LAWS:
            self._progress(f"checking {run.script}", 0, 0)
            law(evidence)
        done = sum(one.loss is not None for one in episodes)
        if evidence.has("crash", "non-finite") and has_ended:
            evidence.unchecked.append(
                "whatever follows the crash" if crash else "the rest of the run"
            )
        elif not has_ended:
            place = f"sample {len(samples)}" if episodes[-1].is_sample else f"iteration {done}"
            why = f" ({episodes[-1].uncompiled[0]})" if episodes[-1].uncompiled else ""
            evidence.unchecked.append(f"the run after {place}{why}")
        is_enough = has_ended or _updates(history) >= 2
        return self._conclude(evidence, done)._replace(error=cut_short, finished=is_enough)

    def _conclude(self, evidence: Evidence, iterations: int) -> Verdict:
        findings = [found._replace(file=shown(found.file)) for found in evidence.findings]
        findings.sort(key=lambda found: (found.severity, found.file, found.line))
        run = self._run
        return Verdict(
            run.script, run.arguments, findings, iterations, evidence.checked, evidence.unchecked
        )

    def _without_episodes(self) -> Verdict:
        run, process = self._run, self._process
        if not (process.ended and (crash := process.ended.crash)):
            raise process.nothing_to_follow()
        self._refuse_exhaustion(crash)
        if _wants_arguments(crash, process.output()):
            said = f"{run.script} stopped at its arguments: {process.explain(crash)}"
            raise InputError(f"{said}. The script's own arguments go after --")
        found = faults.crash_finding(crash, process)
        found = found._replace(file=shown(found.file))
        return Verdict(run.script, run.arguments, [found], 0, [], ["whatever follows the crash"])

    def _refuse_exhaustion(self, crash: Crash | None) -> None:
        """How much memory there is says nothing about the script."""
        if crash and crash.error.startswith(("MemoryError", "killed by signal 9")):
            raise Unfinished(f"it ran out of memory ({self._process.explain(crash)})")

    # The three processes

    def _specimen(self, index: int) -> Specimen:
        episode = self._run.episode(index)
        assert isinstance(episode, ScriptEpisode)
        return Specimen(episode)

    def _first_iterations(self) -> list[Specimen]:
        """Those of the first model that is no toy or, if there is none, of the last toy."""
        found: list[Specimen] = []
        for index in range(MOST_ITERATIONS):
            sizes = [len(one.graph) - one.first_made for one in found]
            is_model = max(sizes, default=0) > TOY
            if is_model and (
                len(found) >= UNFOLDED
                or sum(sizes[1:]) > UNFOLDED_NODES
                or self._work(found) * (len(found) - 2) > SOME_WORK
            ):
                break
            if not self._reach(self._process, index + 1):
                break
            if self._process.episodes[index].is_sample:
                continue
            new = self._specimen(index)
            is_other = found and new.episode.parameters.layout != found[0].episode.parameters.layout
            if is_other and is_model and len(found) > 1:
                break
            if is_other or (not is_model and len(new.graph) - new.first_made > TOY):
                self._tried_out.update(
                    name
                    for one in found
                    for name, nodes in one.episode.parameters.items()
                    if np.isin(nodes, one.graph.operands).any()
                )
                found.clear()
            found.append(new)
        return found

    def _work(self, iterations: list[Specimen]) -> int:
        """Of a usual iteration."""
        recordings = [one.episode.recording for one in iterations]
        work = [one.size + PYTHON_NODE * (len(one.nodes.slots) - one.older) for one in recordings]
        return EPISODE + sum(work) // max(1, len(work))

    def _follow(self, iterations: list[Specimen]) -> int:
        """How many episodes to examine. It is more than there are if the script ends sooner."""
        process, usual = self._process, self._work(iterations)
        is_plain = any(one.episode.recording.watched for one in iterations)
        allowed = MOST_PLAIN_WORK if is_plain else MOST_WORK
        if (process.plan.steps or 0) * usual > allowed:
            allowed = SOME_WORK  # the end is out of reach
        unfolded = iterations[-1].episode.index + 1 if iterations else 1
        count = work = updates = samples = sampling = 0
        while self._reach(process, count + 1):
            is_enough = count >= unfolded and (updates >= 2 or count >= MOST_ITERATIONS)
            if is_enough and (
                sampling > SOME_WORK and samples >= SAMPLES if samples else work > allowed
            ):
                return count
            one, count = process.episodes[count], count + 1
            cost = max(usual, LOGGED_BYTE * one.recording.size)
            work, updates = work + cost, updates + _updates(process.episodes[count - 1 : count + 1])
            samples, sampling = (samples + 1, sampling + cost) if one.is_sample else (0, 0)
        return count + 1

    def _twins(self, iterations: list[Specimen]) -> list[tuple[Specimen, ScriptEpisode]]:
        """Only weights that get a gradient are nudged: a frozen one's slopes may be left out."""
        chosen = [one for one in iterations if len(one.graph) > TOY][:TWINS] or iterations[:TWINS]
        if not chosen or not (first := chosen[0].episode).parameters.count:
            return []
        data, grad, rng = (
            first.graph.data[: first.parameters.count],
            first.numbers("grad"),
            random.Random(0),
        )
        params = np.flatnonzero(grad) if grad is not None and grad.any() else np.arange(len(data))
        edits = [
            SetWeight(first.index, param, data.item(param) + NUDGE * rng.uniform(-1, 1))
            for param in params.tolist()
        ]
        run, pairs = self._run, []
        with (
            closing(ScriptRun(run.script, run.arguments, self._effects, edits, run)) as twin,
            suppress(NeedsConsent),
        ):
            self._processes.append(twin.process)
            for one in chosen:
                if self._reach(twin.process, one.episode.index + 1):
                    episode = twin.episode(one.episode.index)
                    assert isinstance(episode, ScriptEpisode)
                    pairs.append((one, episode))
        return pairs

    def _observations(self, experiment: ScriptProcess) -> Observations | None:
        with closing(experiment):
            try:
                return experiment.ask(None, self._waiting(experiment))  # type: ignore[no-any-return]
            except (Interrupted, Unfinished):
                raise
            except MicrogptError:
                return None

    def _reach(self, process: ScriptProcess, count: int) -> bool:
        process.wait(lambda: len(process.episodes) >= count, self._waiting(process))
        return len(process.episodes) >= count

    def _waiting(self, process: ScriptProcess) -> Callable[[], None]:
        """Reports progress, and gives up on a script that hangs, or fills memory or the disk."""
        heard, count = time.monotonic(), len(process.episodes)

        def waiting() -> None:
            nonlocal heard, count
            main, total = self._process, self._run.num_iterations or 0
            done = len(main.episodes)  # samples count too
            self._progress(f"checking {main.script}", min(done, total or done), total)
            if count < len(process.episodes):
                heard, count = time.monotonic(), len(process.episodes)
            if time.monotonic() > heard + self._timeout:
                raise Unfinished(f"it got through no iteration in {self._timeout:g} seconds")
            if time.monotonic() < self._weighed + 0.1:
                return
            self._weighed = time.monotonic()
            for one in self._processes:
                if one.printed > MOST_OUTPUT:
                    raise Unfinished(f"it printed more than {MOST_OUTPUT >> 20} MB")
                with suppress(psutil.Error):
                    if psutil.Process(one.pid).memory_info().rss > MOST_MEMORY:
                        raise Unfinished(f"it took more than {MOST_MEMORY >> 30} GB of memory")

        return waiting


def _updates(episodes: Sequence[Finished]) -> int:
    """How often the weights change from one to the next. Some scripts update by making new ones."""
    return sum(
        "updated" in this.numbers or this.numbers["data"] != following.numbers["data"]
        for this, following in pairwise(episodes)
    )


def _wants_arguments(crash: Crash, output: str) -> bool:
    if crash.error.startswith("exited"):
        return "usage:" in f"{output} {crash.error}".lower()
    line = linecache.getline(*crash.lines[-1]) if crash.lines else ""
    return crash.error.startswith(("IndexError", "ValueError: not enough")) and "argv" in line
