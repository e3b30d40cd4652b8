"""An edit to the built-in model's own source gives the plain model's bits, or is refused."""

import subprocess
import sys
from pathlib import Path

import pytest

from microgpt_tui.engine.model import gpt

HEAD = 'linear(x, state_dict["lm_head"])'
PROGRAM = """
import sys, microgpt_tui.engine.model as model
model.__path__.insert(0, sys.argv[1])
from microgpt_tui import InputError
from tests.engine.run.test_replay import assert_replays
from tests.support import small_run
try:
    assert_replays(small_run(num_steps=12))
    print("the same")
except InputError as error:
    print(error)
"""


@pytest.mark.parametrize(
    ("edits", "outcome"),
    [
        (
            {
                "(ms + 1e-5)": "(ms + 1e-5 + ms.data / 2)",
                HEAD: f"[z * 2 + x[0] for z in {HEAD}]",
                "data -= lr_t": "data -= 0.01 * data + lr_t",
            },
            "the same",
        ),
        ({"unit.relu()": "unit if unit.data > 0 else unit * 0.1"}, "branches on a node's data"),
        ({"add_up(losses) * (1 / n)": "add_up(losses)"}, "can't be changed in place"),
        ({"adam(p.data, p.grad,": "adam(p.data, min(p.grad, 0.1),"}, "can't be changed in place"),
    ],
)
def test_an_edit_is_never_miscompiled(tmp_path, edits, outcome):
    source = Path(gpt.__file__).read_text("utf-8")
    for old, new in edits.items():
        assert old in source
        source = source.replace(old, new)
    (tmp_path / "gpt.py").write_text(source, "utf-8")
    command = [sys.executable, "-c", PROGRAM, tmp_path]
    assert outcome in subprocess.check_output(command, cwd=Path(__file__).parents[3], text=True)
