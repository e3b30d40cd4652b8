import subprocess
import sys
from pathlib import Path

from microgpt_tui.engine.capture.standalone import standalone_source
from microgpt_tui.engine.check.check import check
from microgpt_tui.engine.start import new_run

from ...support import TREES, assert_recorded, recording, run_cli
from . import corpus
from .test_run import assert_as_recorded, assert_every_part_is_found


def standalone(**settings):
    edits = {"(read_docs(), Settings())": f"(read_docs(), Settings(**{settings}))"}
    Path("mine.py").write_text(corpus.edited(standalone_source(), edits), "utf-8")
    return "mine.py"


def test_with_no_data_file_it_makes_the_built_in_run(folder):
    printed = subprocess.check_output(
        [sys.executable, standalone(num_steps=2, num_samples=0)], text=True
    )
    assert f"loss {float(new_run(num_steps=2).episode(1).graph.data[-1])}" in printed


def test_it_reproduces_a_recording_with_no_packages(folder):
    found = recording("trees-two-layers")
    command = [sys.executable, "-I", "-S", standalone(**found["settings"]), TREES]
    output = subprocess.run(command, capture_output=True, encoding="utf-8", check=True).stdout
    assert_recorded(corpus.printed(output, "losses"), found["losses"])
    assert corpus.printed(output, "samples") == found["samples"]


def test_it_passes_check(folder):
    assert check(standalone(**corpus.SMALL), [str(TREES)]).findings == []


def test_every_part_of_it_is_found(folder, debug):
    found = recording("trees-two-layers")
    episode = debug(standalone(**found["settings"]), str(TREES)).timeline.episode(1)
    assert_as_recorded(episode, found["iterations"]["2"])
    assert_every_part_is_found(episode)


def test_its_draws_are_seen(folder, debug):
    for temperature in 0.5, 0:
        script = standalone(**corpus.SMALL, temperature=temperature)
        timeline = debug(script, str(TREES)).timeline
        alone = corpus.printed(corpus.run_alone(script, TREES), "samples")
        assert timeline.samples_before(timeline.last_index() + 1) == alone


def test_new_replaces_no_file(folder):
    assert run_cli("new", "mine.py").returncode == 0
    assert Path("mine.py").read_text("utf-8") == standalone_source()
    Path("mine.py").write_text("my work")
    done = run_cli("new", "mine.py")
    assert (done.returncode, Path("mine.py").read_text()) == (2, "my work")
    assert "already exists" in done.stderr
