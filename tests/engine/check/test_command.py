"""`check` and its kin, from the command line."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

import microgpt_tui

from ...support import run_cli
from ..capture.test_source import TRAIN, VALUE

GOOD = VALUE + TRAIN
STALE = GOOD.replace("p.grad = 0.0", "pass")


def test_each_file_gets_its_own_verdict(folder):
    arguments = "import sys; assert sys.argv[1:] == ['--size', '--', '3']\n"
    Path("a.py").write_text(arguments + GOOD)
    Path("b.py").write_text(arguments + STALE)
    done = run_cli("check", "a.py", "gone.py", "b.py", "--json", "--", "--size", "--", "3")
    good, gone, stale = map(json.loads, done.stdout.splitlines())
    assert (good["script"], good["findings"], good["iterations"]) == ("a.py", [], 3)
    assert "stale gradients" in good["checked"] and "sampling" in good["unchecked"]
    assert microgpt_tui.check("b.py", arguments=["--size", "--", "3"])[0].as_dict() == stale
    assert "can't read gone.py" in gone["error"] and gone["unchecked"]
    assert [finding["kind"] for finding in stale["findings"]] == ["stale-gradient"]
    assert done.returncode == 2


@pytest.mark.parametrize(
    "call",
    [
        "check a.py --size 3",
        "check a.py data.txt",
        "check a.py",
        "run a.py 3",
        "batch --script a.py -s",
    ],
)
def test_misplaced_arguments_get_a_hint(folder, call):
    parser = "import argparse; p = argparse.ArgumentParser(); p.add_argument('n'); p.parse_args()"
    Path("a.py").write_text(parser)
    done = run_cli(*call.split())
    assert (done.returncode, done.stdout) == (2, "")
    assert "go after --" in done.stderr


def test_a_class_survives_its_worst_scripts(folder, monkeypatch):
    monkeypatch.setattr("microgpt_tui.engine.check.check.MOST_MEMORY", 2**28)
    Path("hangs.py").write_text("import time\ntime.sleep(999)")
    Path("eats.py").write_text("import time\nkept = b'x' * 2**28\ntime.sleep(999)")
    [hangs], [eats] = microgpt_tui.check("hangs.py", timeout=0.5), microgpt_tui.check("eats.py")
    assert (hangs.status, eats.status, hangs.findings + eats.findings) == (2, 2, [])
    assert "no iteration in 0.5 seconds" in hangs.error and "memory" in eats.error


def test_several_files_end_with_a_row_each(folder):
    Path("a.py").write_text("1 / 0")
    Path("b.py").write_text("x = (")
    done = run_cli("check", "a.py", "b.py")
    crashed, broken = done.stdout.splitlines()[-2:]
    assert crashed.split() == ["a.py", "wrong", "1", "0", "0", "crash"]
    assert broken.startswith("b.py  couldn't finish") and "syntax error" in broken


def test_the_script_is_started_before_numba_is_loaded():
    code = "import sys, microgpt_tui.engine.check.many; sys.exit('numba' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_the_clock_changes_no_verdict(folder):
    racing = "import time, itertools; time.monotonic = itertools.count(1, 3600).__next__\n"
    Path("a.py").write_text(racing + STALE)
    assert "stale-gradient" in run_cli("check", "a.py").stdout


def test_a_check_that_saw_too_little_does_not_pass(folder):
    rare = STALE.replace("range(3)", "range(steps := 10**9)").replace(
        "in params:", "in params * (step > 10**8):"
    )
    Path("a.py").write_text(rare)
    done = run_cli("check", "a.py")
    assert done.returncode == 2
    assert "Couldn't finish" in done.stdout and "stale gradients, which take two" in done.stdout


def test_a_program_is_started_only_if_allowed(folder):
    Path("a.py").write_text("import os\nos.system('echo x > made')\n" + GOOD)
    done = run_cli("check", "a.py")
    assert (done.returncode, done.stdout, Path("made").exists()) == (2, "", False)
    assert "couldn't finish checking a.py: a.py:2 wants to run" in done.stderr
    assert run_cli("check", "a.py", "--allow-effects").returncode == 0
    assert Path("made").exists()


@pytest.mark.parametrize("call", ["check", "batch -x step --script"])
def test_a_checkpoint_survives_inspection(folder, call):
    Path("a.py").write_text("open('model.json', 'w').write('step 0')\n" + GOOD)
    Path("model.json").write_text("trained")
    done = run_cli(*call.split(), "a.py", "--keep-files", "kept")
    assert (done.returncode, "a.py wanted to change model.json" in done.stderr) == (0, True)
    assert Path("model.json").read_text() == "trained"
    assert Path("kept/model.json").read_text() == "step 0"
