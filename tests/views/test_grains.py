"""The pictures of a vector operation and of the whole model, against the recordings."""

import re
from random import Random

import numpy as np
import pytest

from microgpt_tui.canvas.canvas import width_of
from microgpt_tui.engine.debugger.debugger import Debugger
from microgpt_tui.engine.debugger.expressions import evaluate
from microgpt_tui.engine.text import number

from ..engine.capture import corpus
from ..engine.recording.test_anatomy import EDITS, QUICK, sequence_script
from ..screen.driver import Screen
from ..support import assert_recorded, small_run
from .model_views import FIRST, RECORDING, recorded, script_without_a_model

SIZES = (160, 48), (120, 32), (80, 24)


def line_with(screen, text):
    return next(line for line in screen.lines[3:] if text in line)


def test_one_key_changes_what_stepping_play_and_the_words_do(trees):
    screen = Screen(trees).press("Z s s s s")
    assert "q = attn_wq × x: 16 numbers" in screen.lines[-2]
    assert "q = attn_wq × x · position 0" in screen.lines[2]
    assert "x = rmsnorm(x)" in screen.press("S").lines[-2]
    assert "Attention for BOS" in screen.press("Z s").lines[-2]
    assert "MLP for BOS" in screen.press("space").lines[-2]
    assert "3 stages/s" in screen.lines[-1]
    assert "Prediction for BOS" in screen.tick().lines[-2]
    assert "The stream is compared" in screen.press("space e").text
    event = trees.moment.event
    screen.press("e Z s")
    assert trees.moment.event == event + 1


@pytest.mark.parametrize("size", SIZES)
def test_the_whole_model_fits_and_fills_in_as_of_the_cursor(trees, size):
    screen = Screen(trees, size).run("grain stage", "stage 10")
    assert all(title in screen.text for title in ("EMBEDDING", "ATTENTION", "MLP", "PREDICTION"))
    assert " lines " not in screen.text
    assert re.search(r"head \d: \d+%", screen.text)
    assert "units on" not in screen.text
    assert "best guess" not in screen.text
    on = np.count_nonzero(evaluate(screen.press("s").debugger, "active"))
    assert f"{on} of 64 units on" in screen.text
    assert f"{max(evaluate(screen.press('s').debugger, 'probs')):.0%}" in line_with(screen, "best")


@pytest.mark.parametrize("size", SIZES)
def test_two_layers_fit_too(size):
    screen = recorded("step", "grain stage", "goto 1 forward end", size=size)
    assert screen.text.count("(+)") == 4
    assert " lines " not in screen.text
    assert number(RECORDING["losses"][0], 3) in line_with(screen, "document's loss")


def test_a_cell_leads_down_to_its_scalar_and_back():
    screen = recorded("step", "grain stage", "stage 14")  # layer 0's attention, at position 2
    before, weights = screen.text, np.ravel([head[2][:3] for head in FIRST["attention"][0]])
    screen.click("where each head looks", -66).press("right right right right")
    assert_recorded(screen.picked[0], weights[4])
    node = screen.controller.selection.node
    assert "attn_weights = softmax" in screen.press("enter").lines[2]
    assert "made from" in screen.text
    assert screen.debugger.selected == node
    screen.press("backspace")
    assert (screen.controller.panel.node, screen.debugger.selected) == (node, None)
    assert screen.press("enter escape").lines[2:-3] == before.split("\n")[2:-3]


def test_the_gradient_climbs_a_stage_at_a_time(trees):
    screen = Screen(trees, (120, 32)).run("grain stage", "goto 1 backward")
    assert [screen.press("s").text.count("∂ x") for _ in range(3)] == [1, 2, 3]
    assert "∂ wte" not in screen.text
    assert "∂ wte" in screen.press("s").text
    episode = trees.moment.episode
    errors = episode.graph.data[episode.anatomy.probs[-1]]
    errors[episode.tokens[-1]] -= 1
    size = np.sqrt(np.mean((errors / episode.anatomy.positions) ** 2))
    assert f"gradient size {number(size, 2)}" in line_with(screen, "∂ logits")


def test_the_update_shows_how_far_each_matrix_has_moved(trees):
    screen = Screen(trees, (80, 24)).run("grain stage", "goto 2 backward end")
    before = np.array(evaluate(trees, "lm_head"))
    assert "0." not in line_with(screen.press("s"), "lm_head")
    moved = np.array(evaluate(screen.press("s").debugger, "lm_head")) - before
    assert number(np.sqrt(np.mean(moved**2)), 2) in line_with(screen, "lm_head")


def test_a_matrix_product_shows_the_row_being_worked_on(trees):
    screen = Screen(trees).run("vector 3", "step 70", "grain vector")
    assert " 2 ▶" in screen.text
    assert "so far" in line_with(screen, "the products add up to")
    q = evaluate(screen.press("s").debugger, "q")
    assert f"Row 14 × x: the products add up to {number(q[14])}" in screen.press("up").text
    assert screen.picked[0] == q[14]
    assert screen.press("left").picked[0] == evaluate(trees, "layer0.attn_wq[14][15]")


def test_a_sample_does_not_give_away_what_comes_next(trees):
    screen = Screen(trees).run("grain stage", "goto sample 1", "stage 4")
    assert "it draws" not in screen.text
    assert line_with(screen, " token ").split("'")[0].split()[3:5] == ["•", "BOS,"]
    assert "it draws" in screen.press("s").text


def wander(debugger, places):
    """Press keys at random. Every line must stay whole and as wide as the screen."""
    rng, screen = Random(0), Screen(debugger, depth="none")
    keys = "s s s s S left right up down end home enter backspace escape tab z"
    for place in places:
        for size in (60, 18), (80, 24), (200, 60):
            for grain in "vector", "stage":
                screen.size = size
                screen.run(place, f"grain {grain}", f"advance {rng.randint(1, 12)}")
                for key in rng.choices(keys.split(), k=4):
                    rows = map("".join, screen.press(key).controller.grid.chars)
                    assert {width_of(row) for row in rows} == {size[0]}
                    assert "\x1b" not in screen.text


def test_the_pictures_hold_up_on_awkward_text_in_every_phase():
    run = small_run(["[/]木\t\x1b", "e\u0301🌲[BOS]"], n_layer=3, block_size=8)
    wander(
        Debugger(run), ["goto 1", "goto 2 backward", "goto 2 adam", "goto sample 1", "prompt 木["]
    )


def test_the_pictures_hold_up_at_a_fault():
    debugger = Debugger(small_run(learning_rate=1e9))
    debugger.execute("continue")
    assert debugger.moment.fault
    wander(debugger, ["reverse-stage 2"])


@pytest.mark.parametrize("name", ["lora", "fused", "rope", "mlp", "nothing", "sequence"])
def test_the_pictures_hold_up_on_a_script(debug, folder, name):
    model = "mlp" if name == "mlp" else "gpt"
    script = corpus.write(folder, EDITS.get(name), model=model, **QUICK)
    if name in ("nothing", "sequence"):
        script = (
            sequence_script(folder, {}) if name == "sequence" else script_without_a_model(folder)
        )
    debugger = debug(script)
    wander(debugger, ["goto 1", "goto 1 backward", "goto end"])
