import numpy as np
import pytest

from microgpt_tui.engine.analysis.history import histories
from microgpt_tui.engine.analysis.schedule import schedule
from microgpt_tui.engine.debugger.debugger import Debugger
from microgpt_tui.engine.text import exact, number

from ..engine.analysis.plain import Changes, PlainRun
from ..engine.capture import corpus
from ..screen.driver import Screen
from ..support import assert_recorded, recording, small_run

RECORDED = recording("trees-default-shape")["iterations"]


def find(screen, name):
    return screen.press(f"/ {' '.join(name)} enter")


def test_nothing_of_an_update_shows_before_it(trees):
    screen = Screen(trees).press("6")
    assert "Adam · wte[BOS][0]" in screen.text and "a goes to its update" in screen.text
    assert "beta1 * m + (1 - beta1) * grad" in screen.text and "0.85·" not in screen.text
    assert "0.85·0 + (1 − 0.85)·" in screen.press("a").text
    assert trees.moment.phase == "adam" and trees.moment.node == screen.controller.selection.node


@pytest.mark.parametrize("size", [(80, 24), (160, 48)])
@pytest.mark.parametrize("iteration", RECORDED)
def test_the_update_is_the_recorded_one(trees, iteration, size):
    after = RECORDED[iteration]["after_adam"]
    screen = find(Screen(trees, size).run(f"goto {iteration}").press("6"), "lm_head[0][3]")
    assert_recorded(screen.press("a").picked[0], after["lm_head_row_0"][3])
    assert f"= {number(after['lm_head_row_0'][3], 6)}" in screen.text
    assert f"/80) = {number(after['lr'], 6)}" in screen.text
    assert f"lr_t = {exact(after['lr'])}" in screen.press("tab up up up up up").text


@pytest.mark.parametrize("panel", ["history", "schedule"])
def test_a_chart_says_where_enter_goes(trees, panel):
    screen = Screen(trees).run(f"view adam {panel}")
    assert "enter goes there" in screen.lines[-3]
    screen.press("enter")
    assert trees.moment.phase == "adam"


def test_keys_and_clicks_choose_a_parameter(trees):
    screen = Screen(trees).press("6 home down right")
    assert "History · wte['-'][1]" in screen.text
    assert "History · wpe[1][1]" in screen.press(">").text
    assert "History · layer0.mlp_fc2[1][1]" in screen.press("< <").text
    assert "History · layer0.attn_wk[1][1]" in screen.click("layer0.attn_wk").text
    assert "History · wpe[0][0]" in find(screen, "wpe").text
    assert "is not a parameter" in find(screen, "logits[0]").text
    assert "History · wte[BOS][0]" in screen.press("escape").text
    assert "History · wpe[2][5]" in screen.run("inspect wpe[2][5]").press("6").text


def test_the_steepest_parameter_is_the_recorded_one(trees):
    screen = Screen(trees).press("6 x")
    assert "No parameter has a gradient here" in screen.text
    screen.run("goto 1 backward end").press("x")
    steepest = max(np.abs(matrix).max() for matrix in RECORDED["1"]["grads"].values())
    assert_recorded(abs(screen.picked[1]), steepest)


def test_a_point_of_the_history_is_the_plain_models_and_leads_to_its_update():
    debugger = Debugger(run := small_run(num_steps=6))
    plain = PlainRun(run.job, Changes()).run()
    screen = find(Screen(debugger, (200, 60)).press("6"), "wpe[1][2]").press("tab tab down down")
    param = run.job.parameters["wpe"][1, 2]
    numbers = plain.weights[3], plain.grads[2], plain.m[2], plain.v[2]
    for name, row in zip(("value", "gradient", "m", "v"), numbers):
        assert f" {name} = {exact(row[param])}" in screen.text
    screen.press("enter")
    assert (debugger.moment.episode.number, debugger.moment.node) == (3, param)


def test_neighbours_followed_together_are_the_plain_models():
    run = small_run(num_steps=5)
    plain = PlainRun(run.job, Changes()).run()
    for param, history in enumerate(histories(run, range(7, 12)), 7):
        assert history.grad.tolist() == [grads[param] for grads in plain.grads]
        assert history.data.tolist() == [weights[param] for weights in plain.weights]


def test_the_schedule_follows_its_formulas():
    settings, t = small_run(num_steps=50).job.settings, np.arange(1, 51)
    expected = 0.01 * (1 - (t - 1) / 50), 1 - 0.85**t, 1 - 0.99**t
    np.testing.assert_allclose(schedule(settings, (), t - 1), expected, rtol=1e-14)


def test_an_edit_shows_in_the_update_and_the_history(trees):
    screen = Screen(trees).press("6 a").run("set data = 7")
    assert "set   = your edit" in screen.text
    assert "value 7" in screen.text


def test_going_to_an_update_leaves_a_prompt(trees):
    Screen(trees).run("goto 9", "prompt a").press("6 a")
    assert trees.timeline is trees.run and trees.moment.key[0] == 8


def test_a_script_shows_its_own_line_and_its_history(folder, debug):
    edits = {"p.data -= lr_t": "p.data -= learning_rate"}
    debugger = debug(corpus.write(folder, edits, n_embd=2, n_head=1, block_size=2, num_steps=3))
    screen = find(Screen(debugger, (160, 48)).run("goto 2").press("6"), "wpe[0][1]").press("a")
    assert "p.data - learning_rate * m_hat" in screen.text and "lr_t" not in screen.text
    param = debugger.moment.node
    assert f"value {number(debugger.moment.value(param))}" in screen.text
    assert f"m {number(debugger.moment.moments.m[param])}" in screen.text
    screen.press("tab tab down enter")
    assert (debugger.moment.episode.number, debugger.moment.node) == (3, param)
