"""The tour as a user meets it: through keys, on the smallest screen that it promises to fit."""

import re
import shlex
import sys
from pathlib import Path

import pytest

from microgpt_tui.engine.debugger.debugger import Debugger
from microgpt_tui.engine.text import number
from microgpt_tui.tour.book import the_tour

from ..screen.driver import Screen
from ..support import COMMAND, TREES, run_cli, small_run
from ..terminal import Terminal


@pytest.fixture
def screen():
    screen = Screen(Debugger(small_run(TREES.read_text("utf-8").splitlines())), (80, 24))
    yield screen
    screen.controller.close()


def type_in(screen, text):
    return screen.press(" ".join("space" if char == " " else char for char in text) + " enter")


def showing(screen):
    page = screen.controller.card.state.page
    return page.chapter, page.number


def assert_whole(screen):
    """All of the card's words are on the screen, and nothing has gone wrong."""
    state = screen.controller.card.state
    on_screen = "".join(screen.text.replace("│", "").split())
    for spans in state.text, state.ask, *state.choices:
        assert "".join("".join(text for text, _ in spans).split()) in on_screen
    assert screen.controller.message[1] != "bad"
    assert not screen.controller.popup
    assert not re.search(r"\b(enter|esc|backspace)\b", outside_the_card(screen), re.IGNORECASE)
    if showing(screen) == (11, 2) or (showing(screen) == (11, 3) and state.ask):
        assert "calculus" not in screen.text


def outside_the_card(screen):
    card = dict(screen.controller.layout)[screen.controller.card]
    return "\n".join(screen.lines[: card.y] + screen.lines[card.y + card.height :])


@pytest.mark.parametrize(
    ("size", "language"), [((80, 24), "en"), ((80, 24), "zh-TW"), ((160, 48), "en")]
)
def test_enter_alone_plays_every_page(screen, size, language):
    screen.size = size
    screen.run(f"tour {language}")
    for page in the_tour(language).pages:
        assert screen.controller.card.state.page is page
        look = screen.controller.look
        assert (look.view, look.panel) == (page.view, page.focus or look.panel)
        assert_whole(screen)
        if page.ask:
            twice = page.answer or page.types or page.play
            screen.press("1" if page.choices else "enter enter" if twice else "enter")
            assert not screen.controller.card.state.ask
            assert_whole(screen)
        if page.script:
            script = Path(screen.controller.debugger.invocation.file)
        screen.press("enter")
    assert screen.controller.debugger is screen.debugger
    assert screen.controller.tour is None
    assert not script.parent.exists()


def test_the_first_page_trains_before_the_users_eyes(screen):
    def samples():
        return re.search("samples now (.*)", screen.text)[1]

    screen.run("tour 1")
    seen = {samples()}
    screen.press("space")
    for _ in range(3):
        screen.tick()
        seen.add(samples())
    assert len(seen) > 1 and screen.controller.scene.iteration == 5
    screen.run("goto 299").tick().tick()
    assert "✓ Done" in screen.text and not screen.controller.player.playing
    assert screen.tick().controller.scene.iteration == 1000
    assert str(screen.run("tour end").controller.player.speed) == "10 events/s"


def test_a_digit_begins_an_answer_and_a_letter_a_text(screen):
    screen.press("t enter enter enter")
    guesses = len(screen.controller.scene.episode.doc) + 1
    assert "✓ Right" in type_in(screen, f"{guesses - 1} + 1").text
    assert screen.controller.view_name == "data"
    assert "has no token" in type_in(screen.run("tour 5"), "o@").text
    assert type_in(screen.press("escape t"), "teak").controller.scene.timeline.prompt == "teak"


def test_tasks_notice_when_they_are_done(screen):
    assert "Done" not in screen.run("tour 2").press("s s").text
    assert "✓ Done" in screen.press("s").text
    assert "✓ Done" in screen.press("enter enter enter E").text
    screen.run("tour 4").press("enter enter")
    token = screen.controller.scene.episode.tokens[1]
    assert "Done" not in screen.run(f"set logits[{token}] = -3").text
    assert "✓ Done" in screen.run(f"set logits[{token}] = 2.5").text


