"""`continue` and `reverse-continue`, against a plain event-by-event search."""

import math
import operator
import threading

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from microgpt_tui.engine.debugger.breakpoints.search import Search
from microgpt_tui.engine.debugger.debugger import Debugger
from microgpt_tui.engine.errors import Interrupted
from microgpt_tui.engine.recording.episode import Phase

from ....lookup import lookup
from ....support import small_run
from ..plain import (
    NUMBERS,
    RUNS,
    WORDS,
    assert_stops,
    column,
    firsts,
    line_of,
    moments,
    run_called,
    turns_true,
    visit,
)

SIGNS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
SIGNS |= {"==": operator.eq, "!=": operator.ne}
FORMS = {
    "{}": lambda x: x,
    "abs({})": abs,
    "-{}": operator.neg,
    "1 - 3 * {}": lambda x: 1 - 3 * x,
    "{} ** 2": lambda x: x**2 if abs(x) < 1e150 else None,
    "1 / {}": lambda x: 1 / x if x else None,
    "min({}, 0.1)": lambda x: min(x, 0.1),
}


@st.composite
def comparisons(draw, run):
    """(text, truth at each event). Limits are often the extremes, which few iterations reach."""
    name = draw(st.sampled_from([*NUMBERS, *WORDS, "data", "grad", "op"]))
    values, sign = column(run, name), draw(st.sampled_from(list(SIGNS)))
    if name in NUMBERS:
        form = draw(st.sampled_from(list(FORMS)))
        name, values = form.format(name), [x if x is None else FORMS[form](x) for x in values]
    seen = sorted({x for x in values if isinstance(x, str) or (x is not None and math.isfinite(x))})
    seen = seen or ["" if name in WORDS else 0]
    limit = seen[draw(st.sampled_from([0, 1, -1, -2]) | st.integers(0, 10**6)) % len(seen)]
    return f"{name} {sign} {limit!r}", [x if x is None else SIGNS[sign](x, limit) for x in values]


@st.composite
def conditions(draw, run, depth=2):
    joint = draw(st.sampled_from(["", "and", "or", "not"] if depth else [""]))
    if not joint:
        return draw(comparisons(run))
    text, truths = draw(conditions(run, depth - 1))
    if joint == "not":
        return f"not ({text})", [x if x is None else not x for x in truths]
    other, others = draw(conditions(run, depth - 1))
    settles = joint == "or"
    joined = [
        settles if settles in pair else None if None in pair else not settles
        for pair in zip(truths, others)
    ]
    return f"({text}) {joint} ({other})", joined


def check(run, commands, expected, most=6):
    assert_stops(run_called(run), moments(run), commands, expected, most)


def test_the_small_runs_have_what_they_are_named_for():
    assert moments("faulty")[-1].fault and moments("faulty")[-1].episode.index > 0
    assert moments("edited")[-1].episode.is_sample and moments("plain")[-1].episode.is_sample


@pytest.mark.parametrize("run", RUNS)
@given(st.data())
def test_a_condition_stops_where_it_turns_true(run, data):
    text, truths = data.draw(conditions(run))
    check(run, [f"break if {text}"], turns_true(truths), most=3)


