import subprocess
import sys
from pathlib import Path

import pytest

from microgpt_tui.engine.capture.standalone import line_in_copy, standalone_source, write_standalone
from microgpt_tui.engine.check.check import check
from microgpt_tui.engine.errors import InputError
from microgpt_tui.engine.model import gpt
from microgpt_tui.engine.model.settings import Settings
from microgpt_tui.engine.start import new_run

from ...support import TREES, assert_recorded, recording, run_cli, small_run
from . import corpus
from .test_run import assert_as_recorded, assert_every_part_is_found


def standalone(**settings):
    Path("mine.py").write_text(standalone_source(Settings(**settings)), "utf-8")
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


def test_a_copy_carries_its_settings_and_data(folder):
    run = small_run(("木b", "b c a", "c"), seed=7, beta1=0.5, eps_adam=1e-5)
    Path("input.txt").write_text("other\ndata\n")
    Path("work").mkdir()
    write_standalone(Path("work/mine.py"), run.settings, run.job.dataset.docs)
    output = subprocess.check_output([sys.executable, "-Xutf8", "work/mine.py"], encoding="utf-8")
    samples = run.samples()
    assert_recorded(corpus.printed(output, "losses"), run.losses)
    assert [line.partition(": ")[2] for line in output.splitlines()[4:]] == samples


def test_a_data_file_is_not_replaced_either(folder):
    Path("mine-data.txt").write_text("my work")
    with pytest.raises(InputError, match="already exists"):
        write_standalone(Path("mine.py"), docs=["a"])
    assert [path.read_text() for path in folder.iterdir()] == ["my work"]


def test_the_models_lines_are_found_in_the_copy():
    copy = standalone_source().splitlines()
    assert len(copy) < 260
    for number, text in enumerate(Path(gpt.__file__).read_text("utf-8").splitlines(), 1):
        if text.startswith("    ") and " = " in text and "settings" not in text:
            assert copy[line_in_copy(gpt.__file__, number) - 1] == text


def test_the_copy_is_compiled_whole_and_shows_its_averages(folder, debug):
    docs = ["ash", "alder", "hawthorn", "blackthorn"]  # each length is traced anew
    write_standalone(folder / "mine.py", Settings(n_embd=4, n_head=2, num_steps=4), docs)
    run = debug("mine.py").run
    run.last_index()
    assert run.uncompiled == []
    assert list(run.episode(1).update.state) == ["m", "v"]
