"""Holding documents out, branches and cuts, against the plain model."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import microgpt_tui
from microgpt_tui.engine.analysis.held_out import letter_pairs
from microgpt_tui.engine.data.dataset import Dataset
from microgpt_tui.engine.data.holdout import hold_out
from microgpt_tui.engine.debugger.debugger import Debugger
from microgpt_tui.engine.errors import CommandError
from microgpt_tui.engine.model import gpt
from microgpt_tui.engine.recording.cut import Cut
from microgpt_tui.engine.start import new_run

from ...support import TREES, flat, plain_start

SMALL = {"n_embd": 4, "n_head": 2, "block_size": 6, "num_steps": 6, "num_samples": 2}


def debugger(**options):
    return Debugger(new_run(TREES, **SMALL | options))


def value(debugger, text):
    return debugger.execute(f"print {text}").data["value"]


@given(st.lists(st.text("abc", min_size=1, max_size=2), min_size=2), st.floats(0.01, 0.99))
def test_no_duplicate_straddles_the_split(docs, share):
    whole = Dataset("", "", (*docs, "x", "y"))
    split = hold_out(whole, share)
    assert split.docs and split.holdout.docs and {*split.docs}.isdisjoint(split.holdout.docs)
    assert {*split.docs, *split.holdout.docs} == {*whole.docs}
    assert split.vocabulary == whole.vocabulary and hold_out(split, 0) is whole


def test_held_out_is_the_plain_models_loss_on_what_it_never_read():
    ours = debugger(holdout=0.2, num_steps=60)
    run = ours.run
    docs, state_dict, _ = plain_start(run.job)
    unseen = run.split()[0]
    assert {*unseen}.isdisjoint(map(run.doc, range(60))) and len(unseen) > 5

    def plain():
        encoded = map(run.vocabulary.encode, unseen)
        return np.mean([gpt.forward(doc, state_dict, run.settings).data for doc in encoded])

    assert value(ours, "held_out") == pytest.approx(plain(), abs=1e-12)
    list(gpt.train(docs, state_dict, run.settings))
    ours.execute("goto end")
    assert value(ours, "held_out") == pytest.approx(plain(), abs=1e-12)
    curve = ours.execute("held-out").data
    assert (curve["iterations"][-1], curve["values"][-1]) == (60, value(ours, "held_out"))


def test_a_breakpoint_and_a_plot_can_use_it():
    ours = debugger()
    values = ours.execute("held-out").data["values"]
    assert ours.execute("plot held_out").data["values"] == values[:-1]
    ours.execute(f"break if held_out == {values[3]!r}")
    stop = ours.execute("continue").data
    assert (stop["iteration"], stop["phase"], stop["event"]) == (3, "adam", stop["events"])


def test_with_nothing_left_it_points_to_holdout():
    with pytest.raises(CommandError, match="--holdout"):
        value(debugger(num_steps=100), "held_out")


def test_letter_pairs_by_hand():
    chances = (2 + 1) / (2 + 3), (1 + 1) / (2 + 3)  # BOS then a; a then BOS
    assert letter_pairs(["ab", "a"], ["a"], 3, 9)[0] == pytest.approx(-np.log(chances).mean())
    assert letter_pairs(["ab", "a"], ["a"], 3, 1)[0] == pytest.approx(-math.log(chances[0]))


@pytest.mark.parametrize(("place", "first"), [("3 backward", 2), ("3 adam 1", 3), ("end", 6)])
def test_a_branch_is_the_plain_loop_with_its_settings_changed(place, first):
    ours = debugger()
    docs, state_dict, _ = plain_start(ours.run.job)
    params, losses, old = flat(state_dict), [], ours.run.settings
    m, v = [0.0] * len(params), [0.0] * len(params)
    for step in range(9):
        settings = old if step < first else old._replace(num_steps=9, learning_rate=0.1)
        (loss := gpt.forward(docs[step], state_dict, settings)).backward()
        for i, p in enumerate(params):
            p.data, m[i], v[i], *_ = gpt.adam(p.data, p.grad, m[i], v[i], step, settings)
            p.grad = 0.0
        losses.append(loss.data)
    ours.execute(f"goto {place}")
    ours.execute("branch num_steps=9 learning_rate = 0.1")
    assert ours.moment.episode.is_sample is False
    assert ours.run.all_losses().tolist() == losses
    ours.execute("goto 9 adam end")
    assert ours.moment.weights.tolist() == [p.data for p in params]
    ours.execute("undo")
    assert ours.run is ours.original and len(ours.run.all_losses()) == 6


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("branch n_embd=8", "can't change"),
        ("branch num_steps=2", "above that"),
        ("branch beta1=1", "below 1"),
        ("branch num_steps=9", "misplace"),
        ("branch", "usage"),
    ],
)
def test_impossible_branches(line, words):
    ours = debugger()
    ours.execute("goto 4")
    ours.execute("force a")
    with pytest.raises(CommandError, match=words):
        ours.execute(line)


def test_a_branch_a_holdout_and_a_cut_are_saved(folder):
    with microgpt_tui.open_run(TREES, holdout=0.2, **SMALL) as run:
        for line in "goto 4", "branch num_steps=9", "goto 8", "top-k 2", "prompt a", "save a.json":
            run.execute(line)
        with microgpt_tui.open_saved("a.json") as again:
            assert again.losses().tolist() == run.losses().tolist()
            assert again.value("held_out") == run.value("held_out")
            assert again.execute("samples") == run.execute("samples")
            assert again.where() == run.where()


def test_cuts_by_hand():
    probs = np.array([0.125, 0.5, 0.125, 0.25])
    assert Cut(top_k=2).apply(probs).tolist() == [0, 2 / 3, 0, 1 / 3]
    assert Cut(top_p=0.75).apply(probs).tolist() == [0, 2 / 3, 0, 1 / 3]
    assert Cut(top_p=0.76).apply(probs).tolist() == [1 / 7, 4 / 7, 0, 2 / 7]
    assert Cut(2, 0.6).apply(probs).tolist() == [0, 1, 0, 0]


def test_top_k_1_is_greedy_and_the_runs_own_samples_stay():
    ours = debugger()
    ours.execute("goto 6")
    ours.execute("top-k 1")
    cut = ours.execute("samples 3").data
    assert ours.run.samples() == debugger().run.samples()
    ours.execute("top-k")
    assert ours.execute("samples 3").data != cut
    ours.execute("temperature 0")
    assert ours.execute("samples 3").data == cut
