"""Breakpoints in a user's own script."""

import json
from contextlib import chdir, closing

import pytest

from microgpt_tui.engine.capture.run import ScriptRun
from microgpt_tui.engine.debugger.debugger import Debugger
from microgpt_tui.engine.debugger.expressions import evaluate, target
from microgpt_tui.engine.debugger.moves import first_moment
from microgpt_tui.engine.errors import CommandError
from microgpt_tui.engine.recording.episode import Phase
from microgpt_tui.engine.recording.labels import name as name_of
from microgpt_tui.engine.recording.nodes import Nodes

from ....lookup import lookup
from ...capture import corpus
from ..plain import NUMBERS, WORDS, assert_stops, every_moment, firsts, turns_true, visit


def running(folder, **options):
    (folder / "words").write_text("ab\nc\nbb\n")
    script = corpus.write(folder, data=folder / "words", n_embd=2, n_head=1, num_steps=3, **options)
    with chdir(folder), closing(ScriptRun(str(script))) as run:
        yield run, every_moment(run)


@pytest.fixture(scope="module")
def gpt(tmp_path_factory):
    yield from running(tmp_path_factory.mktemp("gpt"))


@pytest.fixture(scope="module")
def mlp(tmp_path_factory):
    yield from running(tmp_path_factory.mktemp("mlp"), model="mlp", style="closures")


@pytest.mark.parametrize(
    "text", ["loss", "data", "grad", "q[1]", "x[1].grad", "wte[1][0].m", "m_hat"]
)
def test_conditions_and_watchpoints(gpt, text):
    values = list(map(NUMBERS[text], gpt[1]))
    limit = sorted(value for value in values if value is not None)[-1] / 2
    truths = [value is not None and value > limit for value in values]
    assert any(truths)
    assert_stops(*gpt, [f"break if {text} > {limit}"], turns_true(truths))
    changes = [i for i, new in enumerate(values) if i and new not in (None, values[i - 1])]
    assert_stops(*gpt, [f"watch {text}"], changes)


@pytest.mark.parametrize(("text", "word"), [("token", "c"), ("op", "draw"), ("doc", "bb")])
def test_words(gpt, text, word):
    expected = turns_true([WORDS[text](moment) == word for moment in gpt[1]])
    assert expected
    assert_stops(*gpt, [f"break if {text} == {word!r}"], expected)


@pytest.mark.parametrize("source", ["q = linear", "exps = [", "loss_t =", "random.choices"])
def test_lines(gpt, source):
    line = corpus.line_of(gpt[0].script, source)
    expected = firsts([visit(moment, line) for moment in gpt[1]])
    assert expected
    assert_stops(*gpt, [f"break {line}"], expected, most=20)


def test_the_update(gpt):
    updates = [i for i, moment in enumerate(gpt[1]) if moment.phase is Phase.ADAM]
    for place in corpus.line_of(gpt[0].script, "m_hat ="), "m_hat":
        assert_stops(*gpt, [f"break {place}"], updates)


def test_variables(gpt):
    debugger = Debugger(gpt[0])
    for name, sizes in ("attn_weights", [1, 2]), ("x_attn", [2, 2]):
        for line in "delete", "goto 2", f"break {name}":
            debugger.execute(line)
        for size in sizes:
            debugger.execute("continue")
            assert len(value := evaluate(debugger, name)) == size and None not in value
    with pytest.raises(CommandError, match="did you mean attn_weights"):
        debugger.execute("break attn_weight")


def test_a_script_that_is_no_gpt(mlp):
    debugger = Debugger(mlp[0])
    assert [evaluate(debugger, name) for name in ("token", "doc", "attention")] == [None] * 3
    for node in range(debugger.moment.episode.parameters.count):
        assert target(debugger, name_of(debugger.moment.episode, node)).node == node
    weights = [moment.value(0) for moment in mlp[1]]
    changes = [i for i in range(1, len(weights)) if weights[i] != weights[i - 1]]
    assert changes
    assert_stops(*mlp, [f"watch {name_of(debugger.moment.episode, 0)}"], changes)
    relus = turns_true([WORDS["op"](moment) == "relu" for moment in mlp[1]])
    assert_stops(*mlp, ["break if op == 'relu'"], relus)


def test_a_notebooks_lines_go_by_cell(folder, debug):
    (folder / "words").write_text("ab\nc\nbb\n")
    script = corpus.write(folder, data=folder / "words", n_embd=2, n_head=1, num_steps=2)
    cells = [
        {"cell_type": "markdown", "source": "A title"},
        {"cell_type": "code", "source": script.read_text()},
    ]
    (folder / "model.ipynb").write_text(json.dumps({"cells": cells, "metadata": {}}))
    debugger, line = debug(folder / "model.ipynb"), corpus.line_of(script, "loss_t =")
    assert debugger.execute(f"break cell 2:{line}").text == f"breakpoint 1: break cell 2:{line}"
    frames = debugger.execute("continue").data["stack"]
    assert (2, line) in [(frame["cell"], frame["line"]) for frame in frames]
    with pytest.raises(CommandError, match="no notebook here has"):
        debugger.execute("break cell 9:1")


@pytest.mark.parametrize("name", ["x", "pos_id", "token_id", "logits", "total"])
def test_a_name_is_that_of_the_selected_frame_or_a_caller_or_else_the_latest(gpt, name):
    debugger = Debugger(gpt[0])
    for moment in gpt[1][::5] + [moment for moment in gpt[1] if moment.draw]:
        for depth in range(len(moment.stack)):
            debugger.move_to(moment, depth)
            held = lookup(moment, name, depth)
            if isinstance(held, Nodes):
                values = [moment.value(node) for node in held.flat]
                held = values[0] if held.is_single else values
            assert evaluate(debugger, name) == held


def test_a_documents_loss_follows_the_weights_when_it_is_asked_for_again(gpt):
    run, _ = gpt
    docs = [run.doc(step) for step in range(3)]
    for step in 0, 1, 2, 0:
        losses = run.document_losses(first_moment(run.episode(step)), docs)
        assert losses[step] == pytest.approx(run.losses[step], rel=1e-12)
