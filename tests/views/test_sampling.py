import math
import re
from contextlib import closing
from types import SimpleNamespace

import numpy as np
import pytest

from microgpt_tui.canvas.canvas import Canvas, CellGrid
from microgpt_tui.canvas.theme import Theme
from microgpt_tui.engine.capture.run import ScriptRun
from microgpt_tui.engine.debugger.debugger import Debugger
from microgpt_tui.engine.recording.episode import Draw
from microgpt_tui.engine.text import exact
from microgpt_tui.views.sampling.draw import draw_shares
from microgpt_tui.views.sampling.sweep import TEMPERATURES

from ..engine.analysis.plain import Changes, PlainRun
from ..engine.capture import corpus
from ..screen.driver import Screen
from ..support import assert_recorded, recording, small_run
from .model_views import panel_text

TREES = recording("trees-default-shape")


def marked(screen):
    """Each (mark, sample) on screen."""
    insides = [line.split("│")[-2] for line in screen.lines if line.endswith("│")]
    return re.findall(r"([+○●]) (.+?)(?:  | $)", "  ".join(insides))


def test_the_original_has_eleven_samples_in_its_data_set(names):
    screen = Screen(names).press("8 o")
    assert "+ 9 new  ○ 11 in the data set  ● 0 trained on" in screen.text
    assert [text for _, text in marked(screen)[:20]] == recording("names-default")["samples"]


def test_the_runs_samples_show_as_they_are_drawn(trees):
    screen = Screen(trees).press("8")
    assert "the run's own" not in screen.text
    screen.run("goto sample 4").press("n n")
    assert [text for _, text in marked(screen)[:3]] == TREES["samples"][:3]
    assert "ho_" in screen.text and TREES["samples"][3] not in screen.text


def test_a_sample_is_trained_on_once_its_iteration_is_over():
    run = small_run(["a", "b"], block_size=1, temperature=5.0)
    screen = Screen(Debugger(run)).press("8")
    first, second = run.job.docs
    assert {("○", first), ("○", second), ("+", "(empty)")} == set(marked(screen))
    screen.run("goto 1 adam end")
    assert {("●", first), ("○", second), ("+", "(empty)")} == set(marked(screen))


def test_the_draw_lands_in_the_drawn_tokens_stretch(trees):
    screen = Screen(trees).run("goto sample 1").press("8")
    assert "hasn't been drawn yet" in screen.text and "%" not in screen.text
    u = trees.run.job.uniform(0)
    assert f"u = {exact(u)}" in screen.press("n").text
    assert f"picks {TREES['samples'][0][0]}" in screen.text
    low, high = re.search(r"◀ +([\d.]+)–([\d.]+)", screen.text).groups()
    assert float(low) <= u <= float(high)
    y = next(y for y, line in enumerate(screen.lines) if "▼" in line)
    assert "good" in screen.controller.grid.styles[y + 1][screen.lines[y].index("▼")]


@pytest.mark.parametrize("temperature", [0.5, 0.1, 2])
def test_the_chances_follow_the_temperature(trees, temperature):
    screen = Screen(trees).run("goto sample 2", "next", f"temperature {temperature}")
    logits = trees.execute("print logits").data["value"]
    assert screen.press("8 tab home").picked[0] == max(logits)
    shown = re.search(r" = ([\d.]+)", screen.press("right right right").lines[-3])[1]
    expected = 1 / sum(math.exp((z - max(logits)) / temperature) for z in logits)
    assert float(shown) == pytest.approx(expected, rel=1e-12)
    assert ("it would pick" in screen.text) == (temperature != 0.5)


def test_temperature_zero_always_writes_the_same_and_leaves_the_run_alone(trees):
    screen = Screen(trees).run("goto 60").press("8")
    assert len(set(marked(screen))) > 1
    assert "Temperature 0 ·" in screen.press("< < < < < < <").text and "100%" in screen.text
    assert len(marked(screen)) == 20 and len(set(marked(screen))) == 1
    assert "Temperature 1.5 ·" in screen.click("1.5").text
    assert "Temperature 2 ·" in screen.press("right").text
    assert "Temperature 0.5 ·" in screen.press("r").text
    assert trees.timeline.samples() == TREES["samples"]


