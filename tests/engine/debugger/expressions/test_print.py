"""`print`, and the expressions that other commands take."""

import json
import operator
from functools import reduce

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from microgpt_tui.engine.debugger.debugger import Debugger
from microgpt_tui.engine.debugger.expressions import evaluate, names, target
from microgpt_tui.engine.debugger.expressions.operations import reduced
from microgpt_tui.engine.debugger.expressions.values import SINGLE, shaped
from microgpt_tui.engine.errors import CommandError
from microgpt_tui.engine.recording.labels import name as name_of

from ....support import assert_recorded, recorded_run, small_run
from ..plain import NUMBERS, WORDS, moments, run_called


def at(debugger, *commands):
    for line in commands:
        debugger.execute(line)
    return lambda text: debugger.execute(f"print {text}").data["value"]


def ragged(rows):
    return [x for row in rows for x in (ragged(row) if isinstance(row, list) else [row])]


def test_values_are_those_of_the_recording(each_recording):
    found, debugger = each_recording["iterations"]["1"], Debugger(recorded_run(each_recording))
    value = at(debugger, "goto 1 backward end")
    assert value("doc") == found["document"]
    assert_recorded(value("loss"), each_recording["losses"][0])
    assert_recorded(value("keys"), found["keys"])
    assert_recorded(value("values[-1][1:3]"), found["values"][-1][1:3])
    assert_recorded(ragged(value("attention")), ragged(found["attention"]))
    assert_recorded(value("attention[0][1][2]"), found["attention"][0][1][2])
    for name, grads in found["grads"].items():
        assert_recorded(value(f"{name}.grad"), grads)
        assert_recorded(value(f"max(abs({name}.grad))"), np.abs(grads).max())
    assert_recorded(value("state_dict['lm_head'][BOS][-1].grad"), found["grads"]["lm_head"][-1][-1])
    assert at(debugger, "goto sample 2 end")("text") == each_recording["samples"][1]


@pytest.mark.parametrize("events", [1, 2, 50])
def test_a_sum_goes_from_left_to_right_at_any_number_of_events(events):
    table = np.random.default_rng(0).normal(size=(events, 300))
    expected = [reduce(operator.add, row) for row in table.tolist()]
    assert reduced("sum", shaped(table, True, SINGLE)).values[:, 0].tolist() == expected


def test_every_name_agrees_with_the_moment():
    debugger = Debugger(run_called("plain"))
    for moment in moments("plain")[::53]:
        debugger.move_to(moment)
        for text, plain in (NUMBERS | WORDS).items():
            try:
                assert evaluate(debugger, text) == plain(moment), (text, moment.key)
            except CommandError as error:
                assert plain(moment) is None and "the index must be" in str(error)


def test_what_is_not_computed_yet_is_none(trees):
    value = at(trees)
    for text in "loss", "q[3]", "grad", "wte[0][0].grad", "loss < 9", "not loss", "m_hat", "text":
        assert value(text) is None
    assert value("attention[0][0][1]") == [None, None]
    assert value("keys") == [[]] and value("keys[0][1][0]") is None
    assert value("loss < 9 or iteration == 1") is True
    assert value("loss < 9 and iteration == 2") is False


def test_the_cache_holds_only_what_has_been_appended(trees):
    value = at(trees, "break v", "continue", "continue")
    assert value("len(keys[0])") == value("len(values[0])") == 1
    key = value("k")
    assert at(trees, "step")("keys[0][-1]") == key and value("len(values[0])") == 2


def test_a_gradient_is_its_sum_so_far_and_adam_shows_the_one_it_used(trees):
    final = at(trees, "goto 1 backward end")("lm_head[0][0].grad")
    value = at(trees, "goto 1", "watch lm_head[0][0].grad", "continue")
    assert value("lm_head[0][0].grad") not in (None, 0, final)
    at(trees, f"goto 1 adam {target(trees, 'lm_head[0][0]').node + 1}")
    assert (value("op"), value("grad"), value("lm_head[0][0].grad")) == ("adam", final, 0)
    assert value("lm_head[0][0].m") == (1 - 0.85) * final
    assert value("lm_head[0][1].m") == 0


def test_variables_come_from_the_selected_frame(trees):
    value = at(trees, "break rmsnorm", "continue")
    assert None not in value("x")
    assert at(trees, "up")("x") == [None] * 16


@pytest.mark.parametrize(
    "text",
    [
        *("1 + 2 * 3", "7 // 2", "-7 % 3", "2 ** -1", "2 ** 10", "7 / 2", "0.1 + 0.2", "abs(-3)"),
        *("1 < 2 <= 2", "3 > 2 > 2", "not 0", "max(1, 2.5)", "min([3, 1, 2])", "[1, 2, 3][::-1]"),
        *(
            "sum([0.5, 1.5])",
            "'abc'[1:]",
            "'b' in 'abc'",
            "2 not in (1, 2)",
            "len('木')",
            "'a' < 'b'",
        ),
    ],
)
def test_arithmetic_is_pythons(trees, text):
    ours, pythons = evaluate(trees, text), eval(text)
    assert (ours, type(ours)) == (pythons, type(pythons))


