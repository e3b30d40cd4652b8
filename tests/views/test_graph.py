"""The graph view, against the recordings; and both node views under strain."""

import re
from contextlib import closing
from random import Random

import numpy as np
import pytest

from microgpt_tui.canvas.canvas import width_of
from microgpt_tui.engine.analysis.neighbours import Neighbours, derivative, share
from microgpt_tui.engine.capture.run import ScriptRun
from microgpt_tui.engine.debugger.debugger import Debugger
from microgpt_tui.engine.text import exact, number

from ..engine.capture import corpus
from ..screen.driver import Screen
from ..support import assert_recorded, recording, small_run


@pytest.fixture
def first():
    return recording("trees-default-shape")["iterations"]["1"]


def graph_of(debugger, node, *commands, size=(160, 48)):
    screen = Screen(debugger, size).run(*commands).press("1")
    screen.controller.selection.select(int(node))
    return screen.settle()


def column_of(screen, text):
    return next(line.index(text) for line in screen.lines[3:] if text in line)


def test_operands_stand_left_and_users_right_with_nothing_from_the_future(trees):
    screen = Screen(trees).press("1")
    assert (
        column_of(screen, "wte[BOS][0]") < column_of(screen, "╔ x[0]") < column_of(screen, " ms ")
    )
    assert screen.text.count("×1─") == 2
    shown = re.findall(r"data +(\S+) [│║╎]", screen.text)
    graph, node = trees.moment.episode.graph, trees.moment.node
    made = [number(graph.data[other]) for other in [node, *graph.operands_of(node)]]
    assert sorted(text for text in shown if text != "·") == sorted(made)
    assert set(re.findall(r"grad +(\S+) [│║╎]", screen.text)) == {"·"}


def test_a_sum_of_products_is_folded_until_it_is_opened(trees, first):
    key = trees.moment.episode.anatomy.keys[0, 1, 5]
    screen = graph_of(trees, key, "goto 1 backward end")
    assert_recorded(screen.picked[0], first["keys"][0][1][5])
    assert "attn_wk[5][0…15]" in screen.text
    assert "x[0…15]" in screen.text
    assert "× x[7]" not in screen.text

    screen.press("left enter")
    assert all(f"attn_wk[5][{j}] × x[{j}]" in screen.text for j in range(16))
    terms = [screen.picked[0]] + [screen.press("down").picked[0] for _ in range(15)]
    assert_recorded(np.cumsum(terms)[-1], first["keys"][0][1][5])
    assert "x[0…15]" in screen.press("o").text


def test_the_edges_of_a_value_carry_the_recorded_attention_weights(trees, first):
    anatomy = trees.moment.episode.anatomy
    position = anatomy.positions - 3
    screen = graph_of(trees, anatomy.values[0, position, 0], "goto 1 backward end")
    screen.press("right home")
    for query in range(position, anatomy.positions):
        assert screen.controller.selection.node == anatomy.head_out[0, query, 0]
        slope = re.search(r"∂\(head_out\[0\]\) / ∂\(v\[0\]\) = (\S+),", screen.text)[1]
        assert_recorded(float(slope), first["attention"][0][0][query][position])
        assert f"×{number(float(slope))}" in screen.text
        screen.press("down")


def test_the_shares_on_folded_edges_add_up_to_every_gradient():
    debugger = Debugger(small_run(["abc"]))
    debugger.execute("goto 1 backward end")
    moment, neighbours = debugger.moment, Neighbours(debugger.moment.episode)
    grad = moment.backward.grad
    for node in range(moment.episode.loss):
        uses = neighbours.uses(node, moment)
        links = [neighbours.user(uses, i, fold=True) for i in range(len(uses.nodes))]
        assert sum(share(moment, link) or 0 for link in links) == pytest.approx(grad[node])
        by_chain_rule = sum(derivative(moment, link) * grad[link.node] for link in links)
        assert by_chain_rule == pytest.approx(grad[node])


