import math
import re
from contextlib import ExitStack

import pytest

from microgpt_tui.engine.debugger.debugger import Debugger
from microgpt_tui.engine.text import exact

from ..engine.capture import corpus
from ..screen.driver import Screen
from ..support import assert_recorded, small_run
from .model_views import (
    FIRST,
    RECORDING,
    ROPE_AFTER_CACHE,
    SCORES,
    panel_text,
    picked_at,
    recorded,
    script_without_a_model,
    scripted,
)


def select(screen, tile, query, key):
    screen.controller.view.heads.pick_in(tile, query, key)
    return screen.settle()


def test_every_cell_is_the_recorded_weight():
    screen = recorded("attention", "goto 1 forward end")
    for tile, rows in enumerate(head for layer in FIRST["attention"] for head in layer):
        for query, row in enumerate(rows):
            found = [select(screen, tile, query, key).picked[0] for key in range(query + 1)]
            assert_recorded(found, row)
            assert exact(found[-1]) in screen.text
    assert f"{FIRST['attention'][1][0][4][2]:.3f}"[1:] in screen.text


def assert_steps_lead_to_the_recorded_weight(screen):
    select(screen, 3, 4, 2).press("tab")
    weights, keys = FIRST["attention"][1][1][4], FIRST["keys"][1][2][4:]
    q, k, products = ([picked_at(screen, j, column)[0] for j in range(4)] for column in range(3))
    assert_recorded(k, keys)
    assert products == [a * b for a, b in zip(q, k)]
    dot, score = picked_at(screen, 4, 2)[0], picked_at(screen, 5, 2)[0]
    assert (dot, score) == (pytest.approx(sum(products)), dot / 2)
    assert "÷ √4" in screen.text and f"{abs(score):.5f}" in screen.text

    screen.press("tab")
    scores, exps, shares = ([picked_at(screen, t, i)[0] for t in range(5)] for i in range(3))
    assert scores[2] == score
    assert exps == pytest.approx([math.exp(each - max(scores)) for each in scores])
    assert picked_at(screen, 5, 1)[0] == pytest.approx(sum(exps))
    assert_recorded(shares, weights)

    screen.press("tab")
    terms = [weight * value[5] for weight, value in zip(weights, FIRST["values"][1])]
    assert_recorded([picked_at(screen, t, 4)[0] for t in range(5)], terms)
    assert picked_at(screen, 5, 4)[0] == pytest.approx(sum(terms))


def test_the_steps_behind_a_cell():
    assert_steps_lead_to_the_recorded_weight(recorded("attention", "goto 1 forward end"))


