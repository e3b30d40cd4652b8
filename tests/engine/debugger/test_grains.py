"""Stepping by vector operation and by stage, against the model's source and its own variables."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from microgpt_tui.engine.analysis.grains import outline_of
from microgpt_tui.engine.analysis.operations import OpKind, product_of
from microgpt_tui.engine.debugger.debugger import Debugger
from microgpt_tui.engine.debugger.expressions import evaluate
from microgpt_tui.engine.errors import CommandError
from microgpt_tui.engine.recording.backward import Status

from ...support import small_run, small_runs
from ..capture import corpus
from ..recording.test_anatomy import EDITS, QUICK


def walk(debugger, command):
    """The moments that a move stops on, to the end of the cursor's episode."""
    index, moments = debugger.moment.episode.index, []
    while "stop" not in debugger.execute(command).data and debugger.moment.episode.index == index:
        moments.append(debugger.moment)
    return moments


def line_of(debugger):
    site = debugger.frame.site
    return debugger.timeline.source(site.file).split("\n")[site.line - 1].strip()


def test_each_vector_is_a_line_of_the_model_and_is_complete():
    debugger, assigned = Debugger(small_run()), []
    while debugger.execute("vector").data["position"] == 0:
        assigned.append(line_of(debugger).split()[0].replace("return", "logits"))
        assert None not in np.ravel(evaluate(debugger, assigned[-1]))
    heads = "attn_logits attn_weights head_out " * 2
    expected = f"x x x q k v {heads} attn_out x x hidden active mlp_out x logits probs loss_t"
    assert assigned == expected.split()


def test_stages_end_on_the_stream_and_go_back_the_same_way():
    debugger = Debugger(small_run(n_layer=2))
    anatomy, moments = debugger.moment.episode.anatomy, walk(debugger, "stage")
    ends = [[stage.output[at, -1] for stage in anatomy.stages] for at in range(anatomy.positions)]
    expected = np.column_stack([ends, anatomy.position_losses]).ravel().tolist()
    assert [m.node for m in moments if m.phase == "forward"][:-1] == expected
    backward = [m for m in moments if m.phase == "backward"][1:]
    assert [m.position for m in backward] == np.repeat(range(anatomy.positions), 6)[::-1].tolist()
    for i, moment in enumerate(backward):
        if i % 6 < 5:  # the gradient has come all the way to the stage before, and no further
            here, *before = (s.output[moment.position] for s in anatomy.stages[4 - i % 6 :: -1])
            assert (moment.grads(here).status == Status.FINAL).all()
            assert not any((moment.grads(x).status == Status.FINAL).all() for x in before)


@pytest.mark.parametrize("layers", [1, 2, 4])
def test_the_longest_iteration_takes_under_100_stages_and_visits_every_position(layers):
    moments = walk(Debugger(small_run(["abc" * 6], block_size=16, n_layer=layers)), "stage")
    assert 60 < len(moments) + 1 < 100
    for phase in "forward", "backward":
        assert {m.position for m in moments if m.phase == phase} == set(range(16))
    assert moments[-1].phase == "adam"


@given(small_runs(), st.sampled_from(["vector", "stage"]), st.sampled_from(["1", "sample 1"]))
def test_reversing_retraces_the_stops(run, grain, place):
    debugger = Debugger(run)
    debugger.execute(f"goto {place}")
    keys = [moment.key for moment in walk(debugger, grain)]
    assert keys == sorted(set(keys))
    if len(keys) > 1:
        debugger.execute(f"goto {place}")
        debugger.execute(f"{grain} {len(keys)}")
        assert debugger.moment.key == keys[-1]
        back = [moment.key for moment in walk(debugger, f"reverse-{grain}")]
        assert back[: len(keys) - 1] == keys[-2::-1]


def test_a_sample_stops_on_every_draw():
    debugger = Debugger(small_run())
    debugger.execute("goto sample 1")
    draws = list(debugger.moment.episode.draws)
    assert [moment.draw for moment in walk(debugger, "stage") if moment.draw] == draws


def test_advance_and_explain_follow_the_grain():
    debugger, other = Debugger(small_run()), Debugger(small_run())
    for grain, move, said in ("vector",) * 2 + ("rmsnorm(x)",), ("stage", "stage", "Prediction"):
        assert debugger.execute("grain").data == {"grain": grain}
        assert debugger.execute("advance 3").data == other.execute(f"{move} 3").data
        assert said in debugger.execute("explain").data["line"]
    assert debugger.execute("grain").data == {"grain": "scalar"}
    assert debugger.execute("reverse-advance").data == other.execute("reverse-step").data
    with pytest.raises(CommandError, match="scalar, vector, stage"):
        debugger.execute("grain matrix")


@pytest.mark.parametrize("move", ["vector", "stage", "advance"])
def test_until_stops_them_at_a_breakpoint(move):
    debugger, other = Debugger(small_run()), Debugger(small_run())
    for each in debugger, other:
        each.execute("break hidden")
    debugger.execute("grain stage")
    assert debugger.execute(f"until {move} 40").data == other.execute("continue").data


@pytest.mark.parametrize("name", EDITS)
def test_a_script_has_the_same_grains_whatever_was_edited(debug, folder, name):
    debugger = debug(corpus.write(folder, EDITS[name], **QUICK))
    episode = debugger.moment.episode
    for grain in "vector", "stage":
        debugger.execute("goto 1")
        debugger.execute(f"grain {grain}")
        moments = walk(debugger, grain)
        assert {m.position for m in moments} >= set(range(episode.anatomy.positions))
        for moment in moments:
            debugger.move_to(moment)
            assert "nan" not in debugger.execute("explain").data["line"]
    assert len(moments) < 100
    data = episode.graph.data
    for op in outline_of(episode).ops:
        if op.kind is OpKind.BLEND or (op.kind is OpKind.LINEAR and name == "plain"):
            matrix, vector, _ = product_of(episode, op)
            known = (matrix >= 0).all(axis=0) & (vector >= 0)
            assert data[matrix[:, known]] @ data[vector[known]] == pytest.approx(data[op.result])


def test_vectors_that_share_a_name_are_told_apart(debug, folder):
    debugger = debug(corpus.write(folder, **QUICK))
    for command in "stage 3", "grain vector":
        debugger.execute(command)
    assert debugger.execute("explain").data["line"].startswith("x = mlp_fc2 out + x: ")


def test_a_script_with_no_transformer_steps_by_its_variables(debug, folder):
    debugger = debug(corpus.write(folder, model="mlp"))
    debugger.execute("vector")
    assert "neuron(x) for neuron in layer" in line_of(debugger)
    assert len(evaluate(debugger, "x")) == 4
    assert None not in evaluate(debugger, "x")
    assert {moment.phase for moment in walk(debugger, "stage")} == {"forward", "backward", "adam"}
