"""A teacher's own file: playing it, its mistakes, and what it may not do."""

import re
from contextlib import closing
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from microgpt_tui.engine.capture.standalone import standalone_source
from microgpt_tui.engine.debugger.command import COMMANDS
from microgpt_tui.engine.debugger.debugger import Debugger
from microgpt_tui.engine.errors import InputError
from microgpt_tui.engine.model.settings import Settings
from microgpt_tui.tour.course import Course
from microgpt_tui.tour.lesson import STEPS
from microgpt_tui.tour.reader import read_lesson

from ..screen.driver import Screen
from ..support import run_cli, small_run

DOCS = Path(__file__).parents[2] / "docs"
START = """title = "Mine"
[settings]
n_embd = 4
num_steps = 3

[[page]]
text = "The first document is {doc}."

[[page]]
"""
"""Nine lines."""


def rehearse(folder, text):
    path = folder / "lesson.toml"
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    with closing(Course(read_lesson(path), small_run())) as course:
        course.rehearse()


@pytest.fixture
def screen(folder):
    screen = Screen(Debugger(small_run()), (80, 24))
    yield screen
    screen.controller.close()


def test_the_manuals_lessons_are_sound(folder):
    done = run_cli("tour", DOCS / "examples" / "lesson.toml", "--check")
    assert (done.returncode, done.stdout) == (0, "No mistakes in 3 pages.\n")
    rehearse(
        folder, re.search("```toml\n(.*?)```", (DOCS / "teaching.md").read_text("utf-8"), re.S)[1]
    )


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_lesson_plays_on_its_own_data_however_it_was_saved(folder, screen, encoding):
    (folder / "class").mkdir()
    (folder / "class" / "words.txt").write_text("木木木\n", "utf-8")
    text = 'data = "words.txt"\n' + START + 'text = "[b]{n_embd}"\nask = "?"\nanswer = "len(doc)"'
    (folder / "class" / "a b.toml").write_text(text, encoding, newline="\r\n")
    assert "The first document is 木木木." in screen.run("tour class/a b.toml").text
    assert "Mine · ●○" in screen.text
    assert "✓ Right. [b]4" in screen.press("enter 3 enter").text
    assert screen.press("enter").controller.debugger is screen.debugger


@pytest.mark.parametrize(
    ("page", "line", "message"),
    [
        ('text = "a\nb"', 10, "a quote isn't closed"),
        ("text = “a”", 10, "quotes are curly"),
        ('txt = "a"', 10, "did you mean text?"),
        ('view = "loss"', 9, "needs a text"),
        ('text = "a"\ndo = "step"', 11, "must be a list"),
        ('text = "a"\ndata = "builtin"', 11, "goes above the first"),
        ('text = "a"\nview = "los"', 11, "did you mean loss?"),
        ('text = "a"\nfocus = "sorce"', 11, "did you mean source?"),
        ('text = "a"\npress = [":"]', 11, "own keys"),
        ('text = "a"\nask = "b"', 11, "needs one of"),
        ('text = "a"\ndo = [\n"step",\n"stpe 2"]', 13, "did you mean step?"),
        ('text = "a"\ndo = [\n"step",\n"goto 4"]', 13, "from 1 to 3"),
        ('text = """a\nb {1 +} c"""', 11, "isn't an expression"),
        ('text = """a\nb {loss c"""', 11, "must hold an expression"),
        ('text = """a\n\nb {los} c"""', 12, "did you mean loss?"),
        ('text = "{name(1, 2, 3)}"', 10, "can't work out name(1, 2, 3)"),
        ('text = "{value(10000000)}"', 10, "can't work out"),
        ('text = "a"\nask = "b"\nanswer = "doc"', 12, "can't work out doc"),
        ('text = "a"\nask = "b"\nchoices.x = "0"\nchoices.y = "0"', 12, "none of the choices"),
        ('text = "a"\nask = "b"\ngoal = "event > 5"\nsolution = ["step"]', 13, "doesn't reach"),
        ('text = "a"\nscript = "gone.py"', 11, "can't read"),
    ],
)
def test_a_mistake_gets_its_line(folder, page, line, message):
    with pytest.raises(InputError, match=rf"lesson.toml:{line}: .*{re.escape(message)}"):
        rehearse(folder, START + page)


