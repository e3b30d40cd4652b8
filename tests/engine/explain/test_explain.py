"""No explanation may be untrue of the numbers beside it, at any event."""

import re
from contextlib import closing

import pytest

from microgpt_tui.engine.analysis.grains import Grain
from microgpt_tui.engine.capture.run import ScriptRun
from microgpt_tui.engine.debugger.debugger import Debugger
from microgpt_tui.engine.explain import explain
from microgpt_tui.engine.explain.explanation import LONGEST_LINE
from microgpt_tui.engine.explain.operation import Operation
from microgpt_tui.engine.explain.parts import Part
from microgpt_tui.engine.recording.episode import Phase
from microgpt_tui.engine.recording.moment import Moment

from ...support import small_run
from ..capture import corpus
from ..capture.corpus.variants import BUGS
from . import claims

TINY = {"n_embd": 2, "n_head": 1, "block_size": 3}
USUAL_STEPS = "√head_dim", "mean square", "largest input", "mean over"


def moments(episode):
    for phase, events in episode.phases.items():
        for event in range(1, events + 1):
            yield Moment(episode, phase, event)


def checked(*episodes):
    """Every line of some episodes, once each of their claims has been checked."""
    lines = []
    for episode in episodes:
        for moment in moments(episode):
            found = explain(moment)
            claims.check(moment, found)
            assert 0 < len(found.line) <= LONGEST_LINE
            assert found.formula
            assert "".join([found.line, *found.formula, found.paragraph]).isprintable()
            lines.append(found.line)
    return "\n".join(lines)


def after(*commands, **settings):
    debugger = Debugger(small_run(**TINY | settings))
    for command in commands:
        debugger.execute(command)
    return debugger


def test_every_event_of_a_run():
    run = small_run(n_layer=2, num_steps=3, num_samples=1)
    said = checked(*run.episodes(0, 1))
    for case in (
        "only one position",
        "Softmax of one input",
        "probability minus one",
        "No gradient came to the product",
        "No gradient came to the running total for q[",
        "unit is off",
        "] was on",
        "The new x[0] = x[0] × scale",
        "and no momentum",
        "gradient is 0, but momentum",
        "momentum outweighs it",
        "first step is about lr_t",
        "landed in its stretch",
    ):
        assert case in said


@pytest.mark.parametrize(
    ("settings", "case"),
    [
        ({"temperature": 0.0}, "Temperature 0 takes"),
        ({"temperature": 1.5}, "above 1 narrows"),
        ({"learning_rate": 0.0}, "learning rate is 0"),
        ({"beta1": 0.0}, "with no momentum from before"),
        ({"n_embd": 1, "block_size": 1}, "mean over 1 position."),
        ({"docs": ("\x1b[木 e\u0301",)}, "'␛'"),
        ({"learning_rate": 1e3}, "The run stops here"),
    ],
)
def test_unusual_settings(settings, case):
    assert case in checked(*small_run(**TINY | settings).episodes(0, 1))


def test_every_operation_of_the_model_is_recognised():
    run = small_run(n_layer=2)
    found = {
        Operation(episode, int(node)).part
        for episode in (run.episode(0), run.episode(run.num_iterations))
        for node in episode.graph.operations
    }
    assert found == set(Part) - {Part.OTHER}


def test_advice_on_a_weight_agrees_with_nudging_it():
    run = small_run()
    episode, advised = run.episode(1), 0
    for moment in moments(episode):
        found = re.search(r"(raising|lowering) this weight would lower", explain(moment).line)
        if found:
            weight = min(episode.graph.operands_of(moment.node))
            if abs(episode.backward.grad[weight]) > 1e-7:
                nudged = episode.graph.data[weight] + (1e-6 if found[1] == "raising" else -1e-6)
                assert run.loss_with(episode, weight, nudged) < episode.graph.data[episode.loss]
                advised += 1
    assert advised > 100