def test_the_steps_behind_a_cell_in_a_script(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with scripted(corpus.write(tmp_path, **RECORDING["settings"]), "attention") as screen:
        assert_steps_lead_to_the_recorded_weight(screen.run("goto 1 forward end"))


@pytest.fixture
def edited(tmp_path, monkeypatch):
    """The view of an edited script, with head 1's weight of query 2 on key 1 selected."""
    monkeypatch.chdir(tmp_path)
    with ExitStack() as stack:

        def make(edits):
            screen = stack.enter_context(scripted(corpus.write(tmp_path, edits), "attention"))
            return select(screen.run("goto 1 forward end"), 1, 2, 1)

        yield make


def test_score_shows_the_rotated_q_and_k_that_were_multiplied(edited):
    screen = edited(ROPE_AFTER_CACHE).press("tab")
    episode = screen.debugger.moment.episode
    a, b = episode.graph.data[episode.anatomy.keys[0, 1, 2:]]
    q, k, products = ([picked_at(screen, j, column)[0] for j in range(2)] for column in range(3))
    assert k == [a * math.cos(1) + b * -math.sin(1), a * math.sin(1) + b * math.cos(1)]
    assert products == [q[0] * k[0], q[1] * k[1]]
    assert picked_at(screen, 2, 2)[0] == sum(products)
    assert "not one of the cache's" in prose(screen, screen.controller.panel)


def prose(screen, panel):
    return " ".join(panel_text(screen, panel).replace("│", " ").split())


def test_the_query_is_found_on_either_side_of_the_product(edited):
    screen = edited({"q[j] * key[j]": "key[j] * q[j]", "w * row[j]": "row[j] * w"})
    anatomy, weight = screen.debugger.moment.episode.anatomy, screen.picked[0]
    picked_at(screen.press("tab"), 0, 1)
    assert screen.controller.selection.node == anatomy.keys[0, 1, 2]
    assert picked_at(screen.press("tab tab"), 1, 0)[0] == weight


@pytest.mark.parametrize(
    ("old", "new", "shown", "hidden"),
    [
        (" / head_dim ** 0.5", "", "unscaled", "√"),
        ("/ head_dim ** 0.5", "/ n_embd ** 0.5", "× 0.5", "√"),
        (SCORES, f"[z - t for t, z in enumerate({SCORES})]", "is from line", "√"),
        ("(z - top).exp()", "z.exp()", "exp(score)", "top score"),
        ("total = sum(exps)", "total = sum(exps) + 1", "", "exp ÷ Σ"),
        ("= softmax(attn_logits)", "= [z.relu() + 1 for z in attn_logits]", "", "adds up to 1"),
        ("w * row[j]", "w * 2 * row[j]", "w is from line", "not found"),
    ],
)
def test_a_formula_is_shown_only_if_the_script_follows_it(edited, old, new, shown, hidden):
    screen = edited({old: new})
    text = " ".join(prose(screen, panel) for panel, _ in screen.controller.layout)
    assert shown in text and hidden not in text
    screen.size = 80, 24
    assert hidden not in screen.settle().text


def test_a_script_with_no_causal_mask_shows_whole_squares(edited):
    attend = "        x_attn = []\n"
    loop = "    for pos_id in range(n):\n"
    screen = edited(
        {
            attend: "        yield\n" + attend,
            "    return logits": "    yield logits",
            loop: "    runs = [gpt(tokens[i], i, keys, values) for i in range(n)]\n"
            f"    for run in runs:\n        next(run)\n{loop}",
            "logits = gpt(token_id, pos_id, keys, values)": "logits = next(runs[pos_id])",
        }
    )
    row = [select(screen, 0, 1, key).picked[0] for key in range(5)]
    assert len(set(row)) == 5 and sum(row) == pytest.approx(1)
    assert f"{row[4]:.3f}"[1:-1] in panel_text(screen, screen.controller.view.heads)
    assert "upper half is not empty" in screen.text
    assert "5 rows" in screen.press("4").text


def test_a_batch_is_seen_one_document_at_a_time(edited):
    extra = """    keys, values = [[]], [[]]
    for pos_id, token_id in enumerate([BOS, 0, 1]):
        losses.append(-softmax(gpt(token_id, pos_id, keys, values))[2].log())
"""
    screen = edited({"    loss = (1 / n)": extra + "    loss = (1 / n)"}).run("goto 1 backward end")
    screen.press("escape" * screen.controller.panel.held)
    shown = {}
    for _ in range(2):
        number = re.search(r"document (\d) of 2", screen.press("x").text)[1]
        shown[number] = re.search(r"(\d) rows", screen.press("4").text)[1]
        screen.press("3")
    assert shown == {"1": "5", "2": "3"}


def test_one_key_shows_gradients_that_agree_with_finite_differences():
    screen = select(recorded("attention", "goto 1 backward end"), 1, 3, 1).press("v")
    (data, grad), debugger = screen.picked, screen.debugger
    up, down = (
        debugger.timeline.loss_with(
            debugger.moment.episode, screen.controller.selection.node, data + nudge
        )
        for nudge in (1e-5, -1e-5)
    )
    assert grad == pytest.approx((up - down) / 2e-5, rel=1e-5)
    assert "Attention · gradients" in screen.text and f"{abs(grad):.5f}" in screen.text


def test_a_weight_is_blank_until_the_event_that_makes_it():
    screen = select(recorded("attention"), 2, 3, 1)
    softmax, weight = screen.controller.view.steps[1], f"{FIRST['attention'][1][0][3][1]:.5f}"
    assert "no weights yet" in screen.text
    assert weight in panel_text(screen.press("m"), softmax)
    assert weight not in panel_text(screen.press("S"), softmax)
    assert "no gradients yet" in screen.press("v").text


def test_the_selection_follows_the_event():
    screen = select(recorded("attention"), 3, 4, 2).press("m escape")
    assert screen.controller.view.heads.cell(screen.controller.scene) == (1, 1, 4, 2)


def test_a_click_selects_a_cell_and_enter_inspects_it():
    screen = recorded("attention", "goto 1 forward end")
    weight = FIRST["attention"][0][0][2][1]
    assert_recorded(screen.click(f" {weight:.4f} ".replace("0.", "."), 1).picked[0], weight)
    node = screen.controller.selection.node
    assert screen.press("enter").controller.view_name == "step" and screen.debugger.selected == node


def test_four_heads_of_seven_tokens_get_two_cells_each_in_a_small_window():
    screen = Screen(Debugger(small_run(["abcdef"], n_head=4, block_size=8)), (80, 24)).press("3")
    assert screen.text.count("• a b c d e f") == 4 and "↓ query  → key" in screen.text


def test_a_script_without_attention_says_what_was_looked_for(tmp_path):
    with scripted(script_without_a_model(tmp_path), "attention") as screen:
        assert "looked for attention weights" in screen.text


def test_a_narrow_panel_has_a_line_for_each_head_of_the_layer_at_work():
    screen = select(recorded("attention", size=(80, 24)), 3, 2, 2).press("m 0")
    shown = panel_text(screen, screen.controller.view.attention)
    first = FIRST["attention"][1][0][2]
    assert "L1 H0" in shown and "L1 H1" in shown
    assert all(f"{weight:.3f}"[1:4] in shown for weight in first)


def test_without_colour_weights_are_bars():
    screen = Screen(Debugger(small_run(["abcdef"], n_head=4, block_size=8)), (80, 24), "none")
    shown = panel_text(screen.press("E 3"), screen.controller.view.heads)
    assert shown.count("▇▇") + shown.count("[]") == 4 and "+" not in shown
