import math
import re

import numpy as np
import pytest
from hypothesis import given, settings

from microgpt_tui.engine.debugger.debugger import Debugger
from microgpt_tui.engine.model import gpt
from microgpt_tui.engine.text import exact, number

from ..engine.analysis.plain import Changes, PlainRun
from ..screen.driver import Screen
from ..support import assert_recorded, recording, small_run, small_runs

TREES = recording("trees-default-shape")
DOCS = "ab", "bca", "c", "abcab", "abcac", "ca", "cab", "ab", "b"


def trained_plainly(run, heads=()):
    """The plain model's loss on a document, after the whole of training."""
    plain = PlainRun(run.job, Changes(heads=list(heads)))
    plain.run()
    forward, job = plain.model["forward"], run.job
    return lambda doc: forward(job.vocabulary.encode(doc), plain.state_dict, job.settings).data


@pytest.mark.parametrize("iteration", TREES["iterations"])
def test_each_position_has_its_recorded_loss(trees, iteration):
    found = TREES["iterations"][iteration]
    screen = Screen(trees).run(f"goto {iteration} forward end").press("7 tab home")
    for loss in found["position_losses"]:
        assert screen.picked[0] == pytest.approx(math.exp(-loss))
        assert_recorded(screen.press("right").picked[0], loss)
        assert f"{loss:.3f}" in screen.text
        screen.press("left down")
    assert_recorded(screen.picked[0], found["loss"])
    screen.press("up right")
    for guess in sorted(found["last_position_probs"], reverse=True)[:3]:
        assert_recorded(screen.press("right").picked[0], guess)


def test_predictions_are_blank_until_they_are_made(trees):
    screen = Screen(trees).press("7")
    assert "%" not in screen.text and "loss not computed yet" in screen.text
    assert f"guessing: ln {len(TREES['vocab']) + 1} = " in screen.text
    assert sum("%" in line for line in screen.press(". .").lines) == 2


def test_a_picked_point_leads_to_its_iteration(trees):
    screen = Screen(trees).run("goto end", "goto 1").press("7 down down")
    assert f"iteration 3  loss = {exact(trees.timeline.losses[2])}" in screen.text
    assert_recorded(screen.press("enter").debugger.moment.loss, TREES["losses"][2])
    screen.click("guessing: ln", 21).press("enter")
    assert trees.moment.episode.number == 80


def test_one_key_goes_to_the_worst_document_and_again_to_the_next(trees):
    screen = Screen(trees, (80, 24)).run("goto end").press("7")
    for loss in sorted(TREES["losses"], reverse=True)[:3]:
        assert_recorded(screen.press("x").debugger.moment.loss, loss)


@settings(max_examples=15)
@given(small_runs())
def test_losses_without_training_are_the_plain_models(run):
    debugger, docs = Debugger(run), run.job.docs * 2
    debugger.execute("goto end")
    found = run.document_losses(debugger.moment, docs)
    assert found.tolist() == list(map(trained_plainly(run), docs))


def test_unseen_documents_leave_out_twins_of_trained_ones():
    unseen, training = small_run(["ab"] * 9 + ["c", "ca", "b"], num_steps=6).split()
    assert "ab" in training and set(unseen) == {"c", "ca", "b"} - set(training)


@pytest.mark.parametrize("heads", [[], [(0, 0, 1)]])
def test_the_loss_on_unseen_documents_comes_on_request(heads):
    run = small_run(DOCS)
    screen = Screen(Debugger(run), (80, 24)).run(*["ablate head 0 1"] * len(heads), "goto end")
    assert "◆" not in screen.press("7").text
    unseen = [doc for doc in run.job.docs if doc not in run.job.docs[:4]]
    mean = np.mean(list(map(trained_plainly(run, heads), unseen)))
    assert f"mean loss {exact(mean)} on {len(unseen)} unseen" in screen.press("v").text
    assert "◆ unseen" in screen.text
    assert "◆" not in screen.run("ablate head 0 0").text


def test_a_run_that_trains_on_everything_says_so(trees):
    assert "trains on every document" in Screen(trees).press("7 v").text


@pytest.mark.parametrize("size", [(80, 24), (160, 48)])
def test_an_edited_run_is_set_against_the_original(size):
    debugger = Debugger(run := small_run(DOCS, num_steps=8))
    old, new = (PlainRun(run.job, Changes(heads=h)).run() for h in ([], [(2, 0, 1)]))
    screen = Screen(debugger, size).run("goto 3", "ablate head 0 1", "goto 1").press("7")
    assert "The losses first part in iteration 3." in screen.text and "▲" in screen.text
    assert re.search(rf"{number(old.losses[2], 7)} +{number(new.losses[2], 7)}", screen.text)
    assert screen.press("tab tab enter").debugger.moment.loss == new.losses[2]
    assert "original" not in screen.run("undo").text


def test_a_fault_cuts_the_edited_curve_short(trees):
    screen = Screen(trees).run("goto 5", "set wte[32][0] = 1e200", "goto end").press("7")
    assert "first part in iteration 5" in screen.text and "a fault" in screen.text


def test_a_prompt_shows_its_predictions_at_the_temperature(trees):
    screen = Screen(trees).run("goto 40", "prompt oa").press("7 tab home")
    assert "at temperature 0.5" in screen.text and "their mean" not in screen.text
    logits = trees.execute("print logits").data["value"]
    assert len(logits) == len(TREES["vocab"]) + 1
    best = max(p.data for p in gpt.softmax([gpt.Value(z) / 0.5 for z in logits]))
    assert screen.press("end right right").picked[0] == best


def test_the_worst_document_is_marked_at_the_top_of_the_curve(trees):
    screen = Screen(trees).run("goto end").press("7 x")
    legend = next(y for y, line in enumerate(screen.lines) if "● this one" in line)
    plotted = [line for line in screen.lines[legend + 1 :] if re.search("[●⠁-⣿]", line)]
    assert "●" in plotted[0] and "Worst document" in screen.text


def test_a_small_screen_shows_the_mean_without_the_noise(trees):
    screen = Screen(trees, (80, 24)).run("goto end").press("7")
    assert "each iteration" not in screen.text and "mean of the last 4" in screen.text
    assert "each iteration" in screen.press("z").text
