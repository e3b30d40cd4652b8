"""The filter on outcomes keeps every iteration that has a stop, and few others."""

import re
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from microgpt_tui.engine.debugger.breakpoints.outcomes import may_stop
from microgpt_tui.engine.debugger.debugger import Debugger
from microgpt_tui.engine.errors import CommandError
from microgpt_tui.engine.model import gpt

from ....support import recorded_run, recording
from ..plain import RUNS, moments, run_called, turns_true
from .test_search import conditions


def kept(run, command):
    """The iterations after the first that a search would unfold."""
    debugger = Debugger(run)
    debugger.execute(command)
    outcomes = {index: run.outcome(index) for index in range(1, run.num_iterations)}
    points = list(debugger.breakpoints)
    return {i for i, found in outcomes.items() if not found or may_stop(points, found, run, i)}


def iterations(run, places):
    episodes = [moments(run)[place].episode for place in places]
    return {episode.index for episode in episodes if episode.index and not episode.is_sample}


@pytest.mark.parametrize("run", RUNS)
@given(st.data())
def test_no_iteration_with_a_stop_is_dropped(run, data):
    text, truths = data.draw(conditions(run))
    assert kept(run_called(run), f"break if {text}") >= iterations(run, turns_true(truths))


@pytest.mark.parametrize(
    "command",
    [
        "break if loss < 0",
        "break if 'z' in doc and data > 0",
        "break backward if iteration > 99 or loss > 99",
        "break if iteration > 0",
        "break sample",
    ],
)
def test_what_never_holds_unfolds_nothing(command):
    assert kept(run_called("plain"), command) == set()


def test_adams_working_has_the_bits_of_plain_floats(trees):
    for index in range(0, 20, 4):
        episode = trees.timeline.episode(index)
        before = episode.graph.data, episode.backward.grad, *episode.moments
        rows = zip(*(numbers.tolist() for numbers in before))
        plain = [gpt.adam(*row, index, episode.job.settings) for row in rows]
        whole = episode.update.whole_working()
        for name, expected in zip(("data", "m", "v", "m_hat", "v_hat", "lr_t"), zip(*plain)):
            assert np.all(whole[name] == expected)


def test_the_manuals_examples_run():
    page = (Path(__file__).parents[4] / "docs" / "expressions.md").read_text("utf-8")
    commands, wrong, plots, narrowed = re.findall(r"```\n(.*?)\n```", page, re.DOTALL)
    debugger = Debugger(recorded_run(recording("trees-default-shape")))
    for command in *commands.splitlines(), *plots.splitlines(), narrowed:
        debugger.execute(command)
    assert len(debugger.breakpoints) == 4
    with pytest.raises(CommandError) as caught:
        debugger.execute(f"break if {wrong.splitlines()[1].strip()}")
    assert str(caught.value) == wrong
    assert kept(debugger.run, narrowed.replace("900", "9000")) == set()
