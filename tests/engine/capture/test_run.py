import ast
import json
import math
import signal
import subprocess
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest

from microgpt_tui.engine.errors import MicrogptError

from ...lookup import lookup
from ...support import COMMAND, assert_hash, assert_recorded, recording, run_cli
from . import corpus
from .corpus.hazards import HAZARDS
from .corpus.variants import (
    BACKWARD,
    BUGS,
    CORRECT,
    GELU,
    LOOP,
    PARAMS,
    VALIDATION,
    WRONG_GELU,
    function,
)


def assert_as_recorded(episode, found):
    anatomy, data = episode.anatomy, episode.graph.data
    assert list(episode.phases.values()) == [found["events"][phase] for phase in episode.phases]
    assert episode.doc == found["document"]
    assert_recorded(data[anatomy.keys], found["keys"])
    assert_recorded(data[anatomy.values], found["values"])
    for ours, theirs in zip(anatomy.attention[-1, -1], found["attention"][-1][-1], strict=True):
        assert_recorded(data[ours[ours >= 0]], theirs)
    assert_hash(episode.backward.grad[: episode.parameters.count], found["grads_sha256"])
    after = found["after_adam"]
    assert_hash(episode.update.data, after["params_sha256"])
    assert_hash(episode.update.moments.m, after["m_sha256"])
    assert_hash(episode.update.moments.v, after["v_sha256"])
    assert episode.update.working(7)["lr_t"] == after["lr"]


def assert_every_part_is_found(episode):
    parts = "attention attn_logits queries keys values head_out relu logits probs position_losses"
    assert [part for part in parts.split() if getattr(episode.anatomy, part) is None] == []
    assert len(episode.anatomy.stream) == 2 * episode.anatomy.layers + 1
    assert episode.moments and episode.update.moments and episode.vocabulary
    assert len(episode.tokens) == episode.anatomy.positions + 1
    assert {"m_hat", "v_hat", "lr_t", "beta1", "beta2", "eps_adam", "step"} <= {
        *episode.update.working(0)
    }


def test_a_script_like_the_original_gives_the_recording(folder, debug):
    found = recording("trees-two-layers")
    timeline = debug(corpus.write(folder, **found["settings"])).timeline
    for number, iteration in found["iterations"].items():
        assert_as_recorded(timeline.episode(int(number) - 1), iteration)
    assert_recorded(timeline.losses, found["losses"])
    assert timeline.samples_before(timeline.index_of(2, True) + 1) == found["samples"][:2]


@pytest.mark.parametrize(("style", "shape"), [*zip(corpus.STYLES, corpus.SHAPES)])
def test_each_style_and_shape_runs_as_it_does_alone(folder, debug, style, shape):
    script = corpus.write(folder, style=style, shape=shape, data=corpus.WORDS)
    alone, timeline = corpus.run_alone(script), debug(script).timeline
    last = timeline.last_index()
    uses_sets = style in ("table", "closures")  # which add gradients up in order of address
    expected = pytest.approx(corpus.printed(alone, "losses"), rel=1e-9 * uses_sets, abs=0)
    assert list(timeline.losses) == expected
    assert timeline.samples_before(last + 1) == corpus.printed(alone, "samples")
    assert uses_sets or timeline.output(last, finished=True) == alone
    episode = timeline.episode(1)
    assert_every_part_is_found(episode)
    assert list(episode.parameters)[:3] == ["wte", "wpe", "lm_head"]
    assert episode.graph.op.max() < 8


