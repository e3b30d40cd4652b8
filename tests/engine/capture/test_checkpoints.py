"""Episodes that ran unrecorded are had from copies of the script's process."""

from pathlib import Path

import pytest

from microgpt_tui.engine.capture import checkpoints, run
from microgpt_tui.engine.errors import NeedsConsent

from . import corpus
from .corpus.variants import BACKWARD, FUSED, LOOP, RELU

EFFECTS = {
    LOOP: "import os, pathlib\nlog, feed = open('log', 'w'), open('input.txt', 'rb', 0)\n"
    + LOOP
    + "    log.write(str(feed.read(1)))\n"
    "    with open('steps', 'a') as steps: steps.write(f'{step} ')\n"
    "    pathlib.Path('new').write_text(str(step))\n"
    "    os.replace('new', 'latest')\n",
    "(1 / n) *": "(feed.tell() / n) *",
}
WRITTEN = "log", "steps", "latest"


@pytest.fixture
def long_script(folder, monkeypatch):
    monkeypatch.setattr(run, "LEAD_NODES", 1)
    return lambda edits=None: corpus.write(
        folder, edits, data=corpus.WORDS, num_steps=40, block_size=2
    )


@pytest.mark.parametrize("seconds", [0, 1000])
def test_any_iteration_is_reached_with_no_effect_repeated(long_script, debug, monkeypatch, seconds):
    monkeypatch.setattr(checkpoints, "SECONDS_APART", seconds)
    script = long_script(EFFECTS)
    losses = corpus.printed(corpus.run_alone(script), "losses")
    written = [Path(name).read_text() for name in WRITTEN]
    Path("steps").unlink()
    debugger = debug(script, budget=0)
    for number in 30, 5, 35, 1, 17:
        debugger.execute(f"goto {number} backward")
        assert debugger.execute("print loss").data["value"] == losses[number - 1]
    end = debugger.execute("continue").data
    assert (end["stop"], end["sample"], end["event"]) == ("end", 2, end["events"])
    debugger.execute("goto 9")
    assert [Path(name).read_text() for name in WRITTEN] == written


@pytest.mark.parametrize(
    ("edits", "iteration", "words"),
    [
        ({BACKWARD: "    1 / (step - 36)\n" + BACKWARD}, 37, "ZeroDivisionError"),
        ({LOOP: LOOP + "    total = Value(0)\n    1 / (step - 36)\n"}, 36, "ZeroDivisionError"),
        ({"p.data -= ": "p.data -= (math.nan if step == 36 else 1) * "}, 37, "nan"),
    ],
)
def test_continue_lands_on_a_fault_that_ran_unrecorded(long_script, debug, edits, iteration, words):
    end = debug(long_script(edits)).execute("continue").data
    assert (end["stop"], end["iteration"]) == ("fault", iteration)
    assert words in end["fault"].replace("NaN", "nan")


def test_a_copy_stops_short_of_an_effect_that_it_cant_skip(long_script, debug):
    linking = "import os\nos.symlink('input.txt', f'link{os.getpid()}')\n"
    script = long_script({BACKWARD: f"    exec({linking!r} * (step == 9))\n" + BACKWARD})
    script.write_text(script.read_text() + linking.replace("link{", "last{"))
    debugger = debug(script, budget=0)
    assert debugger.execute("continue").data["stop"] == "end"
    with pytest.raises(NeedsConsent):
        debugger.execute("goto 20")
    assert sum(path.is_symlink() for path in Path().iterdir()) == 2


@pytest.mark.parametrize("module", ["ctypes", "safetensors"])
def test_compiled_code_is_never_run_again_unasked(long_script, debug, module):
    debugger = debug(long_script({LOOP: f"import {module}\n{LOOP}"}), budget=0)
    debugger.execute("goto 30")
    with pytest.raises(NeedsConsent):
        debugger.execute("goto 20")


def test_a_search_records_only_what_could_stop_it(long_script, debug):
    script = long_script()
    losses = corpus.printed(corpus.run_alone(script), "losses")
    best = losses.index(min(losses)) + 1
    assert best > 20
    debugger = debug(script)
    debugger.execute(f"break if loss <= {min(losses)} and data > 0")
    assert debugger.execute("continue").data["iteration"] == best
    assert debugger.timeline.kept(2) is None
    for line in "delete", "break sample":
        debugger.execute(line)
    assert debugger.execute("continue").data["sample"] == 1
    assert debugger.timeline.kept(2) is None


@pytest.mark.parametrize(("slope", "ok"), [("math.cosh", True), ("2 * math.cosh", False)])
def test_gradcheck_uses_the_scripts_own_code_for_an_unknown_operation(folder, debug, slope, ok):
    odd = {RELU: f"x = [Value(math.sinh(xj.data), (xj,), ({slope}(xj.data),)) for xj in x]"}
    debugger = debug(corpus.write(folder, FUSED | odd, block_size=2))
    debugger.execute("goto 2 backward end")
    for name in "wpe[0][0]", "layer0.mlp_fc1[1][1]", "keys[0][0][1]":
        assert debugger.execute(f"gradcheck {name}").data["ok"] == ok
