"""The edit loop, against what Python prints for the edited file."""

import json
import shlex
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from microgpt_tui import CommandError, NeedsConsent, open_run, open_script
from microgpt_tui.engine.debugger.editor import editor_command
from microgpt_tui.engine.debugger.reloading import moved_lines

from ...screen.driver import Screen
from ...support import COMMAND, run_cli
from ...terminal import Terminal
from ..capture import corpus

QUERY = "q = linear(x,"
SQUARED = {"import math\n": "import math\n# one\n# two\n", "xj.relu() for": "xj.relu() ** 2 for"}
EDITOR = """\
import sys
*edit, line, file = sys.argv[1:]
lines = open(file, encoding="utf-8").read().split("\\n")
open("shown", "w", encoding="utf-8").write(lines[int(line) - 1])
if edit:
    open(file, "w", encoding="utf-8").write("\\n".join(lines).replace(*edit))
"""


def change(file, edits):
    Path(file).write_text(corpus.edited(Path(file).read_text("utf-8"), edits), "utf-8")


def pythons_losses(script):
    return corpus.printed(corpus.run_alone(script), "losses")


@pytest.fixture
def script(folder):
    return corpus.write(folder, data=corpus.WORDS)


@pytest.fixture
def session(script):
    with open_script(script.name) as opened:
        yield opened


@pytest.fixture
def editor(folder, monkeypatch):
    """Names an editor that replaces one text by another, and notes the line that it was given."""
    (folder / "editor.py").write_text(EDITOR, "utf-8")
    return lambda *edit: monkeypatch.setenv(
        "VISUAL", shlex.join([sys.executable, "editor.py", *edit])
    )


@pytest.mark.parametrize("phase", ["forward", "backward"])
def test_the_place_and_the_breakpoints_follow_their_lines(session, script, phase):
    for command in "break if loss < 0", f"break {corpus.line_of(script, QUERY)} if position == 1":
        session.execute(command)
    session.execute("disable 1")
    session.goto(3, phase, 1)
    session.continue_()
    before, was = session.step(5), session.losses()
    session.execute("mark here")
    change(script, SQUARED)
    after = session.reload()
    assert session.losses().tolist() == pythons_losses(script) != was.tolist()
    assert (after.iteration, after.phase, after.name) == (3, phase, before.name)
    assert after.line == before.line + 2 and after.event != before.event
    assert session.evaluate("position") == 1 and session.goto("here") == after
    points = session.execute("breakpoints")["breakpoints"]
    assert [(p["number"], p["enabled"], p["line"]) for p in points] == [
        (1, False, None),
        (2, True, corpus.line_of(script, QUERY)),
    ]


def test_a_breakpoint_whose_line_has_gone_is_reported(session, script):
    session.execute(f"break {corpus.line_of(script, 'xj.relu()')}")
    session.goto(5)
    change(script, {"        x = [xj.relu() for xj in x]\n": "", "num_steps = 5": "num_steps = 2"})
    reloaded = session.execute("reload")
    assert (reloaded["deleted"], reloaded["sample"]) == ([1], 2)


@pytest.mark.parametrize(
    ("edits", "message"),
    [
        ({QUERY: "q = linear((x,"}, "syntax error"),
        ({"BOS = len(uchars)": "BOS = len(uchar)"}, "NameError"),
        ({QUERY: "q = linear(y,"}, "NameError.*reload!"),
    ],
)
def test_a_broken_edit_leaves_the_last_good_run(session, script, edits, message):
    place, losses = session.goto(2, "backward", 9), pythons_losses(script)
    change(script, edits)
    with pytest.raises(CommandError, match=message):
        session.reload()
    assert session.where() == place and session.losses().tolist() == losses
    session.execute("set wte[0][0] = 1")  # on the code that was run, not on the broken file
    assert len(session.losses()) == len(losses)
    if "reload!" in message:
        assert "NameError" in session.execute("reload!")["fault"]


def test_unsaved_edits_need_a_yes(session, script):
    session.execute("ablate head 0 1")
    with pytest.raises(NeedsConsent, match="unsaved edits") as asked:
        session.reload()
    assert session.execute("edits")["edits"]
    asked.value.agree()
    session.reload()
    assert session.losses().tolist() == pythons_losses(script)