def test_a_gradient_is_marked_as_it_arrives(trees, first):
    weight = trees.moment.episode.parameters["lm_head"][3, 2]
    screen = graph_of(trees, weight, "goto 1 backward 1")

    def drawing():
        return screen.text.split("Arrows pick")[0]

    assert "◀" not in drawing()
    screen.press("g")
    assert drawing().count("◀━") == 1
    assert_recorded(screen.picked[1], first["grads"]["lm_head"][3][2])
    assert exact(screen.picked[1]) in screen.text
    screen.press("S")
    positions = trees.moment.episode.anatomy.positions
    assert f"{positions - 1}/{positions}" in drawing()
    assert "◀━" not in drawing()


def test_enter_recentres_backspace_returns_and_i_inspects(trees):
    screen = Screen(trees).press("1").click("wpe[0][0]")
    weight, start = trees.moment.episode.parameters["wpe"][0, 0], trees.moment.node
    assert screen.controller.selection.node == weight
    assert "Graph of wpe[0][0]" in screen.press("enter").text
    screen.press("backspace")
    assert (screen.controller.scene.node, screen.controller.selection.node) == (start, weight)
    screen.press("i")
    assert (screen.controller.view_name, screen.controller.scene.node) == ("step", weight)


def test_boxes_that_share_a_name_are_told_apart(trees):
    screen = graph_of(
        trees, trees.moment.episode.anatomy.stages[0].output[0, 0], "goto 1 forward end"
    )
    titles = re.findall(r"[╭╔] ?(x\[0\][\w ]*?) ?[─═╮╗]", screen.text)
    assert len(titles) == len(set(titles)) >= 4
    assert {"x[0] embed", "x[0] embed rmsnorm", "x[0] attn", "x[0] attn rmsnorm"} <= set(titles)


def test_a_sample_does_not_give_away_its_length(trees):
    screen = Screen(trees).run("goto sample 1").press("1")
    assert trees.moment.episode.anatomy.positions > 1
    screen.controller.selection.select(int(trees.moment.episode.parameters["lm_head"][0, 0]))
    assert "1 user " in screen.settle().text


def wander(debugger, places):
    """Press keys at random in both views. Every line must stay whole and as wide as the screen."""
    rng, screen = Random(0), Screen(debugger)
    keys = "left right left right up down end enter enter o tab backspace z s S m g"
    for place in places:
        screen.run(place)
        for size in (60, 18), (80, 24), (120, 34), (200, 60):
            screen.size = size
            for view in "12":
                for key in rng.choices(keys.split(), k=6):
                    screen.press(f"{view} {key}")
                    rows = map("".join, screen.controller.grid.chars)
                    assert {width_of(row) for row in rows} == {size[0]}
                    assert "\x1b" not in screen.text


def test_both_views_hold_up_on_awkward_text_in_every_phase():
    run = small_run(["[/]木\t\x1b", "e\u0301🌲[BOS]"], n_layer=2, block_size=8)
    places = "goto 1", "goto 2 backward 900", "goto 2 adam 30", "goto sample 1 end", "prompt 木["
    wander(Debugger(run), places)


def test_both_views_hold_up_in_an_edited_run():
    debugger = Debugger(small_run())
    for command in "ablate head 0 1", "goto 2 forward 200", "set q[0] = 3":
        debugger.execute(command)
    wander(debugger, ["step", "goto 2 backward 400"])


def test_both_views_hold_up_at_a_fault():
    debugger = Debugger(small_run(learning_rate=1e9))
    debugger.execute("continue")
    assert debugger.moment.fault
    wander(debugger, ["where"])


@pytest.mark.parametrize("model", ["gpt", "mlp"])
def test_both_views_hold_up_on_a_script(tmp_path, monkeypatch, model):
    monkeypatch.chdir(tmp_path)
    with closing(ScriptRun(str(corpus.write(tmp_path, model=model)), ())) as timeline:
        debugger = Debugger(timeline)
        wander(debugger, ["goto 1 forward 20", "goto 2 backward 30"])


@pytest.mark.parametrize("place", ["1", "1 backward end"])
def test_the_key_to_the_wires_is_never_cut_off(trees, place):
    screen = Screen(trees, (80, 24)).run(f"goto {place}", "view graph")
    (line,) = (line for line in screen.lines if "×0.5 local derivative" in line)
    assert "…" not in line
