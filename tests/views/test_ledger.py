"""The ledger view, against the recordings and the plain scalar model."""

import re
from contextlib import closing

import numpy as np
import pytest

from microgpt_tui.engine.analysis.ledger import Ledger, Order
from microgpt_tui.engine.capture.run import ScriptRun
from microgpt_tui.engine.debugger.debugger import Debugger
from microgpt_tui.engine.model.gpt import forward
from microgpt_tui.engine.model.value import operands_first
from microgpt_tui.engine.text import exact, number

from ..engine.capture import corpus
from ..screen.driver import Screen
from ..support import assert_recorded, flat, plain_start, recording, small_run

LINE = re.compile(r"^│ ([✓▶○×≠]) +([\d,]+) .*?│")


def value(text):
    return float(text.replace("−", "-"))


def ledger_of(debugger, node, *commands, size=(160, 48)):
    screen = Screen(debugger, size).run(*commands).press("2")
    screen.controller.selection.select(int(node))
    return screen.settle()


def lines(screen):
    """The mark and step of each line of the first ledger, and its last four numbers if it's in."""
    found = []
    for line in screen.text.split("│ grad  ")[0].split("\n"):
        if match := LINE.match(line):
            words = re.sub("[│█▏▎▍▌▋▊▉]", "", match[0]).split()
            numbers = [value(word) for word in words[-4:]] if match[1] in "✓▶≠" else None
            found.append((match[1], int(match[2].replace(",", "")), numbers))
    return found


def total(screen):
    return value(re.search(r"│ grad  (\S+)", screen.text)[1])


def weight(debugger, matrix="layer0.attn_wv"):
    return debugger.moment.episode.parameters[matrix][2, 3]


@pytest.mark.parametrize("matrix", ["wpe", "layer0.attn_wv", "layer0.mlp_fc2", "lm_head"])
def test_the_lines_add_up_to_the_recorded_gradient_in_every_order(trees, matrix):
    grads = recording("trees-default-shape")["iterations"]["1"]["grads"]
    screen = ledger_of(trees, weight(trees, matrix), "goto 1 backward end")
    for order in Order:
        shown = [numbers for _, _, numbers in lines(screen)]
        assert_recorded(total(screen), grads[matrix][2][3])
        assert shown[-1][3] == value(number(total(screen)))
        for local, upstream, share, _ in shown:
            assert share == pytest.approx(local * upstream, rel=2e-3)
        shares = [row[2] for row in shown]
        slack = 2e-3 * sum(map(abs, shares))
        assert np.cumsum(shares) == pytest.approx([row[3] for row in shown], abs=slack)
        if order is Order.SIZE:
            assert shares == sorted(shares, key=abs, reverse=True)
        screen.press("o")


def test_every_line_is_one_that_the_plain_model_adds():
    run = small_run(["abca"], n_layer=2)
    docs, state_dict, _ = plain_start(run.job)
    loss = forward(docs[0], state_dict, run.job.settings)
    loss.backward()
    added = {}
    for user in reversed(operands_first(loss)):
        for operand, local in zip(user.operands, user.local_grads):
            added.setdefault(id(operand), []).append((local, user.grad))
    debugger = Debugger(run)
    debugger.execute("goto 1 adam 1")
    for node, param in enumerate(flat(state_dict)):
        ledger = Ledger.of(debugger.moment, node)
        ours = list(zip(ledger.local, ledger.upstream))[: ledger.arrived]
        assert ours == added.get(id(param), [])
        assert ledger.total == param.grad
        for order in Order if ledger.arrived else ():
            assert ledger.running(order)[ledger.sorted(order)[-1]] == param.grad