def test_a_script_without_a_seed_keeps_its_luck(folder):
    script = corpus.write(folder, {"random.seed(seed)": ""}, data=corpus.WORDS)
    with open_script(script) as session:
        losses = session.losses().tolist()
        assert session.execute("reload")["changed"] == []
        assert session.losses().tolist() == losses


def test_a_held_effect_is_asked_about_once(session, script):
    change(script, {"import math\n": "import math, os\nos.system('exit 0')\n"})
    with pytest.raises(NeedsConsent, match="allow-effects") as asked:
        session.reload()
    asked.value.agree()
    assert session.execute("reload")["changed"] == ["script.py"]


def test_the_screen_notices_a_changed_module(folder, debug):
    script = corpus.write(folder, shape="beside", data=corpus.WORDS)
    screen = Screen(debug(script)).run("goto 2 backward 5", "view loss")
    screen.controller.changing()
    assert "has changed" not in screen.settle().text
    change("engine.py", {"self.grad = 1": "self.grad = -1.0"})
    assert screen.controller.changing()
    assert "engine.py has changed" in screen.settle().text
    assert "reload first" in screen.run("set wte[0][0] = 1").text
    assert "Reloaded" in screen.press("escape 7 R").text and "has changed" not in screen.text
    assert screen.debugger.run.all_losses().tolist() == pythons_losses(script)
    assert "before the reload" in screen.settle().text
    screen.controller.close()


def test_edit_copies_the_built_in_model_and_replaces_nothing(folder, editor):
    (folder / "my_microgpt.py").write_text("mine")
    with open_run(corpus.WORDS, **corpus.SMALL) as session:
        session.execute("break q")
        session.goto(2)
        session.continue_()
        session.execute("delete")
        place, losses = session.step(3), session.losses().tolist()
        session.execute(f"break {place.line}")
        editor()
        assert session.execute("edit") == {"file": "my_microgpt_2.py", "reloaded": False}
        assert pythons_losses("my_microgpt_2.py") == losses
        editor("0.01\n", "0.05\n")
        after = session.execute("edit")
        assert session.losses().tolist() == pythons_losses("my_microgpt_2.py") != losses
        assert (after["iteration"], after["event"]) == (2, place.event)
        line = corpus.line_of("my_microgpt_2.py", Path("shown").read_text())
        assert line in [frame["line"] for frame in after["stack"]]
        assert session.execute("breakpoints")["breakpoints"][0]["line"] == line
    assert (folder / "my_microgpt.py").read_text() == "mine"


def test_edit_goes_to_a_syntax_error(session, script, editor):
    change(script, {"BOS = len": "BOS = = len"})
    editor("= = len", "= 0 + len")
    assert session.execute("edit")["reloaded"]
    assert Path("shown").read_text() == "BOS = = len(uchars)"


def test_a_missing_editor_leaves_no_copy(folder, monkeypatch):
    monkeypatch.setenv("VISUAL", "no-such-editor")
    with open_run(corpus.WORDS, **corpus.SMALL) as session:
        with pytest.raises(CommandError, match="can't find the editor"):
            session.execute("edit")
        with pytest.raises(CommandError, match="`edit` makes you a copy"):
            session.reload()
    assert not list(folder.iterdir())


def test_edit_from_batch(script, editor):
    editor("relu() for", "exp() for")
    done = run_cli("batch", "--script", script, "--json", "-xedit", "-xgoto 5 adam", "-xprint loss")
    assert json.loads(done.stdout.splitlines()[-1])["value"] == pythons_losses(script)[-1]


def test_the_editor_takes_the_terminal_and_gives_it_back(script, folder):
    asking = "import sys; assert input('editing?') == 'qq'; open(sys.argv[2], 'a').write('#')"
    environment = {"VISUAL": shlex.join([sys.executable, "-c", asking])}
    with Terminal([*COMMAND, "run", script.name], 120, 32, folder, environment) as terminal:
        terminal.wait_for("FORWARD").press("} O").wait_for("editing?")
        assert terminal.restored
        terminal.press("q q enter").wait_for("Reloaded script.py. Now at iteration 2")
        change(script, SQUARED)
        terminal.wait_for("script.py has changed").press("q")
        assert terminal.finish() == 0


