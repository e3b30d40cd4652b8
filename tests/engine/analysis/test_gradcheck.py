"""`gradcheck` raises no false alarm, and misses no wrong gradient."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from microgpt_tui.engine.analysis.gradcheck import Agreement, gradcheck
from microgpt_tui.engine.debugger.debugger import Debugger
from microgpt_tui.engine.errors import CommandError

from ...support import recording, small_run, small_runs


@given(small_runs(), st.data())
def test_any_node_of_any_run_passes(run, data):
    episode = run.episode(data.draw(st.integers(0, run.num_iterations - 1)))
    for node in data.draw(st.lists(st.integers(0, len(episode.graph) - 1), min_size=5, max_size=5)):
        assert gradcheck(run, episode, node).ok


def test_every_node_passes_where_probabilities_are_tiny():
    debugger = Debugger(small_run(["ab"], n_embd=2, n_head=1))
    debugger.execute("set lm_head[0][0] = 400")
    debugger.execute("set lm_head[1][1] = -150")
    run, episode = debugger.timeline, debugger.moment.episode
    targets = episode.anatomy.probs[np.arange(3), episode.tokens[1:]]
    assert episode.graph.data[targets].min() < 1e-12
    for node in range(len(episode.graph)):
        check = gradcheck(run, episode, node)
        assert check.verdict is Agreement.AGREES
        assert check.numeric == pytest.approx(check.analytic, rel=1e-4, abs=1e-5)


def test_it_uses_the_final_gradient_wherever_the_cursor_is(trees):
    recorded = np.ravel(recording("trees-default-shape")["iterations"]["1"]["grads"]["wpe"])[0]
    result = trees.execute("gradcheck wpe[0][0]")
    assert result.data["analytic"] == pytest.approx(recorded, abs=1e-12)
    assert result.data["numeric"] == pytest.approx(recorded, abs=1e-8) and result.data["ok"]
    assert "not as of the cursor" in result.text
    trees.execute("goto 1 backward end")
    assert "cursor" not in trees.execute("gradcheck wpe[0][0].grad").text


@pytest.mark.parametrize("factor", [1.001, -1, 0])
def test_a_wrong_gradient_fails(factor):
    debugger = Debugger(small_run())
    episode = debugger.moment.episode
    episode.backward.grad[episode.parameters["wpe"][0, 0]] *= factor
    result = debugger.execute("gradcheck wpe[0][0]")
    assert not result.data["ok"] and "MISMATCH" in result.text


@pytest.mark.parametrize(
    ("value", "kink"), [(0, True), (1e-13, True), (1e-6, False), (-3e-5, False)]
)
def test_a_relu_at_or_near_its_kink_is_no_error(trees, value, kink):
    trees.execute("goto 1 forward end")
    trees.execute(f"set hidden[3] = {value}")
    result = trees.execute("gradcheck hidden[3]")
    assert (result.data["ok"], result.data["kink"]) == (True, kink)
    assert ("the ReLU active[3]" in result.text) == kink
    assert kink or result.data["numeric"] == pytest.approx(result.data["analytic"], abs=1e-6)


def test_a_later_set_node_is_named_and_is_no_error(trees):
    trees.execute("goto 1 forward end")
    trees.execute("set logits[0] = 4")
    result = trees.execute("gradcheck lm_head[0][0]")
    assert (result.data["ok"], result.data["verdict"]) == (True, "pinned")
    assert "you set logits[" in result.text


def test_with_no_argument_it_takes_the_selection_and_else_the_event(trees):
    assert trees.execute("gradcheck").data["node"] == trees.moment.node
    trees.selected = 7
    assert trees.execute("gradcheck").data["node"] == trees.execute("why").data["node"] == 7


def test_a_sample_has_nothing_to_check(trees):
    trees.execute("goto sample 1")
    with pytest.raises(CommandError, match="no loss"):
        trees.execute("gradcheck wte[0][0]")
