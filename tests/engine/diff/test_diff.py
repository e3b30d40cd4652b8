"""Each script is the original's maths but for one known edit, so the right answer is known."""

import json
import shlex

import pytest

from microgpt_tui import InputError, diff
from microgpt_tui.engine.capture.standalone import standalone_source, write_standalone
from microgpt_tui.engine.model.settings import Settings

from ...support import run_cli
from .cases import SLIPS, write

pytestmark = pytest.mark.usefixtures("folder")
BACKWARDS = {"zip(row, x)) for row": "zip(row[::-1], x[::-1])) for row"}
STYLES = {
    "flat": {"n_head": 2, "learning_rate": 0.01, "beta1": 0.85, "num_steps": 4, "temperature": 0.5},
    "classes": {
        "n_layer": 2,
        "mlp_width": 12,
        "beta2": 0.999,
        "eps_adam": 1e-6,
        "temperature": 0.8,
    },
    "sequence": {"n_head": 2, "learning_rate": 0.02, "beta1": 0.8, "temperature": 0.7},
}


def edited_line(lines, changes, text=None):
    text = text or [*changes.values()][-1].split("\n")[0]
    return [number for number, line in enumerate(lines, 1) if text in line]


@pytest.mark.parametrize("style", STYLES)
def test_the_same_maths_in_any_style_is_the_same(style):
    write("mine.py", style)
    found = diff("mine.py")
    assert (found["same"], found["samples"], found["unchecked"]) == (True, 2, [])
    assert found["settings"].items() >= STYLES[style].items()


def test_the_copy_that_new_writes_is_the_same(folder):
    write_standalone(folder / "mine.py", Settings(2, 4, 2, 5, num_steps=12, num_samples=2))
    found = diff("mine.py")
    assert (found["same"], found["iterations"], found["unchecked"]) == (True, 12, [])


def test_a_wrong_slope_in_that_copy_is_put_on_the_helpers_line(folder):
    source = standalone_source(Settings(1, 4, 2, 5, num_steps=1, num_samples=0))
    source = source.replace("math.log(a), 1 / a", "math.log(a), 2 / a")
    (folder / "mine.py").write_text(source, "utf-8")
    found = diff("mine.py")
    assert (found["what"], found["ratio"]) == ("the slope of log", 2)
    assert "2 / a" in source.splitlines()[found["line"] - 1]


def test_rounding_over_a_long_run_is_no_difference():
    write("a.py", "flat")
    write("b.py", "flat", BACKWARDS)
    for scripts in ["b.py"], ["a.py", "b.py"]:
        found = diff(*scripts, arguments=["150"])
        assert (found["same"], found["iterations"], found["samples"]) == (True, 150, 2)


@pytest.mark.parametrize("slip", SLIPS)
def test_a_slip_is_found_in_its_phase_and_on_its_line(slip):
    style, changes, phase, text = SLIPS[slip]
    lines = write("mine.py", style, changes)
    found = diff("mine.py")
    assert (found["same"], found["phase"], found["file"]) == (False, phase, "mine.py")
    assert found["line"] in edited_line(lines, changes, text)
    assert found["expected"] != found["got"]


@pytest.mark.parametrize(
    ("changes", "phase", "ratio"),
    [
        ({"gauss(0, 0.08)": "gauss(0, 0.16)"}, "forward", 2),
        ({"/ head_dim**0.5": "/ head_dim"}, "forward", 0.5),
        ({"(1 / a.data,)": "(3 / a.data,)"}, "backward", 3),
        ({"0.01, 0.85": "0.04, 0.85"}, "update", 4),
        ({"z / temperature": "z / temperature / 2"}, "sampling", 0.5),
    ],
)
def test_two_scripts_part_at_the_edit_even_with_no_seed(changes, phase, ratio):
    unseeded = {"random.seed(42)": ""}
    write("a.py", "flat", unseeded)
    lines = write("b.py", "flat", unseeded | changes)
    found = diff("a.py", "b.py")
    assert (found["phase"], found["file"]) == (phase, "b.py")
    assert [found["line"]] == edited_line(lines, changes)
    assert found["ratio"] == pytest.approx(ratio)


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        (
            {"    lr_t = ": "    assert step < 2\n    lr_t = "},
            "stops at iteration 3: AssertionError",
        ),
        ({"random.shuffle(docs)": "1 / 0"}, "crashed before its first operation"),
        ({"    loss.backward()\n": ""}, "never runs a backward pass"),
    ],
)
def test_what_cannot_be_compared_says_why(changes, reason):
    write("mine.py", "flat", changes)
    with pytest.raises(InputError, match=reason):
        diff("mine.py")


def test_the_command_that_is_printed_goes_to_both_values(folder):
    write("mine.py", "flat", SLIPS["correction lacks its power"][1])
    done = run_cli("diff", "mine.py", "--json", "--", "3", cwd=folder)
    found = json.loads(done.stdout)
    assert (done.returncode, found["iteration"]) == (1, 2)
    assert found["ratio"] == pytest.approx((1 - 0.85**2) / (1 - 0.85))

    _, _, script, _, command, *rest = shlex.split(found.pop("command"))
    words = "batch", "--json", "--script", script, "-x", command, "-x", "where", *rest
    again, where = map(json.loads, run_cli(*words, cwd=folder).stdout.splitlines())
    assert again.items() >= found.items()
    assert (where["iteration"], where["phase"]) == (2, "adam")
    assert found["name"] == f"m_hat of {where['name']}"


def test_exit_statuses_and_the_users_files(folder):
    write("mine.py", "flat", {"temperature = ": "open('out.txt', 'w').close()\ntemperature = "})
    done = run_cli("diff", "mine.py", cwd=folder)
    assert (done.returncode, (folder / "out.txt").exists()) == (0, False)
    assert "the same as the original, through 4 iterations and 2 samples" in done.stdout
    done = run_cli("diff", "absent.py", "--json", cwd=folder)
    assert (done.returncode, json.loads(done.stdout)["same"]) == (2, None)
