import json
import re
import shlex
from functools import reduce
from pathlib import Path

import pytest

from microgpt_tui.engine.capture.run import ScriptRun
from microgpt_tui.engine.capture.standalone import standalone_source
from microgpt_tui.engine.check.check import check
from microgpt_tui.engine.errors import InputError
from microgpt_tui.engine.model.settings import Settings

from ...support import run_cli
from ..capture import corpus
from ..capture.corpus.variants import BACKWARD, BUGS, CORRECT, LOOP, WARNINGS, WRONG_GELU


def findings(folder, edits=None, **options):
    """From three iterations, which is as many as it takes."""
    script = corpus.write(
        folder, edits, **{"num_steps": 3, "block_size": 3, "data": corpus.WORDS} | options
    )
    return check(str(script)).findings


def assert_finds(found, kind, text):
    assert [finding.kind for finding in found] == [kind]
    assert found[0].line == corpus.line_of(found[0].file, text)


@pytest.mark.parametrize(("style", "model"), [*zip(corpus.STYLES, ["mlp", "gpt", "gpt", "mlp"])])
def test_each_style_is_clean(folder, style, model):
    assert findings(folder, style=style, model=model) == []


def sharing_scripts(cases, *groups):
    """Every case's name, in groups. A check is costly, so edits share a script if they can."""
    alone = [[name] for name in cases if not any(name in group for group in groups)]
    return pytest.mark.parametrize("names", [*groups, *alone], ids=", ".join)


def with_all(folder, every, **options):
    script = corpus.write(folder, block_size=3, data=corpus.WORDS, **options)
    script.write_text(reduce(corpus.edited, every, script.read_text("utf-8")), "utf-8")
    return check(str(script))


@sharing_scripts(
    CORRECT,
    ["gelu", "lora", "validation", "warm-up"],
    ["fused", "inline", "clipping"],
    ["free function", "learning from draws", "scaled before the update"],
    ["relu at its kink", "mask", "cleared before backward", "backward as a function"],
    ["dropout", "tied weights", "summed over a batch"],
    ["experts", "cleared after a trial backward", "other names"],
    ["graph freed", "input loop"],
)
def test_correct_edits_are_clean(folder, names):
    verdict = with_all(folder, map(CORRECT.get, names), num_steps=4)
    assert (verdict.findings, verdict.status) == ([], 0)
    assert {"the backward pass", "unused and frozen weights"} <= {*verdict.checked}


@sharing_scripts(
    BUGS,
    ["pow", "relu", "swapped", "crash in sampling"],
    ["gelu", "given a generator", "not cleared"],
    ["free function", "fused"],
)
def test_each_bug_is_one_error_on_its_line(folder, names):
    edits, kinds, texts = zip(*map(BUGS.get, names))
    found = with_all(folder, edits, num_steps=3).findings
    lines = [corpus.line_of("script.py", text) for text in texts]
    assert [(one.line, one.kind) for one in found] == sorted(zip(lines, kinds))
    assert {one.severity for one in found} == {"error"}


@pytest.mark.parametrize("name", WARNINGS)
def test_each_oddity_is_a_warning(folder, name):
    edits, kind, text, words = WARNINGS[name]
    found = findings(folder, edits)
    assert {(finding.kind, finding.severity) for finding in found} == {(kind, "warning")}
    assert found[0].line == corpus.line_of("script.py", text)
    assert words in found[0].message


@pytest.mark.parametrize(("style", "shape"), [*zip(corpus.STYLES, corpus.SHAPES)])
def test_bugs_are_found_in_every_style_and_shape(folder, style, shape):
    found = findings(folder, WRONG_GELU | BUGS["not cleared"][0], style=style, shape=shape)
    for finding, name in zip(found, ["gelu", "not cleared"], strict=True):
        assert_finds([finding], *BUGS[name][1:])


@pytest.mark.parametrize(
    ("style", "old", "new", "kind", "text"),
    [
        (
            "table",
            "self._local_grads.get(child, 0) + slope",
            "slope",
            "wrong-derivative",
            "(self, other), (1, 1)",
        ),
        ("closures", "other.grad += out", "other.grad = out", "wrong-backward", "other.grad = "),
        ("closures", "slope * out.grad", "slope * 1.01 * out.grad", "wrong-derivative", "__pow__"),
        ("closures", "other.grad += out.grad", "pass", "wrong-derivative", "def back():"),
    ],
)
def test_bugs_that_only_one_style_can_have(folder, style, old, new, kind, text):
    assert_finds(findings(folder, {old: new}, style=style)[:1], kind, text)


def test_a_mistake_in_a_helper_is_put_on_the_helpers_line(folder):
    """In the copy that `new` writes, a method unpacks its result and slopes from a helper."""
    slips = {
        "return a * b, b, a": "return a * b, b, b",
        "result = math.exp(a)": "result = math.exp(a / 2)",
        "else (0.0, 0.0)": "else (0.0, 1.0)",
    }
    source = standalone_source(Settings(**corpus.SMALL | {"num_steps": 2}))
    Path("mine.py").write_text(corpus.edited(source, slips), "utf-8")
    found = {(one.kind, one.line) for one in check("mine.py", [str(corpus.WORDS)]).findings}
    mul, exp, relu = (corpus.line_of("mine.py", text) for text in slips.values())
    slopes = {("wrong-derivative", line) for line in (mul, exp, relu)}
    assert found == slopes | {("wrong-value", exp)}


def test_backward_twice_through_one_cache(folder):
    edits = {BACKWARD: "    for loss in losses:\n    " + BACKWARD}
    assert "earlier backward pass" in findings(folder, edits)[0].message


