"""Moving the cursor, and what it sees."""

import sys
from copy import copy
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from microgpt_tui.engine.debugger.debugger import Debugger
from microgpt_tui.engine.debugger.location import goto_command
from microgpt_tui.engine.errors import CommandError
from microgpt_tui.engine.model import gpt
from microgpt_tui.engine.recording.backward import Status
from microgpt_tui.engine.recording.labels import label, place
from microgpt_tui.engine.recording.nodes import Nodes
from microgpt_tui.engine.recording.variables import variables
from microgpt_tui.engine.run.builtin import BuiltinRun
from microgpt_tui.engine.start import new_run

from ...lookup import lookup
from ...support import names_file, plain_start, small_run, small_runs

MOVES = [
    "step",
    "step 97",
    "step 1500",
    "next",
    "next 9",
    "finish",
    "position",
    "phase",
    "iteration",
]


def state(debugger):
    moment = debugger.moment
    nodes = np.arange(len(moment.episode.graph))
    held = [
        {
            name: value.flat.tolist() if isinstance(value, Nodes) else value
            for name, value in variables(moment, frame).items()
        }
        for frame in moment.stack
    ]
    arrays = moment.data(nodes), *moment.grads(nodes), *moment.moments
    return debugger.execute("where").data, held, moment.text, [x.tobytes() for x in arrays]


@given(small_runs(), st.lists(st.tuples(st.booleans(), st.sampled_from(MOVES)), max_size=25))
def test_any_way_to_an_event_gives_the_same_state(run, moves):
    walker = Debugger(run)
    for backwards, move in moves:
        before = walker.moment.key
        stuck = "stop" in walker.execute("reverse-" * backwards + move).data
        after = walker.moment.key
        assert after == before if stuck else (after < before) == backwards
    jumper = Debugger(BuiltinRun(run.job))
    jumper.execute("goto end")
    jumper.execute(goto_command(walker.moment))
    assert state(jumper) == state(walker)


def test_stepping_visits_every_event_once_each_way():
    debugger = Debugger(small_run(n_embd=2, n_head=1, block_size=2, num_steps=2, num_samples=1))
    keys = [debugger.moment.key]
    while "stop" not in debugger.execute("step").data:
        keys.append(debugger.moment.key)
    episodes = debugger.timeline.episodes(0, 1)
    assert len(set(keys)) == sum(sum(episode.phases.values()) for episode in episodes)
    for key in reversed(keys[:-1]):
        debugger.execute("reverse-step")
        assert debugger.moment.key == key


def source_line(debugger):
    site = debugger.frame.site
    return debugger.timeline.source(site.file).splitlines()[site.line - 1].strip()


def test_next_steps_over_calls_and_back(trees):
    seen = []
    for _ in range(7):
        trees.execute("next")
        seen.append((source_line(trees).split(" =")[0], trees.moment.event))
    assert [name for name, _ in seen] == ["x", "x", "x", "q", "k", "v", "attn_logits"]
    for _, event in reversed(seen[:-1]):
        assert trees.execute("reverse-next").data["event"] == event


def test_next_in_the_other_phases(trees):
    trees.execute("goto 1 backward")
    trees.execute("next 8")
    moment = trees.moment
    held = moment.episode.variables_final[moment.event][0]
    nodes = moment.episode.graph.operands_of(moment.node)
    assert any(label(moment.episode, node).startswith(held.variable) for node in nodes)
    trees.execute("goto 1 adam")
    assert [trees.execute("next").data["event"] for _ in range(2)] == [33 * 16, 49 * 16]
    trees.execute("goto sample 1")
    assert [trees.execute("next") and trees.moment.text for _ in range(3)] == ["o", "oa", "oar"]


def test_finish_leaves_the_function(trees):
    trees.execute("step 20")
    assert trees.frame.function == "rmsnorm"
    trees.execute("finish")
    assert (trees.frame.function, trees.execute("where").data["name"]) == ("gpt", "x[15]")
    trees.execute("finish")
    assert trees.execute("where").data["name"] == "logits[BOS]"


def test_positions_both_ways(trees):
    assert [trees.execute("position").data["position"] for _ in range(9)] == [
        1,
        2,
        3,
        4,
        5,
        6,
        6,
        5,
        4,
    ]


def test_the_world_is_as_of_the_cursor(trees):
    moment = trees.moment
    x = lookup(moment, "x")
    assert np.isnan(moment.data(x.flat)).tolist() == [False] + [True] * 15
    assert moment.loss is None and lookup(moment, "q") is None
    assert (lookup(moment, "token_id"), lookup(moment, "n")) == (32, 7)

    final = moment.final_at(int(moment.episode.anatomy.keys[0, 2, 5]))
    key = int(moment.episode.anatomy.keys[0, 2, 5])
    assert (label(moment.episode, key), place(moment.episode, key)) == ("k[5]", (2, 0, None))
    assert final.at(1).grad(key)[1:] == (Status.UNREACHED, 0, 5)
    assert final.at(final.event - 1).grad(key)[1:] == (Status.PARTIAL, 4, 5)
    assert final.grad(key)[1:] == (Status.FINAL, 5, 5)

    trees.execute("goto 1 forward end")
    assert len(lookup(trees.moment, "losses")) == 7
    assert lookup(trees.moment, "keys").shape == (1, 7, 16)
    assert (lookup(trees.moment, "q").flat == moment.episode.anatomy.queries[0, -1]).all()


@given(small_runs(), st.integers(1, 4))
def test_plain_variables_are_the_plain_models(run, draws):
    """What `sample` holds at each draw, against the real function's own locals."""
    docs, state_dict, rng = plain_start(run.job)
    list(gpt.train(docs, state_dict, run.job.settings))
    theirs = []

    def note():
        held = sys._getframe(1).f_locals
        theirs.append({name: copy(held[name]) for name in ("pos_id", "chances", "drawn")})
        return rng.random()

    settings = run.job.settings
    bos, stream = run.job.vocabulary.bos, SimpleNamespace(random=note)
    gpt.sample(bos, settings.temperature, stream, state_dict, settings)
    debugger = Debugger(run)
    debugger.execute("goto sample 1")
    for expected in theirs[:draws]:
        debugger.execute("next")
        assert {
            name: debugger.execute(f"print {name}").data["value"] for name in expected
        } == expected


@pytest.mark.parametrize(
    "line",
    ["goto", "goto 0", "goto 81", "goto 1 forwrd", "goto 1 adam 9999", "step -1", "stpe", ""],
)
def test_a_bad_command_moves_nothing(trees, line):
    with pytest.raises(CommandError):
        trees.execute(line)
    assert trees.moment.key == (0, 0, 1)


def test_a_log_of_zero_pauses_on_the_log():
    debugger = Debugger(new_run(names_file(), learning_rate=1.0))
    found = debugger.execute("goto 1000").data
    assert (found["stop"], found["iteration"], found["phase"]) == ("fault", 2, "forward")
    assert "log of 0" in found["fault"] and "probs[" in found["fault"]
    assert debugger.execute("step").data["event"] == found["event"]
    assert "fault" not in debugger.execute("reverse-step").data
    assert debugger.moment.value(debugger.moment.node) is not None


@pytest.mark.parametrize("rate", [30.0, 1e30, 1e160, 1e299])
def test_training_and_stepping_agree_on_where_a_fault_is(rate):
    run = small_run(learning_rate=rate, num_steps=30)
    debugger = Debugger(run)
    assert "fault" in debugger.execute("goto end").data
    assert [bool(e.fault) for e in run.episodes(0, 1)] == [False] * len(run.losses) + [True]