@pytest.mark.parametrize("style", corpus.STYLES)
@pytest.mark.parametrize("model", ["gpt", "mlp"])
def test_each_backward_step_adds_up(folder, debug, style, model):
    episode = debug(corpus.write(folder, style=style, model=model, block_size=2)).moment.episode
    backward, graph = episode.backward, episode.graph
    for node in backward.order[:: len(backward.order) // 300 + 1]:
        for edge in graph.edges(node):
            if upstream := backward.upstream(node):
                share = graph.local[edge] * upstream
                if not (style == "lambdas" and math.isnan(share)):
                    assert backward.after[edge] == pytest.approx(backward.before(edge) + share)


def test_a_sample_has_its_draws(folder, debug):
    debugger = debug(corpus.write(folder))
    debugger.execute("goto sample 1 end")
    episode = debugger.moment.episode
    assert [draw.position for draw in episode.draws] == list(range(len(episode.draws)))
    assert list(episode.tokens[1:]) == [draw.token for draw in episode.draws]
    for draw in episode.draws:
        assert draw.token == np.searchsorted(np.cumsum(draw.probs), draw.u)
        assert list(draw.probs) == list(episode.graph.data[episode.anatomy.probs[draw.position]])
        assert draw.temperature == 0.5


def test_the_script_keeps_its_own_names_and_lines(folder, debug):
    script = corpus.write(folder, {"head_out": "gathered"})
    debugger = debug(script)
    assert debugger.execute("where").data["line"] == corpus.line_of(script, "['wte'][token_id]")
    debugger.execute("goto 2 forward end")
    assert lookup(debugger.moment, "step") == 1
    assert len(lookup(debugger.moment, "gathered")) == 2


def test_a_wrong_backward_is_shown_as_it_ran(folder, debug):
    dump = {BACKWARD: BACKWARD + "    print('grads', [p.grad for p in params])\n"}
    script = corpus.write(folder, BUGS["assigned"][0] | dump)
    episode = debug(script).moment.episode
    printed = json.loads(corpus.run_alone(script).splitlines()[1].removeprefix("grads"))
    assert list(episode.backward.grad[: episode.parameters.count]) == printed


@pytest.mark.parametrize("step", ["other.grad += self.data", "self.grad += slope"])
def test_a_wrong_closure_is_recorded_whole(folder, debug, step):
    script = corpus.write(folder, {step: step.replace("+=", "=")}, style="closures", block_size=2)
    debugger = debug(script)
    assert debugger.moment.episode.anatomy.positions == 2
    assert debugger.run.uncompiled[0].is_whole


def test_gradients_left_by_an_update_are_carried(folder, debug):
    timeline = debug(corpus.write(folder, BUGS["not cleared"][0])).timeline
    first, second = timeline.episode(0), timeline.episode(1)
    assert first.update.left.any()
    assert list(second.backward.initial[: first.parameters.count]) == list(first.update.left)


@pytest.mark.parametrize("name", [name for name in CORRECT if "trial" not in name])
def test_recording_changes_no_loss(folder, debug, name):
    script = corpus.write(
        folder, CORRECT[name], data=corpus.WORDS, num_steps=3, block_size=3, num_samples=0
    )
    alone = corpus.run_alone(script)
    debugger = debug(script)
    assert "fault" not in debugger.execute("goto end").data
    assert list(debugger.timeline.losses) == corpus.printed(alone, "losses")
    assert debugger.timeline.episode(1).anatomy.keys is not None


BRANCHES = [
    "a branch on data",
    "a branch in an operation",
    "a branch that gives one node twice",
    "a branch after some work",
    "a branch that guards an error",
    "dropout",
    "dropout by new nodes",
    "dropout by statements",
    "noise",
    "noise from its own generator",
]


@pytest.mark.parametrize("name", BRANCHES)
def test_branches_and_draws_are_compiled_and_give_pythons_graph(folder, debug, name):
    dump = "    print('made', [(a.data, a.grad) for a in listed(loss, {})])\n"
    listed = function(
        "def listed(a, seen):\n    if a not in seen:\n        seen[a] = None\n"
        "        for b in a._children:\n            listed(b, seen)\n    return seen"
    )
    script = corpus.write(folder, HAZARDS[name], data=corpus.WORDS, num_steps=3, num_samples=0)
    run = debug(script).run
    episode = run.episode(2)
    assert run.uncompiled == []
    script.write_text(corpus.edited(script.read_text(), listed | {BACKWARD: BACKWARD + dump}))
    made = [line for line in corpus.run_alone(script).splitlines() if line.startswith("made")]
    reached = {
        episode.loss,
        *(
            x
            for a in episode.backward.order
            for x in episode.graph.operands[episode.graph.edges(a)]
        ),
    }
    ours = [(episode.graph.data[node], episode.backward.grad[node]) for node in reached]
    assert sorted(ours) == sorted(ast.literal_eval(made[2].removeprefix("made ")))


@pytest.mark.parametrize("name", ["averages on the nodes", "averages in dicts"])
def test_adams_averages_are_found_wherever_they_are_kept(folder, debug, name):
    found = []
    for edits in {}, HAZARDS[name]:
        episode = debug(corpus.write(folder, edits, data=corpus.WORDS)).run.episode(2)
        found.append(np.array([episode.moments, episode.update.moments]).tolist())
    assert found[0] == found[1]


def test_gradcheck_leaves_out_what_an_earlier_pass_left(folder, debug):
    debugger = debug(corpus.write(folder, CORRECT["summed over a batch"], data=corpus.WORDS))
    debugger.execute("goto 2 backward end")
    result = debugger.execute("gradcheck wpe[1][0]")
    assert result.data["verdict"] == "agrees"
    assert "that it began with" in result.text


@pytest.mark.parametrize("offer", ["best, [{}]", "range(3), [{}]"])
def test_only_a_token_on_offer_can_be_forced(folder, debug, offer):
    draw = f"random.choices({offer.format('probs[t].data for t in best')})[0]"
    top_k = {
        "token_id = random.choices(range(vocab_size), weights=[p.data for p in probs])[0]": (
            "best = sorted(range(vocab_size), key=lambda t: -probs[t].data)[:3]\n"
            f"        token_id = {draw if 'range' not in offer else f'best[{draw}]'}"
        )
    }
    debugger = debug(corpus.write(folder, top_k, data=corpus.WORDS))
    debugger.execute("goto sample 1")
    vocabulary, first = debugger.run.vocabulary, debugger.moment.episode.draws[0]
    with pytest.raises(MicrogptError, match="doesn't offer"):
        debugger.execute(
            f"force {vocabulary.label(min({*range(vocabulary.bos)} - {*first.order}))}"
        )
    token = next(t for t in first.order if t not in (first.token, vocabulary.bos))
    debugger.execute(f"force {vocabulary.label(token)}")
    assert debugger.moment.episode.draws[0].token == token


@pytest.mark.parametrize("label", ["<BOS>", "."])
def test_an_unnamed_start_token_is_the_one_that_no_document_has(folder, debug, label):
    edits = {
        "BOS = len(uchars)\nvocab_size = BOS + 1": "uchars.insert(0, 'LABEL')\n"
        "vocab_size = len(uchars)",
        "BOS": "0",
        "LABEL": label,
    }
    debugger = debug(corpus.write(folder, edits, data=corpus.WORDS))
    assert debugger.run.vocabulary.bos == 0
    assert debugger.execute("prompt he").data["completion"].startswith("he")


def test_a_graph_too_deep_for_python_ends_on_its_error(folder, debug):
    deep = {"    return logits": "    return [logits[0] + sum(x * 400), *logits[1:]]"}
    debugger = debug(corpus.write(folder, deep, data=corpus.WORDS))
    assert "RecursionError" in debugger.execute("goto end").data["fault"]
    assert debugger.moment.episode.anatomy.positions


def test_a_long_validation_pass_is_left_out(folder, debug):
    edits = VALIDATION | {"validate(2)": "validate(40)"}
    episode = debug(corpus.write(folder, edits)).moment.episode
    assert len(episode.graph) < 10_000
    assert_every_part_is_found(episode)


def test_the_parts_are_found_when_written_longhand(folder, debug):
    edits = {
        "    return [e / total for e in exps]": (
            "    probs = []\n    for e in exps:\n        share = e / total\n"
            "        probs.append(share)\n    return probs"
        ),
        "        keys[li].append(k)": (
            "        q = [qj * 2 for qj in q]\n        k = [kj * 2 for kj in k]\n"
            "        keys[li].append(k)"
        ),
    }
    episode = debug(corpus.write(folder, edits, n_layer=2)).moment.episode
    assert_every_part_is_found(episode)
    anatomy = episode.anatomy
    assert anatomy.queries.shape == anatomy.keys.shape == (2, 5, 4)
    assert anatomy.attention.shape == (2, 2, 5, 5)
    assert anatomy.probs.shape == (5, len(episode.vocabulary))


def test_a_name_shared_by_a_comprehension_and_a_closure(folder, debug):
    edits = {
        "def gpt(token_id, pos_id, keys, values):\n": "def gpt(token_id, pos_id, keys, values):\n"
        "    early = [\n        params[t] * 2\n        for t in range(2)\n    ]\n"
        "    sums = [sum(e * t for e in early) for t in range(2)]\n"
    }
    debugger = debug(corpus.write(folder, edits, block_size=2))
    debugger.execute("goto 1 forward 12")
    assert len(lookup(debugger.moment, "early")) == 2


def test_a_plain_mlp(folder, debug):
    debugger = debug(corpus.write(folder, style="closures", model="mlp"))
    episode = debugger.moment.episode
    assert episode.parameters.count == episode.phases["adam"] == 17
    assert list(episode.parameters)[:2] == ["model.layers[0][0].w", "model.layers[0][0].b"]
    assert episode.anatomy.attention is episode.moments is episode.vocabulary is None
    assert debugger.execute("goto end").data["iteration"] == 5


def test_a_recomputed_loss_shows_up_a_wrong_derivative(folder, debug):
    for edits, agrees in (GELU, True), (WRONG_GELU, False):
        timeline = debug(corpus.write(folder, edits)).timeline
        episode = timeline.episode(0)
        node = int(episode.parameters["layer0.mlp_fc1"][0, 0])
        up, down = (
            timeline.loss_with(episode, node, episode.graph.data[node] + h) for h in (1e-5, -1e-5)
        )
        assert math.isclose((up - down) / 2e-5, episode.backward.grad[node], rel_tol=3e-5) == agrees


def test_going_back_repeats_no_side_effect(folder, debug):
    debugger = debug(corpus.write(folder, {LOOP: "print('began')\n" + LOOP}, num_steps=30))
    debugger.execute("goto 2 backward end")
    before = debugger.moment.episode.backward.grad
    for number in (*range(30, 20, -1), 2):
        debugger.execute(f"goto {number}")
    assert list(debugger.moment.episode.backward.grad) == list(before)
    assert debugger.run.output(debugger.run.last_index(), True).count("began") == 1


def test_an_unseeded_script_is_the_same_run_until_its_first_edit(folder, debug):
    debugger = debug(corpus.write(folder, {"random.seed(seed)": ""}, num_steps=6))
    debugger.execute("goto 4")
    debugger.execute("set lm_head[0][0] = 5")
    assert debugger.execute("compare").data["parted"] == 4


@pytest.mark.parametrize(
    ("before", "phase"),
    [("    loss = (1", "forward"), ("    lr_t =", "backward"), ("    print(f'iter", "adam")],
)
def test_a_crash_is_the_last_event(folder, debug, before, phase):
    script = corpus.write(folder, {before: f"    1 / (step - 2)\n{before}"})
    debugger = debug(script)
    end = debugger.execute("goto 5").data
    assert (end["iteration"], end["phase"], end["stop"]) == (3, phase, "fault")
    line = corpus.line_of(script, "1 / (step - 2)")
    assert end["fault"] == f"ZeroDivisionError: division by zero at script.py:{line}"
    assert debugger.execute("reverse-step").data["event"] == end["events"] - 1


def test_batch_opens_on_a_crash_in_the_first_iteration(folder):
    corpus.write(folder, BUGS["crash"][0])
    done = run_cli("batch", "--json", "--script", "script.py", "-x", "where")
    assert "AttributeError" in json.loads(done.stdout)["fault"]


def test_a_crash_before_any_operation_is_one_message(folder, debug):
    with pytest.raises(MicrogptError, match=r"before its first operation: NameError.*script\.py:"):
        debug(corpus.write(folder, {PARAMS: "nonsense"}))


def test_the_script_sees_what_python_would_show_it(folder, debug):
    look = (
        "import sys, os, token\n"
        "print(__name__, __file__, sys.argv, sys.path, os.getcwd(), token.X)\n"
        "print(sys.modules['__main__'].seed)\n"
    )
    (folder / "inner").mkdir()
    corpus.write(folder / "inner", {LOOP: look + LOOP}, shape="beside")
    (folder / "inner/input.txt").rename("input.txt")
    (folder / "inner/token.py").write_text("X = 1")
    arguments = "inner/script.py", "-x", "a b"
    printed = debug(*arguments).timeline.output(0, finished=False)
    assert corpus.run_alone(*arguments).startswith(printed) and "\n42\n" in printed


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGTERM])
def test_the_script_dies_with_its_parent(folder, how):
    corpus.write(folder, {LOOP: "print('stuck')\nwhile True: pass\n" + LOOP})
    with subprocess.Popen([*COMMAND, "batch", "--script", "script.py", "-x", "where"]) as parent:
        children = Path(f"/proc/{parent.pid}/task/{parent.pid}/children")
        if not children.exists():
            parent.kill()
            pytest.skip("needs /proc")
        while not children.read_text():
            time.sleep(0.01)
        status = Path(f"/proc/{children.read_text().split()[0]}/status")
        parent.send_signal(how)
    with suppress(FileNotFoundError, ProcessLookupError):
        while "zombie" not in status.read_text():
            time.sleep(0.01)
