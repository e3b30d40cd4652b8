"""A saved moment comes back exactly, wherever it has been taken."""

import json
import os
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from microgpt_tui.engine.data import makemore
from microgpt_tui.engine.debugger.debugger import Debugger
from microgpt_tui.engine.errors import InputError, NeedsConsent
from microgpt_tui.engine.start import new_run, run_from

from ...support import run_cli
from .support import BUSY, SMALL, everything, reopened


def move(*names, to):
    Path(to).mkdir(parents=True)
    for name in names:
        shutil.move(name, to)


@pytest.mark.parametrize(
    "more", [[], ["goto sample 2 end"], ["goto 1 adam 7", "prompt as", "temperature 2", "step 5"]]
)
def test_open_restores_everything(small, more):
    for line in *BUSY, *more, "save 'a moment.json'":
        small.execute(line)
    again = reopened("a moment.json")
    assert everything(again) == everything(small)
    assert [point.number for point in again.breakpoints] == [1, 3, 4]
    assert again.execute("continue").data == small.execute("continue").data
    assert Path("a moment.json").stat().st_size < 2500


def test_edits_are_unsaved_until_a_file_holds_them(small):
    states = []
    for line in "force a", "save a.json", "force s", "undo", "undo", "save! a.json", "force a":
        small.execute(line)
        states.append(small.unsaved)
    assert states == [True, False, True, False, False, False, True]


def test_the_open_command_asks_before_it_discards_edits(small):
    for line in *BUSY, "save a.json":
        small.execute(line)
    saved = everything(small)
    for line in "delete", "goto 1", "force s":
        small.execute(line)
    with pytest.raises(NeedsConsent, match=r"open! a\.json") as asked:
        small.execute("open a.json")
    assert small.unsaved
    asked.value.agree()
    small.execute("open a.json")
    assert everything(small) == saved and not small.unsaved


def test_data_is_found_beside_the_file_and_no_folder_is_named(small, tmp_path):
    small.execute("save a.json")
    assert json.loads(Path("a.json").read_text())["data"]["source"] == "./words.txt"
    move("a.json", "words.txt", to="class")
    assert everything(reopened(tmp_path / "class/a.json")) == everything(small)


def test_data_is_found_at_its_recorded_place_under_any_home(small, tmp_path, monkeypatch):
    move("words.txt", to="alice/data")
    monkeypatch.setenv("HOME", str(tmp_path / "alice"))
    Path("out").mkdir()
    Debugger(new_run("alice/data/words.txt", **SMALL)).execute("save out/a.json")
    assert "alice" not in Path("out/a.json").read_text()
    Path("alice").rename("bob")
    monkeypatch.setenv("HOME", str(tmp_path / "bob"))
    Path("out/words.txt").write_text("some other words")
    assert everything(reopened("out/a.json")) == everything(small)


def test_missing_or_different_data_is_named_as_such(small):
    small.execute("save a.json")
    Path("words.txt").rename("renamed.txt")
    with pytest.raises(InputError, match=r"can't find words\.txt.*--data"):
        reopened("a.json")
    assert everything(reopened("a.json", "renamed.txt")) == everything(small)
    Path("words.txt").write_text("oak")
    for data in None, "words.txt":
        with pytest.raises(InputError, match="different data"):
            reopened("a.json", data)


def test_a_moment_saved_on_makemore_never_downloads(small, tmp_path, monkeypatch):
    monkeypatch.setattr(makemore, "cache_file", lambda: tmp_path / "cached.txt")
    monkeypatch.setattr(makemore, "fetch", lambda: pytest.fail("it tried to download"))
    recipe = small.run.recipe
    named = recipe._replace(dataset=replace(recipe.dataset, source="makemore"))
    Debugger(run_from(named)).execute("save a.json")
    with pytest.raises(InputError, match="add --data makemore"):
        reopened("a.json")
    Path("words.txt").rename("cached.txt")
    assert reopened("a.json").run.recipe.dataset.source == "makemore"


def test_a_moment_on_the_built_in_names_reopens_beside_an_input_file(small):
    builtin = Debugger(new_run("builtin", **SMALL))
    builtin.execute("save a.json")
    Path("words.txt").rename("input.txt")
    assert everything(reopened("a.json")) == everything(builtin)


def test_a_moment_that_began_from_given_weights_needs_no_other_file(small):
    small.execute("goto end")
    small.execute("export w.safetensors")
    further = Debugger(new_run("words.txt", weights="w.safetensors", num_steps=3))
    further.execute("goto 2")
    further.execute("save a.json")
    Path("w.safetensors").unlink()
    assert everything(reopened("a.json")) == everything(further)


def test_a_moment_remembers_its_column(small):
    Path("t.csv").write_text("id,tree\n1,ash\n2,elm\n")
    table = Debugger(new_run("t.csv", column="tree", **SMALL))
    table.execute("save a.json")
    assert everything(reopened("a.json")) == everything(table)


@pytest.mark.skipif(os.name != "posix", reason="needs /dev/stdin")
def test_a_moment_on_piped_data_opens_by_itself(small):
    options = "--n-embd", 4, "-x", "save a.json"
    done = run_cli("batch", "--data", "/dev/stdin", *options, stdin=None, input="ash\nélm\n")
    assert "copy of the piped data" in done.stdout and "/dev" not in Path("a.json").read_text()
    assert reopened("a.json").run.recipe.dataset.docs == ("ash", "élm")


def test_from_the_command_line(small, tmp_path):
    small.execute("goto 4 backward 9")
    small.execute("save a.json")
    done = run_cli("batch", "--open", tmp_path / "a.json", "--json", "-x", "where", cwd="/")
    assert json.loads(done.stdout) == small.execute("where").data
    refused = run_cli("batch", "--open", "a.json", "--seed", "1", "-x", "where")
    assert refused.returncode == 2 and "leave --seed out" in refused.stderr
    missing = run_cli("open", "b.json")
    assert (missing.returncode, missing.stderr.count("\n")) == (2, 1) and "b.json" in missing.stderr
