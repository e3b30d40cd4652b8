"""Moments that were saved on a user's script."""

import json
import shutil
from pathlib import Path

import pytest

from microgpt_tui import InputError, NeedsConsent, open_run, open_saved, open_script
from microgpt_tui.engine.capture import run as script_run

from ...screen.driver import Screen
from ...support import run_cli, small_run
from ..capture import corpus


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    """A script in two files, with no seed; a moment saved on it; and what that showed."""
    folder = tmp_path_factory.mktemp("lesson")
    corpus.write(folder, {"random.seed(seed)": ""}, shape="beside", data=corpus.WORDS)
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        with open_script("script.py", ["--unused", "a b"]) as session:
            for command in (
                "goto 2 forward 90",
                "set node(400) = 0.5",
                "goto 3",
                "ablate head 0 1",
                "set wte[0][0] = 1",
                "force BOS",
                f"break script.py:{corpus.line_of('script.py', 'q = linear')}",
                "goto 4 backward 7",
                "save a.json",
            ):
                session.execute(command)
            return folder, shown(session)


def shown(session):
    told = [session.execute(command) for command in ("edits", "breakpoints", "where")]
    return told, session.losses().tolist(), session.samples()


@pytest.fixture
def lesson(original, folder):
    return Path(shutil.copytree(original[0], folder / "moved"), "a.json")


def test_it_opens_whole_from_another_folder(original, lesson):
    script = lesson.with_name("script.py")
    script.write_bytes(script.read_bytes().replace(b"\n", b"\r\n"))
    with open_saved(lesson, run_script=True) as session:
        assert shown(session) == original[1]
    assert str(original[0]) not in lesson.read_text()


def test_nothing_runs_without_consent(lesson, monkeypatch):
    monkeypatch.setattr(script_run, "ScriptProcess", None)
    with pytest.raises(NeedsConsent, match=r"script.py --unused 'a b'"):
        open_saved(lesson)
    with open_run("builtin", num_steps=1) as session, pytest.raises(NeedsConsent):
        session.execute(f"open! {lesson}")


def test_batch_needs_its_flag(lesson):
    refused = run_cli("batch", "--open", lesson, "-x", "where")
    assert refused.returncode == 1 and "--run-script" in refused.stderr
    done = run_cli("batch", "--open", lesson, "--run-script", "-x", "where")
    assert done.stdout.startswith("iteration 4, backward 7/")


def test_the_screen_asks_about_the_edits_and_then_the_code(lesson):
    from microgpt_tui.engine.debugger.debugger import Debugger

    screen = Screen(Debugger(small_run())).run("set wte[0][0] = 1", f"open {lesson}")
    assert "unsaved edits" in screen.text and "trust that code" in screen.press("y").text
    assert screen.press("n").debugger.run.recipe
    screen.run(f"open {lesson}").press("y y")
    assert screen.debugger.run.title == "script.py"
    screen.controller.close()


@pytest.mark.parametrize(
    ("name", "added", "message"),
    [
        ("script.py", "x = 1", r"script.py has changed since"),
        ("engine.py", "x = 1", r"engine.py has changed since"),
        ("engine.py", None, r"engine.py has gone"),
        ("script.py", None, r"can't find script.py"),
        ("input.txt", "\nxyz", "Its data has changed"),
    ],
)
def test_what_has_changed_is_named(lesson, name, added, message):
    file = lesson.with_name(name)
    file.write_text(file.read_text() + added) if added else file.unlink()
    with pytest.raises(InputError, match=message):
        open_saved(lesson, run_script=True)


def test_an_edit_outside_the_model_is_damage(lesson):
    body = json.loads(lesson.read_text())
    del body["checksum"]
    body["edits"][2]["param"] = 10**6
    lesson.write_text(json.dumps(body))
    with pytest.raises(InputError, match=r"edits\[2\] is outside"):
        open_saved(lesson, run_script=True)
