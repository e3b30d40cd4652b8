"""The sieve keeps every iteration that has a stop, and few others."""

import re
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from microgpt_tui.engine.debugger.breakpoints.sieve import Sieve
from microgpt_tui.engine.debugger.debugger import Debugger
from microgpt_tui.engine.errors import CommandError
from microgpt_tui.engine.model import gpt
from microgpt_tui.engine.progress import silent

from ...support import recorded_run, recording
from .plain import NUMBERS, RUNS, column, line_of, moments, run_called, turns_true, visit
from .test_search import conditions


def kept(run, command):
    """The iterations after the first that a search would unfold."""
    debugger, found = Debugger(run), set()
    debugger.execute(command)
    for batch, some in Sieve(run, list(debugger.breakpoints), silent).batches(1, 1):
        if batch[0] >= run.num_iterations:
            break
        found |= set(some)
    return found


def iterations(run, places):
    episodes = [moments(run)[place].episode for place in places]
    return {episode.index for episode in episodes if episode.index and not episode.is_sample}


@pytest.mark.parametrize("run", RUNS)
@given(st.data())
def test_no_iteration_with_a_stop_is_dropped(run, data):
    text, truths = data.draw(conditions(run))
    assert kept(run_called(run), f"break if {text}") >= iterations(run, turns_true(truths))


@pytest.mark.parametrize("run", RUNS[:2])
@pytest.mark.parametrize("name", NUMBERS)
def test_each_iterations_extremes_are_found(run, name):
    values, visited = column(run, name), moments(run)
    for index in range(1, run_called(run).num_iterations):
        seen = [x for x, m in zip(values, visited) if m.episode.index == index and x is not None]
        for limit in {min(seen), max(seen)} if seen else ():
            stops = iterations(run, turns_true([x == limit for x in values]))
            assert kept(run_called(run), f"break if {name} == {limit!r}") >= stops


@pytest.mark.parametrize("name", ["data", "grad"])
def test_one_events_number_picks_out_its_iteration(name):
    values, visited = column("plain", name), moments("plain")
    places = [i for i, m in enumerate(visited) if m.episode.index == 3 and values[i]]
    for place in places[::23]:
        stops = iterations("plain", [i for i, x in enumerate(values) if x == values[place]])
        found = kept(run_called("plain"), f"break if {name} == {values[place]!r}")
        assert stops <= found
        assert len(stops) > 1 or len(found) <= 2  # a weight is also in the next iteration


@pytest.mark.parametrize("run", RUNS[:2])
@pytest.mark.parametrize("name", ["data", "grad"])
@pytest.mark.parametrize("source", ["q = linear", "exps = [", "loss = add_up", "head_out = ["])
def test_a_lines_extremes_are_found(run, name, source):
    line = line_of(source)
    there = [(x, m) for x, m in zip(column(run, name), moments(run)) if visit(m, line)]
    for index in range(1, run_called(run).num_iterations):
        seen = [x for x, m in there if m.episode.index == index and x is not None]
        for limit in min(seen), max(seen):
            assert index in kept(run_called(run), f"break {line} if {name} == {limit!r}")


@pytest.mark.parametrize(
    "command",
    [
        "break if data == 0.123",
        "break if data != data",
        "break backward if grad == 0.123",
        "break if h == 9",
        "break if token_id == 99",
        "break if max_val > 99",
        "break if sum(x) > 999",
        "break if abs(sum(probs) - 1) > 1e-6",
        "break if q[0] * k[0] > 999",
        "break if len(keys[0]) > 16",
        "break if event > 999999",
        "break if temperature > 9",
        "break adam if lr_t < 0",
        "break adam if v > 99",
        "break if m_hat / v_hat ** 0.5 > 99",
        "break if sum(q * k) > 999",
        "break if probs[target_id] < 1e-9",
        "break if max(tok_emb) > 99",
        "break if sum(abs(q.grad)) > 9999",
        "break if sum(wte) > 999",
        "break softmax if op == 'relu' and data >= 0",
        "watch n > 20",
        "watch text",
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
    page = (Path(__file__).parents[3] / "docs" / "expressions.md").read_text("utf-8")
    commands, wrong, narrowed = re.findall(r"```\n(.*?)\n```", page, re.DOTALL)
    debugger = Debugger(recorded_run(recording("trees-default-shape")))
    for command in *commands.splitlines(), narrowed:
        debugger.execute(command)
    assert len(debugger.breakpoints) == 4
    with pytest.raises(CommandError) as caught:
        debugger.execute(f"break if {wrong.splitlines()[1].strip()}")
    assert str(caught.value) == wrong

    decided = re.findall(r"`([^`]*)` \|$", page.partition("| Test |")[2], re.MULTILINE)
    assert len(decided) == 4
    for condition in decided:
        assert kept(debugger.timeline, f"break if {condition}") == set()
