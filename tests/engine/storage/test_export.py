"""Exported files, read back by other programs; and writes that lose nothing."""

import csv
import errno
import json
import os
import shutil
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from safetensors import safe_open
from safetensors.numpy import load_file, save_file

from microgpt_tui.engine.errors import CommandError, InputError, Interrupted, NeedsConsent
from microgpt_tui.engine.start import new_run

from ...support import assert_hash, recording, run_cli
from .support import DOCS, SMALL

WRITES = [("save", "a.json"), ("export", "a.csv"), ("export", "a.safetensors")]


def rows(name):
    with open(name, newline="", encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def test_csv_has_every_loss_and_keeps_documents_as_text(small):
    small.execute("export a.csv")
    table, run = rows("a.csv"), small.run
    assert [float(row["loss"]) for row in table] == small.run.losses.tolist()
    assert [int(row["iteration"]) for row in table] == list(range(1, 9))
    assert [row["document"].removeprefix("'") for row in table] == list(map(run.doc, range(8)))
    assert Path("a.csv").read_bytes().startswith(b"\xef\xbb\xbfiteration,")
    assert {"'=1+1", "'-2", "ash"} <= {row["document"] for row in table}


def test_an_edited_runs_csv_has_the_original_losses_too(small):
    for line in "goto 3", "set lm_head[0][0] = 1e300", "export a.csv":
        small.execute(line)
    table = rows("a.csv")
    assert [float(row["original_loss"]) for row in table] == small.original.losses.tolist()
    assert table[1]["loss"] == table[1]["original_loss"] and table[-1]["loss"] == ""


@pytest.mark.skipif(not shutil.which("dot"), reason="Graphviz isn't installed")
@pytest.mark.parametrize("token", ['"', "\\", "&"])
def test_graphviz_reads_the_neighbourhood(small, token):
    small.execute(f"goto {[token in doc for doc in small.run.documents].index(True) + 1} adam")
    small.execute(f"print wte[{token!r}][0]")
    small.execute("export a.dot")
    drawn = subprocess.run(["dot", "-Tsvg", "a.dot"], capture_output=True, check=True).stdout
    texts = set(ElementTree.fromstring(drawn).itertext())
    assert {f"wte['{token}'][0]", "x[0]", "x[0] × x[0]"} <= texts


def test_the_graph_is_as_of_the_cursor(small):
    small.execute("export a.dot")
    assert Path("a.dot").read_text("utf-8").count("->") == 2
    assert "grad" not in Path("a.dot").read_text("utf-8")


def test_svg_is_the_screen_in_batch_too(small):
    done = run_cli("batch", "--data", "words.txt", "-x", "step", "-x", "export a.svg")
    assert done.returncode == 0, done.stderr
    assert "words.txt" in "".join(ElementTree.parse("a.svg").getroot().itertext())


def test_exported_weights_are_the_originals(trees, tmp_path):
    found, path = recording("trees-default-shape"), tmp_path / "w.safetensors"
    trees.execute("goto sample 1")
    trees.execute(f"export {path}")
    layer = "attn_wq", "attn_wk", "attn_wv", "attn_wo", "mlp_fc1", "mlp_fc2"
    names, matrices = ["wte", "wpe", "lm_head", *(f"layer0.{x}" for x in layer)], load_file(path)
    assert_hash(np.concatenate([matrices.pop(x).ravel() for x in names]), found["params_sha256"])
    assert not matrices
    with safe_open(path, "numpy") as file:
        assert file.metadata()["vocab"] == "".join(found["vocab"])
        assert found["settings"].items() <= json.loads(file.metadata()["settings"]).items()


def test_a_run_starts_from_given_weights_in_their_shape(small):
    small.execute("goto 5 adam 20")
    small.execute("export w.safetensors")
    recipe = new_run("words.txt", weights="w.safetensors", n_embd=4).recipe
    assert recipe.weights.tolist() == small.moment.weights.tolist()
    assert recipe.settings[:4] == small.run.settings[:4] and recipe.settings.num_steps == 1000
    done = run_cli("train", "--data", "words.txt", "--weights", "w.safetensors", "--n-head", "4")
    assert done.returncode == 2 and "--n-head 2, not 4" in done.stderr


def test_weights_for_another_vocabulary_are_refused(small):
    small.execute("export w.safetensors")
    Path("other.txt").write_text("\n".join(DOCS).replace("h", "z"), "utf-8")
    with pytest.raises(InputError, match=r"different vocabulary.*has 'h'.*other\.txt has 'z'"):
        new_run("other.txt", weights="w.safetensors")


def test_weights_from_another_program_need_no_metadata(small):
    small.execute("export w.safetensors")
    matrices = {name: x.astype(np.float32) for name, x in load_file("w.safetensors").items()}
    save_file(matrices, "theirs.safetensors")
    with pytest.raises(InputError, match="add --n-head"):
        new_run("words.txt", weights="theirs.safetensors")
    recipe = new_run("words.txt", weights="theirs.safetensors", **SMALL).recipe
    assert recipe.weights == pytest.approx(small.moment.weights, rel=1e-6)
    del matrices["layer0.mlp_fc2"]
    save_file(matrices, "theirs.safetensors")
    with pytest.raises(InputError, match="mlp_fc2 is missing"):
        new_run("words.txt", weights="theirs.safetensors", n_head=2)


@pytest.mark.parametrize(("verb", "name"), WRITES)
def test_a_file_is_replaced_only_with_the_users_say(small, verb, name):
    path = Path(name)
    for explicit in True, False:
        path.write_text("precious")
        path.chmod(0o600)
        with pytest.raises(NeedsConsent, match=f"{verb}! {name}") as asked:
            small.execute(f"{verb} {name}")
        assert path.read_text() == "precious"
        if not explicit:
            asked.value.agree()
        small.execute(f"{verb}{'!' * explicit} {name}")
        assert path.read_bytes() != b"precious" and path.stat().st_mode & 0o777 == 0o600
    with pytest.raises(NeedsConsent):
        small.execute(f"{verb} {name}")


@pytest.mark.parametrize(("verb", "name"), WRITES)
def test_a_full_disk_loses_nothing(small, monkeypatch, verb, name):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    small.execute("force a")
    Path(name).write_text("precious")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(CommandError, match=f"^can't write {name}: No space left on device$"):
        small.execute(f"{verb}! {name}")
    assert Path(name).read_text() == "precious" and small.unsaved
    assert sorted(os.listdir()) == [name, "words.txt"]


def test_an_interrupted_export_leaves_no_file(small):
    def interrupt(what, done, total):
        if what == "writing":
            raise Interrupted

    with pytest.raises(Interrupted):
        small.execute("export a.csv", interrupt)
    assert os.listdir() == ["words.txt"]


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ("export a.png", "extension"),
        ("save", "usage"),
        ("save! .", "ordinary file"),
        ("save nowhere/a.json", "No such file"),
        ("save words.txt/a.json", "Not a directory"),
        ("save a\0b", "name"),
        ("save " + "a" * 300, "too long"),
    ],
)
def test_an_impossible_write_is_one_clear_line(small, line, complaint):
    with pytest.raises(CommandError, match=complaint):
        small.execute(line)
    assert os.listdir() == ["words.txt"]
