"""Many runs at once."""

from microgpt_tui.engine.compare.grid import plan_grid
from microgpt_tui.engine.compare.study import Study
from microgpt_tui.engine.start import new_run

from .engine import STEPS, baseline
from .measure import against, median, seconds

SEEDS = 8
RATES = {"learning_rate": [0.01, 0.005, 0.003, 0.02]}


def many_runs(bench):
    """A run's time, with its shuffle and scoring. Like the baseline, it leaves out start-up."""
    plan = plan_grid(new_run(bench.data).recipe, RATES, SEEDS)
    Study(plan, 1).finish()
    ours, theirs = [], []
    for _ in range(3):
        ours.append(seconds(lambda: Study(plan, SEEDS).finish()) / SEEDS / len(plan.contenders))
        theirs.append(baseline(bench) * STEPS)
    against("Many runs at once, each", median(ours), median(theirs), "NumPy", 0.167)