def test_any_node_can_be_edited():
    """One node of each line of the model, set to a number that it would never have."""
    episode = small_run(**TINY).episode(0)
    nodes = {episode.site(node).line: node for node in episode.graph.operations.tolist()}
    for node in nodes.values():
        debugger = after("goto 1 forward end", f"set node({node}) = 1.75")
        assert "= 1.75, because you set it" in checked(debugger.moment.episode)


@pytest.mark.parametrize(
    ("commands", "case"),
    [
        (["ablate head 0 0"], "ablated, so no gradient gets through"),
        (["goto 1 adam end", "set wte[0][0] = 2"], "becomes 2, because you set it"),
        (["goto sample 1", "force c"], "'c' is given"),
        (["prompt a"], "'a' is given"),
    ],
)
def test_experiments(commands, case):
    assert case in checked(after(*commands).moment.episode)


def script_lines(folder, *edits, **options):
    script = corpus.write(folder, *edits, **options, **TINY, num_steps=2, num_samples=1)
    (folder / "input.txt").write_text("ab\nba\n")
    with closing(ScriptRun(str(script))) as run:
        return checked(*run.episodes(0, 1))


@pytest.mark.parametrize("style", ["tuples", "closures"])
def test_a_script_is_understood_by_its_names(folder, style):
    said = script_lines(folder, style=style)
    for case in "query q", "residual path", "probability minus one", "Drew", *USUAL_STEPS:
        assert case in said
    assert "The script" not in said


def test_a_matrix_is_called_what_the_script_calls_it(folder):
    said = script_lines(folder, {"wte": "letters"})
    assert "What the token is (letters)" in said and "wte" not in said


def test_familiar_names_on_other_arithmetic_prove_nothing(folder):
    changes = {
        "/ head_dim ** 0.5": "/ head_dim",
        "for xj in x) / len(x)": "for xj in x) / 7",
        "(z - top)": "(z - (top + 1))",
        "(1 / n) * sum": "0.9 * sum",
    }
    said = script_lines(folder, changes)
    assert not [case for case in USUAL_STEPS if case in said]


@pytest.mark.parametrize(("target", "is_next"), [("pos_id + 1", True), ("pos_id", False)])
def test_only_the_next_token_is_said_to_come_next(folder, debug, target, is_next):
    script = corpus.write(folder, {"tokens[pos_id + 1]": f"tokens[{target}]"}, **TINY, num_steps=1)
    episode = debug(script).moment.episode
    moment = Moment(episode, Phase.FORWARD, 1).made_at(int(episode.anatomy.position_losses[1]))
    assert [
        ("came next" in explain(moment, grain).line) for grain in (Grain.SCALAR, Grain.VECTOR)
    ] == [is_next] * 2


def test_a_script_that_is_no_gpt_gets_general_sentences(folder):
    said = script_lines(folder, model="mlp")
    assert "remembers its operands" in said
    assert "attention" not in said


@pytest.mark.parametrize(
    ("bug", "case"),
    [
        ("pow", "calculus gives"),
        ("relu", "calculus gives"),
        ("gelu", "script's own rule for gelu"),
        ("assigned", "The script left the grad"),
        ("not reversed", "The order is wrong"),
        ("not cleared", "gains"),
    ],
)
def test_a_buggy_backward_pass_is_described_as_it_ran(folder, bug, case):
    assert case in script_lines(folder, BUGS[bug][0])


def test_a_factor_near_one_is_not_rounded_to_one(trees):
    for _ in range(3):
        trees.execute("next")
    assert re.search(r"× scale = \S+ × 1\.000\d+ = ", explain(trees.moment).line)


def test_the_explain_command(trees):
    trees.execute("goto 2 adam 7")
    result, found = trees.execute("explain"), explain(trees.moment)
    assert trees.moment.phase is Phase.ADAM
    assert result.data == vars(found)
    assert result.text.startswith(found.line)
    assert all(line in result.text for line in found.formula)
