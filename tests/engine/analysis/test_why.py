"""`why` adds up, and names the real cause of a zero."""

import re
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from microgpt_tui.engine.analysis.why import why
from microgpt_tui.engine.debugger.debugger import Debugger
from microgpt_tui.engine.recording.episode import Phase
from microgpt_tui.engine.recording.moment import Moment

from ...screen.driver import Screen
from ...support import small_run, small_runs


def cause(debugger, subject):
    found = debugger.execute(f"why {subject}.grad").data
    assert found["grad"] == 0
    return found["causes"][0]["kind"]


@given(small_runs(), st.data())
def test_a_gradient_is_its_contributions_and_a_zero_has_a_cause(run, data):
    episode = run.episode(data.draw(st.integers(0, run.num_iterations - 1)))
    event = data.draw(st.integers(1, episode.phases[Phase.BACKWARD]))
    debugger = Debugger(run)
    debugger.move_to(moment := Moment(episode, Phase.BACKWARD, event))
    for node in data.draw(st.lists(st.integers(0, episode.loss - 1), min_size=10, max_size=10)):
        story = why(moment, node)
        shares = [part.share for part in story.contributions]
        assert sum(shares) == pytest.approx(moment.grad(node).value, abs=1e-12)
        assert shares == sorted(shares, key=abs, reverse=True)
        assert bool(story.causes) == (story.grad.value == 0) != bool(story.path)
        assert story.path[-1:] in ([], [episode.loss])
        assert all(a in episode.graph.operands_of(b) for a, b in pairwise(story.path))
        assert debugger.execute(f"why node({node})").text


def test_causes_that_lie_in_the_document():
    debugger = Debugger(small_run(["ab", "c"], block_size=8))
    absent = "c" if debugger.moment.episode.doc == "ab" else "a"
    for place in "goto 1", "goto 1 backward end":
        debugger.execute(place)
        assert cause(debugger, f"wte['{absent}'][0]") == "token-absent"
        assert cause(debugger, "wpe[7][0]") == "position-unused"
    cut_short = Debugger(small_run(["abc"], block_size=3))
    assert "block_size cuts" in cut_short.execute("why wte['c'][0].grad").text


def test_backward_has_not_got_there_until_the_event_that_it_names(trees):
    assert cause(trees, "wpe[0][0]") == "not-yet"
    said = trees.execute("why wpe[0][0].grad").text
    event = int(re.search(r"backward event ([\d,]+)", said)[1].replace(",", ""))
    trees.execute(f"goto 1 backward {event - 1}")
    assert cause(trees, "wpe[0][0]") == "not-yet"
    trees.execute("step")
    assert trees.execute("why wpe[0][0].grad").data["grad"] != 0


def test_causes_that_lie_in_the_graph(trees):
    trees.execute("goto 1 backward end")
    episode = trees.moment.episode
    anatomy, wrong = episode.anatomy, (episode.tokens[1] + 1) % len(episode.vocabulary)
    dead = np.flatnonzero(~episode.graph.data[anatomy.relu[0]].any(axis=0))[0]
    assert cause(trees, f"layer0.mlp_fc1[{dead}][0]") == "relu-off"
    assert cause(trees, f"layer0.mlp_fc2[0][{dead}]") == "relu-off"
    assert cause(trees, f"node({anatomy.queries[0, 0, 0]})") == "softmax-of-one"
    assert cause(trees, f"node({anatomy.probs[0, wrong]})") == "disconnected"
    trees.execute("ablate head 0 0")
    assert cause(trees, "layer0.attn_wv[0][0]") == cause(trees, "layer0.attn_wo[5][0]") == "ablated"
    trees.execute("goto sample 1")
    assert cause(trees, "wte[0][0]") == "no-backward"


def test_a_zero_factor_is_named():
    debugger = Debugger(small_run(["a"], n_embd=1, n_head=1))
    debugger.execute("set layer0.attn_wo[0][0] = 0")
    debugger.execute("goto 1 backward end")
    assert cause(debugger, "layer0.attn_wv[0][0]") == "zero-factor"
    assert "by layer0.attn_wo[0][0], which is 0" in debugger.execute("why v[0]").text


def test_after_the_update_it_explains_the_gradient_that_was_used(trees):
    trees.execute("goto 1 backward end")
    used = trees.execute("why wpe[0][0].grad").data["grad"]
    trees.execute("goto 1 adam end")
    result = trees.execute("why wpe[0][0].grad")
    assert result.data["grad"] == used and "cleared" in result.text


def test_only_documents_with_a_token_move_its_embedding(trees):
    found = trees.execute("why wte['z'][0]").data
    assert found["iterations"] == trees.timeline.num_iterations
    assert found["documents"] and all("z" in share["doc"] for share in found["documents"])
    trees.execute("goto 3 adam end")
    found = trees.execute("why wpe[0][0]").data
    assert sorted(share["iteration"] for share in found["documents"]) == [1, 2, 3]
    assert "documents" not in trees.execute("why wpe[0][0].grad").data


@pytest.mark.parametrize(
    ("place", "subject", "opening", "kind"),
    [
        ("1 forward end", "wpe[0][0]", "is not computed yet.", "not-yet"),
        ("1 backward", "wpe[0][0]", "is not computed yet.", "not-yet"),
        ("1 forward end", "loss", "is not computed yet.", "not-yet"),
        ("1 forward end", "wpe[7][0]", "is not computed yet, and will be 0.", "position-unused"),
        ("1 backward end", "wpe[7][0]", "is 0.", "position-unused"),
        ("sample 1", "wpe[0][0]", "has no gradient here.", "no-backward"),
    ],
)
def test_it_calls_a_gradient_zero_only_where_print_does(place, subject, opening, kind):
    debugger = Debugger(small_run(block_size=8))
    debugger.execute(f"goto {place}")
    result, printed = debugger.execute(f"why {subject}"), debugger.execute(f"print {subject}.grad")
    assert result.text.splitlines()[0].endswith(f"{subject} {opening}")
    assert result.data["causes"][0]["kind"] == kind
    assert (printed.data["value"] == 0) == (opening == "is 0.")


def test_the_key_tells_the_gradients_whole_story_on_a_small_screen(trees):
    screen = Screen(trees, (80, 24)).press("] ] 5 > > > v x y")
    lines = [line for ((line, _),) in screen.controller.popup.lines(76)]
    assert lines[0].startswith("The gradient of layer0.")
    assert all(" × " in line and line.endswith("layer 0)") for line in lines[1:5])
    assert all(word in screen.text for line in lines for word in line.split())
    assert "Strongest path" in screen.text and "Training" not in screen.text
    screen.controller.close()