@pytest.mark.parametrize(
    ("named", "words"),
    [
        ("vim", ["vim", "+7", "/a b.py"]),
        ("code --wait", ["code", "--wait", "--goto", "/a b.py:7"]),
        ("'/my apps/subl' -w", ["/my apps/subl", "-w", "/a b.py:7"]),
        ("notepad.exe", ["notepad.exe", "/a b.py"]),
    ],
)
def test_each_editor_gets_the_line_in_its_own_way(monkeypatch, named, words):
    monkeypatch.setenv("VISUAL", named)
    assert editor_command("/a b.py", 7) == words


def test_a_notebook_reloads_by_cell(script, folder, editor):
    def write(*cells):
        made = [{"cell_type": "code", "source": text.splitlines(True)} for text in cells]
        (folder / "a.ipynb").write_text(json.dumps({"cells": made}, indent=1))

    write(source := script.read_text())
    line = corpus.line_of(script, QUERY)
    with open_script("a.ipynb") as session:
        session.execute(f"break cell 1:{line}")
        session.continue_()
        editor()
        session.execute("edit")
        assert QUERY in Path("shown").read_text()
        write("(", source)
        with pytest.raises(CommandError, match="syntax error"):
            session.reload()
        assert session.execute("where")["cell"] == 1
        write("x = 1", source)
        assert session.execute("reload")["cell"] == 2
        assert session.execute("breakpoints")["breakpoints"][0]["command"] == f"break cell 2:{line}"


@given(st.permutations(range(8)), st.sets(st.integers(0, 7)), st.integers(0, 3))
def test_lines_are_followed_wherever_they_move(order, indented, added):
    old = [f"step_{n}()" for n in range(8)]
    new = ["# new"] * added + ["    " * (n in indented) + old[n] for n in order]
    moved = moved_lines("\n".join(old), "\n".join(new))
    assert [new[moved[n + 1] - 1].strip() for n in range(8)] == old


def test_plain_python_is_marked_and_listed(folder, debug):
    loud = "    print(x[0].data)\n"
    script = corpus.write(folder, {"    for li in": f"{loud}    for li in"}, data=corpus.WORDS)
    screen = Screen(debug(script))
    (found,) = screen.debugger.execute("uncompiled").data["uncompiled"]
    assert (
        corpus.line_of(script, "def gpt") <= found["line"] <= corpus.line_of(script, loud.strip())
    )
    assert "as plain Python, because" in screen.text and f"◇{found['line']}" in screen.text
    assert "as plain Python" not in screen.press("s").text


def test_a_failure_ahead_of_the_cursor_is_mentioned_once(folder, debug):
    script = corpus.write(
        folder, {"    lr_t =": "    1 / (3 - step)\n    lr_t ="}, data=corpus.WORDS
    )
    debugger = debug(script)
    debugger.run.last_index()
    screen = Screen(debugger)
    assert "fails in iteration 4 (:goto end): ZeroDivisionError" in screen.text
    assert "fails in" not in screen.press("s").text


def test_a_frame_drawn_in_the_middle_of_a_reload_is_the_last_one(script, debug):
    screen = Screen(debug(script)).run("goto 2")
    shown = screen.text
    screen.debugger.execute("reload")  # the old run is closed, and the screen hasn't heard yet
    assert screen.controller.draw(*screen.size).text == shown
    screen.controller.close()


@pytest.mark.parametrize("cause", ["data", "clock"])
def test_an_edit_is_refused_if_the_script_does_not_repeat(folder, cause):
    edits = {"random.seed(seed)": "random.seed()"} if cause == "clock" else {}
    with open_script(corpus.write(folder, edits, data=corpus.WORDS)) as session:
        session.goto(3)
        if cause == "data":
            with open("input.txt", "a") as file:
                file.write("\nhalm\n")
        with pytest.raises(CommandError, match="doesn't repeat"):
            session.execute("set wte[0][0] = 1")
        assert session.execute("edits")["edits"] == []


def test_quitting_does_not_wait_for_the_script(folder):
    stuck = {"for number in": "import time; time.sleep(600)\nfor number in"}
    script = corpus.write(folder, stuck, data=corpus.WORDS)
    with Terminal([*COMMAND, "run", script.name], 120, 32, folder) as terminal:
        terminal.wait_for("FORWARD").press("} 8").command("samples").wait_for("ctrl+c stops")
        terminal.press("ctrl+c").wait_for("interrupted").press("q")
        assert terminal.finish(30) == 0
