"""No keys, clicks, resizes or commands may crash the app, or put anything but text on screen."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from rich.cells import cell_len

from microgpt_tui.engine.debugger.debugger import Debugger
from microgpt_tui.screen.commands import every_command
from microgpt_tui.screen.keys import KEYS
from microgpt_tui.views import VIEWS, make_view

from ..support import small_run, small_runs
from .driver import Screen

AWKWARD = ["[/]", "[BOS]", "a\tb", "\x1b[31m", "🙂e\u0301", "木 ♂\ufe0f", "\u202e\x9b", "ក្ខ"]
VIEW_KEYS = [key for name in VIEWS for key in make_view(name).keys]
PRESSES = sorted({name for key in [*KEYS, *VIEW_KEYS] for name in key.keys} | {"x", "y", "é"})
WRITES = {"save", "save!", "export", "export!"}
ARGUMENTS = ["", "1", "2 backward 7", "2 adam end", "sample 1 end", "end", "a", "0", "head 0 0"]
ARGUMENTS += ["loss", "wte[0][0]", "wte[0][0] = 1e300", "logits[0] = -900", "if grad > 0", "q[0]"]

sizes = st.tuples(st.integers(55, 210), st.integers(16, 64))
actions = st.one_of(
    st.tuples(st.just("press"), st.sampled_from(PRESSES)),
    st.tuples(
        st.just("press"), st.sampled_from([*"0123456789]}n", "tab", "enter", "down", "right"])
    ),
    st.tuples(st.just("click"), st.integers(0, 159), st.integers(0, 47), st.booleans()),
    st.tuples(st.just("resize"), sizes),
    st.tuples(
        st.just("run"), st.integers(0, 999), st.sampled_from(ARGUMENTS) | st.text(max_size=6)
    ),
)
runs = small_runs() | st.builds(
    small_run,
    st.just(AWKWARD),
    block_size=st.integers(1, 8),
    learning_rate=st.sampled_from([0.01, 30.0, 1e160]),
)


def assert_only_text(screen):
    assert screen.text  # which also builds any popup
    grid = screen.controller.grid
    for row in grid.chars:
        line = "".join(row)
        assert line.isprintable() and len(row) == grid.width, line
        assert sum(map(cell_len, line)) == grid.width, line
    assert all(grid.theme[style] is not None for style in set().union(*grid.styles))


@given(
    runs,
    sizes,
    st.sampled_from(["truecolor", "256", "16", "none"]),
    st.lists(actions, min_size=30, max_size=90),
)
def test_random_input(run, size, depth, steps):
    screen = Screen(Debugger(run), size, depth)
    commands = [name for name in every_command() if name not in WRITES]
    try:
        for kind, *details in steps:
            if kind == "press":
                screen.press(*details)
            elif kind == "click":
                screen.controller.click(*details)
            elif kind == "resize":
                screen.size = details[0]
            else:
                screen.run(f"{commands[details[0] % len(commands)]} {details[1]}")
            assert_only_text(screen.tick())
    finally:
        screen.controller.close()


@pytest.mark.parametrize("size", [(60, 18), (80, 24), (200, 60)])
def test_awkward_text_in_every_panel(size):
    screen = Screen(Debugger(small_run(AWKWARD, block_size=8, num_steps=8)), size)
    places = "1", "2 backward end", "5 adam 9", "7 forward end", "sample 2 end"
    fault = "prompt", "goto 2", "ablate head 0 0", "set wpe[0][0] = 1e200", "continue"
    for commands in *([f"goto {place}"] for place in places), ["prompt 木["], fault:
        screen.run(*commands)
        for view in VIEWS:
            screen.run(f"view {view}")
            for _ in list(screen.controller.view.panels):
                assert_only_text(screen.press("tab"))
    shown = Screen(screen.debugger).run("view data").text
    assert all(text in shown for text in ("[/]", "[BOS]", "a⇥b", "␛[31m"))
