"""Setting, listing and meeting breakpoints, on the recorded runs."""

import json

import pytest

from microgpt_tui.engine.debugger.debugger import Debugger
from microgpt_tui.engine.debugger.expressions import evaluate
from microgpt_tui.engine.errors import CommandError, Interrupted

from ...support import TREES, assert_recorded, recording, run_cli
from .plain import line_of, run_called


def go(debugger, *commands):
    return [debugger.execute(line).data for line in commands][-1]


def test_a_low_loss(names):
    first = go(names, "break if loss < 1.65", "continue")
    assert (first["stop"], first["iteration"], first["name"]) == ("breakpoint", 530, "loss")
    assert go(names, "continue")["iteration"] == 537
    assert go(names, "reverse-continue") == first
    assert go(names, "reverse-continue")["stop"] == "start"


def test_every_low_loss_of_the_recording(names):
    low = [i for i, loss in enumerate(recording("names-default")["losses"], 1) if loss < 1.8]
    go(names, "break if loss < 1.8")
    assert [go(names, "c")["iteration"] for _ in low] == low
    assert go(names, "c")["stop"] == "end"


def test_a_document(names):
    assert go(names, 'break if doc == "juanluis"', "c")["event"] == 1
    assert evaluate(names, "doc") == "juanluis"
    assert go(names, "c")["stop"] == "end"


def test_a_large_gradient(names):
    assert go(names, "break backward if abs(grad) > 5", "c")["phase"] == "backward"
    moment = names.moment
    sizes = abs(moment.episode.backward.grad[moment.episode.backward.order[: moment.event]])
    assert moment.episode.number == 1 and sizes[-1] > 5 >= sizes[:-1].max()


def test_attention_weights(names):
    go(names, "break attn_weights")
    heads = recording("names-default")["iterations"]["1"]["attention"][0]
    for query in range(3):
        for head in heads:
            go(names, "c")
            assert_recorded(evaluate(names, "attn_weights"), head[query])


def test_a_watched_weight(names):
    before = evaluate(names, "wte[4][0]")
    stop = go(names, "watch wte[4][0]", "c")
    assert (stop["stop"], stop["phase"], stop["event"]) == ("watchpoint", "adam", 65)
    assert stop["old"] == before != stop["new"] == evaluate(names, "wte[4][0]")


def test_a_token(names):
    stop, docs = go(names, 'break if token == "z"', "c"), names.timeline.job.docs
    step = next(i for i, doc in enumerate(docs) if "z" in doc)
    assert (stop["iteration"], stop["position"]) == (step + 1, docs[step].index("z") + 1)


def test_with_no_breakpoints_it_runs_to_either_end(trees):
    assert go(trees, "c")["stop"] == "end" and trees.moment.key == trees.mover().edge().key
    assert go(trees, "C")["stop"] == "start" and trees.moment.key == (0, 0, 1)


@pytest.mark.parametrize("commands", [[], ["break if loss < 0"], ["break sample"]])
def test_a_fault_stops_the_search(commands):
    debugger = Debugger(run_called("faulty"))
    assert go(debugger, *commands, "c")["stop"] == "fault" and debugger.moment.fault


def test_listing_switching_and_deleting(trees):
    line = line_of("q = linear")
    go(trees, f"b {line} if li == 0", "b adam", "watch  wpe[0][0].m", "b adam", "b if loss<1")
    go(trees, "disable 1", "c", "c", "c", "delete 4")
    assert [tuple(point.values()) for point in go(trees, "breakpoints")["breakpoints"]] == [
        (1, f"break {line} if li == 0", False, 0, line),
        (2, "break adam", True, 2, None),
        (3, "watch wpe[0][0].m", True, 1, None),
    ]
    assert go(trees, "enable", "c")["breakpoints"] == [3]
    assert go(trees, "c")["breakpoints"] == [1] and trees.frame.site.line == line
    commands = [point.command for point in trees.breakpoints]
    assert go(trees, "delete")["deleted"] == [1, 2, 3]
    assert [go(trees, command)["command"] for command in commands] == commands


def test_a_condition_reads_the_frame_of_its_line_or_variable(trees):
    """Inside rmsnorm, x is the argument; where the result is assigned, it is the result."""
    go(trees, "break x if abs(sum(x * x) - 16) < 0.1", "c")
    assert trees.frame.function == "gpt" and trees.moment.stack[-1].function == "rmsnorm"
    assert trees.moment.node == trees.moment.episode.anatomy.stream["embedding"][0, -1]


def test_a_variable_that_no_operation_makes(trees):
    go(trees, "break h if h == 2 and pos_id == 1", "c")
    assert evaluate(trees, "[h, position]") == [2, 1]
    go(trees, "reverse-step")
    assert evaluate(trees, "h") == 1


def test_a_growing_list_stops_when_it_is_whole(trees):
    go(trees, "break x_attn", "c")
    assert len(whole := evaluate(trees, "x_attn")) == 16 and None not in whole


def test_a_line_with_no_operation_moves_on(trees):
    assert go(trees, f"break {line_of('# Attention:')}")["line"] == line_of("q = linear") - 1
    assert go(trees, f"break {line_of('def adam')}")["line"] == line_of("beta1, beta2 =")


@pytest.mark.parametrize(
    ("command", "says"),
    [
        ("break 1", "no operation runs on line 1"),
        ("break 9999", "the line must be"),
        ("break other.py:3", "no file"),
        ("break atn_weights", "did you mean attn_weights?"),
        ("break loss < 2", "after `if`"),
        ("break wte[0][0]", "watch wte[0][0]"),
        ("break if", "missing"),
        ("break if lss < 2", "did you mean loss?"),
        ("break sample if txt == 'a'", "did you mean text?"),
        ("break if q > 1", "this is a list"),
        ("break if op == 'Log'", "did you mean log?"),
        ("break if token == '7'", "never"),
        ("watch wte[99][0]", "from 0 to"),
        ("delete 3", "no breakpoint 3"),
        ("continue 3", "usage"),
    ],
)
def test_a_wrong_command_sets_nothing(trees, command, says):
    with pytest.raises(CommandError) as caught:
        trees.execute(command)
    assert says in str(caught.value) and not trees.breakpoints


@pytest.mark.parametrize("condition", ["data > 1e9", "data == 0.123"])
def test_a_search_reports_progress_and_can_be_interrupted(trees, condition):
    def progress(what, done, total):
        if done > 5:
            raise Interrupted

    go(trees, f"break if {condition}")
    before = trees.moment
    with pytest.raises(Interrupted):
        trees.execute("continue", progress)
    assert trees.moment is before


def test_breakpoints_work_in_a_prompt(trees):
    go(trees, "prompt a", "goto prompt 1", "break if op == 'draw'")
    assert go(trees, "c")["name"] == "draw" and evaluate(trees, "text") == "a"


def test_batch_prints_values_and_stops():
    commands = "b backward", "c", "p loss", "p loss.grad", "p lss"
    options = [part for command in commands for part in ("-x", command)]
    done = run_cli("batch", "--data", TREES, "--json", *options)
    _, stop, loss, grad, error = map(json.loads, done.stdout.splitlines())
    assert (stop["stop"], grad, done.returncode) == ("breakpoint", {"value": 1.0}, 1)
    assert_recorded(loss["value"], recording("trees-default-shape")["losses"][0])
    assert "did you mean loss?" in error["error"]