def test_the_user_edits_the_model(screen, monkeypatch):
    edit = (
        "import sys, pathlib; p = pathlib.Path(sys.argv[-1]); text = p.read_text('utf-8');"
        "assert 'unit.relu()' in text.splitlines()[int(sys.argv[1]) - 1];"
        "p.write_text(text.replace('unit.relu()', 'unit * unit'), 'utf-8')"
    )
    monkeypatch.setenv("VISUAL", shlex.join([sys.executable, "-c", edit]))
    assert re.search(r"▶.*unit\.relu\(\)", screen.run("tour 10").text)
    assert "✓ Done" in screen.press("enter O").text
    assert "unit * unit" in "".join(screen.controller.debugger.files.values())
    assert re.search(r"▶.*unit\.relu\(\)", screen.press("backspace").text)


def test_the_page_shows_the_line_or_number_that_it_quotes(screen):
    assert "p.grad = 0.0" in outside_the_card(screen.run("tour 9").press("2 enter enter"))
    controller = screen.run("tour 6").controller
    selected = controller.scene.moment.value(controller.selection.node)
    assert (number(selected), "data") in controller.card.state.ask


def test_moving_between_pages_chapters_and_languages(screen):
    assert showing(screen.press("t backspace (")) == (1, 1)
    assert showing(screen.press(") ) enter")) == (3, 2)
    assert showing(screen.press("(")) == (3, 1)
    assert showing(screen.press("backspace")) == (2, 4)
    assert "from 1 to 11" in screen.run("tour 12").text
    assert "導覽 2/11" in screen.run("tour zh-TW").text
    assert "導覽 4/11" in screen.run("tour 4").text


def test_leaving_to_explore_and_coming_back(screen):
    screen.run("tour 8").press("enter")
    left = screen.controller.scene.moment.key
    screen.press("escape } }")
    assert "Tour 8" not in screen.text
    assert screen.controller.scene.episode.number == 3
    assert showing(screen.press("t")) == (8, 2)
    assert screen.controller.scene.moment.key == left

    screen.press("escape").run("set wte[0][0] = 1")
    assert "Lose the edits" in screen.press("t").text
    assert screen.press("n").controller.debugger.edits
    assert not screen.press("t y").controller.debugger.edits


def test_keys_are_offered_only_while_they_work(screen):
    assert "esc leaves" not in screen.run("tour 5").text
    assert "esc leaves" in screen.press("escape").text
    screen.size = 160, 48
    screen.run("tour 7")
    assert "1 Graph" not in screen.text and "4 Cache" in screen.text
    assert "1 Graph" in screen.press("2").text


@pytest.mark.parametrize(("chapter", "keys"), [(2, "s s s"), (7, "1"), (5, "o a k enter")])
def test_an_answered_page_stays_answered(screen, chapter, keys):
    left = screen.run(f"tour {chapter}").press(keys).controller.card.state
    place = screen.controller.scene.moment.key
    back = screen.press("escape S S t").controller.card.state
    assert (back.text, back.ask, screen.controller.scene.moment.key) == (left.text, [], place)


def test_the_users_own_run_is_left_alone(screen):
    screen.run("goto 2 adam 5", "set wte[0][0] = 1", "break backward", "view loss")
    before = screen.debugger.moment, screen.debugger.edits
    screen.run("tour 4").press("enter enter enter q")
    assert "lose your edits" in screen.text
    screen.press("n").run("tour end")
    debugger = screen.controller.debugger
    assert (debugger.moment, debugger.edits) == before
    assert len(list(debugger.breakpoints)) == 1
    assert screen.controller.view_name == "loss"


def test_the_tours_own_edits_never_hold_up_quitting(screen):
    screen.run("tour 4").press("enter enter enter")
    assert screen.controller.debugger.edits
    assert screen.press("q").left


def test_in_a_real_terminal():
    with Terminal([*COMMAND, "tour", 2, "--data", TREES, "--lang", "zh-TW"], 80, 24) as terminal:
        terminal.wait_for("2/11").press("s s s")
        terminal.wait_for("✓").press("escape")
        terminal.wait_for(":tour end").press("t")
        terminal.wait_for("✓")


@pytest.mark.parametrize(
    ("arguments", "error"),
    [
        ([12], "chapters 1 to 11"),
        ([], "a terminal"),
        (["--lang", "fr"], "en, zh-TW"),
        (["gone.toml"], "can't read gone.toml"),
    ],
)
def test_the_command_line(arguments, error):
    done = run_cli("tour", *arguments)
    assert done.returncode == 2
    assert error in done.stderr
