"""`attribute`, against the same split worked out on NumPy."""

import math

import numpy as np
import pytest
from hypothesis import given

from microgpt_tui.engine.debugger.debugger import Debugger
from microgpt_tui.engine.errors import CommandError

from ...support import small_run, small_runs
from ..capture import corpus
from ..recording.test_anatomy import EDITS, MASKS, QUICK, sequence_script
from .numpy_gpt import forward, weights_of

HEAD = "    logits = linear(x, state_dict['lm_head'])\n"


def split(debugger, token=""):
    """Its parts add up, and each leads to a node that has been made."""
    found = debugger.execute(f"attribute {token}").data
    values = [part["value"] for part in found["parts"]]
    assert found["logit"] == debugger.moment.value(found["node"])
    assert abs(math.fsum(values) - found["logit"]) <= 1e-13 * (1 + np.abs(values).sum())
    assert all(debugger.moment.value(part["node"]) is not None for part in found["parts"])
    return found, values, {part["kind"] for part in found["parts"]}


@given(small_runs())
def test_every_part_is_what_numpy_gives(run):
    debugger = Debugger(run)
    debugger.execute(f"goto {run.num_iterations} forward end")
    w, tokens = weights_of(debugger), debugger.moment.episode.tokens[:-1]
    found, values, _ = split(debugger, "BOS")
    if run.settings.n_embd > 1:
        expected = forward(w, list(tokens), run.settings.n_head).written @ w["lm_head"][-1]
        np.testing.assert_allclose(values, expected, atol=1e-12)
        assert found["position"] == len(tokens) - 1 and not found["held"]


def test_parts_lead_to_the_attention_weight_and_the_unit(trees):
    trees.execute("goto 5 forward end")
    found, _, _ = split(trees)
    nodes = {part["source"].partition(" (")[0]: part["node"] for part in found["parts"]}
    weight, unit = (
        trees.moment.value(nodes[f"layer 0 {name}"]) for name in ("head 2 position 1", "MLP unit 7")
    )
    assert weight == trees.execute("print attention[0][2][-1][1]").data["value"]
    assert unit == trees.execute("print active[7]").data["value"]


def test_it_is_about_the_cursors_position_and_token(trees):
    with pytest.raises(CommandError, match="no logit is computed yet"):
        trees.execute("attribute")
    trees.execute("position 3")
    found, doc = split(trees)[0], trees.moment.episode.doc
    assert (found["position"], found["token"]) == (2, doc[2])
    split(trees, "e")
    trees.execute("position")
    assert split(trees)[0]["position"] == 3
    for line in "goto 1 forward end", "print logits['o']":
        trees.execute(line)
    assert split(trees)[0]["token"] == "o"
    completion = trees.execute("prompt oa").data["completion"]
    assert split(trees)[0]["token"] == (completion[2:3] or "BOS")
    with pytest.raises(CommandError, match="no token"):
        trees.execute("attribute oak")


def test_an_ablated_head_adds_nothing_and_a_set_node_is_not_explained_away():
    debugger = Debugger(small_run())
    for line in "ablate head 0 1", "goto 2 forward end":
        debugger.execute(line)
    found, _, _ = split(debugger)
    assert not any(part["value"] for part in found["parts"] if "head 1" in part["source"])
    debugger.execute("set logits['a'] = 9")
    found, values, kinds = split(debugger, "a")
    assert "unsplit" in kinds and values[-1] == 9


@pytest.mark.parametrize("name", EDITS)
def test_an_edited_script_adds_up(folder, debug, name):
    debugger = debug(corpus.write(folder, EDITS[name], n_layer=2, **QUICK))
    debugger.execute("goto 1 forward end")
    found, _, kinds = split(debugger)
    assert kinds == {"embedding", "head", "unit"}
    assert sum(part["kind"] == "head" for part in found["parts"]) == 2 * 2 * 3


def test_a_second_expert_is_one_part_that_says_it_isnt_split(folder, debug):
    first = "        x = linear(x, state_dict[f'layer{li}.mlp_fc2'])\n"
    second = (
        "        other = [z.relu() for z in linear(x_residual, state_dict['wpe'])]\n"
        "        x = [a + sum(other) for a in x]\n"
    )
    debugger = debug(corpus.write(folder, {first: first + second}, **QUICK))
    debugger.execute("goto 1 forward end")
    w, (found, values, _) = weights_of(debugger), split(debugger, "BOS")
    other = debugger.execute("print sum(other)").data["value"]
    assert found["parts"][-1]["source"] == "not split: layer 0 MLP"
    assert other and values[-1] == pytest.approx(other * w["lm_head"][-1].sum())


def test_a_last_norm_is_held_at_its_value(folder, debug):
    debugger = debug(corpus.write(folder, {HEAD: "    x = rmsnorm(x)\n" + HEAD}, **QUICK))
    debugger.execute("goto 1 forward end")
    w, (found, values, _) = weights_of(debugger), split(debugger, "BOS")
    plain = forward(w, list(debugger.moment.episode.tokens[:3]), 2)
    scale = ((plain.stream[-1] ** 2).mean() + 1e-5) ** -0.5
    np.testing.assert_allclose(values, plain.written @ w["lm_head"][-1] * scale, atol=1e-12)
    assert found["held"]


@pytest.mark.parametrize(
    ("after", "kind"),
    [
        ('z + state_dict["wte"][i][0]', "bias"),
        ("3 * z * (z * z + 1) ** -0.5", None),
        ("z * z", "unsplit"),
    ],
)
def test_what_follows_the_output_matrix(folder, debug, after, kind):
    edit = {HEAD: f"{HEAD}    logits = [{after} for i, z in enumerate(logits)]\n"}
    debugger = debug(corpus.write(folder, edit, **QUICK))
    debugger.execute("goto 1 forward end")
    found, values, kinds = split(debugger, "BOS")
    assert found["logit"] == debugger.execute("print logits[BOS]").data["value"]
    assert kinds - {"embedding", "head", "unit"} == {kind} - {None}
    assert kind != "bias" or values[-1] == weights_of(debugger)["wte"][-1, 0]


@pytest.mark.parametrize("mask", MASKS)
def test_a_whole_sequence_model(folder, debug, mask):
    debugger = debug(sequence_script(folder, MASKS[mask]))
    debugger.execute("goto 1 forward end")
    assert split(debugger)[2] - {"bias"} == {"embedding", "head", "unit"}
