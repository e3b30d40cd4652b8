"""The Python API, and the examples in its manual."""

import doctest
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import microgpt_tui
from microgpt_tui import CommandError, InputError, open_run
from microgpt_tui.engine.capture.standalone import write_standalone

from .support import TREES, assert_recorded, recording

MANUAL = Path(__file__).parents[1] / "docs" / "python.md"


@pytest.fixture
def session():
    with open_run(TREES, **recording("trees-default-shape")["settings"]) as opened:
        yield opened


def test_the_manuals_examples_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_standalone(tmp_path / "mine.py")
    text = MANUAL.read_text("utf-8").replace("```", "")
    examples = doctest.DocTestParser().get_doctest(text, {}, MANUAL.name, str(MANUAL), 0)
    failed, tried = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(examples)
    assert tried and not failed


def test_what_it_reads_is_what_the_original_computed(session):
    found = recording("trees-default-shape")
    first = found["iterations"]["1"]
    assert_recorded(session.losses(), found["losses"])
    assert session.samples() == found["samples"]
    assert session.where()[:2] == ("forward", 1)
    session.goto(1, "backward", "end")
    assert_recorded(session.value("loss"), found["losses"][0])
    assert_recorded(session.array("wpe.grad").ravel(), np.ravel(first["grads"]["wpe"]))
    attention = session.array("attention")
    assert_recorded(attention[0, 1, 2, :3], first["attention"][0][1][2])
    assert np.isnan(attention[0, 1, 2, 3:]).all()


def test_moves_go_both_ways(session):
    start = session.goto(2, "forward", 500)
    assert session.step(7).event == 507 and session.reverse_step(7) == start
    assert session.next().event > session.reverse_next().event
    assert session.finish().event > session.reverse_finish().event
    assert (session.continue_().stop, session.reverse_continue().stop) == ("end", "start")


def test_changing_a_returned_array_leaves_the_run_alone(session):
    session.losses()[:] = session.weights()["wte"][:] = session.array("wte")[:] = 0
    assert session.losses().all() and session.weights()["wte"].all()


@pytest.mark.parametrize(
    ("method", "text"), [("value", "loss"), ("value", "wte"), ("array", "doc"), ("history", "x[0]")]
)
def test_the_wrong_kind_of_value_is_an_error(session, method, text):
    with pytest.raises(CommandError):
        getattr(session, method)(text)


def test_an_unknown_setting_is_an_error():
    with pytest.raises(InputError, match="n_layers"):
        open_run(TREES, n_layers=2)


def test_it_imports_lightly_and_works_beside_a_users_engine(tmp_path):
    (tmp_path / "engine.py").write_text("OWNER = 'user'")
    program = (
        "import sys, engine, microgpt_tui\n"
        "print('numpy' in sys.modules)\n"
        "print(len(microgpt_tui.open_run(num_steps=2).losses()), 'textual' in sys.modules)\n"
        "print(sys.modules['engine'].OWNER)"
    )
    printed = subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path, text=True)
    assert printed.split() == ["False", "2", "False", "user"]
    assert all(getattr(microgpt_tui, name) for name in microgpt_tui.__all__)
