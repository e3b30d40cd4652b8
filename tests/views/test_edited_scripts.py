"""Weights, Loss, Sampling and Data say of a script only what its numbers bear out."""

import math
import re

import pytest

from ..engine.capture import corpus
from .model_views import panel_text, scripted

DRAW = "random.choices(range(vocab_size), weights=[p.data for p in probs])[0]"
BEST = "(best := sorted(range(vocab_size), key=lambda t: -probs[t].data)[:2])"
OF_TOKENS = f"random.choices({BEST}, weights=[probs[t].data for t in best])[0]"
OF_PLACES = f"{BEST}[random.choices(range(2), [math.exp(logits[t].data) for t in best])[0]]"
FORMULAS = {"loss = −ln p", "their mean", "guessing", "its surprise"}
LOSS = "-probs[target_id].log()"


@pytest.fixture
def script(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda edits: corpus.write(tmp_path, edits, data=corpus.WORDS, num_steps=3)


def text_of(screen, name):
    return panel_text(screen, getattr(screen.controller.view, name))


@pytest.mark.parametrize("draw", [OF_TOKENS, OF_PLACES], ids=["tokens", "places"])
def test_top_k_shows_the_token_drawn_and_the_chances_that_it_was_drawn_with(script, draw):
    path = script({DRAW: draw})
    first = corpus.printed(corpus.run_alone(path), "samples")[0][:1] or "BOS"
    with scripted(path, "sampling") as screen:
        screen.run("goto sample 1", "next")
        assert f"picks {first}" in text_of(screen, "sample") and "▼" in screen.text
        table, u = text_of(screen, "logits"), screen.debugger.moment.draw.u
        chances = [
            float(re.findall(r"([\d.]+)%", row)[-1]) for row in table.split("\n") if "%" in row
        ]
        assert sum(chances) == pytest.approx(100, abs=0.11) and sum(map(bool, chances)) == 2
        low, high = re.search(rf"{first} .*◀ +([\d.]+)–([\d.]+)", table).groups()
        assert float(low) <= u <= float(high)
        told = re.search(r"its stretch, ([\d.]+) to (\d(?:\.\d+)?)", screen.text).groups()
        assert [*map(float, told)] == pytest.approx([float(low), float(high)], abs=1e-4)
        assert "÷" not in table and "Not known" in text_of(screen, "sweep")


def test_a_temperature_that_does_not_divide_the_logits_is_not_shown(script):
    edits = {"softmax([z / temperature for z in logits])": "[p / 0.5 for p in softmax(logits)]"}
    with scripted(script(edits), "sampling") as screen:
        screen.run("goto sample 1", "next")
        assert not re.search(r"÷|(at|emperature) 0\.5", screen.text)
        rows = re.findall(r"([\d.]+)%.* ([\d.]+)%", text_of(screen, "logits"))
        assert rows and all(at_one == drawn for at_one, drawn in rows)
        assert "temperature" not in screen.press("7").text + screen.press("0").lines[2]


def test_predictions_name_the_target_of_the_loss(script):
    with scripted(script({"tokens[pos_id + 1]\n": "tokens[pos_id]\n"}), "loss") as screen:
        text = text_of(screen.run("goto 1 forward end"), "predictions")
        rows = re.findall(r"(\w+) → (\w+) +([\d.]+)%\D+([\d.]+)", text)
        assert len(rows) > 2 and "aren't the next tokens" in text
        for read, target, chance, loss in rows:
            assert read == target
            assert math.exp(-float(loss)) == pytest.approx(float(chance) / 100, abs=0.001)


@pytest.mark.parametrize(
    "edits, shown",
    [
        ({}, FORMULAS),
        ({"(1 / n) * sum(losses)": "sum(losses)"}, set()),
        ({LOSS: f"{LOSS} * (1 - probs[target_id])"}, set()),
    ],
)
def test_the_losss_formulas_show_only_where_they_hold(script, edits, shown):
    with scripted(script(edits), "loss") as screen:
        text = screen.run("goto 2 forward end").text
        assert {words for words in FORMULAS if words in text} == shown


def test_only_a_relu_is_on_or_off(script):
    with scripted(script({"xj.relu()": "xj * (1 + (-xj).exp()) ** -1"}), "weights") as screen:
        text = text_of(screen.run("goto 1 forward end"), "hidden")
        assert "hidden unit" in text and not re.search("ReLU|off", text)


def test_parts_are_found_whatever_their_names(script):
    edits = {"pos_id": "t", "lm_head": "unembed", "probs": "ps", "x_residual": "skip"}
    with scripted(script(edits), "weights") as screen:
        text = screen.run("goto 1 forward end").text
        assert "Each row scores one token" in text and "each add to it" in text
        for view in "578":
            assert not re.search("Not found|not computed|none yet", screen.press(view).text)


def test_documents_are_listed_in_the_order_that_the_script_read_them(script):
    edits = {"docs[step % len(docs)]": "docs[-1 - step]; print('doc', doc)"}
    read = re.findall(r"doc (.*)", corpus.run_alone(path := script(edits)))
    with scripted(path, "data") as screen:
        text = text_of(screen.run("goto end"), "documents")
        assert re.findall(r"\d [ ▸](\w+)", text) == read
