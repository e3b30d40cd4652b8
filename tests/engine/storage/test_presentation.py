"""Marks, and what a saved moment shows to whoever opens it."""

import json
from contextlib import closing

import pytest

from microgpt_tui import CommandError, InputError, open_run, open_saved
from microgpt_tui.engine.debugger.debugger import Debugger
from microgpt_tui.views import VIEWS, make_view

from ...screen.driver import Screen
from ...support import TREES, run_cli, small_run
from .support import SMALL, VERSION_1, reopened


@pytest.fixture
def session(folder):
    with open_run(TREES, **SMALL) as session:
        yield session


def run(session, *commands):
    return [session.execute(command) for command in commands][-1]


def test_a_mark_in_a_prompt_is_completed_with_the_same_cut(session):
    run(session, "top-k 1", "prompt a", "goto prompt end", "mark there")
    there = session.where()
    session.goto("start")
    assert session.goto("there") == there


def test_marks_are_visited_in_the_runs_order_and_come_round(session):
    places = {"c": "sample 2 7", "a": "2 backward 9", "the same": "2 backward 9", "b": "2 adam 1"}
    there = {}
    for name, place in places.items():
        there[name] = session.goto(place)
        session.execute(f"mark {name}")
    assert "sample 2, event 7" in session._debugger.execute("mark").text
    session.goto("start")
    for move, names in ("next", "a,the same,b,c,a"), ("previous", "c,b,the same,a"):
        for name in names.split(","):
            assert session.execute(f"{move}-mark")["mark"] == name
            assert session.where() == there[name]
    assert session.goto("c") == there["c"] and session.goto("mark", "b") == there["b"]
    assert [mark["name"] for mark in run(session, "unmark b", "mark")["marks"]] == [
        "a",
        "the same",
        "c",
    ]


def test_a_mark_keeps_its_prompt_grain_and_view(session):
    run(session, "goto 4", "prompt oak", "grain stage", "view attention score", "mark oak")
    picture = session.svg()
    run(session, "goto 1", "grain scalar", "view loss", "goto oak")
    assert session.svg() == picture


@pytest.mark.parametrize(
    "wrong", ["mark end", "mark 12", "mark a\x1bb", "goto her", "unmark", "note " + "x" * 2001]
)
def test_bad_marks_and_notes_are_refused(session, wrong):
    before = session.execute("mark here")["marks"]
    with pytest.raises(CommandError):
        session.execute(wrong)
    assert session.execute("mark")["marks"] == before


@pytest.mark.parametrize(
    "keys",
    [
        "5 > > v down right right z",
        "3 v down left",
        "6 > down right tab",
        "2 v",
        "9 v right",
        "0 Z Z down right",
        "1 o",
    ],
)
def test_a_moment_reopens_on_the_same_picture(folder, keys):
    ours = Screen(Debugger(small_run(n_embd=4, n_head=2)))
    with closing(ours.controller):
        ours.run("goto 2 backward end", "display wte[0][1].grad", "note Look [here]", "mark start2")
        before = ours.press(keys).lines[:-3]
        ours.run("save a.json")
    theirs = Screen(reopened("a.json", ours.debugger.run.recipe.dataset))
    with closing(theirs.controller):
        assert "The note in a.json says: Look [here]" in theirs.text
        assert "Its marks, which ' goes through: start2" in theirs.text
        assert theirs.press("escape").lines[:-3] == before
        assert "Mark 1 of 1: start2" in theirs.press("'").text
        assert theirs.controller.view_name == "step"
        assert theirs.run("open a.json").press("escape").lines[:-3] == before


def test_batch_prepares_a_moment_and_a_figure(folder):
    commands = "goto 3 forward end", "pin oak", "plot loss", "attribute k", "save a.json"
    export = "export 'my figure.svg' panel 70x12 light"
    done = run_cli("batch", "--data", TREES, *(f"-x{c}" for c in (*commands, export)), cwd=folder)
    assert done.returncode == 0, done.stderr
    with open_saved("a.json") as again:
        assert again.svg("panel", (70, 12), "light") == (folder / "my figure.svg").read_text(
            "utf-8"
        )
        assert "Why k" in again.svg("panel")
        assert again.execute("pin")["pin"] == "oak"


def test_version_1_opens_on_the_step_view():
    with open_saved(VERSION_1 / "moment.json") as old:
        assert old.execute("mark")["marks"] == [] and old.execute("note") == {"note": ""}
        assert old.svg() == old.view("step").svg()


def edited(folder, session, **changes):
    session.execute("save! a.json")
    content = json.loads((folder / "a.json").read_text())
    del content["checksum"]
    content["presentation"] |= changes
    (folder / "a.json").write_text(json.dumps(content))
    return open_saved("a.json")


@pytest.mark.parametrize("number", [-5, 10**30])
@pytest.mark.parametrize("view", [*VIEWS, "gone"])
def test_any_look_in_a_file_can_be_drawn(folder, session, view, number):
    session.goto(2, "backward", "end")
    named = make_view(view).named if view in VIEWS else {}
    choices = {
        f"{name}.{what}": number
        for name, panel in named.items()
        for what in (*vars(panel), *panel.switches, "__class__")
    }
    for panel in [*named, "gone"]:
        look = {"view": view, "panel": panel, "zoomed": False, "choices": choices}
        with edited(folder, session, look=look, hits=[7], plot="nothing") as opened:
            assert "iteration" in opened.svg(size=(80, 24))


@pytest.mark.parametrize(
    "changes",
    [{"displays": ["import os"]}, {"pinned_text": "@"}, {"note": "x" * 9999}, {"grain": "atom"}],
)
def test_an_impossible_presentation_is_damage(folder, session, changes):
    with pytest.raises(InputError, match="damaged"):
        edited(folder, session, **changes)
