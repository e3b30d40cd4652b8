"""What is said of a script's update and gradients is what the script did."""

import math

import pytest

from microgpt_tui.engine.analysis.history import history
from microgpt_tui.engine.analysis.influence import movement
from microgpt_tui.engine.analysis.update import formulas
from microgpt_tui.engine.explain import explain

from ..capture import corpus
from ..capture.corpus.variants import BUGS
from ..explain import claims

TINY = {"n_embd": 2, "n_head": 1, "block_size": 3, "num_steps": 5, "num_samples": 1}
STEP = "p.data -= lr_t * m_hat / (v_hat ** 0.5 + eps_adam)"
CLIP = "    for p in params:\n        p.grad = max(-1e-4, min(1e-4, p.grad))\n    lr_t ="
WEIGHT = "wpe[0][0]"


@pytest.fixture
def opened(folder, debug):
    def open_script(edits, *commands):
        script = corpus.write(folder, edits, **TINY)
        (folder / "input.txt").write_text("ab\nba\nbb\n")
        debugger = debug(script)
        for command in commands:
            debugger.execute(command)
        return debugger, int(debugger.moment.episode.parameters["wpe"][0, 0])

    return open_script


@pytest.mark.parametrize(
    ("step", "is_adam", "is_causal"),
    [
        (STEP, True, True),
        (STEP.replace("lr_t", "learning_rate"), False, True),
        ("p.data -= 10 * lr_t * p.grad", False, True),
        ("p.data = p.data - lr_t * m[i]", False, True),
        ("p.data -= lr_t * (m_hat / (math.sqrt(v_hat) + eps_adam) + 0.01 * p.data)", False, False),
        ("p.data *= 0.999\n        " + STEP, False, False),
    ],
)
def test_an_update_is_shown_as_the_scripts_own_line(opened, step, is_adam, is_causal):
    debugger, param = opened({STEP: step})
    debugger.execute(f"goto 3 adam {param + 1}")
    last, said = formulas(debugger.moment.episode, param)[-1], explain(debugger.moment)
    assert step.rpartition("= ")[2] in last.text
    assert claims.calculate(last.worked) == pytest.approx(debugger.moment.value(param), rel=1e-3)
    assert ("Adam keeps" in said.paragraph) == is_adam
    claims.check(debugger.moment, said)

    run = debugger.timeline.run
    values, moved = history(run, param), movement(run, param, 5, 9)
    assert values.updated[2] == last.result and values.data[3] == last.result
    assert moved.is_causal == is_causal
    assert moved.total == pytest.approx(values.updated[-1] - values.data[0])
    assert sum(share.moved for share in moved.largest) == pytest.approx(moved.total)


def test_with_momentum_a_document_goes_on_pushing(opened):
    debugger, param = opened({STEP: "p.data -= 0.1 * m[i]"})
    run = debugger.timeline.run
    shares = {}
    for step, grad in enumerate(history(run, param).grad):
        share = -0.1 * 0.15 * grad * sum(0.85**later for later in range(5 - step))
        shares[run.doc(step)] = shares.get(run.doc(step), 0) + share
    found = movement(run, param, 5, 9).largest
    assert {share.doc: share.moved for share in found} == pytest.approx(shares)


def test_averages_that_are_stored_wrongly_are_not_called_adams(opened):
    debugger, param = opened({STEP: f"{STEP}\n        m[i] = m_hat"})
    debugger.execute(f"goto 2 adam {param + 1}")
    assert "Adam keeps" not in explain(debugger.moment).paragraph


def test_a_line_that_cant_be_worked_out_gets_no_numbers(opened):
    debugger, param = opened({STEP: "p.data -= random.random() * p.grad"}, "goto 2 adam end")
    last = formulas(debugger.moment.episode, param)[-1]
    assert (last.text, last.worked) == ("p.data - random.random() * p.grad", "")
    assert last.result == debugger.moment.value(param)


def test_a_clipped_gradient_is_told_from_the_one_that_backward_left(opened):
    debugger, param = opened({"    lr_t =": CLIP}, "goto 1 adam end")
    left = debugger.moment.episode.backward.grad[param]
    used = f"{math.copysign(1e-4, left):g}".replace("-", "−")
    said = debugger.execute(f"why {WEIGHT}.grad").text
    assert f"changed it to {used}, which is what the update used" in said
    assert "That is what" not in said
    debugger.execute(f"goto 1 adam {param + 1}")
    assert f"to {used} first" in explain(debugger.moment).line


def test_a_zero_is_blamed_on_the_wrong_order_that_caused_it(opened):
    debugger, _ = opened(BUGS["not reversed"][0], "goto 1 backward end")
    causes = debugger.execute(f"why {WEIGHT}.grad").data["causes"]
    assert [cause["kind"] for cause in causes] == ["wrong-order"]


def test_shares_that_dont_add_up_are_pointed_out(opened):
    debugger, _ = opened(BUGS["not cleared"][0], "goto 2 backward end")
    assert "before this backward pass began" in debugger.execute(f"why {WEIGHT}.grad").text


@pytest.mark.parametrize(
    "edits", [{"tokens[pos_id + 1]": "tokens[pos_id]"}, {"-probs[target_id]": "probs[target_id]"}]
)
def test_another_loss_is_not_called_the_surprise(opened, edits):
    debugger, _ = opened(edits, "goto 1 forward end")
    moment = debugger.moment
    graph = moment.episode.graph
    log = next(node for node in graph.operations.tolist() if graph.op_name(node) == "log")
    for event in range(2):
        said = explain(moment.at(moment.made_at(log).event + event)).line
        assert "surprise" not in said and "true next" not in said


def test_a_place_in_a_shortlist_is_not_called_a_token(opened):
    draw = "random.choices(range(vocab_size), weights=[p.data for p in probs])[0]"
    shortlist = "[1, 0][random.choices(range(2), weights=[probs[1].data, probs[0].data])[0]]"
    debugger, _ = opened({draw: shortlist}, "goto sample 1")
    episode = debugger.moment.episode
    said = explain(debugger.moment.at(episode.draw_events[0])).line
    drawn = episode.vocabulary.label(episode.tokens[1])
    assert f"The next input is '{drawn}'" in said or f"Drew '{drawn}'" in said
    assert "Drew '{}'".format({"a": "b", "b": "a"}[drawn]) not in said
