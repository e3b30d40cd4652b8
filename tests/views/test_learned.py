"""The pictures of what the model has learned, and of the whole run."""

import re
from functools import partial

import numpy as np
import pytest
from rich.cells import cell_len

from microgpt_tui.engine.debugger.debugger import Debugger
from microgpt_tui.engine.text import exact, token_text

from ..engine.analysis.numpy_gpt import forward, weights_of
from ..screen.driver import Screen
from ..support import small_run
from .model_views import panel_text, script_without_a_model, scripted

COMMANDS = "attribute", "embeddings", "heads", "pin a", "plot loss", "plot update-ratios", "hits"


def focused_text(screen):
    return panel_text(screen, screen.controller.panel)


def test_y_on_a_logit_leads_to_its_parts_and_their_nodes(trees):
    screen = Screen(trees).run("goto 9 forward end", "inspect logits['e']").press("y")
    logit = trees.execute("print logits['e']").data["value"]
    assert "logit of e" in focused_text(screen) and exact(logit) in screen.text
    screen.press("home down down right down enter")
    assert screen.controller.view_name == "step"
    assert screen.picked[0] == trees.execute("print attention[0][1][-1][1]").data["value"]
    assert "logit of e" in screen.press("backspace").text
    assert "logit of e" not in screen.press(">").text and "logit of e" in screen.press("<").text
    assert "Ledger of" in screen.press("v").text


def test_y_on_a_live_samples_logit_opens_it_as_a_prompt(trees):
    screen = Screen(trees).run("goto 30").press("8 tab down")
    token, logit = re.search(r"logit of (\S+) = (\S+)", screen.text).groups()
    assert f"Why {token} " in screen.press("y").text and f" of {logit}" in screen.text


def test_the_map_has_every_token_and_arrows_go_that_way(trees):
    screen = Screen(trees, (80, 24)).run("goto 60", "embeddings e")
    (row,) = trees.execute("embeddings e").data["tokens"]
    assert exact(row["nearest"][0]["cosine"]) in screen.text

    def places():
        lines = [line[2:56] for line in focused_text(screen).split("\n")[1:-1]]
        found = ((m, y) for y, line in enumerate(lines) for m in re.finditer(r"BOS|[^ ⠀-⣿]", line))
        return {m[0]: (m.start(), y) for m, y in found}

    before, vocabulary = places(), trees.run.vocabulary
    assert set(before) == {*map(partial(token_text, vocabulary), range(len(vocabulary)))}
    way = "left" if before["e"][0] > 25 else "right"
    token = screen.press(way).controller.panel.row.index
    assert (before[token_text(vocabulary, token)][0] < before["e"][0]) == (way == "left")
    assert places() == before
    assert screen.press("enter").picked[0] == weights_of(trees)["wte"][token, 0]


def test_a_pinned_text_stays_and_changes_during_play(trees):
    screen = Screen(trees).press("3 i o a k enter")
    tokens, seen = trees.run.vocabulary.encode("oak"), set()
    while screen.controller.player.speed.unit != "iteration":
        screen.press("+")
    screen.press("space")
    for _ in range(3):
        screen.tick()
        chance = forward(weights_of(trees), tokens[:-1], 4).probs[0, tokens[1]]
        shown = float(re.search(r"chance of o after BOS = (\S+)", screen.text)[1])
        assert shown == pytest.approx(chance) and "Pinned · oak" in screen.text
        seen.add(shown)
    assert len(seen) == 3
    assert screen.press("space down down enter").debugger.timeline.prompt == "oa"


def test_the_habits_table_has_the_commands_figures(trees):
    screen = Screen(trees).run("goto 40").press("3 a")
    for head in trees.execute("heads").data["heads"]:
        line = next(x for x in focused_text(screen).split("\n") if f"head {head['head']}" in x)
        assert re.findall(r"\d+%", line) == [
            f"{head[x]:.0%}" for x in ("previous", "first", "itself")
        ]
        assert f"{head['cost']:+z.3f}".replace("-", "−") in line and head["habit"] in line


def test_a_point_of_a_plot_leads_to_its_iteration(trees):
    screen = Screen(trees).run("plot norm(wte.grad)")
    assert "Nothing is plotted yet" in screen.text
    shown = re.search(r"iteration (\d+)  norm\(wte.grad\) = (\S+)", screen.press("down " * 6).text)
    screen.press("enter")
    assert trees.moment.episode.number == int(shown[1]) == 7
    assert float(shown[2]) == pytest.approx(
        np.linalg.norm(trees.execute("p wte.grad").data["value"])
    )
    assert f"wte = {shown[2][:12]}" in screen.press("v").text
    assert (
        "update, over its own" in screen.press("v").text and "Plot ·" not in screen.press("v").text
    )


def test_hits_are_marked_listed_and_go_with_their_breakpoint(trees):
    screen = Screen(trees).run("break if iteration in (20, 60)", "hits")
    assert panel_text(screen, screen.controller.view.curve).count("▴") == 2 + 1  # and the legend
    assert screen.press("down enter").debugger.moment.episode.number == 60
    assert "▴" not in screen.run("delete").text


def test_displays_stay_under_every_view(trees):
    screen = Screen(trees, (80, 24)).run("display loss", "display doc")
    assert "loss = ·" in screen.text
    screen.run("goto 4 backward")
    for digit in "0123456789":
        assert f"loss = {trees.moment.loss:.5g}" in screen.press(digit).text
    assert "2 doc =" not in screen.run("undisplay 2").text


@pytest.mark.parametrize("size", [(60, 18), (80, 24), (200, 60)])
@pytest.mark.parametrize(
    "settings", [{"n_layer": 3}, {"n_embd": 1, "n_head": 1}, {"learning_rate": 50.0}], ids=str
)
def test_odd_models_and_text_at_every_size(size, settings):
    run = small_run(
        ["a[/]b", "\x1b[31m", "木🙂e\u0301", "a b"], block_size=7, num_steps=12, **settings
    )
    screen = Screen(Debugger(run), size, "none").run("break adam", "display doc")
    for place in "goto 2 forward 900", "prompt a", "goto end":
        for command in COMMANDS:
            screen.run(place, command)
            for key in "down", "right", "tab", "end", "z":
                assert "\x1b" not in screen.press(key).text
                assert {cell_len("".join(row)) for row in screen.controller.grid.chars} == {size[0]}


def test_a_script_with_no_model_says_what_wasnt_found(folder):
    with scripted(script_without_a_model(folder), "step") as screen:
        for keys, words in ("2 v", "no logits"), ("3 a", "no documents"), ("9 v", "Not found"):
            assert words in screen.press(keys).text