def test_a_label_can_be_typed_back():
    debugger = Debugger(small_run(["a b", "木"]))
    episode = debugger.moment.episode
    for node in range(episode.parameters.count):
        assert target(debugger, name_of(episode, node)) == (node, None)


def test_a_target_need_not_be_computed_yet(trees):
    episode = trees.moment.episode
    assert target(trees, "loss.grad") == (episode.loss, "grad")
    assert target(trees, "attention[0][1][2][0]").node == episode.anatomy.attention[0, 1, 2, 0]
    assert target(trees, "keys[0][2][1]").node == episode.anatomy.keys[0, 2, 1]
    assert target(trees, "logits[3]").node == episode.anatomy.logits[0, 3]
    assert target(trees, "node(7).m") == (7, "m")
    for text in "wte[0]", "1 + 1", "iteration", "scaled[0]":
        with pytest.raises(CommandError):
            target(trees, text)


def test_print_selects_a_node_and_keeps_a_matrix_short(trees):
    assert len(trees.execute("p layer0.mlp_fc1").text) < 250 and trees.selected is None
    trees.execute("p wte[1][2]")
    assert trees.selected == 18


def test_every_offered_name_has_a_meaning(trees):
    offered = set(names(trees)) - {"abs", "dot", "len", "max", "min", "node", "norm", "sum"}
    offered.remove("held_out")
    with pytest.raises(CommandError, match="trains on every document"):
        at(trees)("held_out")
    assert {"layer0.attn_wq", "attn_weights", "scaled", "m_hat", "loss"} <= offered
    for place in "goto 1", "goto 1 adam", "goto sample 1 end":
        json.dumps(list(map(at(trees, place), offered)))


@pytest.mark.parametrize(
    ("text", "says", "under"),
    [
        ("1 + atn_weights[0]", "did you mean attn_weights?", "atn_weights"),
        ("layer0.atn_wq[0]", "did you mean layer0.attn_wq?", "atn_wq"),
        ("wte[0][0].grd", "did you mean grad?", "grd"),
        ("mx(wte)", "did you mean max?", "mx"),
        ("'é' == lss", "did you mean loss?", "lss"),
        ("loss = 2", "==", "="),
        ("wte[99]", "from 0 to", "wte[99]"),
        ("wte['?']", "no token", "'?'"),
        ("wpe['a']", "by number", "'a'"),
        ("wte[0.5]", "whole number", "0.5"),
        ("wte[0] > 1", "list", "wte[0]"),
        ("loss.m", "only a parameter", "m"),
        ("2 + 1 / 0", "division by zero", "1 / 0"),
        ("9 ** 9 ** 9", "too large", "9 ** 9 ** 9"),
        ("'a' * 10 ** 12", "text", "'a'"),
        ("__import__('os')", "no such function", "__import__"),
        ("doc.__class__", "no field", "__class__"),
        ("[x for x in wte]", "can't do this", "[x for x in wte]"),
        ("1 << 10 ** 12", "can't do this", "1 << 10 ** 12"),
    ],
)
def test_a_wrong_expression_is_pointed_at(trees, text, says, under):
    with pytest.raises(CommandError) as caught:
        evaluate(trees, text)
    message, shown, carets = str(caught.value).split("\n")
    assert says in message and shown.strip() == text
    assert shown[carets.index("^") : len(carets)] == under


@pytest.mark.parametrize("text", ["-" * 900 + "1", "(" * 400 + ")" * 400, "1+" * 4000, "9" * 999])
def test_an_outsize_expression_is_refused(trees, text):
    with pytest.raises(CommandError):
        evaluate(trees, text)


ATOMS = "wte wpe[0] q x v keys attention[0] tokens loss data grad op doc token text BOS position"
ATOMS += " layer0.attn_wq x_attn m_hat 0 1 -1 2.5 1e999 'a' '' None True [] 1j b'a' ... 10**30"
SHAPES = "{}[{}] {}[{}:] {}[::{}] {}+{} {}**{} {}%{} {}<{} {}=={} max({},{}) [{},{}] {}.grad {}.m"
SHAPES += " abs({}) len({}) sum({}) min({}) node({}) -{}"
SHAPES = [*SHAPES.split(), "{} in {}", "{} and {}", "not {}", "{} if {} else 1"]
EXPRESSIONS = st.recursive(
    st.sampled_from(ATOMS.split()),
    lambda inner: st.builds(
        lambda shape, a, b: shape.format(f"({a})", f"({b})"), st.sampled_from(SHAPES), inner, inner
    ),
    max_leaves=6,
)


@pytest.mark.filterwarnings("error")
@settings(max_examples=settings().max_examples * 10)
@given(
    EXPRESSIONS | st.text(max_size=12), st.integers(0, 10**6), st.sampled_from(["b if", "watch"])
)
def test_any_text_gives_a_value_or_a_clean_error(text, place, command):
    debugger, visited = Debugger(run_called("plain")), moments("plain")
    debugger.move_to(visited[place % len(visited)])
    for line in f"print {text}", f"{command} {text}", "continue", f"break {text}":
        try:
            json.dumps(debugger.execute(line).data)
        except CommandError as error:
            assert str(error)