@settings(max_examples=settings().max_examples // 2)
@given(st.sampled_from(RUNS), st.sampled_from(list(Phase)), st.data())
def test_a_phase_with_a_condition_stops_wherever_it_holds(run, phase, data):
    text, truths = data.draw(conditions(run, 1))
    expected = [i for i, m in enumerate(moments(run)) if truths[i] and m.phase is phase]
    check(run, [f"break {phase} if {text}"], expected, most=3)


@pytest.mark.parametrize("run", RUNS[:2])
@pytest.mark.parametrize("text", [name for name in NUMBERS | WORDS if "max" not in name])
def test_a_watchpoint_stops_where_the_value_changes(run, text):
    values = column(run, text)
    if text.startswith(("wte", "lm_head")) and text.endswith(".grad"):
        values = [value or 0.0 for value in values]
    expected = [i for i, new in enumerate(values) if i and new is not None and new != values[i - 1]]
    check(run, [f"watch {text}"], expected)


def test_a_watchpoint_on_a_row_stops_for_each_of_its_numbers():
    rows = [(m.value(4), m.value(5)) for m in moments("plain")]
    expected = [i for i in range(1, len(rows)) if rows[i] != rows[i - 1]]
    assert expected
    check("plain", ["watch wte['c']"], expected, most=100)


@pytest.mark.parametrize("phase", Phase)
def test_a_phase_stops_at_its_first_event(phase):
    expected = [i for i, m in enumerate(moments("plain")) if (m.phase, m.event) == (phase, 1)]
    check("plain", [f"break {phase}"], expected, most=100)


@pytest.mark.parametrize(
    "source",
    ["return [dot(row", "q = linear", "exps = [", "loss = add_up", "= draw(", "scaled = ["],
)
def test_a_line_stops_once_a_visit_or_wherever_its_condition_holds(source):
    line = line_of(source)
    visits = [visit(moment, line) for moment in moments("plain")]
    assert any(visits)
    check("plain", [f"break {line}"], firsts(visits), most=40)
    data = column("plain", "data")
    expected = [i for i, there in enumerate(visits) if there and (data[i] or 0) > 0.2]
    check("plain", [f"break {line} if data > 0.2"], expected, most=20)


def test_each_breakpoint_reads_the_variables_of_its_own_frame():
    lines, expected = [line_of("attn_out = linear"), line_of("return [dot(row")], []
    for i, moment in enumerate(moments("plain")):
        frames = [frame.site.line for frame in reversed(moment.stack)]
        held = [lookup(moment, "x", frames.index(line)) for line in lines if line in frames]
        expected += [i] * any((moment.value(x[0].node) or 0) > 0.5 for x in held)
    assert expected
    check("plain", [f"break {line} if x[0] > 0.5" for line in lines], expected, most=150)


def test_a_line_of_adam_stops_for_each_parameter():
    line, visited = line_of("m_hat = m /"), moments("plain")
    updates = [i for i, moment in enumerate(visited) if moment.phase is Phase.ADAM]
    check("plain", [f"break {line}"], updates)
    expected = [i for i in updates if lookup(visited[i], "m_hat") > 0.3]
    assert expected
    check("plain", [f"break {line} if m_hat > 0.3"], expected)


def test_a_function_stops_once_a_call():
    calls = [
        next(((m.key[:2], f.call) for f in m.stack if f.function == "softmax"), None)
        for m in moments("plain")
    ]
    check("plain", ["break softmax"], firsts(calls), most=30)


@pytest.mark.parametrize("name", ["attn_weights", "q", "probs", "total", "loss_t", "loss"])
def test_a_variable_stops_at_its_last_operation(name):
    def is_last(moment):
        if moment.phase is not moment.episode.first_phase or moment.node is None:
            return False
        known = name in moment.episode.trace.history
        nodes = lookup(moment, name) if known else None
        return nodes is not None and nodes.flat.max() == moment.node

    expected = [i for i, moment in enumerate(moments("plain")) if is_last(moment)]
    assert expected
    check("plain", [f"break {name}"], expected, most=100)


def test_several_breakpoints_stop_at_the_nearest_and_a_disabled_one_never():
    visited, tokens = moments("plain"), column("plain", "token")
    expected = {i for i, m in enumerate(visited) if (m.phase, m.event) == (Phase.ADAM, 1)}
    expected |= set(turns_true([token == "c" for token in tokens]))
    commands = ["break adam", "break backward", "break if token == 'c'", "disable 2"]
    check("plain", commands, sorted(expected), most=100)


def every_stop(run, command, way=1):
    debugger = Debugger(run)
    debugger.execute(command)
    search = Search(run, debugger.mover(-way).edge(), list(debugger.breakpoints))
    return [stop.key for stop in search.stops(way)]


@pytest.mark.parametrize("way", [1, -1])
def test_a_long_runs_stops_come_in_order(way):
    run = small_run(num_steps=90)
    grads = [run.episode(index).backward.grad[0] for index in range(90)]
    expected = [(index, 2, 1) for index, grad in enumerate(grads) if grad > 0]
    assert 5 < len(expected) < 90
    assert every_stop(run, "break adam if event == 1 and grad > 0", way) == expected[::way]


@pytest.mark.parametrize(("name", "field"), [("x", "data"), ("x", "grad"), ("exps", "data")])
def test_a_variable_that_is_bound_again_and_again(name, field):
    def total(moment):
        if (nodes := lookup(moment, name)) is None:
            return math.nan
        return sum((moment.data if field == "data" else moment.grad_values)(nodes.flat).tolist())

    totals = list(map(total, moments("plain")))
    known = sorted({x for x in totals if not math.isnan(x)})
    limit = known[len(known) // 2]
    expected = [moments("plain")[i].key for i in turns_true([x > limit for x in totals])]
    assert expected
    assert every_stop(run_called("plain"), f"break if sum({name}.{field}) > {limit!r}") == expected


def test_an_interrupted_search_leaves_the_cursor_and_no_thread():
    def interrupt(what, done, total):
        if done > 10:
            raise Interrupted

    debugger = Debugger(small_run(num_steps=500))
    debugger.execute("break if data == 0.123")
    with pytest.raises(Interrupted):
        debugger.execute("continue", interrupt)
    assert debugger.moment.key == (0, 0, 1)
    assert not any(thread.name.startswith("search") for thread in threading.enumerate())
