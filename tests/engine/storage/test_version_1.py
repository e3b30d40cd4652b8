"""Files that release 0.1.0 wrote give what they gave then. Never regenerate version1/.

breakpoints.json has a breakpoint on every line that could hold one, and on variables, functions
and node ids. stops.json has the first three and last three stops of each.
"""

import json
import shutil
import subprocess
import sys
from pathlib import Path

from microgpt_tui import open_saved
from microgpt_tui.engine.model import gpt
from microgpt_tui.engine.start import new_run

from ...support import assert_recorded
from .support import VERSION_1, everything, reopened

STOPS = json.loads((VERSION_1 / "stops.json").read_text())


def stops(path):
    session, found = open_saved(path), {}
    for point in session.execute("breakpoints")["breakpoints"]:
        session.execute("disable")
        session.execute(f"enable {point['number']}")
        places = []
        for start, move in ("start", session.continue_), ("end", session.reverse_continue):
            session.goto(start)
            places += [move() for _ in range(3)]
        found[str(point["number"])] = [
            f"{at.phase} {at.iteration or at.sample} {at.event}" for at in places
        ]
    return found


def test_version_1_files_give_what_they_gave_when_they_were_written():
    expected = json.loads((VERSION_1 / "expected.json").read_text("utf-8"))
    debugger = reopened(VERSION_1 / "moment.json")
    found = everything(debugger)
    assert debugger.execute("edits").data["edits"] == expected["edits"]
    assert [point.command for point in debugger.breakpoints] == expected["breakpoints"]
    assert (found["where"]["name"], found["samples"]) == (expected["name"], expected["samples"])
    assert_recorded(found["losses"], expected["losses"])
    run = new_run(VERSION_1 / "words.txt", weights=VERSION_1 / "weights.safetensors")
    assert_recorded(run.recipe.weights, expected["weights"])


def test_breakpoints_stop_at_the_same_events():
    assert stops(VERSION_1 / "breakpoints.json") == STOPS["stops"]
    assert_recorded(open_saved(VERSION_1 / "breakpoints.json").losses(), STOPS["losses"])


def test_they_still_do_after_the_models_source_is_edited(tmp_path):
    for name in "breakpoints.json", "trees.csv":
        shutil.copy(VERSION_1 / name, tmp_path)
    open_saved(tmp_path / "breakpoints.json").execute(f"save {tmp_path / 'resaved.json'}")

    source = Path(gpt.__file__).read_text("utf-8")
    linear = source[source.index("def linear") : source.index("def softmax")]
    edited = source.replace(linear, "").replace("\n", "\n\n") + linear.replace("row", "weights")
    (tmp_path / "gpt.py").write_text(edited, "utf-8")
    program = (
        "import json, sys, microgpt_tui.engine.model as model\n"
        "model.__path__.insert(0, sys.argv[1])\n"
        f"from {__name__} import gpt, stops\n"
        "assert gpt.__file__.startswith(sys.argv[1])\n"
        "print(json.dumps([stops(path) for path in sys.argv[2:]]))"
    )
    files = tmp_path / "breakpoints.json", tmp_path / "resaved.json"
    printed = subprocess.check_output(
        [sys.executable, "-c", program, tmp_path, *files],
        cwd=Path(__file__).parents[3],
    )
    assert json.loads(printed) == [STOPS["stops"]] * 2