def test_an_open_prompt_follows_the_temperature_and_can_be_stepped(trees):
    screen = Screen(trees).run("goto 70 backward 5").press("8 i c a enter")
    assert {text[:2] for _, text in marked(screen)} == {"ca"}
    for temperature in 0, 3:
        screen.run(f"temperature {temperature}")
        assert (trees.moment.draw.position, trees.moment.draw.temperature) == (2, temperature)
    assert screen.run("continue").debugger.moment.text == marked(screen)[0][1]
    screen.press("escape")
    assert (trees.moment.episode.number, trees.moment.phase, trees.moment.event) == (
        70,
        "backward",
        5,
    )
    assert_recorded(screen.run("goto end").debugger.timeline.losses, TREES["losses"])


def test_a_live_samples_logit_opens_in_the_inspector(trees):
    screen = Screen(trees).run("goto 30").press("8 right tab home down")
    shown = re.search(r"logit of \S+ = (\S+)", screen.text)[1]
    screen.press("enter")
    assert screen.controller.view_name == "step" and exact(screen.picked[0]) == shown


@pytest.mark.parametrize("size", [(80, 24), (160, 48)])
def test_an_edited_runs_samples_stand_beside_the_originals(size):
    run = small_run(num_samples=4, temperature=1.0, seed=1)
    old = PlainRun(run.job, Changes()).run().samples
    new = PlainRun(run.job, Changes(tokens={(5, 0): 2})).run().samples
    assert old[0] == new[0] and old[1] != new[1]
    screen = Screen(Debugger(run), size).run("goto sample 2", "force c", "goto 1").press("8")
    assert re.search(rf"2 {old[1] or '.empty.'} +→ {new[1]}", screen.text)
    assert "from sample 2" in screen.text


def test_a_drawn_token_far_down_the_list_stays_in_sight_with_the_likeliest(trees):
    screen = Screen(trees, (80, 24)).run("goto sample 1", "next", "force z").press("8 tab")
    assert screen.picked[0] == max(trees.execute("print logits").data["value"])
    assert re.search(r"│ +z .*◀", screen.text)


def test_a_scripts_draw_is_shown_at_its_own_temperature(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with closing(ScriptRun(str(corpus.write(tmp_path, num_steps=2)), ())) as script:
        screen = Screen(Debugger(script)).run("goto sample 1", "next").press("8")
    assert "at 0.5" in screen.text and "◀ drawn" in screen.text and "would" not in screen.text


def test_each_row_of_the_sweep_picks_what_that_temperature_draws(trees):
    screen = Screen(trees).run("goto 50").press("8 shift+tab shift+tab home")
    for temperature in TEMPERATURES:
        assert trees.temperature == temperature
        first = marked(screen)[0][1][0]
        assert f"at temperature {temperature:g}, u picks {first}," in screen.text
        screen.press("down")


@pytest.mark.parametrize("token, u, strip", [(2, 0.5, "░   b    ░"), (1, 0.05, "┃▒▒▒b▒▒▒▒░")])
def test_a_sliver_at_the_middle_of_a_cell_does_not_name_it(token, u, strip):
    probs = np.array([0.049, 0.002, 0.849, 0.03, 0.03, 0.04])
    draw = Draw(0, 0, 0, probs, u, token)
    grid = CellGrid(10, 1, Theme(depth="none"))
    draw_shares(Canvas(grid), SimpleNamespace(token="xybuvw".__getitem__), draw, "good")
    assert grid.text == strip


def test_large_logits_keep_their_digits(trees):
    screen = Screen(trees).run("set lm_head[0][0] = 900", "set lm_head[1][0] = -900").press("8 tab")
    logit = float(re.search(r"logit of \S+ = (\S+)", screen.press("home").text)[1])
    assert logit > 100 and f"{logit:.5g}"[:5] in panel_text(screen, screen.controller.panel)


@pytest.mark.parametrize("view", "08")
def test_why_on_a_draw_explains_the_draw_and_not_an_old_selection(trees, view):
    screen = Screen(trees).run("goto 3 backward end", "inspect wte[0][0]", "goto sample 1", "next")
    text = screen.press(f"{view} y").text
    assert "Drew" in text and "wte[0][0]" not in text
