"""`embeddings`, `heads` and `pin`, against NumPy."""

from itertools import pairwise

import numpy as np
import pytest

from microgpt_tui.engine.debugger.debugger import Debugger
from microgpt_tui.engine.errors import CommandError

from ...support import TREES, small_run
from ..capture import corpus
from . import numpy_gpt
from .numpy_gpt import forward, weights_of

DOCS = TREES.read_text("utf-8").split()[:30]


def trees_run(**settings):
    return small_run(DOCS, **{"n_embd": 8, "block_size": 8, "num_steps": 40} | settings)


@pytest.fixture(params=["built-in", "script"])
def debugger(request, folder, debug):
    settings = {"n_layer": 2, "learning_rate": 0.05, "block_size": 8, "num_steps": 40}
    if request.param == "built-in":
        return Debugger(trees_run(**settings))
    (folder / "few.txt").write_text("oak\nash\nrowan\noakenshaws", "utf-8")
    return debug(corpus.write(folder, data=folder / "few.txt", **settings))


def points(debugger, place):
    debugger.execute(f"goto {place}")
    return np.array([(t["x"], t["y"]) for t in debugger.execute("embeddings").data["tokens"]])


def test_neighbours_are_ranked_by_cosine(debugger):
    debugger.execute("goto 30 adam end")
    wte, vocabulary = weights_of(debugger)["wte"], debugger.run.vocabulary
    unit = wte / np.linalg.norm(wte, axis=1, keepdims=True)
    (row,) = debugger.execute("embeddings a").data["tokens"]
    cosines = unit @ unit[vocabulary.ids["a"]]
    order = np.argsort(-cosines)[1:6]
    assert [near["token"] for near in row["nearest"]] == [*map(vocabulary.label, order)]
    assert [near["cosine"] for near in row["nearest"]] == pytest.approx(cosines[order])


def test_the_map_starts_as_the_principal_plane_and_stays_a_projection(debugger):
    for place in "1", "40":
        found, wte = points(debugger, place), weights_of(debugger)["wte"]
        unit = wte / np.linalg.norm(wte, axis=1, keepdims=True)
        centred = unit - unit.mean(axis=0)
        axes = np.linalg.lstsq(centred, found, rcond=None)[0]
        np.testing.assert_allclose(axes.T @ axes, np.eye(2), atol=1e-9)
        if place == "1":
            assert np.linalg.norm(found, axis=0) == pytest.approx(np.linalg.svd(centred)[1][:2])


def test_the_map_never_jumps_and_is_the_same_however_the_cursor_came():
    walker, jumper = (Debugger(trees_run(num_steps=150, learning_rate=0.003)) for _ in range(2))
    frames = [points(walker, number) for number in range(1, 151)]
    assert max(np.abs(new - old).max() for old, new in pairwise(frames)) < 0.12
    assert np.abs(frames[-1] - frames[0]).max() > 0.5
    assert np.array_equal(points(jumper, 140), frames[139])
    assert np.array_equal(points(jumper, 50), frames[49])


def test_the_vowels_gather_on_the_names(names):
    found = points(names, "end")
    apart = np.linalg.norm(found - found[0], axis=1)
    assert {names.run.vocabulary.label(t) for t in apart.argsort()[:5]} >= set("aeiu")


def test_habits_and_costs_are_numpys(debugger):
    debugger.execute("goto 22 adam end")
    found, w = debugger.execute("heads").data, weights_of(debugger)
    encoded = [debugger.run.vocabulary.encode(doc) for doc in found["documents"]]
    squares = [forward(w, tokens[:-1][:8], 2).attention for tokens in encoded[: found["read"]]]
    loss = np.mean([numpy_gpt.loss(w, tokens, 2) for tokens in encoded])
    assert found["loss"] == pytest.approx(loss) and len(found["heads"]) == 4
    for head in found["heads"]:
        at = head["layer"], head["head"]
        rows = [row[: q + 1] for square in squares for q, row in enumerate(square[at]) if q >= 2]
        for name, key in ("previous", -2), ("first", 0), ("itself", -1):
            assert head[name] == pytest.approx(np.mean([row[key] for row in rows]))
        spread = np.mean([-(row * np.log(row)).sum() / np.log(len(row)) for row in rows])
        silenced = np.mean([numpy_gpt.loss(w, tokens, 2, at) for tokens in encoded])
        assert (head["spread"], head["cost"]) == pytest.approx((spread, silenced - loss))
        assert [then["iteration"] for then in head["history"]] == [0, 4, 8, 12, 16, 20]
    debugger.execute("goto 12 adam end")
    for late, early in zip(found["heads"], debugger.execute("heads").data["heads"]):
        assert late["history"][3]["cost"] == early["cost"]


def test_a_habit_is_named_and_dated():
    """Only the first letter tells what the last is."""
    docs = [end + "x" * gap + "y" + end for end in "abcd" for gap in (1, 2)]
    debugger = Debugger(small_run(docs, n_embd=8, block_size=6, num_steps=400, learning_rate=0.02))
    assert {h["habit"] for h in debugger.execute("heads").data["heads"]} == {"spread evenly"}
    debugger.execute("goto end")
    found = debugger.execute("heads").data
    head = max(found["heads"], key=lambda head: head["cost"])
    place = head["habit"].split()[-1]
    assert head["cost"] > 0.05 and head["since"] > 0
    kept = [then[place] >= found["even"] + 0.05 for then in head["history"]]
    assert all(kept[head["since"] // 40 :]) and not kept[0]


def test_a_pinned_text_is_read_by_the_weights_at_the_cursor(debugger):
    debugger.execute("pin oak")
    tokens = debugger.run.vocabulary.encode("oak")
    for place in "3", "20 adam 50", "end":
        where = debugger.execute(f"goto {place}").data
        found, plain = debugger.execute("pin").data, forward(weights_of(debugger), tokens[:-1], 2)
        np.testing.assert_allclose(found["probs"], plain.probs)
        np.testing.assert_allclose(found["following"], plain.probs[range(4), tokens[1:]])
        np.testing.assert_allclose(found["attention"][1][0][2], plain.attention[1, 0, 2, :3])
        assert debugger.execute("where").data == where
    for line, message in ("pin ☃", "not in the data set"), ("pin " + "a" * 8, "room for 7"):
        with pytest.raises(CommandError, match=message):
            debugger.execute(line)
    assert debugger.execute("unpin").data == {"unpinned": "oak"}


def test_a_head_that_cant_be_silenced_still_has_its_habit(folder, debug):
    loop = """head_out = [Value(0.0) for j in own]
            for w, row in zip(attn_weights, values[li]):
                head_out = [total + w * row[j] for total, j in zip(head_out, own)]"""
    summed = "head_out = [sum(w * row[j] for w, row in zip(attn_weights, values[li])) for j in own]"
    debugger = debug(corpus.write(folder, {summed: loop}, data=corpus.WORDS, num_steps=2))
    found, w = debugger.execute("heads now"), weights_of(debugger)
    encoded = [debugger.run.vocabulary.encode(doc) for doc in found.data["documents"]]
    cost = np.mean([numpy_gpt.loss(w, x, 2, (0, 0)) - numpy_gpt.loss(w, x, 2) for x in encoded])
    head = found.data["heads"][0]
    assert head["habit"] == "spread evenly"
    assert head["cost"] == pytest.approx(cost) or (
        np.isnan(head["cost"]) and "No cost" in found.text
    )
