import math

import pytest

from microgpt_tui.engine.model import gpt

from ..engine.capture import corpus
from ..support import assert_recorded, plain_start
from .model_views import (
    FIRST,
    ROPE_AFTER_CACHE,
    panel_text,
    picked_at,
    recorded,
    script_without_a_model,
    scripted,
)


def layer(screen, index):
    screen.controller.view.cache.layer.move_to(index)
    return screen.settle()


def test_every_cell_is_the_recorded_key_or_value():
    screen = layer(recorded("cache", "goto 1 forward end"), 0)
    for keys, values in zip(FIRST["keys"], FIRST["values"]):
        for row, (key, value) in enumerate(zip(keys, values)):
            assert_recorded([picked_at(screen, row, i)[0] for i in range(16)], key + value)
        screen.press(">")


def test_it_grows_a_row_a_token_and_marks_the_row_being_written():
    screen = layer(recorded("cache"), 0)
    assert "0 rows" in screen.text and picked_at(screen, 2, 15)[0] is None
    screen.press("m")
    assert "3 rows" in screen.text
    assert "2 rows" in screen.press("S").text
    assert [line[2:7].split() for line in screen.lines if "being written  " in line] == [["▶", "h"]]


def test_the_slice_being_read_is_marked():
    screen = layer(recorded("cache"), 0)
    picked_at(screen, 1, 5)
    screen.press("tab tab down m")
    assert "head 1 reads this slice" in screen.text
    assert [line[2:7].split() for line in screen.lines if "being read" in line] == [["▹", "c"]]
    marks = next(line for line in screen.lines if "▔▔" in line)
    numbers = next(line for line in screen.lines if "  4  " in line and "  7  " in line)
    assert numbers[marks.index("▔") : marks.rindex("▔") + 1].split() == list("4567")


def operations_behind(outputs, known):
    """How many operations of the plain model these depend on, beyond the known ones."""
    waiting, count = list(outputs), 0
    while waiting:
        if id(node := waiting.pop()) not in known:
            known[id(node)] = node
            count += bool(node.operands)
            waiting += node.operands
    return count


def test_the_savings_are_what_the_plain_model_would_run_again():
    screen = recorded("cache", "goto 1 forward end")
    job = screen.debugger.timeline.job
    docs, weights, _ = plain_start(job)

    def run(length):
        keys, values, known = gpt.empty_cache(job.settings), gpt.empty_cache(job.settings), {}
        return sum(
            operations_behind(gpt.gpt(token, i, keys, values, weights, job.settings), known)
            for i, token in enumerate(docs[0][:length])
        )

    cached, afresh = run(6), sum(run(length) for length in range(1, 7))
    assert f"{2 * 2 * 6 * 8} numbers stored, {afresh - cached:,} operations saved" in screen.text
    assert f"{cached:,} operations run; with no cache {afresh:,}" in screen.text
    assert "0 numbers stored, 0 operations saved" in screen.run("goto 1").text


def test_later_positions_shares_add_up_to_a_value_s_gradient():
    screen = layer(recorded("cache", "goto 1 backward end"), 1)
    total = picked_at(screen, 2, 8 + 5)[1]
    screen.press("tab tab")
    weights = [FIRST["attention"][1][1][reader][2] for reader in range(2, 6)]
    assert_recorded([picked_at(screen, i, 0)[0] for i in range(4)], weights)
    shares = [weight * picked_at(screen, i, 2)[1] for i, weight in enumerate(weights)]
    assert sum(shares) == pytest.approx(total)
    shown = panel_text(screen, screen.controller.view.readers)
    assert all(f"{abs(share):.5f}" in shown for share in [*shares, total] if abs(share) > 1e-4)


def test_the_last_position_s_gradient_flows_back_first():
    screen = layer(recorded("cache", "goto 1 backward"), 1)
    while screen.debugger.moment.position != 4 or screen.debugger.moment.event < 100:
        screen.press(".")
    length = math.hypot(*(picked_at(screen, 1, 8 + i)[1] for i in range(8)))
    flow = screen.press("tab").controller.panel
    flow.pick_in(1, 5, 1)
    sent = screen.settle().controller.panel.detail.partition("length ")[2].partition(",")[0]
    assert length > 0 and float(sent) == pytest.approx(length)
    assert "nothing so far" in screen.press("up").controller.panel.detail


def test_readers_do_not_call_a_rotation_q(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with scripted(corpus.write(tmp_path, ROPE_AFTER_CACHE), "cache") as screen:
        for place, column in ("forward", "times"), ("backward", "local"):
            picked_at(screen.run(f"goto 1 {place} end"), 1, 0)
            shown = panel_text(screen, screen.controller.view.readers).split()
            assert column in shown and "q" not in shown


def test_readers_show_what_a_wrong_backward_really_added(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    doubled = {"slope * self.grad": "slope * self.grad * 1.01"}
    with scripted(corpus.write(tmp_path, doubled), "cache") as screen:
        total = picked_at(screen.run("goto 1 backward end"), 4, 4)[1]
        shown = panel_text(screen, screen.controller.view.readers)
        assert "changes that backward made" in shown
        assert shown.count(f"{abs(total):.5f}") == 2  # the last row's only share, and the total


def test_a_script_without_a_cache_says_what_was_looked_for(tmp_path):
    with scripted(script_without_a_model(tmp_path), "cache") as screen:
        assert "looked for keys and values" in screen.text
