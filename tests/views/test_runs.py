"""Many runs in the Loss view, the held-out curve, and cuts in the Sampling view."""

import pytest

from microgpt_tui.engine.debugger.debugger import Debugger
from microgpt_tui.engine.start import new_run

from ..screen.driver import Screen
from ..support import TREES

SMALL = {"n_embd": 4, "n_head": 2, "block_size": 6, "num_steps": 20, "num_samples": 3}


def screen_of(size=(160, 48), depth="truecolor", **options):
    return Screen(Debugger(new_run(TREES, **SMALL | options)), size, depth)


@pytest.mark.parametrize(
    ("size", "depth"), [((160, 48), "truecolor"), ((120, 32), "256"), ((80, 24), "none")]
)
def test_a_comparison_fills_in_and_enter_opens_a_run(size, depth):
    screen = screen_of(size, depth)
    screen.debugger.run.start()
    screen.run("compare learning_rate=0.05,0.001,1e9 seeds=3")
    found = screen.debugger.execute("runs").data
    assert f"{found['runs'][1]['mean']:.4f}" in screen.text and "3 faults" in screen.text
    assert found["runs"][0]["samples"][0] in screen.press("tab").text
    screen.press("tab down right enter")
    assert (screen.debugger.run.settings.learning_rate, screen.debugger.run.settings.seed) == (
        0.001,
        43,
    )
    loss = found["runs"][1]["held_out"][1]
    assert screen.debugger.execute("held-out").data["values"][-1] == pytest.approx(loss)
    screen.controller.close()


def test_edits_and_branches_are_runs_that_can_be_gone_back_to():
    screen = screen_of()
    screen.run("goto 5", "branch learning_rate=0.1")
    branched = screen.debugger.run.all_losses().tolist()
    screen.run("undo", "ablate head 0 1", "runs")
    labels = ["original + learning_rate=0.1 from 5", "original", "original + no head 0.1 from 5"]
    assert screen.debugger.execute("runs").data["labels"] == labels
    assert all(label in screen.text for label in labels)
    screen.press("enter")
    assert screen.debugger.run.all_losses().tolist() == branched
    assert screen.debugger.execute("runs").data["labels"] == [*labels[:0:-1], labels[0]]
    screen.run("undo")
    assert "lose your edits" in screen.press("q").text  # the ablation was left, not undone


def test_an_edit_is_judged_over_seeds():
    debugger = screen_of().debugger
    debugger.execute("branch learning_rate=0")
    assert debugger.execute("compare seeds=6").data["pairs"][0]["verdict"] == "worse"


def test_the_held_out_curve_and_the_line_to_beat():
    screen = screen_of(holdout=0.2, num_steps=100).press("7")
    found = screen.debugger.execute("held-out").data
    assert "━ held-out" in screen.text
    assert f"letter pairs {found['letter_pairs']:.2f}" in screen.text


def test_what_is_cut_is_shown():
    screen = screen_of().press("8 K K K K")
    tokens = len(screen.debugger.run.vocabulary)
    assert f"top-k 3 cuts {tokens - 3} tokens" in screen.text
    assert "would be drawn" in screen.run("goto end").text
    assert "cuts 1" not in screen.press("K K K").text and not screen.debugger.cut
