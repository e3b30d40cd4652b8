"""The real program in a real pseudo-terminal."""

import os
import signal
import sys
import time

import pytest

from microgpt_tui.engine.text import exact

from ..support import COMMAND, EXACT, TREES, recording
from ..terminal import Terminal

TREES_RUN = [*COMMAND, "--data", TREES, "--num-steps", "80"]
ENDLESS = [*COMMAND, "--data", TREES, "--num-steps", "9000000"]


@pytest.mark.parametrize("size", [(160, 48), (80, 24)])
def test_from_the_first_operation_to_the_last_letter(size):
    expected = recording("trees-default-shape")
    with Terminal(TREES_RUN, *size) as terminal:
        terminal.wait_for("1/55,896").wait_for("trees.txt").wait_for("wte[BOS][0] + wpe[0][0]")
        terminal.press("s s s S").wait_for(" 3/55,896")
        terminal.press("]").wait_for("1/55,448").wait_for("BACKWARD")
        terminal.wait_for(exact(expected["losses"][0])[: 99 if EXACT else 8])

        terminal.command("goto 1 backward end").command("inspect wpe[0][0]")
        grad = expected["iterations"]["1"]["grads"]["wpe"][0][0]
        terminal.wait_for(exact(grad)[: 99 if EXACT else 8])
        terminal.press("enter").wait_for("wte[BOS][0] + wpe[0][0]")
        terminal.press("backspace").wait_for("wpe[0][0] · parameter")

        terminal.press("escape ]").wait_for("1/4,384").wait_for("m_hat")
        terminal.press("c").wait_for("sample 20/20").wait_for("end of the run")
        terminal.command("goto sample 1").wait_for("sample 1/20")
        for letter in expected["samples"][0]:
            terminal.press("n").wait_for(f"[{letter}]").wait_for("u = ")
        terminal.press("q")
        assert terminal.finish() == 0 and terminal.restored


def test_playing_pauses_on_ctrl_c_and_the_next_one_quits():
    with Terminal(ENDLESS) as terminal:
        terminal.wait_for("1/55,896").press("space").wait_for("events/s").wait_for("pause")
        terminal.press("ctrl+c").wait_for("space play")
        terminal.press("c").wait_for("ctrl+c stops").press("ctrl+c").wait_for("interrupted")
        assert "iteration 1/" in terminal.text
        terminal.press("ctrl+c")
        assert terminal.finish() == 0 and terminal.restored


def test_resizing_keeps_the_place():
    with Terminal(TREES_RUN, env={"COLUMNS": "100", "LINES": "30"}) as terminal:
        terminal.wait_for("1/55,896").press("n").wait_for("16/55,896")
        terminal.resize(40, 10).wait_for("too small").resize(80, 24).wait_for("16/55,896")
        assert "too small" not in terminal.text


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT, signal.SIGHUP])
def test_a_signal_gives_the_terminal_back(number):
    with Terminal(ENDLESS) as terminal:
        terminal.wait_for("1/55,896").press("c").wait_for("ctrl+c stops")
        terminal.child.kill(number)
        assert terminal.finish() == 128 + number and terminal.restored


@pytest.mark.parametrize("prefix", [[], ["sh", "-c", 'trap "" HUP; "$@"; :', "sh"]])
def test_closing_the_terminal_ends_the_program(prefix, tmp_path):
    script = "import os, pathlib; pathlib.Path('pid').write_text(str(os.getpid()))\n"
    script += "from microgpt_tui.cli import main; main()"
    with Terminal([*prefix, sys.executable, "-c", script, *ENDLESS[3:]], cwd=tmp_path) as terminal:
        terminal.wait_for("1/55,896").press("space").wait_for("events/s")
        terminal.child.ptyproc.fileobj.close()
        pid, deadline = int((tmp_path / "pid").read_text()), time.monotonic() + 30
        while running(pid) and time.monotonic() < deadline:
            time.sleep(0.05)
        alive = running(pid)
        if alive:
            os.kill(pid, signal.SIGKILL)
        assert not alive


def running(pid):
    state = os.popen(f"ps -o stat= -p {pid}").read().strip()
    return bool(state) and not state.startswith("Z")


def test_a_crash_gives_the_terminal_back_and_fails():
    script = (
        "from microgpt_tui.screen.controller import Controller\n"
        "Controller.do = lambda self, key: 1 / 0\n"
        "from microgpt_tui.cli import main; main()"
    )
    with Terminal([sys.executable, "-c", script]) as terminal:
        terminal.wait_for("FORWARD").press("z")
        assert terminal.finish() == 1 and terminal.restored
        assert b"ZeroDivisionError" in terminal.output


def test_no_colour_means_none():
    with Terminal(TREES_RUN, env={"NO_COLOR": "1"}) as terminal:
        terminal.wait_for("1/55,896").command("goto 9 backward end").wait_for("BACKWARD").settle()
        cells = [cell for row in terminal.screen.buffer.values() for cell in row.values()]
        assert {(cell.fg, cell.bg) for cell in cells} == {("default", "default")}


def test_train_shows_a_bar_on_a_terminal():
    with Terminal([*COMMAND, "train", *ENDLESS[3:]]) as terminal:
        terminal.wait_for("training").wait_for("/9000000").press("ctrl+c")
        assert terminal.finish() == 130 and b"Traceback" not in terminal.output