@pytest.mark.parametrize(
    ("text", "error"),
    [
        ("", ":1: a lesson needs a title"),
        (START.replace("= 3", "= -3") + 'text = "a"', ":4: "),
        (START.replace("n_embd = 4", "n_embd = 5") + 'text = "a"', ":2: "),
        (START.encode() + b'text = "\xff"', ":10: this isn't UTF-8"),
    ],
)
def test_a_mistake_outside_the_pages(folder, text, error):
    with pytest.raises(InputError, match=error):
        rehearse(folder, text)


@pytest.mark.parametrize(
    "page",
    [
        'do = ["save! out.json"]',
        'do = ["export out.csv"]',
        'do = ["edit out.py"]',
        """do = ["{'sa'}ve out.json"]""",
        """do = ["let c = 'export out.csv'", "{c}"]""",
        'do = ["until save out.json"]',
        'do = ["compare out.py"]',
        """do = ["{retyped('a', 'b')}"]""",
        """do = ["let a = open('out.txt', 'w')"]""",
        """do = ["let a = debugger.execute('save out.json')"]""",
        """do = ["let a = __setattr__('_may_retype', 1)"]""",
        'script = "../lesson.py"',
    ],
)
def test_a_lesson_writes_no_file(folder, page):
    with pytest.raises(InputError, match=r"lesson\.toml:11: "):
        rehearse(folder, f'{START}text = "a"\n{page}')
    assert [path.name for path in folder.iterdir()] == ["lesson.toml"]


@settings(max_examples=150, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.integers(0, 1200), st.integers(0, 30), st.text('{}[]"=.\n\x00\\ 1aé-', max_size=4))
def test_a_slip_of_the_hand_is_harmless_or_gets_a_line(folder, at, cut, typed):
    text = (DOCS / "examples" / "lesson.toml").read_text("utf-8")
    (folder / "a.toml").write_text(text[:at] + typed + text[at + cut :], "utf-8")
    try:
        assert read_lesson(folder / "a.toml").pages
    except InputError as error:
        assert re.search(r"a\.toml:\d+: ", str(error))


def test_a_student_can_go_on_past_a_broken_question(folder, screen):
    page = 'text = "a"\nask = "b"\ngoal = "0"\nsolution = ["goto 9"]\n[[page]]\ntext = "Last"'
    (folder / "a.toml").write_text(START + page)
    assert "a.toml:13: " in screen.run("tour a.toml").press("enter enter").text
    assert "Last" in screen.press("enter").text


def test_every_allowed_step_is_a_command():
    assert STEPS - COMMANDS.keys() == {"inspect"}


def test_a_script_runs_only_after_a_yes(folder, screen):
    (folder / "words.txt").write_text("ab\nba\n")
    source = standalone_source(Settings(n_embd=4, num_steps=2, num_samples=1))
    (folder / "model.py").write_text(source, "utf-8")
    page = '[[page]]\ndo = ["goto 1 forward end"]\ntext = "{num_params} weights"'
    top = 'title = "Mine"\nscript = "model.py"\narguments = ["words.txt"]\n'
    (folder / "a.toml").write_text(top + page)
    done = run_cli("tour", "a.toml", "--check", cwd=folder)
    assert done.returncode == 2 and "--run-script" in done.stderr
    assert "model.py" in screen.run("tour a.toml").text
    assert screen.press("n").controller.tour is None
    assert "280 weights" in screen.run("tour a.toml").press("y").text
    assert screen.controller.title == "model.py"
