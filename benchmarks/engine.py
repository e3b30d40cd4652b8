"""Training, jumping and searching, through Python."""

import random

from microgpt_tui.engine.debugger.debugger import Debugger
from microgpt_tui.engine.run.builtin import BuiltinRun
from microgpt_tui.engine.start import new_run

from . import numpy_baseline
from .measure import against, faster, median, row, seconds, shown, slow

STEPS, REPEATS = 1000, 5
CONDITIONS = [
    "break backward if abs(grad) > 1e9",
    "break if data == 0.123",
    "break if sum(x) > 999",
    "break if max(abs(x.grad)) > 1e9",
    "break if op == 'relu' and data > 99",
    "break if norm(wte.grad) > 999",
    "break if node(5000).grad > 99",
    "break attn_weights if data > 1",
    "break if attention[0][0][3][1] > 1",
]


def baseline(bench, n_embd=16, n_layer=1):
    """Seconds a step."""
    return numpy_baseline.train(bench.data, STEPS, n_embd, n_layer, 4)["us_per_step"] / 1e6


def training(bench):
    """Like the baseline's own figure, ours leaves out start-up."""
    for what, n_embd, n_layer, least in ("default model", 16, 1, 5), ("2 layers of 32", 32, 2, 2):
        job = new_run(bench.data, n_embd=n_embd, n_layer=n_layer).job
        BuiltinRun(job).trainer.reach(1)
        ours, theirs = [], []
        for _ in range(REPEATS):
            ours.append(seconds(lambda job=job: BuiltinRun(job).trainer.reach(STEPS)) / STEPS)
            theirs.append(baseline(bench, n_embd, n_layer))
        faster(f"Training step, {what}", median(ours), median(theirs), "NumPy", least)


def jumps(bench):
    debugger, rng = Debugger(new_run(bench.data)), random.Random(0)
    debugger.execute("goto end")
    phases = ["forward", "backward", "adam"] * 100
    places = [f"goto {rng.randint(1, STEPS)} {phase} {rng.randint(1, 4000)}" for phase in phases]
    worst = slow(seconds(lambda place=place: debugger.execute(place)) for place in places)
    row("Jump to any event, 95%", shown(worst), "", "≤ 50 ms", worst <= 0.05)


def searches(bench):
    """From an untrained run to its last sample, with a condition that never holds."""
    job, peer = new_run(bench.data).job, median(baseline(bench) for _ in range(3)) * STEPS

    def search(condition):
        debugger = Debugger(BuiltinRun(job))
        debugger.execute(condition)
        return seconds(lambda: debugger.execute("continue"))

    for condition in CONDITIONS:
        against(
            f"`continue` with `{condition}`",
            median(search(condition) for _ in range(3)),
            peer,
            "NumPy",
            5,
        )
