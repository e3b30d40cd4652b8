"""The command line, as a separate process."""

import json
import os
import resource
import subprocess
import sys
from functools import partial

import pytest

from microgpt_tui import __version__

from .support import COMMAND, EXACT, TREES, assert_recorded, names_file, run_cli


def test_train_prints_the_recording(each_recording):
    flags = [f"--{k.replace('_', '-')}={v}" for k, v in each_recording["settings"].items()]
    found = json.loads(run_cli("train", "--json", "--data", each_recording["path"], *flags).stdout)
    assert_recorded(found.pop("losses"), each_recording["losses"])
    assert found.pop("params_sha256") == each_recording["params_sha256"] or not EXACT
    assert found == {
        key: each_recording[key] for key in ("samples", "num_docs", "vocab", "num_params")
    }


def test_train_names_a_fault():
    done = run_cli("train", "--data", names_file(), "--learning-rate", "1.0")
    assert (done.returncode, done.stdout) == (1, "")
    assert all(part in done.stderr for part in ("iteration 2,", "line ", "log of 0", "probs["))


def test_batch_gives_an_object_a_command_and_stops_at_an_error():
    lines = ["step 2", "print loss", "goto 2 backward end", "print doc", "goto 0", "where"]
    done = run_cli("batch", "--json", "--data", TREES, *(f"-x{line}" for line in lines))
    step, loss, goto, doc, error = map(json.loads, done.stdout.splitlines())
    assert (step["phase"], step["event"], step["events"], step["iteration"]) == (
        "forward",
        3,
        55896,
        1,
    )
    assert (loss["value"], goto["event"], doc["value"]) == (None, 31157, "fig")
    assert "error" in error and done.returncode == 1


def test_cutting_documents_is_never_silent():
    done = run_cli("train", "--data", TREES, "--num-steps", "1")
    assert "cuts 2 of 60 documents short; --block-size 19" in done.stderr


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("", "needs a terminal"),
        ("train --data nowhere.txt", "nowhere.txt"),
        ("train --n-head 3", "multiple of --n-head"),
        ("train --num-steps 0", "--num-steps must be 1 or more"),
        ("train --num-steps many", "--num-steps"),
        ("train --num-steps 99999999999", "at most 10,000,000"),
        ("train --learning-rate nan", "--learning-rate"),
        ("train --temperature -1", "--temperature"),
        ("train --beta1 1", "below 1"),
        ("train --n-embd 40000", "lower --n-embd"),
        ("train --block-size 100000", "lower --block-size"),
        ("train --n-layer 3000 --n-embd 4", "--n-layer"),
        (str(TREES), "try `--data "),
        ("batch", "-x"),
        ("--seed 1 train", "after `train`"),
    ],
)
def test_a_wrong_call_gets_one_line(arguments, cause, tmp_path):
    done = run_cli(*arguments.split(), cwd=tmp_path)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert cause in done.stderr


def test_help_and_version():
    assert "Examples:" in run_cli("--help").stdout
    assert run_cli("--version").stdout == f"microgpt-tui {__version__}\n"


def test_it_runs_beside_a_users_engine_and_in_an_ascii_locale(tmp_path, monkeypatch):
    (tmp_path / "engine.py").write_text("raise SystemExit('imported the wrong engine')")
    (tmp_path / "input.txt").write_text("木\n", "utf-8")
    for name, value in {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}.items():
        monkeypatch.setenv(name, value)
    done = run_cli("train", "--num-steps", "60", cwd=tmp_path)
    assert done.stdout.startswith("input.txt: 1 document") and "sample 20: 木" in done.stdout


def test_first_launches_with_a_full_a_blocked_and_a_shared_cache(tmp_path):
    def launch(cache, **options):
        env = os.environ | {"XDG_CACHE_HOME": str(tmp_path / cache)}
        command = [*COMMAND, "batch", "--data", TREES, "-x", "goto 1 adam", "-x", "print loss"]
        return subprocess.Popen(command, env=env, stdout=subprocess.PIPE, text=True, **options)

    (tmp_path / "blocked").write_text("a file, where a folder should be")
    full = partial(resource.setrlimit, resource.RLIMIT_FSIZE, (500, 500))
    running = [launch("full", preexec_fn=full), launch("blocked"), launch("both"), launch("both")]
    assert all("3.5707146176" in process.communicate()[0] for process in running)


def test_a_closed_pipe_is_quiet():
    command = [*COMMAND, "train", "--num-steps", "1", "--num-samples", "9000", "--data", "builtin"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.readline()
        process.stdout.close()
        assert process.stderr.read() == b""


def test_the_engine_imports_no_interface():
    code = """
import importlib, pkgutil, sys
import microgpt_tui.engine as engine
for found in pkgutil.walk_packages(engine.__path__, engine.__name__ + "."):
    if not found.name.endswith("__main__"):
        importlib.import_module(found.name)
print(sorted({"textual", "rich", "microgpt_tui.screen"} & set(sys.modules)))
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "[]\n"


@pytest.mark.parametrize("scripts", [(), ("a.py", "b.py")])
def test_compare_says_where_a_scripts_arguments_go(scripts):
    done = run_cli("compare", *scripts, "--steps", "3")
    assert done.returncode == 2 and ("go after --" in done.stderr) == bool(scripts)
