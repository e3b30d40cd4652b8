"""`plot`, `hits` and `display`, against going to each place and asking there."""

import numpy as np
import pytest

from microgpt_tui.engine.debugger.debugger import Debugger
from microgpt_tui.engine.errors import CommandError

from ...support import small_run
from ..analysis.plain import Changes, PlainRun
from ..capture import corpus

EXPRESSIONS = {
    "loss": "backward",
    "wte[1][2] * iteration": "backward",
    "dot(wte[0], wte[1].grad) / norm(wpe)": "backward",
    "[wte[0][0].m, lm_head[1][1].v, len(doc)]": "backward",
    "wte[iteration % 2]": "backward",
    "loss.grad": "backward",
    "max(probs)": "forward",
    "attention[0][1][3][0]": "forward",
    "logits[0].grad": "adam",
    "lr_t": "adam",
}


@pytest.fixture(params=["built-in", "script"])
def debugger(request, folder, debug):
    if request.param == "script":
        return debug(corpus.write(folder, data=corpus.WORDS, num_steps=4))
    return Debugger(small_run(("abc", "b", "cabb")))


def printed(debugger, place, text):
    debugger.execute(f"goto {place}")
    try:
        return debugger.execute(f"print {text}").data["value"]
    except CommandError:
        return None


def test_a_plot_is_what_print_gives_in_each_iteration(debugger):
    for text, phase in EXPRESSIONS.items():
        before = debugger.moment
        found = debugger.execute(f"plot {text}").data
        assert debugger.moment is before and found["iterations"] == [1, 2, 3, 4]
        assert found["at"] == f"{phase} end", text
        expected = [printed(debugger, f"{i} {found['at']}", text) for i in found["iterations"]]
        assert found["values"] == expected, text


def test_ready_made_plots_are_the_plain_models():
    run = small_run(num_steps=5)
    record, debugger = PlainRun(run.job, Changes()).run(), Debugger(run)
    sizes, ratios = (
        debugger.execute(f"plot {x}").data for x in ("gradient-sizes", "update-ratios")
    )
    assert sizes["names"] == list(run.parameters)
    for column, ids in enumerate(run.parameters.values()):
        weights, grads = (np.array(x)[:, ids.ravel()] for x in (record.weights, record.grads))
        moved = np.linalg.norm(np.diff(weights, axis=0), axis=1) / np.linalg.norm(
            weights[:-1], axis=1
        )
        np.testing.assert_allclose(
            np.array(sizes["values"])[:, column], np.linalg.norm(grads, axis=1)
        )
        np.testing.assert_allclose(np.array(ratios["values"])[:-1, column], moved)


@pytest.mark.parametrize("text", ["loss", "max(probs)", "gradient-sizes"])
def test_a_plot_stops_short_of_a_fault(text):
    debugger = Debugger(small_run(learning_rate=50.0, num_steps=30))
    found = debugger.execute(f"plot {text}").data
    end = debugger.execute("goto end").data
    assert "fault" in end and found["iterations"] == list(range(1, end["iteration"]))


def test_a_plot_follows_an_edit():
    debugger = Debugger(small_run())
    before = debugger.execute("plot wte[0][0]").data["values"]
    for line in "goto 3", "set wte[0][0] = 5":
        debugger.execute(line)
    assert debugger.execute("plot wte[0][0]").data["values"][:3] == [*before[:2], 5]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("doc", "needs numbers"),
        ("wet", "did you mean wte"),
        ("wte[99]", "index must be"),
        ("wte", "at most 64 curves"),
        ("sample", "no value"),
        ("dot(wte[0], wte[0][1:])", "differ in length"),
        ("dot(wte[0])", "two lists"),
    ],
)
def test_what_cant_be_plotted_is_refused(trees, text, message):
    with pytest.raises(CommandError, match=message):
        trees.execute(f"plot {text}")
    assert trees.pins.plot is None


def test_dot_and_norm(trees):
    trees.execute("goto 2 backward end")
    a, b, matrix = (
        np.array(printed(trees, "2 backward end", x)) for x in ("wte[0]", "wpe[1].grad", "wte")
    )
    assert trees.execute("print dot(wte[0], wpe[1].grad)").data["value"] == pytest.approx(a @ b)
    assert trees.execute("print norm(wte)").data["value"] == pytest.approx(np.linalg.norm(matrix))
    assert printed(trees, "start", "dot(q, k)") is None is printed(trees, "start", "norm(q)")


def test_hits_are_where_continue_stops(debugger):
    for line in "break logits", "watch wte[0][0]", "break if loss > 0", "break adam":
        debugger.execute(line)
    found, stops = debugger.execute("hits").data, []
    assert not any(point.hits for point in debugger.breakpoints)
    while "breakpoints" in (stop := debugger.execute("continue").data):
        keys = "iteration", "sample", "phase", "event", "breakpoints"
        stops.append({key: stop[key] for key in keys if key in stop})
    assert found == {"count": len(stops), "hits": stops} and len(stops) > 20
    debugger.execute("disable")
    assert debugger.execute("hits 4").data["count"] == 4
    with pytest.raises(CommandError, match="no breakpoint is on"):
        debugger.execute("hits")


def test_displays_come_with_every_move(trees):
    for line in "display loss", "display attention[0][0][1][0]", "display loss":
        trees.execute(line)
    assert [each["value"] for each in trees.execute("step").data["displays"]] == [None, None]
    moved = trees.execute("goto 3 forward end")
    assert moved.data["displays"][0] == {"expression": "loss", "value": trees.moment.loss}
    assert f"loss = {trees.moment.loss:.5g}" in moved.text
    with pytest.raises(CommandError, match="did you mean loss"):
        trees.execute("display los")
    assert len(trees.execute("undisplay 1").data["displays"]) == 1
    trees.execute("undisplay")
    assert "displays" not in trees.execute("step").data
