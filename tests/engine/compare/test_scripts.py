"""Comparing scripts, and the edits of docs/try.md."""

import json
import re
from contextlib import closing
from pathlib import Path

import pytest
from click.testing import CliRunner

from microgpt_tui.cli.root import root
from microgpt_tui.engine.capture.standalone import standalone_source
from microgpt_tui.engine.compare.scripts import plan_scripts, starter
from microgpt_tui.engine.errors import CommandError, InputError
from microgpt_tui.engine.model.settings import Settings
from microgpt_tui.engine.progress import silent

from ...screen.driver import Screen
from ...support import TREES

PLAIN = standalone_source(Settings(n_embd=4, n_head=2, block_size=5, num_steps=6, num_samples=1))
PAGE = (Path(__file__).parents[3] / "docs" / "try.md").read_text("utf-8")
IDEAS = {re.search(r"compare plain.py (\S+)", part)[1]: part for part in PAGE.split("\n## ")[1:]}


def compare(scripts, seeds=2):
    for name, source in scripts.items():
        Path(name).write_text(source, "utf-8")
    arguments = ["compare", *scripts, f"--seeds={seeds}", "--json", "--", str(TREES)]
    done = CliRunner().invoke(root, arguments, catch_exceptions=False)
    return json.loads(done.stdout)


def patched(source, section):
    for block in re.findall(r"```diff\n(.*?)```", section, re.DOTALL):
        lines = block.splitlines(keepends=True)
        old, new = ("".join(line[1:] for line in lines if line[0] != sign) for sign in "+-")
        assert source.count(old) == 1, old
        source = source.replace(old, new)
    return source


def test_every_thing_to_try_trains_and_changes_the_score(folder):
    assert len(IDEAS) == 7
    edited = {name: patched(PLAIN, section) for name, section in IDEAS.items()}
    runs = compare({"plain.py": PLAIN} | edited, seeds=1)["runs"]
    assert [run["faults"] for run in runs] == [[]] * 8
    assert len({run["mean"] for run in runs} - {None}) == 8


def test_seeds_differ_and_are_paired_and_a_crash_is_reported(folder):
    crashing = PLAIN.replace("        loss.backward()", "        loss.backward(); 1 / (step - 2)")
    found = compare({"a.py": PLAIN, "b.py": PLAIN, "c.py": crashing})
    a, b, c = found["runs"]
    assert a["held_out"] == b["held_out"] and len(set(a["held_out"])) == 2
    assert [pair["verdict"] for pair in found["pairs"]] == ["unclear"] * 2
    assert c["mean"] is None and "ZeroDivisionError" in c["faults"][1]["fault"]


def test_a_script_that_goes_round_its_data_never_meets_the_held_out_documents(folder):
    Path("a.py").write_text(PLAIN.replace("= 6, 0.01", "= 70, 0.01"), "utf-8")
    plan = plan_scripts([("a.py", starter("a.py", [str(TREES)], False))], 2, 0.2, silent)
    with closing(plan.contenders[0].make(1)) as run:
        read = {*run.split()[1]}
        assert len(run.losses) == 70 and len(plan.docs) > 5
        assert read.isdisjoint(plan.docs) and len(read) > 30


def test_documents_that_could_not_be_withheld_are_not_scored(folder):
    unshuffled = PLAIN.replace("    rng.shuffle(docs)\n", "").replace("= 6, 0.01", "= 70, 0.01")
    found = compare({"a.py": unshuffled}, seeds=1)
    assert (found["documents"], found["runs"][0]["held_out"]) == (0, [None])
    assert "none could be scored" in found["notes"][0]


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ("docs = [d.upper() for d in docs]", "vocabularies"),
        ("docs = [d[::-1] for d in docs]", "data"),
    ],
)
def test_other_data_is_not_comparable(folder, change, words):
    other = PLAIN.replace("    rng = Random(seed)\n", f"    rng = Random(seed); {change}\n")
    with pytest.raises(InputError, match=f"different {words}, so losses aren't comparable"):
        compare({"a.py": PLAIN, "b.py": other})


def test_a_reload_is_a_run_that_can_be_judged_and_gone_back_to(debug):
    Path("a.py").write_text(PLAIN, "utf-8")
    with closing(debug("a.py", str(TREES))) as debugger:
        before = debugger.run.all_losses().tolist()
        with pytest.raises(CommandError, match="then `reload`"):
            debugger.execute("branch num_steps=9")
        Path("a.py").write_text(patched(PLAIN, IDEAS["sgd.py"]), "utf-8")
        debugger.execute("reload")
        assert "━ before the reload" in Screen(debugger).press("7").text
        runs = debugger.execute("compare seeds=1").data["runs"]
        assert [run["label"] for run in runs] == ["before the reload", "a.py"]
        assert runs[0]["mean"] != runs[1]["mean"]
        debugger.execute("switch 3")
        assert debugger.run.all_losses().tolist() == before
        debugger.execute("top-k 1")
        cut = debugger.execute("samples 2").data["samples"]
        assert cut == [debugger.execute('prompt ""').data["completion"]] * 2
        debugger.execute("switch 2")
        with pytest.raises(CommandError, match="can't be saved"):
            debugger.execute("save a.json")
