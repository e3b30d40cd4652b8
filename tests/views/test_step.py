"""The step view, the prompt and the keys."""

from dataclasses import replace
from types import SimpleNamespace

import pytest

from microgpt_tui.engine.debugger.debugger import Debugger
from microgpt_tui.engine.text import exact
from microgpt_tui.screen.keys import KEYS

from ..screen.driver import Screen
from ..support import assert_recorded, recording, small_run


def marked(screen, style):
    grid = screen.controller.grid
    y = next(y for y, line in enumerate(screen.lines) if "▶" in line[:6])
    return "".join(c for c, s in zip(grid.chars[y][:80], grid.styles[y]) if style in s)


def test_the_source_marks_the_running_expression(trees):
    screen = Screen(trees)
    assert marked(screen, "reverse") == "what + where"
    assert marked(screen.press("n s"), "reverse") == "dot(x, x)"
    assert marked(screen.press("u"), "reverse") == "rmsnorm(x)"


def test_the_inspector_walks_to_operands_and_users_and_back(trees):
    screen = Screen(trees).run("goto 1 backward end", "inspect loss")
    assert exact(trees.moment.loss) in screen.text
    screen.press("enter down down enter")
    assert "loss_t · position 6" in screen.text
    assert_recorded(
        screen.picked[0], recording("trees-default-shape")["iterations"]["1"]["position_losses"][6]
    )
    screen.press("end enter")
    assert "Σ of 7 terms" in screen.lines[2]
    screen.press("backspace backspace backspace")
    assert trees.selected == trees.moment.episode.loss


def test_a_pinned_gradient_goes_from_unreached_to_final(trees):
    screen = Screen(trees).run("goto 1 backward", "inspect keys[0][2][5]")
    assert "unreached: 0 of 5 uses in" in screen.text
    assert "partial (2 of 5 uses in)" in screen.press(". .").text
    assert "final (all 5 uses in)" in screen.press("g").text
    assert "partial (4 of 5 uses in)" in screen.press("S").text
    screen.press("m")
    assert (trees.moment.phase, trees.moment.node) == ("forward", trees.selected)
    assert "not computed yet" in screen.press("S").text


def test_a_shortened_vector_still_shows_its_largest_number(trees):
    screen = Screen(trees).run("goto 1 forward end", "set logits[32] = 9")
    bars = next(line for line in screen.lines if line.startswith("│  probs"))[23:51]
    assert bars.endswith("▇~") and bars.count("▇") == 1
    screen.press("E")
    assert (trees.moment.phase, trees.moment.event) == ("backward", trees.moment.events)


def test_live_samples_follow_the_weights(trees):
    screen = Screen(trees)
    for iteration in 1, 80:
        screen.run(f"goto {iteration}")
        expected = trees.execute("samples 3").data["samples"]
        assert all(sample[:6] in screen.text for sample in expected)
    assert trees.timeline.samples() == recording("trees-default-shape")["samples"]


def test_the_prompt_completes_and_remembers(trees):
    screen = Screen(trees).press(": g o tab 2 space b a tab enter")
    assert trees.moment.key == (1, 1, 1)
    screen.press("s : up enter")
    assert trees.moment.key == (1, 1, 1)
    assert "did you mean step?" in screen.press(": s t p e enter").text


def test_breakpoints_from_the_keys(trees):
    screen = Screen(trees).press("b")
    assert any(line.startswith("│ ●") for line in screen.lines)
    screen.press("c c c B")
    assert "3 hits" in screen.text and trees.moment.position in (2, 3)
    assert "off" in screen.press("space").text
    assert "None yet" in screen.press("x").text


def test_fast_play_goes_by_iterations_and_then_by_letters():
    debugger = Debugger(small_run(num_steps=50))
    screen = Screen(debugger).press("+ " * 20 + "space")
    seen = []
    while screen.controller.player.playing:
        seen.append(screen.tick().debugger.moment)
    assert any(moment.draw for moment in seen) and seen[-1].episode.number == 2


@pytest.mark.parametrize("faster", [4, 20])
def test_play_stops_at_a_breakpoint(trees, faster):
    screen = (
        Screen(trees).run('break if doc == "fig" and op == "log"').press("+ " * faster + "space")
    )
    while screen.controller.player.playing:
        screen.tick()
    assert (trees.moment.episode.number, trees.moment.position) == (2, 0)
    assert trees.execute("print op").data["value"] == "log" and "breakpoint 1" in screen.text


def test_quitting_with_edits_asks_first(trees):
    screen = Screen(trees).run("set wte[0][0] = 1")
    assert "EDITED" in screen.lines[0]
    assert not screen.press("q n").left
    assert screen.press("q y").left


def test_a_fault_is_explained():
    screen = Screen(Debugger(small_run(learning_rate=30.0, num_steps=30))).press("c")
    assert "Fault: log of 0" in screen.text
    assert "Fault" not in screen.press("S").text


@pytest.mark.parametrize("size", [(160, 48), (80, 24)])
def test_help_lists_every_key(trees, size):
    screen = Screen(trees, size).press("?")
    text = "".join(screen.text + screen.press("pagedown").text for _ in range(9))
    assert [key.help for key in KEYS if key.help not in text] == []


def test_a_breakpoint_is_marked_only_in_its_own_file(trees):
    screen, site = Screen(trees), trees.frame.site
    for file in site.file, "other.py":
        point = SimpleNamespace(number=1, file=file, line=site.line, enabled=True)
        screen.controller.opened = replace(screen.controller.scene, breakpoints=(point,))
        assert any(line.startswith("│ ●") for line in screen.settle().lines) == (file == site.file)


def test_b_leaves_a_breakpoint_on_the_same_line_of_another_file(trees):
    screen, line = Screen(trees), trees.frame.site.line
    point = SimpleNamespace(number=1, file="other.py", line=line, enabled=True)
    screen.controller.opened = replace(screen.controller.scene, breakpoints=(point,))
    screen.press("b")
    assert [point.line for point in trees.breakpoints] == [line]
