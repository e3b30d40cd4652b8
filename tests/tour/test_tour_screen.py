"""The tour as a user meets it: through keys, on the smallest screen that it promises to fit."""

import re
from pathlib import Path

import pytest

from microgpt_tui.engine.debugger.debugger import Debugger
from microgpt_tui.engine.text import exact, number
from microgpt_tui.tour.book import chapters, pages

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


@pytest.mark.parametrize("size", [(80, 24), (160, 48)])
def test_enter_alone_plays_every_page(screen, size):
    screen.size = size
    screen.press("t")
    for page in pages():
        assert showing(screen) == (page.chapter, page.number)
        assert screen.controller.view_name == page.view
        assert not page.focus or screen.controller.panel is getattr(
            screen.controller.view, page.focus
        )
        assert_whole(screen)
        if page.ask:
            screen.press(
                "1" if page.choices else "enter enter" if page.answer or page.types else "enter"
            )
            assert not screen.controller.card.state.ask
            assert_whole(screen)
        if page.on_script:
            script = Path(screen.controller.scene.timeline.script)
        if "findings()" in page.text:
            assert "wrong-derivative" in screen.text
        screen.press("enter")
    assert screen.controller.debugger is screen.debugger
    assert screen.controller.tour is None
    assert not script.parent.exists()


def test_answers_and_tasks(screen):
    screen.press("t enter enter enter")
    assert "The answer is" in type_in(screen, "99").text
    screen.press("enter s s")
    assert "Right" not in screen.text
    assert "✓ Right" in screen.press("s").text
    assert "✓ Right" in screen.press("enter 2").text

    screen.run("tour 7").press("enter")
    token = screen.controller.scene.episode.tokens[1]
    assert "Right" not in screen.run(f"set logits[{token}] = -3").text
    assert "✓ Right" in screen.run(f"set logits[{token}] = 2.5").text

    screen.run("tour 4").press("enter")
    assert "has no token" in type_in(screen, "o@").text
    assert "read BOS and “oak”" in type_in(screen.press("enter"), "oak").text


def test_moving_between_pages_and_chapters(screen):
    assert showing(screen.press("t backspace (")) == (1, 1)
    assert showing(screen.press(") ) enter")) == (3, 2)
    assert showing(screen.press("(")) == (3, 1)
    assert showing(screen.press("backspace")) == (2, len(chapters()[1].pages))
    assert "from 1 to 11" in screen.run("tour 12").text


def test_leaving_to_explore_and_coming_back(screen):
    screen.run("tour 8").press("enter enter")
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


@pytest.mark.parametrize("size", [(80, 24), (160, 48)])
@pytest.mark.parametrize(
    ("chapter", "keys"),
    [
        (4, "enter enter enter enter"),
        (4, "enter enter enter enter 2"),
        (4, "enter enter enter enter 2 enter"),
        (6, ""),
        (6, "enter enter"),
        (7, "enter"),
    ],
)
def test_the_number_that_a_page_quotes_is_selected(screen, size, chapter, keys):
    screen.size = size
    controller = screen.run(f"tour {chapter}").press(keys).controller
    value, state = controller.scene.moment.value(controller.selection.node), controller.card.state
    assert (number(value), "data") in state.text + state.ask
    assert f" = {exact(value)} " in outside_the_card(screen)


def test_the_cache_chapter_counts_as_the_savings_panel_does(screen):
    screen.run("tour 5").press("enter enter enter enter")
    counts = re.search(r"(\S+) operations run; with no cache ([\d,]*\d)", screen.text).groups()
    assert all((count, "data") in screen.controller.card.state.text for count in counts)


def test_keys_are_offered_only_while_they_work(screen):
    assert "esc leaves" not in screen.run("tour 4").text
    assert "esc leaves" in screen.press("escape").text
    screen.size = 160, 48
    assert "enter goes there" not in screen.run("tour 1").text
    assert "enter goes there" in screen.press("escape").text
    screen.run("tour 2").press("enter enter")
    assert "1 Graph" not in screen.text and "4 Cache" in screen.text
    assert "1 Graph" in screen.press("2").text


@pytest.mark.parametrize(
    ("chapter", "keys"), [(2, "s s s"), (2, "enter enter 1"), (4, "enter o a k enter")]
)
def test_an_answered_page_stays_answered(screen, chapter, keys):
    left = screen.run(f"tour {chapter}").press(keys).controller.card.state
    place = screen.controller.scene.moment.key
    back = screen.press("escape S S t").controller.card.state
    assert (back.text, back.ask, screen.controller.scene.moment.key) == (left.text, [], place)


def test_the_users_own_run_is_left_alone(screen):
    screen.run("goto 2 adam 5", "set wte[0][0] = 1", "break backward", "view loss")
    before = screen.debugger.moment, screen.debugger.edits
    screen.run("tour 7").press("enter enter q")
    assert "lose your edits" in screen.text
    screen.press("n").run("tour end")
    debugger = screen.controller.debugger
    assert (debugger.moment, debugger.edits) == before
    assert len(list(debugger.breakpoints)) == 1
    assert screen.controller.view_name == "loss"


def test_the_tours_own_edits_never_hold_up_quitting(screen):
    screen.run("tour 7").press("enter enter")
    assert screen.controller.debugger.edits
    assert screen.press("q").left


def test_in_a_real_terminal():
    with Terminal([*COMMAND, "tour", 2, "--data", TREES], 80, 24) as terminal:
        terminal.wait_for("Tour 2/11").press("s s s")
        terminal.wait_for("✓ Right").press("escape")
        terminal.wait_for("Explore freely").press("t")
        terminal.wait_for("✓ Right")


@pytest.mark.parametrize(("arguments", "error"), [([12], "chapters 1 to 11"), ([], "a terminal")])
def test_the_command_line(arguments, error):
    done = run_cli("tour", *arguments)
    assert done.returncode == 2
    assert error in done.stderr