def test_a_straight_through_estimator_is_no_error(folder):
    edits = {
        "max(0, self.data), (self,), (float(self.data > 0),)": "round(self.data, 1), (self,), (1,)"
    }
    assert [finding.severity for finding in findings(folder, edits)] == ["warning"]


def test_a_self_test_before_training_hides_nothing(folder):
    trial = "for _ in range(12):\n    a, b = Value(2.0), Value(3.0)\n    (a * b + a).backward()\n"
    assert_finds(findings(folder, WRONG_GELU | {LOOP: trial + LOOP}), *BUGS["gelu"][1:])


def test_weights_made_after_a_self_test_are_followed(folder):
    trial = {"class Neuron": "a, b = Value(2.0), Value(3.0)\n(a * b).backward()\nclass Neuron"}
    assert findings(folder, trial, model="mlp") == []
    stale = trial | {"p.grad = 0": "pass"}
    assert_finds(findings(folder, stale, model="mlp"), "stale-gradient", "p.data -=")


def test_weights_tried_out_before_training_are_no_leftovers(folder):
    trial = {"model = MLP": "trial = MLP(2, 3, 1)\nshown = trial(xs[0]) * 2\nmodel = MLP"}
    assert findings(folder, trial, model="mlp") == []


def test_a_crash_in_a_training_thread(folder):
    edits = BUGS["crash"][0]
    script = corpus.write(folder, edits, shape="main")
    threaded = {"    main()": "    import threading\n    threading.Thread(target=main).start()"}
    script.write_text(corpus.edited(script.read_text(), threaded))
    assert_finds(check(str(script)).findings, "crash", "x_attn.extent(")


def test_a_run_whose_end_is_out_of_reach_is_stopped(folder, monkeypatch):
    monkeypatch.setattr("microgpt_tui.engine.check.check.SOME_WORK", 10**6)
    script = corpus.write(folder, data=corpus.WORDS, num_steps=10**7)
    verdict = check(str(script))
    assert verdict.status == 0
    assert {f"the run after iteration {verdict.iterations}", "sampling"} <= set(verdict.unchecked)


def test_a_crash_in_sampling_after_a_long_run(folder):
    edits = {"z / temperature": "z * 1e4", "max(z.data for z in logits)": "0"}
    [found] = findings(folder, edits, num_steps=300)
    assert_finds([found], "crash", "top = 0")
    assert found.goto == "goto sample 1 end" and "exp overflows" in found.message


def test_what_ran_before_a_crash_is_checked(folder):
    found = findings(folder, WRONG_GELU | {BACKWARD: "    loss > 0\n"})
    assert [finding.kind for finding in found] == ["wrong-derivative", "crash"]


def test_an_operation_that_the_run_never_uses_is_tried(folder):
    found = findings(folder, {"3 * 0.044715": "0.044715"})
    assert_finds(found, *BUGS["gelu"][1:])
    assert found[0].goto is None


def test_a_gradient_cut_and_an_unused_schedule_are_warnings(folder):
    edits = {"(ms + 1e-5)": "(ms.data + 1e-5)", "p.data -= lr_t": "p.data -= learning_rate"}
    found = [(finding.kind, finding.severity) for finding in findings(folder, edits)]
    assert found == [("cut-gradient", "warning"), ("unused-variable", "warning")]


def test_a_model_that_does_not_learn(folder):
    found = findings(folder, num_steps=60, learning_rate=1e-9)
    assert_finds(found, "not-learning", "p.data -=")


def test_the_command_lands_on_the_evidence(folder):
    corpus.write(folder, WRONG_GELU, shape="main")
    done = run_cli("check", "script.py", "--json", "--", "--steps", "2")
    [finding] = json.loads(done.stdout)["findings"]
    assert (done.returncode, finding["file"], finding["severity"]) == (1, "script.py", "error")
    words = shlex.split(finding["command"])
    assert words[:3] == ["microgpt-tui", "run", "script.py"]
    landed = json.loads(run_cli("batch", "--json", "--script", *words[2:]).stdout)
    assert landed["line"] == corpus.line_of("script.py", "xj.gelu()")

    timeline = ScriptRun("script.py", words[6:])
    graph = timeline.episode(landed["iteration"] - 1).graph
    timeline.close()
    [edge] = graph.edges(landed["node"])
    x, claimed = re.search(r"gelu\((\S+)\) is claimed to be (\S+),", finding["message"]).groups()
    assert float(x) == pytest.approx(graph.data[graph.operands[edge]], rel=1e-5)
    assert float(claimed) == pytest.approx(graph.local[edge], rel=1e-5)


def test_a_warning_alone_exits_0(folder):
    corpus.write(folder, WARNINGS["leftover"][0], num_steps=2)
    done = run_cli("check", "script.py")
    assert done.returncode == 0
    assert re.match(r"script\.py:\d+: warning: unused-parameter: ", done.stdout)


@pytest.mark.parametrize(
    ("source", "words"),
    [
        (b"x = (\n", "script.py:1: syntax error"),
        (b"print('hello')\n", "no Value class"),
        (b"input('which?')\n", "from the keyboard"),
        (b"\0\1\2", "script.py"),
        (corpus.value_class("tuples").encode() + b"Value(1) + 2\n", "no backward pass"),
    ],
)
def test_an_unusable_script_gets_one_message(folder, source, words):
    Path("script.py").write_bytes(source)
    with pytest.raises(InputError, match=words):
        check("script.py")


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("import no_such_module", "ModuleNotFoundError"),
        ("import sys; print('bad flag'); sys.exit(2)", "status 2 after printing: bad flag"),
        ("import os; os._exit(3)", "status 3"),
    ],
)
def test_dying_early_is_a_crash(folder, source, words):
    Path("script.py").write_text(source)
    [finding] = check("script.py").findings
    assert (finding.kind, finding.line) == ("crash", 1)
    assert words in finding.message
