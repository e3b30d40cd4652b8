"""A user's script at the default size, beside CPython and, if it is on the PATH, PyPy."""

import random
import shutil
import subprocess
import sys
from contextlib import chdir
from pathlib import Path

from microgpt_tui import open_script
from microgpt_tui.engine.model.settings import Settings
from tests.engine.capture import corpus
from tests.engine.capture.corpus.hazards import HAZARDS
from tests.engine.capture.corpus.variants import BATCH, CORRECT
from tests.terminal import Terminal

from .measure import PROGRAM, faster, median, row, seconds, shown, slow
from .screen import peak_memory

EDITS = {
    "as the original": ({}, 100),
    "with GELU": (CORRECT["gelu"], 100),
    "with tanh": (CORRECT["tanh"], 100),
    "with RoPE": (CORRECT["rope"], 100),
    "with LoRA": (CORRECT["lora"], 100),
    "with a batch of four": (BATCH, 100),
    "with SGD": (CORRECT["sgd"], 100),
    "with clipping and decay": (CORRECT["clipped by its norm, with decay"], 100),
    "with a branch on data": (HAZARDS["a branch on data"], 20),
    "with dropout": (HAZARDS["dropout"], 20),
    "with routed experts": (CORRECT["experts"], 20),
}
SCANS = "break if data == 0.123", "break if sum(x) > 999", "plot max(probs)", "heads"
FEW, SOME = 2, 32
"""With an edit, CPython's time is scaled from the difference between these many iterations."""


def _write(bench, edits, **settings):
    return corpus.write(bench.folder, edits, data=bench.data, **Settings(**settings)._asdict())


def _run(bench, *command):
    options = {"cwd": bench.folder, "env": bench.env, "stdout": subprocess.DEVNULL}
    return seconds(lambda: subprocess.run(command, check=True, **options))


def whole_runs(bench):
    for name, (edits, goal) in EDITS.items():
        few, some = (
            _run(bench, sys.executable, _write(bench, edits, num_steps=steps, num_samples=0))
            for steps in (FEW, SOME)
        )
        script = _write(bench, edits)
        ours = median(_run(bench, PROGRAM, "train", "--script", script) for _ in range(3))
        theirs = few + (some - few) / (SOME - FEW) * (1000 - FEW)
        if not edits:
            theirs = _run(bench, sys.executable, script)
        faster(f"`train --script`, {name}", ours, theirs, "CPython", goal)
        if not edits and (pypy := shutil.which("pypy3")):
            faster("The same", ours, _run(bench, pypy, script), "PyPy", 10)


def _scan(session, line):
    """A breakpoint is timed by `continue`, through the whole run."""
    for command in ("goto start", line, "continue", "delete") if "break" in line else (line,):
        session.execute(command)


def debugging(bench):
    script, rng = str(_write(bench, {})), random.Random(0)
    with chdir(bench.folder), open_script(script) as session:
        session.execute("goto end")
        places = [f"goto {rng.randint(1, 1000)} backward 4000" for _ in range(100)]
        jump = slow(seconds(lambda place=place: session.execute(place)) for place in places)
        scans = {line: seconds(lambda line=line: _scan(session, line)) for line in SCANS}
        session.execute("goto 1")
        Path(script).write_text(Path(script).read_text().replace("xj.relu()", "xj.relu() ** 2"))
        curve = seconds(lambda: (session.execute("reload"), session.losses()))
    row("From `reload` to a script's whole loss curve", shown(curve), "", "≤ 4 s", curve <= 4)
    row("Jump to any event of a script, 95%", shown(jump), "", "≤ 100 ms", jump <= 0.1)
    for line, took in scans.items():
        row(f"`{line}` on a script", shown(took), "", "", "")
    command = [PROGRAM, "run", _write(bench, {})]
    peak_memory("a script", Terminal(command, cwd=bench.folder, env=bench.env))
    for command in "check", "diff":
        took = _run(bench, PROGRAM, command, _write(bench, {}))
        row(f"`{command}`, sampling included", shown(took), "", "≤ 6 s", took <= 6)
