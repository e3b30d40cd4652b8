import re

import numpy as np
import pytest

from microgpt_tui.engine.analysis.lens import lens, project
from microgpt_tui.engine.model import gpt
from microgpt_tui.engine.model.value import Value
from microgpt_tui.engine.text import exact

from ..engine.capture import corpus
from ..screen.driver import Screen
from ..support import assert_hash, assert_recorded, plain_start
from .model_views import (
    FIRST,
    RECORDING,
    SECOND,
    panel_text,
    picked_at,
    recorded,
    script_without_a_model,
    scripted,
)


def shown(screen, field):
    """A field of every parameter, read from the heatmaps."""
    matrix, found, tabs = screen.controller.view.matrix, [], " data  grad  m  v  update  change "
    screen.click(tabs, tabs.index(f" {field} "))
    matrix.page.move_to(0)
    for _ in FIRST["grads"]:
        found.append(screen.settle().controller.view.matrix.values.ravel())
        matrix.turn(1)
    return np.concatenate(found)


def zoomed(*commands):
    return recorded("weights", *commands).press("z")


def test_every_field_agrees_with_the_recording():
    screen = zoomed()
    start = shown(screen, "data")
    assert np.isnan(shown(screen, "grad")).all() and np.isnan(shown(screen, "update")).all()
    first = shown(screen.run("goto 1 adam end"), "data")
    assert_hash(first, FIRST["after_adam"]["params_sha256"])
    assert_recorded(
        shown(screen, "grad"), np.concatenate([*map(np.ravel, FIRST["grads"].values())])
    )

    second = shown(screen.run("goto 2 adam end"), "data")
    for field, name in ("data", "params"), ("m", "m"), ("v", "v"):
        assert_hash(shown(screen, field), SECOND["after_adam"][f"{name}_sha256"])
    assert_recorded(shown(screen, "change"), second - start)
    assert_recorded(shown(screen, "update"), second - first)
    assert_recorded(shown(screen.run("goto 3"), "update"), second - first)
    assert_recorded(shown(screen.run("prompt a"), "update"), second - first)

    halfway = shown(screen.run("prompt", "goto 2 adam 1000"), "update")
    assert_recorded(halfway, np.append((second - first)[:1000], (first - start)[1000:]))


def test_a_script_s_last_update_is_the_built_in_model_s(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with scripted(corpus.write(tmp_path, **RECORDING["settings"]), "weights") as screen:
        screen.press("z } }")
        for field in "update", "change":
            assert_recorded(shown(screen, field), shown(zoomed("goto 3"), field))


def test_a_few_keys_find_the_largest_gradient_and_its_ledger():
    screen = recorded("weights", "goto 1 backward end").click("layer0.attn_wq").press("v x")
    grads = sorted(np.ravel(FIRST["grads"]["layer0.attn_wq"]), key=abs)
    assert_recorded(screen.picked[1], grads[-1])
    assert f"grad = {exact(screen.picked[1])}" in screen.text
    assert_recorded(screen.press("x").picked[1], grads[-2])
    node = screen.controller.selection.node
    assert screen.press("2").debugger.selected == node
    assert "No gradients yet: E runs" in recorded("weights").press("v x").text


def test_the_hints_lead_to_the_largest_finished_gradient():
    screen = recorded("weights").press("> > > v")
    assert "layer0.attn_wq" in screen.text and "E runs backward to its end" in screen.text
    assert "No gradients yet: E runs" in screen.press("] x").text
    assert "so far. E runs" in screen.press(". . x").text
    steepest = max(np.ravel(FIRST["grads"]["layer0.attn_wq"]), key=abs)
    assert_recorded(screen.press("E x").picked[1], steepest)


@pytest.mark.parametrize("depth", ["truecolor", "none"])
def test_digits_wait_for_a_selection_unless_there_is_no_colour(trees, depth):
    screen = Screen(trees, (120, 32), depth).press("5")
    assert (len(re.findall(r"\.\d", screen.text)) > 200) == (depth == "none")
    assert len(re.findall(r"\.\d", screen.press("down").text)) > 200


def test_the_stream_begins_with_the_normalised_embedding():
    screen = recorded("weights", "goto 1 forward end").press("tab")
    _, weights, _ = plain_start(screen.debugger.timeline.job)
    x = gpt.rmsnorm([a + b for a, b in zip(weights["wte"][FIRST["tokens"][3]], weights["wpe"][3])])
    screen.controller.panel.page.move_to(0)
    assert [picked_at(screen, 3, j)[0] for j in range(8)] == [each.data for each in x]
    assert "after layer 0 attention" in screen.press(">").text


def test_units_off_in_a_text_are_the_ones_whose_weights_get_no_gradient():
    screen = recorded("weights", "goto 1 forward end").press("tab tab")
    screen.controller.panel.page.move_to(0)
    counts = [sum(not any(row) for row in FIRST["grads"][f"layer{i}.mlp_fc1"]) for i in range(2)]
    assert any(counts)
    for off in counts:
        text = panel_text(screen.settle(), screen.controller.view.hidden)
        assert f"{off} of 32 off in this text" in text and "dead" not in text
        assert text.count("×") == 6 * off + 1
        screen.press(">")


def test_the_lens_is_lm_head_at_each_stage_and_ends_in_the_model_s_prediction():
    screen = recorded("weights", "goto 1 forward end")
    episode = screen.debugger.moment.episode
    found, data, stream = lens(episode), episode.graph.data, episode.anatomy.stream
    head = plain_start(screen.debugger.timeline.job)[1]["lm_head"]
    for stage, nodes in enumerate(stream.values()):
        probs = [p.data for p in gpt.softmax(gpt.linear([*map(Value, data[nodes[2]])], head))]
        assert found.probs[2, stage].tolist() == [probs[i] for i in found.guesses[2, stage]]
        assert found.probs[2, stage, 0] == max(probs)
        assert found.target[2, stage] == probs[FIRST["tokens"][3]]
    logits = project(data[nodes], data[episode.parameters["lm_head"]])
    assert (logits == data[episode.anatomy.logits]).all()

    top = max(FIRST["last_position_probs"])
    assert_recorded(found.probs[5, -1, 0], top)
    assert_recorded(picked_at(screen.press("tab tab tab"), 5, 4)[0], top)
    picked_at(screen, 2, 1)
    assert exact(found.probs[2, 1, 0]) in screen.text


def test_the_lens_shows_no_stage_before_it_is_computed():
    screen = recorded("weights").press(". tab tab tab")
    known = ~np.isnan(screen.controller.view.lens.values)
    assert known[0].all() and not known[1:].any()


def test_a_script_without_a_model_says_what_was_looked_for(tmp_path):
    with scripted(script_without_a_model(tmp_path), "weights") as screen:
        assert "looked for an output matrix" in screen.text
