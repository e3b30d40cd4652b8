"""Gathering the evidence on a script, from three of its processes, and applying the laws.

One process is the run itself. A twin starts from nudged weights, which measures every slope. The
third is plain Python, and has its Value class tried out.
"""

import linecache
import random
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing, suppress
from itertools import pairwise

import numpy as np
import psutil

from ..capture.effects import Effects
from ..capture.messages import Crash, Finished
from ..capture.process import ScriptProcess
from ..capture.run import ScriptRun
from ..capture.source import shown
from ..errors import InputError, Interrupted, MicrogptError, NeedsConsent
from ..progress import Progress, silent
from ..recording.edits import SetWeight
from ..recording.timeline import Run
from .evidence import Evidence, Logged, Specimen
from .experiment.observer import ExperimentObserver, Observations
from .laws import attention, backward, derivatives, faults, loss, sampling, updates, weights
from .slopes import NUDGE, SlopeComparison
from .verdict import Finding, Verdict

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
"""How many iterations are unfolded, and within how many nodes; twinned; and how many samples."""
TOY = 30
"""A graph this small may be a test of the Value class, with the model still to come."""
MOST_ITERATIONS = 70
"""How long to wait for the model, and for two updates: a stale gradient takes two to show."""
AFTER_CRASH = "whatever follows the crash"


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
        self._run, self._progress, self._effects, self._timeout = run, progress, effects, timeout
        order = run.order._replace(experiment=ExperimentObserver)
        self._experiment = stack.enter_context(closing(ScriptProcess(order, effects, False)))
        self._process, self._processes = run.process, [run.process, self._experiment]
        self._iterations, self._tried_out = list[Specimen](), set[str]()
        self._weighed = 0.0
        """When the processes' memory was last looked at."""

    def verdict(self) -> Verdict:
        run, process, iterations = self._run, self._process, self._iterations
        if not self._reach(process, 1):
            return self._without_episodes()
        self._unfold_first_iterations()
        self._nudged, self._seen = self._twin(), self._observations()
        unfolded = iterations[-1].episode.index + 1 if iterations else 0
        try:
            if unfolded and self._reach(process, unfolded + 1):
                # Judging now, while the script trains on, leaves little to work out at its end.
                with suppress(InputError):
                    early = self._judge(unfolded)
                    if early.errors and not iterations[0].vectors.softmaxes:
                        return early  # it is no language model, so has no sampling to wait for
            count = self._follow(max(1, unfolded))
        except (NeedsConsent, Unfinished) as reason:
            why = f"couldn't finish checking {run.script}: {reason}"
            return self._judge(len(process.episodes), why)
        return self._judge(count)

    def _judge(self, count: int, cut_short: str | None = None) -> Verdict:
        """On the first `count` episodes."""
        run, process, iterations = self._run, self._process, self._iterations
        episodes, has_ended = process.episodes[:count], count > len(process.episodes)
        crash = process.ended.crash if has_ended and process.ended else None
        self._refuse_exhaustion(crash)
        trained = [i for i, one in enumerate(episodes) if one.loss is not None]
        if not (trained or crash or cut_short):
            raise InputError(f"{run.script} ran no backward pass, so it has no gradients to check")
        first = iterations[0].episode if iterations else None
        after, size = (first.index, first.finished.numbers["data"].size) if first else (0, 0)
        samples = [i for i, one in enumerate(episodes) if one.is_sample and i >= after]
        chosen = [i for i in samples if i > max(trained, default=-1)] or samples
        history = [episodes[i] for i in trained if i >= after]
        alike = (one for one in history if one.numbers["data"].size == size)
        evidence = Evidence(
            run.script,
            iterations,
            [Specimen(run.unfolded(index)) for index in chosen[:SAMPLES]],
            self._nudged,
            [Logged(*pair, process) for pair in enumerate(alike, first.number if first else 1)],
            Specimen(run.unfolded(len(episodes) - 1)),
            self._seen,
            self._tried_out,
            crash,
        )
        for law in LAWS:
            self._progress(f"checking {run.script}", 0, 0)
            law(evidence)
        unchecked, last = evidence.unchecked, episodes[-1]
        if not has_ended:
            place = f"sample {len(samples)}" if last.is_sample else f"iteration {len(trained)}"
            why = f" ({last.uncompiled[0]})" if last.uncompiled else ""
            unchecked.append(f"the run after {place}{why}")
        elif evidence.has("crash", "non-finite"):
            unchecked.append(AFTER_CRASH if crash else "the rest of the run")
        verdict = self._conclude(evidence.findings, len(trained), evidence.checked, unchecked)
        return verdict._replace(error=cut_short, finished=has_ended or _updates(history) >= 2)

    def _conclude(
        self, findings: list[Finding], iterations: int, checked: list[str], unchecked: list[str]
    ) -> Verdict:
        findings, run = [found._replace(file=shown(found.file)) for found in findings], self._run
        findings.sort(key=lambda found: (found.severity, found.file, found.line))
        return Verdict(run.script, run.arguments, findings, iterations, checked, unchecked)

    def _without_episodes(self) -> Verdict:
        process = self._process
        if not (process.ended and (crash := process.ended.crash)):
            raise process.nothing_to_follow()
        self._refuse_exhaustion(crash)
        if _wants_arguments(crash, process.output()):
            said = f"{process.script} stopped at its arguments: {process.explain(crash)}"
            raise InputError(f"{said}. The script's own arguments go after --")
        return self._conclude([faults.crash_finding(crash, process)], 0, [], [AFTER_CRASH])

    def _refuse_exhaustion(self, crash: Crash | None) -> None:
        """How much memory there is says nothing about the script."""
        if crash and crash.error.startswith(("MemoryError", "killed by signal 9")):
            raise Unfinished(f"it ran out of memory ({self._process.explain(crash)})")

    # The three processes

    def _unfold_first_iterations(self) -> None:
        """Those of the first model that is no toy or, if there is none, of the last toy."""
        found = self._iterations
        for index in range(MOST_ITERATIONS):
            sizes = [len(one.graph) - one.first_made for one in found]
            is_model = max(sizes, default=0) > TOY
            is_costly = sum(sizes[1:]) > UNFOLDED_NODES or self._work * (len(found) - 2) > SOME_WORK
            if is_model and (len(found) >= UNFOLDED or is_costly):
                break
            if not self._reach(self._process, index + 1):
                break
            if self._process.episodes[index].is_sample:
                continue
            new = Specimen(self._run.unfolded(index))
            is_other = found and new.weights.layout != found[0].weights.layout
            if is_other and is_model and len(found) > 1:
                break
            if is_other or (not is_model and len(new.graph) - new.first_made > TOY):
                for one in found:
                    self._tried_out |= {
                        n for n, ids in one.weights.items() if one.is_read[ids].any()
                    }
                found.clear()
            found.append(new)

    @property
    def _work(self) -> int:
        """Of a usual iteration."""
        recordings = [one.episode.recording for one in self._iterations]
        work = [one.size + PYTHON_NODE * (len(one.nodes.slots) - one.older) for one in recordings]
        return EPISODE + sum(work) // max(1, len(work))

    def _follow(self, unfolded: int) -> int:
        """How many episodes to examine. It is more than there are if the script ends sooner."""
        process, usual = self._process, self._work
        is_plain = any(one.episode.recording.watched for one in self._iterations)
        allowed = MOST_PLAIN_WORK if is_plain else MOST_WORK
        if (process.plan.steps or 0) * usual > allowed:
            allowed = SOME_WORK  # the end is out of reach
        count = work = updates = samples = sampling = 0
        while self._reach(process, count + 1):
            is_enough = count >= unfolded and (updates >= 2 or count >= MOST_ITERATIONS)
            is_spent = sampling > SOME_WORK and samples >= SAMPLES if samples else work > allowed
            if is_enough and is_spent:
                return count
            one, count = process.episodes[count], count + 1
            cost = max(usual, LOGGED_BYTE * one.recording.size)
            work, updates = work + cost, updates + _updates(process.episodes[count - 1 : count + 1])
            samples, sampling = (samples + 1, sampling + cost) if one.is_sample else (0, 0)
        return count + 1

    def _twin(self) -> tuple[Specimen, SlopeComparison] | None:
        """Only weights that get a gradient are nudged: a frozen one's slopes may be left out."""
        chosen = ([x for x in self._iterations if len(x.graph) > TOY] or self._iterations)[:TWINS]
        if not chosen or not (count := chosen[0].weights.count):
            return None
        run, first, rng = self._run, chosen[0].episode, random.Random(0)
        data, grad = first.graph.data, first.numbers("grad")
        params = np.flatnonzero(grad) if grad is not None and grad.any() else np.arange(count)
        edits = [
            SetWeight(first.index, param, data.item(param) + NUDGE * rng.uniform(-1, 1))
            for param in params.tolist()
        ]
        twin, found = ScriptRun(run.script, run.arguments, self._effects, edits, run), None
        with closing(twin), suppress(NeedsConsent):
            self._processes.append(twin.process)
            for one in chosen:
                if self._reach(twin.process, (index := one.episode.index) + 1):
                    comparison = derivatives.against_twin(one, twin.unfolded(index))
                    # The nudge comes just after the first has begun, so a later one is better.
                    found = (one, comparison) if comparison else found
        return found

    def _observations(self) -> Observations:
        with closing(self._experiment) as experiment:
            try:
                return experiment.ask(None, self._waiting(experiment))  # type: ignore[no-any-return]
            except (Interrupted, Unfinished):
                raise
            except MicrogptError:
                return Observations()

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
