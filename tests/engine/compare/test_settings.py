"""Comparing settings of the built-in model."""

import csv
import gc
import json
import signal
import sys
import threading
from xml.etree import ElementTree

import pytest
from click.testing import CliRunner

import microgpt_tui
from microgpt_tui.cli.root import root
from microgpt_tui.engine.compare import study as study_module
from microgpt_tui.engine.compare.grid import plan_grid, read_values
from microgpt_tui.engine.compare.results import results_of
from microgpt_tui.engine.compare.statistics import judge
from microgpt_tui.engine.compare.study import Study
from microgpt_tui.engine.errors import InputError
from microgpt_tui.engine.recording.timeline import Run
from microgpt_tui.engine.start import new_run

SMALL = {"n_embd": 4, "n_head": 2, "block_size": 6, "num_steps": 60, "num_samples": 2}
FLAGS = [f"--{name.replace('_', '-')}={value}" for name, value in SMALL.items()]


def compare(*arguments):
    return CliRunner().invoke(root, ["compare", "--data=builtin", *FLAGS, *arguments])


def finished(seeds, *words):
    study = Study(plan_grid(new_run("builtin", **SMALL).recipe, read_values(words), seeds), seeds)
    study.finish()
    return study


def test_the_json_has_each_seeds_loss_as_a_single_run_gives_it():
    found = json.loads(compare("--vary", "learning-rate=0.03,0.0001,1e6", "--json").stdout)
    good, slow, wild = found["runs"]
    assert [pair["verdict"] for pair in found["pairs"]] == ["worse", "worse"]
    assert found["pairs"][0]["difference"] == pytest.approx(slow["mean"] - good["mean"])
    assert 0 < found["pairs"][0]["low"] < found["pairs"][0]["high"]
    assert (wild["held_out"], wild["mean"], len(wild["faults"])) == ([None] * 8, None, 8)
    with microgpt_tui.open_run("builtin", holdout=0.1, seed=44, learning_rate=0.03, **SMALL) as run:
        run.goto("end")
        assert run.value("held_out") == pytest.approx(good["held_out"][2], abs=1e-12)


def test_real_runs_that_differ_only_by_luck_are_seldom_told_apart():
    losses = results_of(finished(480)).standings[0].held_out
    groups = [losses[i : i + 4] for i in range(0, 480, 4)]
    verdicts = [judge(a, b).verdict for i, a in enumerate(groups) for b in groups[:i]]
    assert 0.02 < 1 - verdicts.count("unclear") / len(verdicts) < 0.075


def test_a_study_is_judged_anew_only_when_a_run_has_finished():
    study = finished(2)
    last = study.trials.pop((0, 1))
    before = results_of(study)
    assert results_of(study) is before
    study.trials[0, 1] = last
    assert (before.unfinished, results_of(study).unfinished) == (1, 0)


def test_no_run_outlives_its_trial():
    def alive():
        gc.collect()
        return sum(isinstance(each, Run) for each in gc.get_objects())

    before = alive()
    study = finished(6)
    assert len(study.trials) == 6
    assert alive() <= before


def test_other_block_sizes_are_scored_on_documents_that_all_read_whole():
    study = finished(2, "block_size=5,6")
    assert max(map(len, study.plan.docs)) == 4
    assert "block_size 5" in results_of(study).notes[0]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--vary=seed=" + "1," * 99 + "1", "--vary=n_layer=1,2,3"], "2,400 runs"),
        (["--vary=data=a,b"], "aren't comparable"),
        (["--vary=block_size=1,6"], "aren't comparable"),
        (["--vary=depth=1,2"], "no setting 'depth'"),
        (["--vary=n_layer=1,two"], "whole number"),
        (["--vary=n_embd=4,5"], "n_embd=5: "),
        (["--seeds=0"], "at least one seed"),
        (["--holdout=1"], "below 1"),
        (["--export=x.png"], ".csv or .svg"),
        ([f"--export={__file__}"], "already exists"),
    ],
)
def test_refusals(arguments, words):
    error = compare(*arguments).exception
    assert isinstance(error, InputError)
    assert words in str(error)


def test_exports(folder):
    done = compare("--vary=n_layer=2", "--seeds=2", "--json", "--export=a.csv", "--export=a.svg")
    runs = json.loads(done.stdout)["runs"]
    rows = list(csv.DictReader((folder / "a.csv").read_text("utf-8-sig").splitlines()))
    assert [(row["label"], float(row["held_out"])) for row in rows] == [
        (run["label"], loss) for run in runs for loss in run["held_out"]
    ]
    tags = [part.tag.partition("}")[2] for part in ElementTree.parse("a.svg").getroot()]
    assert tags.count("polygon") == tags.count("polyline") == 2


@pytest.mark.skipif(sys.platform == "win32", reason="sends a signal to a thread")
def test_ctrl_c_keeps_what_has_finished(monkeypatch):
    run_trial, began = study_module.run_trial, []

    def interrupted_at_the_ninth(*arguments):
        began.append(threading.get_ident())
        if len(began) == 9:
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        return run_trial(*arguments)

    monkeypatch.setattr(study_module, "run_trial", interrupted_at_the_ninth)
    monkeypatch.setattr(study_module.os, "cpu_count", lambda: 1)
    done = compare("--vary=beta1=0.5,0.9", "--seeds=500", "--json")
    found = json.loads(done.stdout)
    assert done.exit_code and found["unfinished"] > 0
    assert None not in found["runs"][1]["held_out"][:4]
    assert found["pairs"][0]["low"] is not None