def test_it_shows_what_it_waits_for_and_nothing_of_their_shares(trees):
    screen = ledger_of(trees, weight(trees), "goto 1 backward 1")
    positions = trees.moment.episode.anatomy.positions
    assert [mark for mark, _, _ in lines(screen)] == ["○"] * positions
    steps = [step for _, step, _ in lines(screen)]

    screen.press("down down a")
    assert trees.moment.event == steps[1]
    assert [mark for mark, _, _ in lines(screen)] == ["✓", "▶", *["○"] * (positions - 2)]
    assert f"2 of {positions} in: waits for {positions - 2}" in screen.text
    assert f"due in {steps[2] - steps[1]:,} steps" in screen.text
    assert total(screen) == trees.moment.grad(weight(trees)).value

    screen.controller.panel.release()
    screen.settle().press("g")
    assert trees.moment.event == steps[-1]
    assert f"final (all {positions} uses in)" in screen.text


def test_a_key_is_owed_by_its_own_position_and_each_later_one(trees):
    anatomy = trees.moment.episode.anatomy
    screen = ledger_of(trees, anatomy.keys[0, 2, 5], "goto 1 backward end")
    rows = re.findall(r"││ +(\d+) \S+ +1/1 +(\S+)", screen.text)
    assert [int(position) for position, _ in rows] == list(range(2, anatomy.positions))
    assert sum(value(share) for _, share in rows) == pytest.approx(total(screen), rel=1e-2)


def test_the_two_questions_are_answered_with_this_nodes_numbers(trees):
    node = int(trees.moment.episode.anatomy.keys[0, 1, 5])
    screen = ledger_of(trees, node, "goto 1 backward 1", size=(100, 48)).press("down down a")
    ledger = Ledger.of(trees.moment, node)
    prose = " ".join(screen.text.replace("│", " ").split())
    assert f"2 shares add up to {number(ledger.total)}" in prose
    assert f"would be left: {number(ledger.shares[1])}" in prose
    assert f"would lack {ledger.expected - 2} shares" in prose
    assert f"waits until {trees.moment.episode.backward.step_of(node):,}" in prose


def test_arrows_and_clicks_lead_to_other_ledgers_and_backspace_returns(trees):
    node = weight(trees)
    screen = ledger_of(trees, node, "goto 1 backward end")
    graph = trees.moment.episode.graph
    screen.click(f"{lines(screen)[2][1]:,}")
    user = screen.controller.selection.node
    assert node in graph.operands_of(user)
    assert exact(graph.data[user]) in screen.text
    assert screen.press("right").controller.scene.node == user
    assert screen.press("left").controller.scene.node in graph.operands_of(user)
    screen.press("backspace backspace")
    assert (screen.controller.scene.node, screen.controller.selection.node) == (node, user)
    assert screen.press("enter").controller.view_name == "step"


def test_the_chart_has_a_block_for_each_share_and_ends_on_the_gradient(trees):
    grads = recording("trees-default-shape")["iterations"]["1"]["grads"]
    screen = ledger_of(trees, weight(trees), "goto 1 backward end").press("tab tab")
    assert_recorded(
        value(re.search(r"leaving (\S+)", screen.text)[1]), grads["layer0.attn_wv"][2][3]
    )
    share, level = re.search(r"adds (\S+), leaving (\S+)", screen.press("left").text).groups()
    assert [value(number(value(text))) for text in (share, level)] == lines(screen)[-2][2][2:]


def test_the_forward_pass_lists_only_the_uses_made_so_far(trees):
    screen = ledger_of(trees, weight(trees))
    assert "no use yet" in screen.text
    assert screen.press(". .").text.count("waits for backward") == 2


def test_a_script_that_assigns_instead_of_adding_is_marked(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    script = corpus.write(tmp_path, {".grad += slope": ".grad = slope"})
    with closing(ScriptRun(str(script), ())) as timeline:
        debugger = Debugger(timeline)
        screen = ledger_of(debugger, weight(debugger, "lm_head"), "goto 1 backward end")
        assert [mark for mark, _, _ in lines(screen)][:3] == ["✓", "≠", "≠"]
        assert value(number(total(screen))) == lines(screen)[-1][2][2]
