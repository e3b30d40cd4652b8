"""What a weights file knows of the model and the training that made it."""

from pathlib import Path

import pytest

from microgpt_tui.engine.capture.standalone import write_standalone
from microgpt_tui.engine.debugger.debugger import Debugger
from microgpt_tui.engine.errors import CommandError
from microgpt_tui.engine.model.settings import Settings
from microgpt_tui.engine.start import new_run

from ...support import TREES
from .support import SMALL, VERSION_1, reopened


def exported(run, place):
    debugger = Debugger(run)
    debugger.execute(f"goto {place}")
    debugger.execute("export! w.safetensors")
    return "w.safetensors"


def test_unseen_documents_leave_out_all_that_the_weights_were_trained_on(folder):
    first = new_run(TREES, **SMALL)
    second = new_run(TREES, weights=exported(first, "6 backward"), seed=1, num_steps=4)
    third = new_run(TREES, weights=exported(second, "sample 1"), seed=2, num_steps=3)
    seen = {*map(first.doc, range(5)), *map(second.doc, range(4)), *map(third.doc, range(3))}
    Debugger(third).execute("save a.json")
    for run in third, reopened("a.json").run:
        unseen, training = run.split()
        assert (set(unseen), set(training)) == (set(run.documents) - seen, seen)


def test_unseen_documents_are_not_guessed(folder):
    Path("more.txt").write_text(TREES.read_text("utf-8") + "\nashash", "utf-8")
    elsewhere = new_run("more.txt", weights=exported(new_run(TREES, **SMALL), 2))
    with pytest.raises(CommandError, match=r"can't be known.*other data"):
        elsewhere.split()
    old = new_run(VERSION_1 / "words.txt", weights=VERSION_1 / "weights.safetensors")
    for run in old, new_run(VERSION_1 / "words.txt", weights=exported(old, 2)):
        with pytest.raises(CommandError, match=r"can't be known.*doesn't say"):
            run.split()


def test_a_scripts_weights_keep_their_head_count(debug):
    write_standalone(script := Path("mine.py"), Settings(n_embd=4, n_head=2, num_steps=2))
    debug(script, str(TREES)).execute("export w.safetensors")
    assert new_run(TREES, weights="w.safetensors").settings[1:3] == (4, 2)
