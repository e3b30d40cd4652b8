"""Typing, pasting, the mouse and job control, in a real pseudo-terminal."""

import base64
import re
import time

import pytest

from microgpt_tui.engine.capture.standalone import standalone_source

from ..support import COMMAND, TREES
from ..terminal import Terminal

RUN = [*COMMAND, "--data", TREES, "--num-steps", "80"]
FIRST = " 1/55,896"


@pytest.fixture(scope="module")
def running():
    with Terminal(RUN, 100, 30) as terminal:
        yield terminal.wait_for(FIRST)


@pytest.fixture
def terminal(running):
    send(running, "x").command("view step").command("goto 1").command("print 'ready'")
    return running.wait_for("'ready'").wait_for(FIRST).wait_for("s step")


def send(terminal, text):
    terminal.child.send(text)
    return terminal


def until(terminal, test):
    deadline = time.monotonic() + 60
    while not (found := test()):
        assert time.monotonic() < deadline, terminal.text
        terminal.settle(limit=0.2)
    return found


def copied(terminal, keys):
    start = len(terminal.output)
    send(terminal, keys)
    found = until(terminal, lambda: re.search(rb"\x1b]52;c;(.*?)\a", terminal.output[start:]))
    return base64.b64decode(found[1]).decode()


def drag_over(terminal, text):
    """The mouse reports of a drag from the first character of some text to its last."""
    y, line = next((y, line) for y, line in enumerate(terminal.text.split("\n"), 1) if text in line)
    left, right = line.index(text) + 1, line.index(text) + len(text)
    return f"\x1b[<0;{left};{y}M\x1b[<32;{right};{y}M\x1b[<0;{right};{y}m"


def test_the_kitty_protocol_is_not_requested(terminal):
    assert not re.search(rb"\x1b\[[>=]\d+(;\d+)?u", terminal.output)


def test_typing_ahead_keeps_its_order(terminal):
    send(terminal, ":goto 3\rss:goto 4\x7f5\rs").wait_for("iteration 5/").wait_for(" 2/")


def test_editing_history_and_completion(terminal):
    send(terminal, ":6 * 7\x01pri\t \x05 + 1000\r").wait_for("1042")
    send(terminal, ":\x1b[A\x172000\r").wait_for("2042")


def test_an_input_method_types_at_the_real_cursor(terminal):
    cursor = send(terminal, "\N{FULLWIDTH COLON}").screen.cursor
    until(terminal, lambda: (cursor.x, cursor.y) == (len(" :"), 29))
    send(terminal, "print '木林森人从众").wait_for("print '木林森人从众")
    until(terminal, lambda: (cursor.x, cursor.y) == (len(" :print '") + 12, 29))
    send(terminal, "'\r").wait_for("'木林森人从众'")


def test_full_width_keys(terminal):
    send(terminal, "。").wait_for("position 1")
    send(terminal, "】").wait_for("BACKWARD")
    send(terminal, "\N{FULLWIDTH QUESTION MARK}").wait_for("Help")


def test_help_scrolls(terminal):
    assert "leave the debugger" not in terminal.press("?").wait_for("run one scalar").text
    send(terminal, "\x1b[F").wait_for("leave the debugger")


def test_pasted_text_stays_text(terminal):
    send(terminal, ":\x1b[200~print '[/][b]x\x9b31m\x07\ny'\x1b[201~")
    terminal.wait_for("print '[/][b]x�31m")
    send(terminal, "\x15print '[/][b]" + "w " * 60 + "end'").wait_for("w w end'")
    terminal.press("enter").wait_for("Result").wait_for("[/][b]w")
    assert "\x9b".encode() not in terminal.output


def test_copying_by_key_and_by_mouse(terminal):
    terminal.command("set wte[0][0] = -0.12345678901234566").command("inspect wte[0][0]")
    terminal.wait_for("−0.12345678901234566")
    assert copied(terminal, "Y") == "-0.12345678901234566"
    assert copied(terminal, drag_over(terminal, "−0.123456789")) == "-0.123456789"
    terminal.press("?").wait_for("finish the function")
    assert copied(terminal, drag_over(terminal, "finish the ")).strip() == "finish the"


def test_a_capital_y_means_yes():
    with Terminal(RUN) as terminal:
        terminal.wait_for(FIRST).command("set wte[0][0] = 1")
        terminal.wait_for("EDITED").press("q").wait_for("y yes")
        assert terminal.press("Y").finish() == 0 and terminal.restored


def test_ctrl_z_suspends_and_fg_comes_back():
    with Terminal(["bash", "--norc", "-i"], env={"PS1": "shell> ", "HISTFILE": ""}) as terminal:
        send(terminal, " ".join(f"'{word}'" for word in RUN) + "\r").wait_for(FIRST)
        send(terminal, "\x1a").wait_for("Stopped")
        assert terminal.restored
        terminal.screen.reset()
        send(terminal, "fg\r").wait_for(FIRST).wait_for("q quit")
        terminal.press("s").wait_for(" 2/55,896").press("q")
        until(terminal, lambda: terminal.restored)


@pytest.mark.parametrize("answer", ["y", "n"])
def test_a_scripts_question_at_the_start_and_its_files_at_the_end(folder, answer):
    first = "import os\nopen('log.txt', 'w').close()\nos.system('touch ran')\n"
    (folder / "mine.py").write_text(first + standalone_source().replace("__future__", "os"))
    (folder / "input.txt").write_text("ab\nba\n")
    with Terminal([*COMMAND, "run", "mine.py", "-x", "step 2"]) as terminal:
        terminal.wait_for("mine.py:3 wants to").wait_for("y yes").press(answer)
        if answer == "y":
            terminal.wait_for("FORWARD").wait_for(" 3/").press("q")
        assert terminal.finish() == (0 if answer == "y" else 1)
        assert b"wanted to create log.txt" in terminal.output.rpartition(b"\x1b[?1049l")[2]
    assert (folder / "ran").exists() == (answer == "y") and not (folder / "log.txt").exists()
